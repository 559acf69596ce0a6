package selfconfig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxRehearsed = 3
	// maxRehearsedSteps keeps a long run from making a rehearsal expensive.
	maxRehearsedSteps = 6
	readinessTimeout  = 240 * time.Second
)

// stepsAllowed gives a rehearsal one more model call than the run took.
func (r pastRun) stepsAllowed() int { return len(r.replies) + 1 }

// call asks the model as the agent would be, within the budget in force, and charges the SELF-CONFIG run.
func (e *Editor) call(ctx context.Context, runID, purpose string, d *draft, messages []event.Message) (event.Message, error) {
	box, runner := e.Live()
	if err := runner.CheckDailyBudget(); err != nil {
		return event.Message{}, err
	}
	chain, err := provider.NewRoutes(d.cfg, e.Redactor).Chain("", "")
	if err != nil {
		return event.Message{}, err
	}
	system, specs := d.prefix(box)
	if window := chain.Window(ctx); !window.Assumed && promptTokens(system, nil) >= window.Tokens {
		return event.Message{}, fmt.Errorf("the prompt would not fit the model's window of %d tokens", window.Tokens)
	}
	record := func(fact event.Fact) error {
		_, err := e.Ledger.Append(store.Entry{RunID: runID, Facts: []event.Fact{fact}})
		return err
	}
	// A failed attempt is recorded as a consultation, since front ends show ModelFailed as a failure of the run's own model.
	onFailure := func(failed event.ModelFailed) error {
		if failed.Usage == (event.Usage{}) {
			return stopAtRefusal(failed)
		}
		return errors.Join(stopAtRefusal(failed), record(event.ModelConsulted{Purpose: purpose, Route: failed.Route, Usage: failed.Usage}))
	}
	answer, err := chain.Generate(ctx, model.Request{System: e.Redactor.Text(system), Tools: specs, Messages: messages},
		provider.Observer{Stream: func(event.Delta) {}, Failed: onFailure})
	if err != nil {
		return event.Message{}, err
	}
	spent := event.ModelConsulted{Purpose: purpose, Route: answer.Route, Usage: answer.Usage, DurationMs: answer.Duration.Milliseconds()}
	return answer.Message, record(spent)
}

// stopAtRefusal keeps a fallback from hiding that a route which is up will not take the new request.
func stopAtRefusal(failed event.ModelFailed) error {
	if kind := model.ErrorKind(failed.Kind); kind == model.Rejected || kind == model.Overflow {
		return errors.New(failed.Error)
	}
	return nil
}

// proveReady shows that a model takes the new prompt, tools and effort. Whatever it replies is not acted on.
func (e *Editor) proveReady(ctx context.Context, runID string, d *draft) error {
	ctx, cancel := context.WithTimeoutCause(ctx, readinessTimeout, errors.New("no model answered in time"))
	defer cancel()
	_, err := e.call(ctx, runID, "readiness", d, []event.Message{{Role: event.User, Text: "This is a readiness check. Reply with the one word: ready"}})
	return err
}

// Rehearse reruns recent requests under a waiting proposal. No tool runs: each call gets its recorded result.
func (e *Editor) Rehearse(ctx context.Context, approvalID string) ([]client.Rehearsal, error) {
	found, ok := e.waiting.Load(approvalID)
	if !ok {
		return nil, fmt.Errorf("%w: this proposal is no longer waiting", channel.ErrNotFound)
	}
	proposal, rehearsals := found.(*waiting), []client.Rehearsal{}
	proposal.rehearsing.Lock()
	defer proposal.rehearsing.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(proposal.pending, cancel)()
	for _, run := range proposal.rehearsable {
		answer, err := e.rerun(ctx, proposal, run)
		rehearsal := client.Rehearsal{RunID: run.ID, Request: run.Preview, Before: run.Text, After: e.Redactor.Text(answer)}
		if err != nil {
			rehearsal.Error = e.Redactor.Text(err.Error())
		}
		rehearsals = append(rehearsals, rehearsal)
	}
	return rehearsals, ctx.Err()
}

// hasHistory is false for a run whose conversation has been cleared since.
func (e *Editor) hasHistory(run pastRun) bool {
	messages, err := replay.Messages(e.Ledger.Reader, run.ID, run.replies[0].Seq-1)
	return err == nil && len(messages) > 0
}

func (e *Editor) rerun(ctx context.Context, proposal *waiting, run pastRun) (string, error) {
	messages, err := replay.Messages(e.Ledger.Reader, run.ID, run.replies[0].Seq-1)
	if err != nil {
		return "", err
	}
	box, _ := e.Live()
	tape := playback.New(run.calls, box.Dir)
	var called []string
	for range run.stepsAllowed() {
		reply, err := e.call(ctx, proposal.runID, "rehearsal", proposal.draft, messages)
		if err != nil || len(reply.ToolCalls) == 0 {
			return reply.Text, err
		}
		messages = append(messages, reply)
		for _, call := range reply.ToolCalls {
			messages, called = append(messages, e.recordedResult(proposal.draft, tape, call)), append(called, call.Name)
		}
	}
	return "", fmt.Errorf("it was still calling tools (%s) when the rehearsal's model calls ran out", strings.Join(called, ", "))
}

func (e *Editor) recordedResult(d *draft, tape *playback.Tape, call event.ToolCall) event.Message {
	box, _ := e.Live()
	result := tool.Result{IsError: true, Text: "Not run: the agent's permissions refuse it."}
	if _, is := d.verdicts(box, call); is != policy.Deny {
		result, _ = tape.Play([]string{call.Name}, call.Arguments)
	}
	return event.Message{Role: event.Tool, CallID: call.ID, ToolName: call.Name, IsError: result.IsError, Text: result.Text, Images: result.Images}
}
