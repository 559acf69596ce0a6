package turn_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	knownSecret = "s3cret-value-0123456789"
	runID       = "run"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a Runner on a real ledger. It is also the model, the journal and the toolset provider.
// The tool "lookup" reads, and the tool "deploy" executes.
type fixture struct {
	*testing.T
	runner  *turn.Runner
	request event.Request
	// replies are returned by the model in order.
	replies       []event.Message
	modelRequests []model.Request
	executedTools []string
	runTool       func(ctx context.Context) string
	hasSteering   bool
}

// runWithFixture takes settings as further members of the config's top-level object.
func runWithFixture(t *testing.T, settings string, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, runTool: func(context.Context) string { return "done" }}
		f.request = event.Request{ID: runID, ConversationID: "chat", Channel: "test", Text: "ship it"}
		ledger := must(store.Open(t.TempDir(), store.Options{}))
		defer ledger.Close()
		text := `{"runtime": {"model": "fake:main", "maxTurns": 8}, ` + settings + `}`
		cfg := must(config.Load(config.Options{Path: t.TempDir(), Text: text, Environ: []string{"HOME=" + t.TempDir()}, Models: map[string]model.Model{"fake:main": f}}))
		redactor := secret.NewRedactor([]string{knownSecret})
		f.runner = &turn.Runner{
			Ledger: ledger, Routes: provider.NewRoutes(cfg, redactor), Toolsets: f, Broker: approval.NewBroker(ledger, redactor, time.Now),
			Policy:      must(policy.New(policy.Options{Mode: policy.Mode(cfg.Permissions.Mode), Allow: cfg.Permissions.Allow})),
			Hooks:       must(hooks.New(hooks.Options{Config: cfg.Hooks})),
			Permissions: cfg.Permissions, Runtime: cfg.Runtime, Budget: cfg.Budget, Location: time.UTC, Now: time.Now, Redactor: redactor,
			Spill: func(tool.Call, []byte) (string, error) { return "spill.txt", nil },
		}
		defer f.runner.Wait()
		test(f)
	})
}

// runTurn starts the run, or resumes it from the ledger as a new host would.
func (f *fixture) runTurn(ctx context.Context) turn.Outcome {
	run, err := f.runner.Ledger.Run(runID)
	if errors.Is(err, store.ErrNotFound) {
		run = must(f.runner.Ledger.Accept(f.request, "chat", event.Started{}, event.UserSaid{Text: f.request.Text}))
	}
	outcome := f.runner.Run(ctx, run, f.request, f)
	f.runner.Wait()
	return outcome
}

func (f *fixture) scriptToolCalls(names ...string) {
	reply := event.Message{Role: event.Assistant}
	for _, name := range names {
		id := fmt.Sprintf("call-%d-%d", len(f.replies), len(reply.ToolCalls))
		reply.ToolCalls = append(reply.ToolCalls, event.ToolCall{ID: id, Name: name, Arguments: json.RawMessage("{}")})
	}
	f.replies = append(f.replies, reply)
}

func (f *fixture) scriptText(texts ...string) {
	for _, text := range texts {
		f.replies = append(f.replies, event.Message{Role: event.Assistant, Text: text})
	}
}

func (f *fixture) Generate(_ context.Context, req model.Request, _ func(event.Delta)) (model.Reply, error) {
	index := len(f.modelRequests)
	f.modelRequests = append(f.modelRequests, req)
	if index >= len(f.replies) {
		return model.Reply{}, &model.Error{Kind: model.Rejected, Message: "no scripted reply is left"}
	}
	return model.Reply{Message: f.replies[index], Usage: event.Usage{InputTokens: 100}}, nil
}

func (f *fixture) GetToolset(context.Context, event.Request) turn.Toolset {
	newTool := func(name string, effect tool.Effect) tool.Tool {
		return tool.New(name, "A test tool.", effect, func(ctx context.Context, _ struct{}) (string, error) {
			f.executedTools = append(f.executedTools, name)
			return f.runTool(ctx), ctx.Err()
		})
	}
	return turn.Toolset{System: "Be brief.", Tools: []tool.Tool{newTool("lookup", tool.Read), newTool("deploy", tool.Execute)}}
}

func (f *fixture) Record(facts ...event.Fact) ([]event.Event, error) {
	return f.runner.Ledger.Append(store.Entry{RunID: runID, Facts: facts})
}

func (f *fixture) EndRun(string)                        {}
func (f *fixture) Publish(event.Fact)                   {}
func (f *fixture) TakeSteering() ([]event.Event, error) { return nil, nil }
func (f *fixture) HasSteering() bool                    { return f.hasSteering }
func (f *fixture) GetHistoryID(id string) string        { return id }

func listFacts[T event.Fact](f *fixture) (facts []T) {
	for _, recorded := range must(f.runner.Ledger.Events(store.EventFilter{RunID: runID})) {
		if fact, ok := recorded.Fact.(T); ok {
			facts = append(facts, fact)
		}
	}
	return facts
}

func (f *fixture) expectEqual(actual, expected any) {
	f.Helper()
	if !reflect.DeepEqual(actual, expected) {
		f.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func (f *fixture) expectContains(actual, expected string) {
	f.Helper()
	if !strings.Contains(actual, expected) {
		f.Errorf("%.300q does not contain %q", actual, expected)
	}
}

func (f *fixture) expectAnswer(expected string) {
	f.Helper()
	if outcome := f.runTurn(f.Context()); outcome.Err != nil || outcome.Answer != expected {
		f.Fatalf("got answer %q and error %v, expected %q", outcome.Answer, outcome.Err, expected)
	}
}

func (f *fixture) expectFailure(expected event.FailureKind) {
	f.Helper()
	err := f.runTurn(f.Context()).Err
	if failure, ok := errors.AsType[*turn.Failure](err); !ok || failure.Kind != expected {
		f.Fatalf("got error %v, expected a failure of kind %s", err, expected)
	}
}

func (f *fixture) expectToolOutcomes(expected ...event.ToolOutcome) {
	f.Helper()
	var actual []event.ToolOutcome
	for _, result := range listFacts[event.ToolFinished](f) {
		actual = append(actual, result.Outcome)
	}
	f.expectEqual(actual, expected)
}
