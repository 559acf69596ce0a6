package config

import "slices"

// Efforts lists the reasoning efforts from least to most.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}

// ValidEffort reports whether effort is one of Efforts.
func ValidEffort(effort string) bool { return slices.Contains(Efforts, effort) }

// Agent is the agent block.
type Agent struct {
	Name string `json:"name" env:"NAME" is:"line" range:"1,80" doc:"The name shown to people. Default: the folder's name."`

	Owners []string `json:"owners" env:"OWNERS" is:"line" range:",100" doc:"The owner's own private chats, such as telegram:42 or slack:D024BE91L. They read everything, as the terminal does."`
}

// Runtime is the runtime block. Its model references are canonical.
type Runtime struct {
	Model       string     `json:"model" env:"MODEL" is:"required,model" doc:"The primary model, as provider:model."`
	Fallbacks   []Fallback `json:"fallbacks" env:"FALLBACKS_JSON" doc:"Models to try in order when the primary fails."`
	Effort      string     `json:"effort" env:"EFFORT" is:"effort" doc:"Reasoning effort of the primary model. Default: the provider's."`
	Temperature *float64   `json:"temperature" env:"TEMPERATURE" range:"0,2" doc:"Sampling temperature of replies. It is not sent to a model that refuses it. Default: the provider's."`
	MaxTurns    int        `json:"maxTurns" env:"MAX_TURNS" range:"0,100" doc:"Most model calls in one run. 0 stops at 200."`
	Workspace   string     `json:"workspace" env:"WORKSPACE" default:"." doc:"The folder that tools work in."`
	Retry       Retry      `json:"retry" env:"RETRY_*" doc:"Retries after a transient model error."`
	Timeouts    Timeouts   `json:"timeouts" env:"TIMEOUTS_*" doc:"How long a model may stay silent."`
	Session     Session    `json:"session" env:"SESSION_*" doc:"How history carries from turn to turn."`
	Compaction  Compaction `json:"compaction" env:"COMPACTION_*" doc:"Summarising of history that nears the context window."`

	RouteSafety string `json:"routeSafety" env:"ROUTE_SAFETY" default:"uniform" enum:"uniform,per-route-native" doc:"With uniform, an acp route is refused, because it runs its own tools. per-route-native admits it."`

	_ []string `key:"fallbackModels" env:"FALLBACK_MODELS" is:"old" doc:"Use runtime.fallbacks."`
	_ string   `key:"permissionMode" env:"PERMISSION_MODE" is:"old" doc:"Use permissions.mode."`
	_ any      `key:"executionMode" is:"retired" doc:"Remove it: every model is called through its API."`
}

// Fallback is one model of the fallback chain.
type Fallback struct {
	Model    string `json:"model" is:"required,model" doc:"The model, as provider:model."`
	Effort   string `json:"effort" is:"effort" doc:"Its reasoning effort. Default: the provider's."`
	Attempts int    `json:"attempts" default:"1" range:"1,10" doc:"Tries on this model, the first included."`
}

// Retry is the runtime.retry block.
type Retry struct {
	PrimaryAttempts int `json:"primaryAttempts" default:"2" range:"1," doc:"Tries on the primary model, the first included."`
	BackoffMs       int `json:"backoffMs" default:"1000" doc:"The first wait between tries. It doubles each time."`
	MaxBackoffMs    int `json:"maxBackoffMs" default:"15000" doc:"The longest wait between tries."`
}

// Timeouts is the runtime.timeouts block.
type Timeouts struct {
	FirstTokenMs int `json:"firstTokenMs" doc:"The wait for a reply to begin. 0 is 120000 for cloud models and 900000 for local ones."`
	IdleMs       int `json:"idleMs" default:"120000" range:"1," doc:"The longest silence within a reply."`
}

// Session is the runtime.session block.
type Session struct {
	Mode             string `json:"mode" default:"continuous" enum:"continuous,per-message" doc:"Whether a session spans messages."`
	IdleTimeoutMs    int    `json:"idleTimeoutMs" default:"1800000" doc:"How long an idle session stays warm."`
	IsolateProactive bool   `json:"isolateProactive" doc:"Keep scheduled turns out of the conversation's session."`
	Rollover         string `json:"rollover" default:"none" enum:"none,daily" doc:"With daily, each conversation starts afresh every day."`
	RolloverTimezone string `json:"rolloverTimezone" is:"timezone" doc:"The time zone whose midnight starts a day."`
	RolloverNotice   bool   `json:"rolloverNotice" doc:"Say so when a conversation has rolled over."`
}

