// Package timeline renders the steps of a transcript.Timeline.
package timeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

// Label is a step on one line. Name and Text are untrusted.
type Label struct {
	Sign       string
	Tone       browse.Tone
	Name, Text string
}

// Status returns the sign and the tone of a run's status.
func Status(status event.Status) (string, browse.Tone) {
	switch status {
	case event.Queued:
		return "○", browse.Muted
	case event.Running:
		return "●", browse.Accent
	case event.Succeeded:
		return "✓", browse.Good
	case event.Failed:
		return "✗", browse.Bad
	case event.Cancelled:
		return "⊘", browse.Muted
	}
	return "▲", browse.Caution
}

// DeliveryTone draws the eye to a message that has not arrived.
func DeliveryTone(delivery event.Delivery) browse.Tone {
	switch delivery {
	case event.DeliveryFailed:
		return browse.Bad
	case event.DeliveryPending:
		return browse.Accent
	}
	return browse.Muted
}

// Cached is the share of the input that the provider had cached, or nothing if it had none.
func Cached(usage event.Usage) string {
	if usage.CacheReadTokens == 0 || usage.InputTokens == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*float64(usage.CacheReadTokens)/float64(usage.InputTokens))
}

// FormatLabel sums the step up.
func FormatLabel(s *transcript.Step) Label {
	label := buildLabel(s)
	label.Text = strings.Join(strings.Fields(strings.ToValidUTF8(label.Text[:min(len(label.Text), 1000)], "")), " ")
	return label
}

func buildLabel(s *transcript.Step) Label {
	if label, ok := buildWorkLabel(s); ok {
		return label
	}
	switch fact := s.Events[0].Fact.(type) {
	case event.Accepted:
		switch req := fact.Request; {
		case req.Compact:
			return Label{"❯", browse.Accent, "Compact", req.Text}
		case req.Channel == transcript.ForkChannel:
			return Label{"↳", browse.Accent, "Fork", "copied " + transcript.Count(len(s.Events)-1, "message")}
		case req.Cause != nil:
			return Label{"▸", browse.Code, "From " + req.Cause.Kind, req.Text}
		}
		return Label{"❯", browse.Accent, "Message", fact.Request.Text}
	case event.UserSaid:
		if s.Cause != nil {
			return Label{"▸", browse.Code, "From " + s.Cause.Kind, fact.Text}
		} else if fact.Host {
			return Label{"•", browse.Muted, "Host note", fact.Text}
		}
		return Label{"❯", browse.Accent, "Steering", fact.Text}
	case event.ModelReplied:
		return Label{"◆", browse.Code, "Model", cmp.Or(unmarked(fact.Message.Text), callNames(fact.Message.ToolCalls))}
	case event.Titled:
		return Label{"•", browse.Muted, "Titled", fact.Title}
	case event.Delegated:
		return Label{"→", browse.Muted, "Handed over", "to " + fact.Route + ", which runs its own tools"}
	case event.ModelFailed:
		return Label{"▲", browse.Caution, "Attempt", fact.Error}
	case event.ModelConsulted:
		return Label{"◇", browse.Code, "Model", "consulted: " + fact.Purpose}
	case event.Compacted:
		return Label{"•", browse.Muted, "Compacted", transcript.Tokens(fact.TokensBefore) + " tokens became " + transcript.Tokens(fact.TokensAfter)}
	case event.Warning:
		return Label{"▲", browse.Caution, "Warning", fact.Text}
	case event.Resumed:
		return Label{"•", browse.Muted, "Resumed", "after the agent restarted"}
	case event.Finished:
		sign, tone := Status(fact.Status)
		if fact.SteeredInto != "" {
			return Label{sign, tone, "End", fmt.Sprintf("steered run %.8s", fact.SteeredInto)}
		}
		return Label{sign, tone, "End", Joined(string(fact.Status), fact.Error)}
	case event.DeliveryEnded:
		if fact.Delivery == event.DeliveryFailed {
			return Label{"✗", browse.Bad, "Delivery", Joined("failed", fact.Error)}
		}
		return Label{"✓", browse.Good, "Delivery", string(fact.Delivery)}
	case event.DeliveryRetried:
		return Label{"•", browse.Muted, "Delivery", "tried again"}
	case event.Notified:
		return Label{"→", browse.Muted, "Posted", "to " + fact.ConversationID}
	}
	if s.Call != nil {
		sign, tone, words := getOutcome(s)
		if s.Call.Name == transcript.ProposeTool {
			return Label{sign, tone, "Proposal", Joined(words, transcript.SummarizeCall(*s.Call))}
		}
		return Label{sign, tone, s.Call.Name, transcript.SummarizeCall(*s.Call)}
	}
	return Label{"•", browse.Muted, s.Events[0].Fact.Type(), ""}
}

// unmarked drops the commonest Markdown signs, which only take room on one line.
func unmarked(text string) string {
	return strings.TrimSpace(strings.NewReplacer("**", "", "`", "", "## ", "").Replace(text))
}

func callNames(calls []event.ToolCall) string {
	if len(calls) == 0 {
		return ""
	}
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.Name
	}
	return "calls " + strings.Join(names, ", ")
}

// getOutcome uses the signs of the chat's cards.
func getOutcome(s *transcript.Step) (sign string, tone browse.Tone, words string) {
	result, _ := transcript.FindFact[event.ToolFinished](s)
	_, started := transcript.FindFact[event.ToolStarted](s)
	ended, _ := transcript.FindFact[event.ProposalEnded](s)
	switch {
	case ended.Outcome == event.ProposalApplied:
		return "✓", browse.Good, transcript.Outcome(ended)
	case ended.Outcome == event.ProposalRolledBack:
		return "✗", browse.Bad, transcript.Outcome(ended)
	case ended.Outcome != "":
		return "⊘", browse.Caution, transcript.Outcome(ended)
	case s.Waiting():
		return "○", browse.Caution, "waiting for approval"
	case s.Open:
		return "●", browse.Accent, "running"
	case result.Outcome == event.ToolOK:
		return "✓", browse.Good, "done"
	case result.Outcome == event.ToolError:
		return "✗", browse.Bad, "failed"
	case result.Outcome == event.ToolRefused, !started:
		return "⊘", browse.Caution, "not run"
	}
	return "?", browse.Caution, "cut short, outcome unknown"
}
