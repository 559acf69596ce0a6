package executor_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const knownSecret = "s3cret-value-0123456789"

var allowDeploy = policy.Options{Allow: []string{"deploy"}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is an Executor on a real ledger. It is also the Caller and the tool "deploy".
type fixture struct {
	*testing.T
	executor       *executor.Executor
	call           executor.Call
	runTool        func() string
	executionCount int
	// recordError, if set, is returned by RecordFacts.
	recordError error
}

func runWithFixture(t *testing.T, rules policy.Options, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, runTool: func() string { return "deployed" }}
		f.call.ToolCall = event.ToolCall{ID: "call", Name: "deploy", Arguments: json.RawMessage("{}")}
		ledger := must(store.Open(t.TempDir(), store.Options{}))
		defer ledger.Close()
		req := event.Request{ID: "run", ConversationID: "chat", Channel: "webhook", Text: "ship it"}
		redactor := secret.NewRedactor([]string{knownSecret})
		rules.Mode = policy.Default
		f.executor = &executor.Executor{
			Request: req, Principal: executor.Principal{Run: must(ledger.Accept(req, "chat", event.Started{})), Request: req}, Caller: f,
			Ledger: ledger, Broker: approval.NewBroker(ledger, redactor, time.Now), Hooks: must(hooks.New(hooks.Options{})), Redactor: redactor, Now: time.Now,
			Policy: must(policy.New(rules)), Permissions: config.Permissions{ApprovalTimeoutMs: 60_000}, RunningTools: new(sync.WaitGroup),
		}
		defer f.executor.RunningTools.Wait()
		test(f)
	})
}

func (f *fixture) Spec() tool.Spec { return tool.Spec{Name: "deploy", Effect: tool.Execute} }

func (f *fixture) Run(context.Context, tool.Call) (tool.Result, error) {
	f.executionCount++
	return tool.Result{Text: f.runTool()}, nil
}

func (f *fixture) RecordFacts(facts ...event.Fact) error {
	if f.recordError != nil {
		return f.recordError
	}
	_, err := f.executor.Ledger.Append(store.Entry{RunID: "run", Facts: facts})
	return err
}

// ConsultModel makes every prompt hook object.
func (f *fixture) ConsultModel(context.Context, string, string, string, string) (string, error) {
	return `{"ok": false, "reason": "change freeze"}`, nil
}

func (f *fixture) BuildResultFacts(_ context.Context, _ tool.Call, _ tool.Result, finished event.ToolFinished) []event.Fact {
	return []event.Fact{finished}
}

func (f *fixture) executeCall(ctx context.Context) error {
	return f.executor.ExecuteCall(ctx, f.call, f, f.executor.NewInput(f.call.ToolCall))
}

// scriptVerdict subscribes to all runs, and answers each approval with verdict.
func (f *fixture) scriptVerdict(verdict event.ApprovalSettled) {
	f.executor.Broker.Subscribe("", func(published event.Event) {
		if request, ok := published.Fact.(event.ApprovalAsked); ok {
			answer := verdict
			answer.ID = request.ID
			go func() { f.expectEqual(f.executor.Broker.Decide(answer), nil) }()
		}
	})
}

func listFacts[T event.Fact](f *fixture) (facts []T) {
	for _, recorded := range must(f.executor.Ledger.Events(store.EventFilter{RunID: "run"})) {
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

// expectResult executes f.call, and returns the text of its recorded result.
func (f *fixture) expectResult(outcome event.ToolOutcome, substring string) string {
	f.Helper()
	previousCount := f.executionCount
	f.expectEqual(f.executeCall(f.Context()), nil)
	results := listFacts[event.ToolFinished](f)
	result := results[len(results)-1]
	if result.Outcome != outcome || !strings.Contains(result.Text, substring) {
		f.Errorf("got %s %q, expected %s with %q", result.Outcome, result.Text, outcome, substring)
	}
	f.expectEqual(f.executionCount > previousCount, outcome == event.ToolOK || outcome == event.ToolError)
	return result.Text
}

func TestEffectIsRecordedBeforeExecution(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		f.runTool = func() string {
			f.expectEqual(len(listFacts[event.ToolStarted](f)), 1)
			return "deployed with " + knownSecret
		}
		f.expectEqual(strings.Contains(f.expectResult(event.ToolOK, "deployed with"), knownSecret), false)

		f.recordError = errors.New("disk full")
		f.expectEqual(f.executeCall(f.Context()), f.recordError)
		f.expectEqual(f.executionCount, 1)
	})
}

func TestStartedEffectIsNotRepeated(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		f.call.Recorded.Started = event.ToolStarted{CallID: "call", Effect: string(tool.Execute)}
		f.expectResult(event.ToolUnknown, "outcome unknown")
		f.call.Rejection = "The tool was removed."
		f.expectResult(event.ToolUnknown, "outcome unknown")
	})
}

