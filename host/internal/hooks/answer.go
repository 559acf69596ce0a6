package hooks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil"
)

// answer is what one hook said, whatever its kind.
type answer struct {
	failure       error
	objects, asks bool
	reason        string
	// printed is output that is not JSON.
	printed, context, notice string
	// output is the hook's unparsed output.
	output string
}

// reply is the JSON that a command prints or a server sends.
type reply struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	OK            *bool  `json:"ok"`
	specific
	Specific specific `json:"hookSpecificOutput"`
}

// specific belongs under hookSpecificOutput. It is read at the top too, so that a misplaced refusal still counts.
type specific struct {
	PermissionDecision string `json:"permissionDecision"`
	PermissionReason   string `json:"permissionDecisionReason"`
	AdditionalContext  string `json:"additionalContext"`
	UpdatedInput       any    `json:"updatedInput"`
	UpdatedOutput      any    `json:"updatedMCPToolOutput"`
}

// readOutput reads what a hook that succeeded has printed or sent.
func readOutput(output string) (answer, error) {
	output = strings.TrimSpace(strings.TrimPrefix(output, "\ufeff"))
	if !strings.HasPrefix(output, "{") {
		if strings.Contains(output, `"decision"`) || strings.Contains(output, `"permissionDecision"`) {
			return answer{}, errors.New("its verdict is mixed with other output; print only the JSON object, and send the rest to standard error")
		}
		return answer{printed: output, output: output}, nil
	}
	var said reply
	if err := json.Unmarshal([]byte(output), &said); err != nil {
		return answer{}, fmt.Errorf("its output starts like JSON but cannot be read (%w); print one JSON object", err)
	}
	parsed, err := said.answer()
	parsed.output = output
	return parsed, err
}

func (r reply) answer() (answer, error) {
	a := answer{
		objects: r.Continue != nil && !*r.Continue || r.OK != nil && !*r.OK,
		reason:  cmp.Or(r.Specific.PermissionReason, r.PermissionReason, r.Reason, r.StopReason),
		context: cmp.Or(r.Specific.AdditionalContext, r.AdditionalContext),
		notice:  r.SystemMessage,
	}
	for _, decision := range []string{r.Decision, r.PermissionDecision, r.Specific.PermissionDecision} {
		switch decision {
		case "", "allow", "approve":
		case "deny", "block":
			a.objects = true
		case "ask":
			a.asks = true
		default:
			return a, fmt.Errorf("its decision %q is not supported; use allow, ask or deny", decision)
		}
	}
	switch {
	case a.objects:
	case r.UpdatedInput != nil || r.Specific.UpdatedInput != nil:
		return a, errors.New("it sent updatedInput, but a hook cannot change a call that has been judged; deny the call and say in the reason what to send")
	case r.UpdatedOutput != nil || r.Specific.UpdatedOutput != nil:
		return a, errors.New("it sent updatedMCPToolOutput, but a hook cannot replace a result; use additionalContext")
	}
	return a, nil
}

// tally gathers the answers to one event, in the order of the config.
type tally struct {
	event                            Event
	redact                           func(string) string
	blocks, asks, contexts, warnings []string
}

func (t *tally) add(label string, a answer) {
	because := ""
	if a.reason != "" {
		because = ": " + a.reason
	}
	switch {
	case a.failure != nil && t.event == PreToolUse:
		failed := fmt.Sprintf("%s failed, which blocks the call: %v", label, a.failure)
		t.blocks, t.warnings = append(t.blocks, failed), append(t.warnings, failed)
	case a.failure != nil:
		t.warnings = append(t.warnings, fmt.Sprintf("%s failed: %v", label, a.failure))
	case a.objects && t.event == PreToolUse:
		t.blocks = append(t.blocks, label+" blocked the call"+because)
	case a.asks && t.event == PreToolUse:
		t.asks = append(t.asks, label+" wants approval"+because)
	case a.objects && t.event == PostToolUse:
		t.contexts = append(t.contexts, label+" objected"+because)
	case a.objects:
		t.warnings = append(t.warnings, label+" objected, but only PreToolUse can block"+because)
	}
	if t.event == UserPromptSubmit {
		a.context = cmp.Or(a.context, a.printed)
	}
	if a.context != "" && (t.event == UserPromptSubmit || t.event == SubagentStart || t.event == PostToolUse) {
		t.contexts = append(t.contexts, a.context)
	}
	if a.notice != "" {
		t.warnings = append(t.warnings, label+" says: "+a.notice)
	}
}

func (t *tally) outcome() Outcome {
	// Redaction comes first: half a secret cannot be recognised.
	fit := func(limit int, texts ...string) string {
		return textutil.Middle(t.redact(strings.Join(texts, "\n")), limit)
	}
	out := Outcome{Blocked: len(t.blocks) > 0, Reason: fit(maxReasonBytes, t.blocks...), Context: fit(maxContextBytes, t.contexts...)}
	if !out.Blocked && len(t.asks) > 0 {
		out.Ask, out.Reason = true, fit(maxReasonBytes, t.asks...)
	}
	for _, warning := range t.warnings {
		out.Warnings = append(out.Warnings, fit(maxReasonBytes, warning))
	}
	return out
}
