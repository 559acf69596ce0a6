package turn

import (
	"context"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/model"
)

// CompletePrompt returns the primary model's reply to text outside a turn, under the same daily budget and redaction.
// It returns the facts of its attempts even with an error. The caller records them, which charges their cost.
func (r *Runner) CompletePrompt(ctx context.Context, purpose, system, text string) (string, []event.Fact, error) {
	return r.CompletePromptForRun(ctx, "", purpose, system, text)
}

// CompletePromptForRun is CompletePrompt that also checks budget.runTokens for runID.
func (r *Runner) CompletePromptForRun(ctx context.Context, runID, purpose, system, text string) (string, []event.Fact, error) {
	chain, err := r.Routes.Chain("", "")
	if err != nil {
		return "", nil, err
	}
	var buffer factBuffer
	t := &turn{Runner: r, journal: &buffer, chain: chain}
	t.principal.Run.ID = runID
	reply, err := t.ConsultModel(ctx, purpose, "", r.Redactor.Text(system), r.Redactor.Text(text))
	return reply, buffer.facts, err
}

// factBuffer is an in-memory Journal that implements only Record.
type factBuffer struct {
	Journal
	facts []event.Fact
}

func (b *factBuffer) Record(facts ...event.Fact) ([]event.Event, error) {
	b.facts = append(b.facts, facts...)
	return nil, nil
}

// ConsultModel implements executor.Caller.
func (t *turn) ConsultModel(ctx context.Context, purpose, modelRef, system, text string) (_ string, err error) {
	chain := t.chain
	if modelRef != "" {
		if chain, err = t.Routes.Chain(modelRef, ""); err != nil {
			return "", err
		}
	}
	return t.completeRequest(ctx, purpose, chain, model.Request{System: system, Messages: []event.Message{{Role: event.User, Text: text}}})
}

// completeRequest makes an internal model call. It does not stream the reply, and charges the cost to the run.
func (t *turn) completeRequest(ctx context.Context, purpose string, chain *provider.Chain, req model.Request) (string, error) {
	answer, err := t.callModel(ctx, chain, req, &replyStream{publish: func(event.Fact) {}}, nil)
	if err != nil {
		return "", err
	}
	usage := event.ModelConsulted{Purpose: purpose, Route: answer.Route, Usage: answer.Usage, DurationMs: answer.Duration.Milliseconds()}
	return strings.TrimSpace(answer.Message.Text), t.RecordFacts(usage)
}