func TestDenialsPrecedeApproval(t *testing.T) {
	for _, appServer := range []string{"", "board"} {
		runWithFixture(t, policy.Options{Deny: []string{"deploy"}}, func(f *fixture) {
			f.executor.AppServer = appServer
			f.scriptVerdict(event.ApprovalSettled{Choice: event.AllowOnce})
			f.expectResult(event.ToolRefused, "deny rule")

			f.executor.Policy = must(policy.New(policy.Options{Mode: policy.Default}))
			group := config.HookGroup{Hooks: []config.Hook{{Type: "prompt", Prompt: "Is it safe?"}}}
			f.executor.Hooks = must(hooks.New(hooks.Options{Config: config.Hooks{PreToolUse: []config.HookGroup{group}}}))
			f.expectResult(event.ToolRefused, "change freeze")

			f.call.Arguments = json.RawMessage(`{"key":"` + knownSecret + `"}`)
			f.expectResult(event.ToolRefused, "secrets")
			f.expectEqual(len(listFacts[event.ApprovalAsked](f)), 0)
		})
	}
}

func TestStrictestActionDecides(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		allowed := executor.NewAction(f, f.call.ToolCall)
		f.call.Actions = []policy.Action{allowed, {Tool: "publish", Effect: tool.Send, Arguments: allowed.Arguments}, allowed}
		f.expectEqual(must(f.executor.StartCall(f.Context(), f.call)), false)
		f.call.Actions = []policy.Action{allowed, allowed}
		f.expectEqual(must(f.executor.StartCall(f.Context(), f.call)), true)
	})
}

func TestApprovalWithoutAnswerRefusesCall(t *testing.T) {
	runWithFixture(t, policy.Options{}, func(f *fixture) {
		var suggestedRules []string
		f.executor.OnUnattendedRefusal = func(_ event.Request, _ string, rules []string) { suggestedRules = rules }
		f.expectResult(event.ToolRefused, "permissions.allow")
		f.expectEqual(suggestedRules, []string{"deploy"})

		f.executor.Broker.Subscribe("", func(event.Event) {})
		startTime := time.Now()
		f.expectResult(event.ToolRefused, "nobody answered")
		f.expectEqual(time.Since(startTime), time.Minute)
	})
}

func TestGrantPreventsSecondApproval(t *testing.T) {
	runWithFixture(t, policy.Options{}, func(f *fixture) {
		f.scriptVerdict(event.ApprovalSettled{Choice: event.AllowConversation})
		f.expectResult(event.ToolOK, "deployed")
		f.expectResult(event.ToolOK, "deployed")
		f.expectEqual(len(listFacts[event.ApprovalAsked](f)), 1)
	})
}

func TestRecordedRejectionOverridesNewAllowRule(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		f.call.Recorded.Approval = event.Event{Fact: event.ApprovalAsked{ID: "approval"}}
		f.call.Recorded.Verdict = event.ApprovalSettled{ID: "approval", Choice: event.Reject, Reason: "not today"}
		f.expectResult(event.ToolRefused, "not today")
	})
}

func TestAppCallRequiresApprovalAndHidesReason(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		f.executor.AppServer = "board"
		f.expectResult(event.ToolRefused, "nobody answered")
		f.scriptVerdict(event.ApprovalSettled{Choice: event.Reject, Reason: "private reason"})
		f.expectEqual(f.expectResult(event.ToolRefused, ""), "Not run: the user rejected it.")
		f.expectEqual(len(listFacts[event.ApprovalAsked](f)[0].Grants), 0)
	})
}

func TestSubagentApprovalExpiresBeforeDeadline(t *testing.T) {
	runWithFixture(t, policy.Options{}, func(f *fixture) {
		f.executor.Request = event.Request{ID: "child", Source: "builder", Parent: &event.Parent{RunID: "run", CallID: "parent-call"}}
		f.call.ApprovalID = "stable-id"
		f.executor.Broker.Subscribe("run", func(event.Event) {})
		ctx, cancel := context.WithTimeout(f.Context(), 10*time.Second)
		defer cancel()
		f.expectEqual(f.executeCall(ctx), nil)
		request := listFacts[event.ApprovalAsked](f)[0]
		f.expectEqual([]string{request.ID, request.Subagent, request.Call.ID}, []string{"stable-id", "builder", "parent-call"})
		f.expectEqual(listFacts[event.ApprovalSettled](f)[0].Choice, event.Expired)
	})
}

func TestPanicBecomesErrorResult(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		f.runTool = func() string { panic("bug") }
		f.expectResult(event.ToolError, "crashed: bug")
	})
}

func TestResultAfterDeadlineIsRecordedOnlyInGracePeriod(t *testing.T) {
	for delay, expected := range map[time.Duration]error{100 * time.Millisecond: nil, time.Hour: context.DeadlineExceeded} {
		runWithFixture(t, allowDeploy, func(f *fixture) {
			f.runTool = func() string {
				time.Sleep(time.Second + delay)
				return "deployed"
			}
			ctx, cancel := context.WithTimeout(f.Context(), time.Second)
			defer cancel()
			f.expectEqual(f.executeCall(ctx), expected)
			f.expectEqual(len(listFacts[event.ToolFinished](f)) == 1, expected == nil)
		})
	}
}
