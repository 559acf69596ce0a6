package config

// A2A is the config of the Agent2Agent plugin.
type A2A struct {
	Enabled  bool        `json:"enabled" doc:"Start the channel."`
	Provider A2AProvider `json:"provider" env:"A2A_*" doc:"The listener that other agents call."`
	Agent    *struct {
		Name                 string `json:"name" doc:"Its name."`
		Description          string `json:"description" is:"required" doc:"What it does."`
		Version              string `json:"version" is:"required" doc:"Its version."`
		ProviderOrganization string `json:"providerOrganization" env:"A2A_PROVIDER_ORGANIZATION" doc:"Who runs it."`
		ProviderURL          string `json:"providerUrl" env:"A2A_PROVIDER_URL" is:"url" doc:"Their web address."`
	} `json:"agent" doc:"The agent card."`
	Skill *struct {
		ID          string   `json:"id" is:"required" doc:"Its id."`
		Name        string   `json:"name" is:"required" doc:"Its name."`
		Description string   `json:"description" is:"required" doc:"What it does."`
		Tags        []string `json:"tags" doc:"Its keywords."`
		Examples    []string `json:"examples" doc:"Sample requests."`
	} `json:"skill" doc:"The skill on the card."`
	Consumer struct {
		RemoteAgentURLs       []string `json:"remoteAgentUrls" doc:"Their addresses."`
		DefaultRemoteAgentURL string   `json:"defaultRemoteAgentUrl" is:"url" doc:"The one to call when none is named."`
		TimeoutMs             int      `json:"timeoutMs" doc:"The time limit of a call."`
	} `json:"consumer" doc:"Other agents that this one calls."`
	RemoteAgents []RemoteAgent `json:"remoteAgents" env:"-" doc:"More agents to call, each with a name and a token."`

	AllowedConversations []string `json:"allowedConversations" is:"line" range:",100" doc:"Conversations of other channels that a caller may continue, and so read. A final * matches any suffix."`
}

// RemoteAgent is an agent that the AskAgent tool can call.
type RemoteAgent struct {
	Name        string `json:"name" is:"required,line" range:",64" doc:"What the model calls it."`
	URL         string `json:"url" is:"required,url" doc:"Its base address, or that of its card."`
	Description string `json:"description" is:"line" range:",500" doc:"What the model is told that it is for."`
	TokenEnv    string `json:"tokenEnv" is:"keyVariable" doc:"The name of the variable that holds its bearer token."`
}

// A2AProvider is the listener of the Agent2Agent plugin.
type A2AProvider struct {
	Host             string `json:"host" default:"127.0.0.1" is:"host" doc:"The address to listen on."`
	Port             int    `json:"port" default:"4201" range:"0,65535" doc:"The port."`
	PublicBaseURL    string `json:"publicBaseUrl" is:"url" doc:"The address on the agent card."`
	AllowNonLoopback bool   `json:"allowNonLoopback" doc:"Allow a host that other machines can reach."`
	RequireBearer    bool   `json:"requireBearer" doc:"Refuse callers without the token."`
	BearerToken      string `json:"bearerToken" is:"secret" doc:"That token."`
	Idempotency      *struct {
		Namespace   string `json:"namespace" is:"required" doc:"The scope of request keys."`
		StateDir    string `json:"stateDir" doc:"The folder of their records."`
		RetentionMs int    `json:"retentionMs" doc:"How long a record is kept."`
		MaxRecords  int    `json:"maxRecords" doc:"Most records kept."`
	} `json:"idempotency" doc:"Answering a repeated request only once."`
	// The lists are pointers so that the struct stays comparable.
	AllowedOrigins *[]string `json:"allowedOrigins" doc:"Web origins that may call it, such as https://app.example.com."`
	AllowedHosts   *[]string `json:"allowedHosts" doc:"Further names accepted in the Host header. That of publicBaseUrl is."`
}
