package config

// Tools is the tools block. Its tool names are in their current spelling.
type Tools struct {
	AllowedTools             []string       `json:"allowedTools" default:"*" doc:"The tools offered to the model. [\"*\"] is all and [] is none."`
	DisallowedTools          []string       `json:"disallowedTools" doc:"Tools that are never offered."`
	AllowedInGroups          []string       `json:"allowedInGroups" doc:"Tools that change things and are still offered in group chats. [\"*\"] is all."`
	Filesystem               Filesystem     `json:"filesystem" env:"FILE_TOOL_*" doc:"Where file tools may go."`
	Env                      ToolEnv        `json:"env" env:"TOOLS_ENV_*" doc:"The environment of commands."`
	MCPConfigPath            string         `json:"mcpConfigPath" doc:"The file that lists MCP servers."`
	MCPServers               map[string]any `json:"mcpServers" doc:"MCP servers by name, as in that file."`
	MCPCallTimeoutMs         int            `json:"mcpCallTimeoutMs" default:"120000" range:"1," doc:"The longest silence in an MCP call."`
	MCPCallMaxTotalTimeoutMs int            `json:"mcpCallMaxTotalTimeoutMs" default:"2700000" range:"1," doc:"The longest MCP call."`
	MCPRequestContextServers []string       `json:"mcpRequestContextServers" doc:"MCP servers that are told which run calls them."`
	ContinuationServers      []string       `json:"continuationServers" doc:"MCP servers that may deliver a result later."`
	Web                      Web            `json:"web" env:"WEB_*" doc:"The web tools."`
}

// Filesystem is the tools.filesystem block.
type Filesystem struct {
	ReadableRoots []string `json:"readableRoots" doc:"Folders that file tools may read."`
	WritableRoots []string `json:"writableRoots" doc:"Folders that file tools may change."`
}

// ToolEnv is the tools.env block.
type ToolEnv struct {
	Pass []string `json:"pass" doc:"Variables that commands get besides the usual safe ones."`
}

// Web is the tools.web block.
type Web struct {
	Coordination string    `json:"coordination" default:"process" enum:"process,host" doc:"With host, agents on this machine share rate limits."`
	Search       WebSearch `json:"search" doc:"The WebSearch tool."`
	Fetch        WebFetch  `json:"fetch" doc:"The WebFetch tool."`
}

// WebSearch is the tools.web.search block.
type WebSearch struct {
	Backend           string `json:"backend" default:"auto" enum:"auto,brave,tavily,searxng,ollama,keyless,codex" doc:"The search service. codex is not supported, and acts as auto."`
	MaxRequestsPerRun int    `json:"maxRequestsPerRun" default:"4" range:"1,20" doc:"Most searches in one run."`
	SearXNG           struct {
		Endpoint string `json:"endpoint" is:"url" doc:"Its address, on loopback."`
	} `json:"searxng" doc:"A SearXNG server."`
	Ollama struct {
		BaseURL        string `json:"baseUrl" is:"url" doc:"Its address."`
		APIKeyEnv      string `json:"apiKeyEnv" is:"keyVariable" doc:"The name of the variable that holds its key."`
		TrustPublicURL bool   `json:"trustPublicUrl" doc:"Allow an address outside the local network."`
	} `json:"ollama" doc:"Ollama's web search."`
	Brave struct {
		APIKeyEnv string `json:"apiKeyEnv" is:"keyVariable" doc:"The name of the variable that holds its key. Default: BRAVE_API_KEY. auto uses Brave only if this is set."`
	} `json:"brave" doc:"The Brave Search API."`
	Tavily struct {
		APIKeyEnv string `json:"apiKeyEnv" is:"keyVariable" doc:"The name of the variable that holds its key. Default: TAVILY_API_KEY. auto uses Tavily only if this is set."`
	} `json:"tavily" doc:"The Tavily search API."`
	Codex struct {
		Model string `json:"model" default:"gpt-5.6-luna" doc:"The model that searches."`
	} `json:"codex" doc:"Search through Codex."`

	_ string `key:"endpoint" is:"old" doc:"Use tools.web.search.searxng.endpoint."`
}

// WebFetch is the tools.web.fetch block.
type WebFetch struct {
	Render         string   `json:"render" default:"never" enum:"never,auto" doc:"Whether pages that need scripts open in a browser."`
	BrowserCommand string   `json:"browserCommand" env:"WEB_BROWSER_COMMAND" default:"agent-browser" doc:"The command that drives the browser."`
	AllowPrivate   []string `json:"allowPrivate" is:"hosts" doc:"Private hosts that may be fetched: names, IP addresses or *.suffix patterns, without ports."`
}

