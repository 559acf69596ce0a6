package config

// Memory is the memory block.
type Memory struct {
	Path       string `json:"path" default:".mono-agent/memory" doc:"The folder of memory files."`
	MaxBytes   int    `json:"maxBytes" default:"64000" range:"1," doc:"Most bytes of memory in a prompt."`
	Backend    string `json:"backend" default:"bujo" enum:"bujo,supermemory" doc:"Where memory is kept."`
	Mode       string `json:"mode" default:"lite" enum:"lite,journal,bujo" doc:"lite searches text, journal adds embeddings, bujo adds extracted facts."`
	WriteMode  string `json:"writeMode" default:"disabled" enum:"disabled,append-host-summary,capture" doc:"What is saved after a turn."`
	RecallTool struct {
		Enabled bool `json:"enabled" default:"true" doc:"Offer it."`
	} `json:"recallTool" doc:"The MemoryRecall tool."`
	RememberTool struct {
		Enabled bool `json:"enabled" default:"true" doc:"Offer it."`
	} `json:"rememberTool" doc:"The Remember tool."`
	Embeddings    *Embeddings `json:"embeddings" doc:"The embedding model, for journal and bujo."`
	LLM           *MemoryLLM  `json:"llm" doc:"The model that extracts facts, for bujo."`
	Consolidation struct {
		Enabled bool   `json:"enabled" default:"true" doc:"Run it."`
		Cron    string `json:"cron" default:"0 */2 * * *" is:"cron" doc:"Its schedule, in UTC."`
	} `json:"consolidation" doc:"The regular rebuild of the memory index."`
	Supermemory *Supermemory `json:"supermemory" doc:"The Supermemory backend."`

	_ any `key:"reflection" is:"ignored" doc:"Use memory.consolidation."`
	_ any `key:"migration" is:"ignored" doc:"Use memory.consolidation."`
}

// Embeddings is the memory.embeddings block.
type Embeddings struct {
	Provider       string `json:"provider" default:"ollama" enum:"ollama,lmstudio,openai" doc:"The service."`
	Model          string `json:"model" doc:"The model. Default: nomic-embed-text:v1.5 for Ollama, text-embedding-3-small for OpenAI."`
	Endpoint       string `json:"endpoint" is:"url" doc:"The root address of the service."`
	Dim            int    `json:"dim" default:"768" range:"1," doc:"The length of a vector."`
	APIKey         string `json:"apiKey" is:"secret" doc:"Its key."`
	APIKeyEnv      string `json:"apiKeyEnv" is:"keyVariable" doc:"The name of the variable that holds its key."`
	TimeoutMs      int    `json:"timeoutMs" default:"10000" range:"1," doc:"The time limit of a request."`
	CircuitBreaker struct {
		FailureThreshold int `json:"failureThreshold" default:"3" range:"1," doc:"Failures in a row that start a pause."`
		CooldownMs       int `json:"cooldownMs" default:"30000" doc:"The length of the pause."`
	} `json:"circuitBreaker" doc:"Pausing of a service that keeps failing."`
}

// MemoryLLM is the memory.llm block.
type MemoryLLM struct {
	Provider  string `json:"provider" default:"ollama" enum:"ollama,agent-host" doc:"Ollama directly, or the agent's own providers."`
	Model     string `json:"model" doc:"An Ollama model, or provider:model for agent-host, where the default is runtime.model."`
	Endpoint  string `json:"endpoint" is:"url" doc:"Ollama's address."`
	TimeoutMs int    `json:"timeoutMs" default:"60000" range:"1," doc:"The time limit of a call."`
	Trace     bool   `json:"trace" default:"true" doc:"Record its calls as runs."`

	_ any `key:"executionMode" is:"retired" doc:"Remove it: every model is called through its API."`
}

// Supermemory is the memory.supermemory block.
type Supermemory struct {
	BaseURL         string `json:"baseUrl" is:"url" doc:"Its address."`
	APIKey          string `json:"apiKey" is:"secret" doc:"Its key."`
	APIKeyEnv       string `json:"apiKeyEnv" is:"keyVariable" doc:"The name of the variable that holds its key."`
	Container       string `json:"container" doc:"The container of this agent's memories. Default: the source id."`
	TimeoutMs       int    `json:"timeoutMs" default:"10000" range:"1," doc:"The time limit of a request."`
	ExposeMCPServer bool   `json:"exposeMcpServer" doc:"Offer its MCP server to the model."`
}
