package config

// Listener is the keys that every HTTP channel has. Whether they allow it to start is for the channel to say.
type Listener struct {
	Host             string   `json:"host" default:"127.0.0.1" is:"host" doc:"The address to listen on."`
	Port             int      `json:"port" range:"0,65535" doc:"The port. 0 is any free one."`
	AllowNonLoopback bool     `json:"allowNonLoopback" doc:"Allow a host that other machines can reach. It also needs apiKey."`
	APIKey           string   `json:"apiKey" is:"secret" doc:"The bearer token that callers have to send."`
	AllowedOrigins   []string `json:"allowedOrigins" doc:"Web origins that may call it, such as https://app.example.com."`
	AllowedHosts     []string `json:"allowedHosts" doc:"Further names accepted in the Host header, as behind a proxy."`
}

// Webhook is the webhook block. Config.WebhookEndpoints gives the endpoints that it adds up to.
type Webhook struct {
	Enabled bool `json:"enabled" doc:"Start the channel."`
	Listener
	Path                 string          `json:"path" default:"/webhook/invoke" is:"urlPath" doc:"The path of the single endpoint."`
	DefaultMode          string          `json:"defaultMode" default:"sync" enum:"sync,async" doc:"Wait for the answer, or return a status URL."`
	RetentionMs          int             `json:"retentionMs" default:"300000" doc:"How long a finished request can be polled. It applies only if it is set; otherwise a result lasts as long as its run."`
	MaxStoredRequests    int             `json:"maxStoredRequests" default:"100" doc:"Most statuses kept in memory."`
	MaxRunMs             int             `json:"maxRunMs" default:"1200000" doc:"The time limit of a run. 0 is none."`
	MaxAttachmentBytes   int             `json:"maxAttachmentBytes" default:"20971520" doc:"The largest audio upload."`
	Prompt               string          `json:"prompt" doc:"Text put before each request's text."`
	Model                string          `json:"model" is:"model" doc:"A model to use instead of the primary."`
	Effort               string          `json:"effort" is:"effort" doc:"A reasoning effort to use instead."`
	Notify               bool            `json:"notify" doc:"Also post the answer to a chat."`
	NotifyConversationID string          `json:"notifyConversationId" doc:"That chat, such as telegram:123."`
	Dir                  string          `json:"dir" default:"webhook" doc:"The folder of Markdown files that add endpoints."`
	Endpoints            []EndpointEntry `json:"endpoints" env:"WEBHOOK_ENDPOINTS_JSON" doc:"Endpoints that replace the single path."`

	AllowedConversations []string `json:"allowedConversations" is:"line" range:",100" doc:"Conversations of other channels that a caller may continue, and so read. A final * matches any suffix."`
}

// EndpointEntry is a webhook endpoint as written. What it leaves out comes from the webhook block.
type EndpointEntry struct {
	Name                 string `json:"name" is:"line" doc:"Its name. Default: from its path."`
	Path                 string `json:"path" is:"required,urlPath" doc:"Its URL path."`
	Mode                 string `json:"mode" enum:"sync,async" doc:"Wait for the answer, or return a status URL."`
	Enabled              bool   `json:"enabled" default:"true" doc:"Serve it."`
	Prompt               string `json:"prompt" doc:"Text put before each request's text."`
	Notify               *bool  `json:"notify" doc:"Also post the answer to a chat."`
	NotifyConversationID string `json:"notifyConversationId" doc:"That chat, such as telegram:123."`
	Model                string `json:"model" is:"model" doc:"A model to use instead of the primary."`
	Effort               string `json:"effort" is:"effort" doc:"A reasoning effort to use instead."`
	MaxRunMs             *int   `json:"maxRunMs" doc:"The time limit of a run. 0 is none."`
}

// WebhookEndpoint is an endpoint to serve, with the defaults of the webhook block filled in.
type WebhookEndpoint struct {
	Name string
	// Path starts with a slash and has no spaces, braces, query or trailing slash.
	Path string
	// Mode is sync or async.
	Mode                 string
	Prompt               string
	Notify               bool
	NotifyConversationID string
	// Model and Effort are empty to use the runtime's.
	Model, Effort string
	// MaxRunMs is zero for no limit.
	MaxRunMs int
}

// OpenAIAPI is the openaiApi block.
type OpenAIAPI struct {
	Enabled bool `json:"enabled" doc:"Start the channel."`
	Listener
	BasePath string `json:"basePath" default:"/v1" is:"urlPath" doc:"The path that its routes start with."`
	ModelID  string `json:"modelId" default:"agent" doc:"The model name that clients ask for."`

	AllowedConversations []string `json:"allowedConversations" is:"line" range:",100" doc:"Conversations of other channels that a caller may continue, and so read. A final * matches any suffix."`
}

// TUI is the tui block. Its listener is off unless IsSet("tui.port").
type TUI struct {
	Enabled bool `json:"enabled" default:"true" doc:"Allow the listener. It starts only if port is set."`
	Listener
	BasePath               string `json:"basePath" default:"/gui" is:"urlPath" doc:"The path that its routes start with."`
	RequestToolEnvironment struct {
		AllowedKeys      []string `json:"allowedKeys" doc:"The variables that it may set."`
		AllowPathPrepend bool     `json:"allowPathPrepend" doc:"Whether it may add to PATH."`
	} `json:"requestToolEnvironment" doc:"What an ACP client may add to the environment of commands."`
}
