package client

import (
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
)

// InfoSchema names the shape of Info.
const InfoSchema = "mono-agent.operator.v1"

// Info is a running host's account of itself.
type Info struct {
	Schema     string    `json:"schema"`
	PID        int       `json:"pid"`
	Version    string    `json:"version"`
	StartedAt  time.Time `json:"startedAt"`
	Label      string    `json:"label"`
	SourceID   string    `json:"sourceId"`
	ConfigPath string    `json:"configPath"`
	Workspace  string    `json:"workspace"`
	// Health is "ok", or "degraded" while there are Problems or an enabled channel is not running.
	Health string `json:"health"`
	// Problems is ordered by severity.
	Problems []Problem `json:"problems,omitempty"`
	// Notices are things that the owner should know about how the host is being run.
	Notices []string `json:"notices,omitempty"`

	Model     string   `json:"model"`
	Effort    string   `json:"effort,omitempty"`
	Fallbacks []string `json:"fallbacks,omitempty"`
	// Routes lists every model that the config names, for a picker.
	Routes []string `json:"routes"`
	Tools  []string `json:"tools"`
	Skills []Skill  `json:"skills"`

	// Mode is the config's permission mode. A request can only be stricter.
	Mode string `json:"mode"`
	// Sandbox is native, blocked, unsafe-host-process or off.
	Sandbox string      `json:"sandbox"`
	MCP     []MCPServer `json:"mcp"`
	// ToolEnvironment is nil from a host that is too old to take a request's Env.
	ToolEnvironment *ToolEnvironment `json:"toolEnvironment,omitempty"`
	// Waiting counts the approvals and questions that wait for a person.
	Waiting int `json:"waiting"`
	// Tasks counts the jobs, monitors, continuations and goals that have not ended, by kind.
	Tasks map[string]int `json:"tasks,omitempty"`
	// Traces lists the collectors of observability.exporters.
	Traces []TraceExport `json:"traces,omitempty"`

	Channels map[string]channel.Status `json:"channels"`
	Runs     RunCounts                 `json:"runsHealth"`
	// Memory is nil for an agent that has none.
	Memory     *MemoryHealth `json:"memoryHealth,omitempty"`
	Deliveries Deliveries    `json:"deliveries"`
	Today      Spend         `json:"today"`
	// LastSeq is the newest event in the ledger.
	LastSeq int64 `json:"lastSeq"`
	// Goroutines is the count in the host's process. One that keeps rising at rest is a leak.
	Goroutines int `json:"goroutines"`
}

// ToolEnvironment is what a request's Env may hold. A key that ends in * is a prefix.
type ToolEnvironment struct {
	AllowedKeys []string `json:"allowedKeys"`
	// AllowPathPrepend admits PATH, whose absolute folders go in front of the host's.
	AllowPathPrepend bool `json:"allowPathPrepend"`
}

// MemoryHealth holds no text, id or path. Status is healthy, in_progress, degraded, unhealthy or unknown.
type MemoryHealth struct {
	SchemaVersion int       `json:"schemaVersion"`
	Backend       string    `json:"backend,omitempty"`
	Mode          string    `json:"mode,omitempty"`
	Status        string    `json:"status"`
	CheckedAt     time.Time `json:"checkedAt"`
	Issues        []string  `json:"issues"`
}

// Deliveries counts the messages that are on their way to a chat, and those of the last seven days that failed.
type Deliveries struct {
	Pending int `json:"pending"`
	Failed  int `json:"failed"`
}

// Skill is one that a message can name with $.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// MCPServer is the state of one server: connecting, connected, failed or disabled.
type MCPServer struct {
	Name  string `json:"name"`
	State string `json:"state"`
	Tools int    `json:"tools"`
	Cause string `json:"cause,omitempty"`
}

// RunCounts counts the runs that have not ended.
type RunCounts struct {
	Running int `json:"running"`
	Queued  int `json:"queued"`
}

// Spend is the day's model usage beside its budget. A zero budget is no limit.
type Spend struct {
	Tokens       int     `json:"tokens"`
	CostUSD      float64 `json:"costUsd"`
	BudgetTokens int     `json:"budgetTokens,omitempty"`
	BudgetUSD    float64 `json:"budgetUsd,omitempty"`
}

// Filter selects the events to watch. An empty id matches everything.
type Filter struct {
	RunID          string
	ConversationID string
	// After is the last sequence number that the caller already has. Everything later is sent first.
	After int64
}

// Error is a refusal by the host. With errors.Is it matches the channel package's error for its code.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the reason that Code stands for.
func (e *Error) Unwrap() error { return channel.ReasonOf(e.Code) }
