package eval

import (
	"encoding/json"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Options says how to run cases. Each part is optional.
type Options struct {
	// Model answers in place of the agent's model and its fallbacks.
	Model string
	// JudgeModel defaults to the agent's own model whatever Model is, so that two models face the same judge.
	JudgeModel string
	// Parallel is how many cases run at once.
	Parallel int
	// Timeout limits each case, its judge included.
	Timeout time.Duration
	// OnResult is called for one case at a time, in their order.
	OnResult func(Result)
}

// Result is how a case went.
type Result struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Error is why the run ended with no answer. Nothing is checked then.
	Error  string  `json:"error,omitempty"`
	Checks []Check `json:"checks"`
	Answer string  `json:"answer"`
	Calls  []Made  `json:"calls"`
	// Warnings are what may have bent the result, such as an MCP server that did not start.
	Warnings []string `json:"warnings,omitempty"`

	// Model is the route that answered last.
	Model string      `json:"model"`
	Usage event.Usage `json:"usage"`
	// Unpriced names the routes whose cost is missing from Usage.
	Unpriced   []string    `json:"unpriced,omitempty"`
	JudgeUsage event.Usage `json:"judgeUsage,omitzero"`
	DurationMs int64       `json:"durationMs"`
}

// Check is one expectation.
type Check struct {
	// Key is its key in Expect, as a file spells it.
	Key    string `json:"key"`
	Passed bool   `json:"passed"`
	// Detail says what was found.
	Detail string `json:"detail"`
}

// Made is a call that the model made.
type Made struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Outcome   Outcome         `json:"outcome"`
}

// Outcome is what a call got.
type Outcome string

// The outcomes of a call.
const (
	Recorded Outcome = "recorded"
	// Unrecorded is a call that Results does not answer. The model is told so.
	Unrecorded Outcome = "unrecorded"
	// Refused is a call that would not have run either, such as one that a rule denies.
	Refused Outcome = "refused"
	// Live is a call of ReadSkill or ToolSearch, which run because they only give out more of the prompt.
	Live Outcome = "live"
)