// Permissions is the permissions block.
type Permissions struct {
	Mode              string   `json:"mode" default:"default"           enum:"plan,default,acceptEdits,auto,bypassPermissions" doc:"What happens to a call that no rule matches."`
	Allow             []string `json:"allow" doc:"Rules for calls that run unasked, such as Bash(git *)."`
	Ask               []string `json:"ask" doc:"Rules for calls that need approval."`
	Deny              []string `json:"deny" doc:"Rules for calls that are refused."`
	ApprovalTimeoutMs int      `json:"approvalTimeoutMs" default:"600000" range:"1," doc:"How long an approval may take."`
	ClassifierModel   string   `json:"classifierModel" is:"model" doc:"The model that judges calls in auto mode."`
}

// Hooks is the hooks block, in the shape of Claude Code's settings.
type Hooks struct {
	PreToolUse       []HookGroup `json:"PreToolUse" doc:"Before a tool call."`
	PostToolUse      []HookGroup `json:"PostToolUse" doc:"After a tool call."`
	UserPromptSubmit []HookGroup `json:"UserPromptSubmit" doc:"Before a message reaches the model."`
	Stop             []HookGroup `json:"Stop" doc:"When the model has finished its answer."`
	PreCompact       []HookGroup `json:"PreCompact" doc:"Before history is compacted."`
	PostCompact      []HookGroup `json:"PostCompact" doc:"After history is compacted."`
	SubagentStart    []HookGroup `json:"SubagentStart" doc:"Before a subagent's task reaches its model."`
	SubagentStop     []HookGroup `json:"SubagentStop" doc:"When a subagent has finished its answer."`

	_ []any `key:"Setup,SessionStart,SessionEnd,UserPromptExpansion,PermissionRequest,PermissionDenied,PostToolBatch,Notification,TaskCreated,TaskCompleted,StopFailure,TeammateIdle,InstructionsLoaded,ConfigChange,CwdChanged,FileChanged,WorktreeCreate,WorktreeRemove,Elicitation,ElicitationResult" is:"ignored" doc:"This event never occurs, so its hooks are not run."`
	_ []any `key:"PostToolUseFailure" is:"ignored" doc:"Use PostToolUse, which also follows a call that failed."`
}

// HookGroup is the hooks that share a matcher.
type HookGroup struct {
	Matcher string `json:"matcher" doc:"A pattern for tool names. Default: all."`
	Hooks   []Hook `json:"hooks" is:"required" doc:"What to run."`
}

// Hook is one command, request or prompt.
type Hook struct {
	Type           string            `json:"type" is:"required" enum:"command,http,prompt,agent,mcp_tool" doc:"The kind of hook. agent and mcp_tool hooks are never run, and under PreToolUse they block the call."`
	Command        string            `json:"command" doc:"The shell command of a command hook."`
	Args           []string          `json:"args" doc:"Makes command a program, run with these arguments and no shell."`
	URL            string            `json:"url" is:"url" doc:"The address of an http hook."`
	Headers        map[string]string `json:"headers" is:"headers" doc:"The headers of an http hook."`
	AllowedEnvVars []string          `json:"allowedEnvVars" doc:"The variables that its headers may use. Default: any."`
	Prompt         string            `json:"prompt" doc:"The question of a prompt hook."`
	Model          string            `json:"model" doc:"The model of a prompt hook."`
	Timeout        float64           `json:"timeout" range:"0,86400" doc:"Its time limit in seconds."`

	_ string `key:"if" is:"ignored" doc:"The hook runs for every call that its matcher takes."`
	_ bool   `key:"async,asyncRewake" is:"ignored" doc:"The run waits for the hook."`
	_ bool   `key:"once" is:"ignored" doc:"The hook runs every time."`
	_ bool   `key:"continueOnBlock" is:"ignored" doc:"A run always goes on after an objection."`
	_ string `key:"statusMessage" is:"ignored" doc:"Nothing is shown while a hook runs."`
	_ string `key:"shell" is:"ignored" doc:"Commands run in bash."`
	_ any    `key:"server,tool,input" is:"ignored" doc:"It belongs to an mcp_tool hook."`
}