// Compaction is the runtime.compaction block. A zero token count is unset.
type Compaction struct {
	Enabled               bool    `json:"enabled" default:"true" doc:"Summarise old history when it grows too long."`
	TriggerRatio          float64 `json:"triggerRatio" default:"0.7" range:"0.2,0.95" doc:"The share of the window at which to compact."`
	KeepRecentTokens      int     `json:"keepRecentTokens" doc:"Recent history to keep whole. Default: 10% of the window, within 4000 to 20000."`
	MinSavingsTokens      int     `json:"minSavingsTokens" doc:"The least saving worth a summary. Default: 10% of the window, within 4000 to 20000."`
	SummaryMaxTokens      int     `json:"summaryMaxTokens" doc:"The longest summary. Default: 4% of the window, within 2000 to 12000."`
	FixedOverheadEnabled  bool    `json:"fixedOverheadEnabled" default:"true" doc:"Count the system prompt and tool schemas too."`
	ContextWindowOverride int     `json:"contextWindowOverride" range:"32000," doc:"The window to assume instead of the model's."`
}

// Concurrency is the concurrency block. Zero is unset.
type Concurrency struct {
	MaxConcurrentRuns int `json:"maxConcurrentRuns" range:"1," doc:"Most runs at once in a channel."`
	MaxPendingRuns    int `json:"maxPendingRuns" range:"1," doc:"Most runs waiting in a channel."`
}

// Context is the context block.
type Context struct {
	IdentityPath    string   `json:"identityPath" default:"./IDENTITY.md" doc:"Markdown that gives the agent its role."`
	SoulPath        string   `json:"soulPath" doc:"Markdown that replaces the built-in guardrails."`
	SkillsRoot      string   `json:"skillsRoot" doc:"The folder of skills."`
	SelectedSkills  []string `json:"selectedSkills" doc:"The skills to load."`
	SkillMaxBytes   int      `json:"skillMaxBytes" default:"48000" range:"256,1000000" doc:"Most bytes taken from one skill."`
	SkillDisclosure string   `json:"skillDisclosure" default:"full" enum:"full,index" doc:"Put whole skills in the prompt, or only an index."`
	ProjectFiles    bool     `json:"projectFiles" default:"true" doc:"Put the workspace's AGENTS.md and CLAUDE.md in the prompt, once they are trusted."`
	Bundles         []string `json:"bundles" doc:"Folders in the Claude Code plugin layout, whose skills, commands, agents, hooks and MCP servers are added."`
}

// Budget is the budget block. Zero is no limit.
type Budget struct {
	DailyUSD    float64 `json:"dailyUsd" doc:"Most US dollars spent in a day. 0 is no limit."`
	DailyTokens int     `json:"dailyTokens" doc:"Most tokens used in a day. 0 is no limit."`
	RunTokens   int     `json:"runTokens" doc:"Most tokens used in one run. 0 is no limit."`
}

// Artifacts is the artifacts block.
type Artifacts struct {
	Dir             string          `json:"dir" default:".mono-agent/artifacts" doc:"The folder for files that runs leave."`
	Retention       Retention       `json:"retention" doc:"How long runs are kept."`
	MemoryRetention MemoryRetention `json:"memoryRetention" doc:"How long memory's own runs are kept."`
}

// Retention is the artifacts.retention block.
type Retention struct {
	MaxAgeDays int  `json:"maxAgeDays" default:"365" range:"1,100000" doc:"Delete runs older than this. Unset, it applies only to automated runs."`
	MaxCount   int  `json:"maxCount" default:"50000" range:"1," doc:"Keep at most this many runs. Unset, it counts and deletes only automated runs."`
	DryRun     bool `json:"dryRun" doc:"Report what would be deleted, and delete nothing."`
}

// MemoryRetention is the artifacts.memoryRetention block.
type MemoryRetention struct {
	MaxAgeDays int  `json:"maxAgeDays" default:"7" range:"1,100000" doc:"Delete memory runs older than this."`
	MaxCount   int  `json:"maxCount" default:"5000" range:"1," doc:"Keep at most this many memory runs."`
	DryRun     bool `json:"dryRun" doc:"Delete nothing. Default: artifacts.retention.dryRun."`
}

// Traceability is the traceability block.
type Traceability struct {
	RegistryDir     string `json:"registryDir" default:".mono-agent/trace-sources" doc:"The folder where the running agent registers."`
	SourceID        string `json:"sourceId" is:"line" doc:"A stable id for the agent. Default: from the folder's name."`
	SourceLabel     string `json:"sourceLabel" is:"line" doc:"The agent's label in lists and traces."`
	HeartbeatMs     int    `json:"heartbeatMs" default:"10000" range:"1," doc:"How often the registration is refreshed."`
	StaleAfterMs    int    `json:"staleAfterMs" default:"30000" range:"1," doc:"The age at which a registration counts as stale."`
	GlobalDiscovery bool   `json:"globalDiscovery" default:"true" doc:"Also register under the home folder."`
}
