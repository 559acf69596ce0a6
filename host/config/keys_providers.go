package config

// Providers is the providers block. Use Config.Route rather than reading it.
type Providers struct {
	// Entries holds every provider by id, those of the old providers.local list too.
	Entries    map[string]Provider `is:"rest" doc:"A model server, or changes to a built-in provider."`
	PiAuthPath string              `json:"piAuthPath" env:"PI_AUTH_PATH" default:"~/.pi/agent/auth.json" doc:"The store of sign-in credentials."`
	PiNative   PiNative            `json:"piNative" doc:"Transport settings of the earlier runtime."`

	_ []localProvider `key:"local" env:"LOCAL_PROVIDERS_JSON" is:"old" doc:"Use providers.<id>."`
}

type localProvider struct {
	ID string `json:"id" is:"required" doc:"The provider's id."`
	Provider
}

// Provider is one entry of the providers block.
type Provider struct {
	Type                string          `json:"type" enum:"ollama,lmstudio,llamacpp,openai_compat,anthropic,openai_responses" doc:"The API that it speaks. A built-in id needs none."`
	BaseURL             string          `json:"baseUrl" is:"url" doc:"The server's address."`
	TrustPublicURL      bool            `json:"trustPublicUrl" doc:"Allow a baseUrl outside the local network. It has to be HTTPS."`
	Enabled             bool            `json:"enabled" default:"true" doc:"Whether its models may be used."`
	APIKeyEnv           string          `json:"apiKeyEnv" is:"keyVariable" doc:"The name of the variable that holds its key."`
	APIKey              string          `json:"apiKey" is:"secret" doc:"Its key. Prefer apiKeyEnv."`
	MaxAdvertisedModels int             `json:"maxAdvertisedModels" default:"100" range:"1,200" doc:"Most models shown in a picker."`
	Models              []ProviderModel `json:"models" doc:"Facts about its models. Models that are not listed work too."`

	Agents map[string]ACPAgent `json:"agents" doc:"For acp alone: outside agent programs, by the name that follows acp: in a model reference."`
}

// ProviderModel describes one model of a provider.
type ProviderModel struct {
	Name         string       `json:"name" is:"required" doc:"The name that the server knows."`
	Alias        string       `json:"alias" doc:"Another name to use in model references."`
	DisplayName  string       `json:"displayName" doc:"The name shown to people."`
	Enabled      bool         `json:"enabled" default:"true" doc:"Whether it may be used."`
	API          string       `json:"api" enum:"chat,responses,messages" doc:"The API that serves it, on a server that has several. Default: from the model catalog, else the provider's."`
	Capabilities Capabilities `json:"capabilities" doc:"What it can do."`
	Pricing      *Pricing     `json:"pricing" doc:"What it costs, in US dollars. Default: from the model catalog."`
}

// Capabilities is what the config says that a model can do. Zero and nil are unknown.
type Capabilities struct {
	ContextWindow   int      `json:"context_window" doc:"Its context window in tokens."`
	NumCtx          int      `json:"num_ctx" doc:"The window that Ollama is asked to load."`
	MaxTokens       int      `json:"max_tokens" doc:"Its longest reply in tokens."`
	ToolUse         *bool    `json:"tool_use" doc:"Whether it can call tools."`
	Vision          *bool    `json:"vision" doc:"Whether it reads images."`
	Temperature     *bool    `json:"temperature" doc:"Whether it accepts a temperature."`
	JSONMode        *bool    `json:"json_mode" doc:"Whether it can be held to JSON."`
	Family          string   `json:"family" doc:"Its model family."`
	Reasoning       *bool    `json:"reasoning" doc:"Whether it reasons before answering."`
	ReasoningMode   string   `json:"reasoning_mode" enum:"none,toggle,effort" doc:"How its reasoning is controlled."`
	ReasoningLevels []string `json:"reasoning_levels" doc:"The efforts that it accepts."`
	// Extra holds the keys that are not listed above.
	Extra map[string]any `is:"rest" doc:"Any other capability."`
}

// Pricing is a model's price in US dollars for a million tokens.
type Pricing struct {
	InputPerMillion       float64 `json:"input_per_million" doc:"A million input tokens."`
	CachedInputPerMillion float64 `json:"cached_input_per_million" doc:"A million input tokens read from the cache."`
	CacheWritePerMillion  float64 `json:"cache_write_per_million" doc:"A million input tokens written to the cache."`
	OutputPerMillion      float64 `json:"output_per_million" doc:"A million output tokens."`
}

// PiNative is the providers.piNative block.
type PiNative struct {
	Transport       string `json:"transport" env:"PI_TRANSPORT" default:"auto" enum:"auto,sse,websocket,websocket-cached" doc:"How replies are streamed."`
	PiMaxRetries    int    `json:"piMaxRetries" env:"PI_MAX_RETRIES" default:"2" range:"0,8" doc:"Retries within the transport."`
	MaxRetryDelayMs int    `json:"maxRetryDelayMs" env:"MAX_RETRY_DELAY_MS" default:"60000" doc:"The longest wait between those retries."`
	PiSessionsRoot  string `json:"piSessionsRoot" env:"PI_SESSIONS_ROOT" doc:"The folder for session transcripts."`
}