// Sandbox is the sandbox block.
type Sandbox struct {
	Mode    string `json:"mode" default:"native" enum:"native,off" doc:"Whether the operating system confines commands."`
	Network struct {
		Mode      string   `json:"mode" env:"SANDBOX_NETWORK" default:"none" enum:"none,localhost,allowlist,all" doc:"What may be reached."`
		Allowlist []string `json:"allowlist" is:"hosts" doc:"Host names or *.suffix patterns, without ports."`
	} `json:"network" doc:"Network access of commands, web tools and send tools."`
	ReadableRoots          []string `json:"readableRoots" default:"." doc:"Folders that may be read, from the workspace."`
	WritableRoots          []string `json:"writableRoots" default:"." doc:"Folders that may be changed, from the workspace."`
	DenyWrite              []string `json:"denyWrite" default:".env,.env.*,.git/config,.git/hooks/**" doc:"Paths that may never be changed."`
	Fallback               string   `json:"fallback" default:"fail-closed" enum:"fail-closed,unsafe-host-process" doc:"What happens with no sandbox engine."`
	UnsafeAllowHostProcess bool     `json:"unsafeAllowHostProcess" doc:"Confirms the unsafe fallback."`
}

// Subagents is the subagents block.
type Subagents struct {
	Enabled       bool `json:"enabled" doc:"Offer the Agent tool."`
	MaxConcurrent int  `json:"maxConcurrent" default:"5" range:"1," doc:"Most children at once."`
	MaxPerTurn    int  `json:"maxPerTurn" default:"20" range:"1," doc:"Most children in one turn."`
	MaxTurns      int  `json:"maxTurns" default:"100" range:"1," doc:"Most model calls of a child."`
	TimeoutMs     int  `json:"timeoutMs" default:"300000" range:"1," doc:"The time limit of a child."`
	Inline        struct {
		Enabled      *bool    `json:"enabled" doc:"Whether the model may do so. Default: true."`
		AllowedTools []string `json:"allowedTools" doc:"The tools that such a child, or the general agent, may ask for. Default: those that only read."`
	} `json:"inline" doc:"Children that the model describes on the spot."`
	Definitions []Subagent `json:"definitions" doc:"Named children."`
}

// Subagent is one named child agent.
type Subagent struct {
	Name            string   `json:"name" is:"required" doc:"Its name."`
	Description     string   `json:"description" doc:"When to use it."`
	Prompt          string   `json:"prompt" doc:"Its system prompt."`
	PromptPath      string   `json:"promptPath" doc:"A file with its system prompt, instead of prompt."`
	Model           string   `json:"model" is:"model" doc:"Its model. Default: its parent's."`
	Effort          string   `json:"effort" is:"effort" doc:"Its reasoning effort."`
	AllowedTools    []string `json:"allowedTools" doc:"Its tools, by name. Default: those that only read."`
	DisallowedTools []string `json:"disallowedTools" doc:"Tools that it never gets."`
	MCPServers      []string `json:"mcpServers" doc:"The MCP servers that it may use."`
	MaxTurns        int      `json:"maxTurns" range:"1," doc:"Most model calls. Default: subagents.maxTurns."`
	TimeoutMs       int      `json:"timeoutMs" range:"1," doc:"Its time limit. Default: subagents.timeoutMs."`
}

// Advisor is the advisor block.
type Advisor struct {
	Model            string `json:"model" is:"model" doc:"The model to consult. Without one the tool is not offered."`
	Effort           string `json:"effort" is:"effort" doc:"Its reasoning effort."`
	MaxPerTurn       int    `json:"maxPerTurn" default:"3" range:"1," doc:"Most consultations in one run."`
	MaxContextTokens int    `json:"maxContextTokens" default:"16000" range:"500," doc:"The most that it is shown of the conversation."`
}

// Interaction is the interaction block.
type Interaction struct {
	Bridge struct {
		Host string `json:"host" default:"127.0.0.1" is:"host" doc:"The address to listen on."`
		Port int    `json:"port" range:"0,65535" doc:"The port. 0 is any free one."`
	} `json:"bridge" env:"INTERACTION_BRIDGE_*" doc:"The listener that MCP servers report to."`
	AskUser struct {
		TimeoutMs int `json:"timeoutMs" default:"600000" doc:"How long an answer may take."`
	} `json:"askUser" env:"ASK_USER_*" doc:"The AskUser tool."`
	Progress struct {
		Enabled bool `json:"enabled" default:"true" doc:"Show them."`
	} `json:"progress" env:"PROGRESS_*" doc:"Progress reports from tools."`
}
