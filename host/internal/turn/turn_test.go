package turn_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const allowDeploy = `"permissions": {"allow": ["deploy"]}`

func TestToolResultReachesModelRedacted(t *testing.T) {
	runWithFixture(t, "", func(f *fixture) {
		f.runTool = func(context.Context) string { return "token " + knownSecret }
		f.scriptToolCalls("lookup", "missing", "deploy")
		f.scriptText("finished")
		f.expectAnswer("finished")
		f.expectToolOutcomes(event.ToolOK, event.ToolRefused, event.ToolRefused)
		f.expectEqual(f.executedTools, []string{"lookup"})
		messages := fmt.Sprint(f.modelRequests[1].Messages)
		f.expectContains(messages, "token ")
		f.expectEqual(strings.Contains(messages, knownSecret), false)
	})
}

func TestInvalidArgumentsAreRefused(t *testing.T) {
	runWithFixture(t, "", func(f *fixture) {
		f.scriptToolCalls("lookup", "lookup")
		f.replies[0].ToolCalls[0].Malformed = `{"key`
		f.replies[0].ToolCalls[1].Arguments = json.RawMessage(`{"key": "` + knownSecret + `"}`)
		f.scriptText("finished")
		f.expectAnswer("finished")
		f.expectToolOutcomes(event.ToolRefused, event.ToolRefused)
	})
}

func TestResumeRepeatsOnlyReads(t *testing.T) {
	for name, expected := range map[string]struct {
		executionCount int
		outcome        event.ToolOutcome
	}{"lookup": {2, event.ToolOK}, "deploy": {1, event.ToolUnknown}} {
		runWithFixture(t, allowDeploy, func(f *fixture) {
			ctx, cancel := context.WithCancel(f.Context())
			f.runTool = func(context.Context) string {
				cancel()
				return "done"
			}
			f.scriptToolCalls(name)
			f.scriptText("finished")
			f.expectEqual(f.runTurn(ctx).Facts[0].(event.ToolFinished).Outcome, event.ToolUnknown)
			f.expectAnswer("finished")
			f.expectEqual(len(f.executedTools), expected.executionCount)
			f.expectToolOutcomes(expected.outcome)
		})
	}
}

func TestResumeContinuesPendingApproval(t *testing.T) {
	runWithFixture(t, "", func(f *fixture) {
		f.request.Channel = "tui"
		f.scriptToolCalls("deploy")
		f.scriptText("finished")
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		f.expectEqual(f.runTurn(ctx).Err, context.DeadlineExceeded)

		verdict := event.ApprovalSettled{ID: listFacts[event.ApprovalAsked](f)[0].ID, Choice: event.AllowOnce}
		time.AfterFunc(time.Second, func() { f.expectEqual(f.runner.Broker.Decide(verdict), nil) })
		f.expectAnswer("finished")
		f.expectEqual(len(listFacts[event.ApprovalAsked](f)), 1)
		f.expectEqual(f.executedTools, []string{"deploy"})
	})
}

func TestSteeringStopsLaterEffects(t *testing.T) {
	runWithFixture(t, allowDeploy, func(f *fixture) {
		f.hasSteering = true
		f.scriptToolCalls("deploy", "deploy", "lookup")
		f.scriptText("finished")
		f.expectAnswer("finished")
		f.expectToolOutcomes(event.ToolOK, event.ToolRefused, event.ToolOK)
	})
}

func TestClassifierDefersToApprovalAfterTwoRefusals(t *testing.T) {
	runWithFixture(t, `"permissions": {"mode": "auto"}`, func(f *fixture) {
		refusal := `{"allow": false, "reason": "too risky"}`
		f.scriptToolCalls("deploy", "deploy", "deploy", "deploy")
		f.scriptText(`{"allow": true}`, refusal, refusal, refusal, "finished")
		f.expectAnswer("finished")
		f.expectToolOutcomes(event.ToolOK, event.ToolRefused, event.ToolRefused, event.ToolRefused)
		results := listFacts[event.ToolFinished](f)
		f.expectContains(results[2].Text, "the classifier refused it: too risky")
		f.expectContains(results[3].Text, "it needs approval")
	})
}

func TestLimitsStopLoop(t *testing.T) {
	for _, test := range []struct {
		settings       string
		isResultUnique bool
		kind           event.FailureKind
		requestCount   int
	}{
		{"", false, event.RepeatedCalls, 5},
		{"", true, event.StepLimit, 8},
		{`"budget": {"runTokens": 300}`, true, event.BudgetExceeded, 3},
		{`"budget": {"dailyTokens": 200}`, true, event.BudgetExceeded, 2},
	} {
		runWithFixture(t, test.settings, func(f *fixture) {
			if test.isResultUnique {
				f.runTool = func(context.Context) string { return fmt.Sprint(len(f.executedTools)) }
			}
			for range 10 {
				f.scriptToolCalls("lookup")
			}
			f.expectFailure(test.kind)
			f.expectEqual(len(f.modelRequests), test.requestCount)
		})
	}
}

func TestLongResultIsTruncatedAndSpilled(t *testing.T) {
	runWithFixture(t, "", func(f *fixture) {
		f.runner.Runtime.Compaction.ContextWindowOverride = 8000
		f.runTool = func(context.Context) string { return strings.Repeat("word ", 4000) }
		f.scriptToolCalls("lookup")
		f.scriptText("finished")
		f.expectAnswer("finished")
		text := listFacts[event.ToolFinished](f)[0].Text
		f.expectContains(text, "spill.txt")
		f.expectEqual(len(text) < 8200, true)
	})
}

func TestSchemaMismatchIsCorrectedTwice(t *testing.T) {
	runWithFixture(t, "", func(f *fixture) {
		f.request.Schema = json.RawMessage(`{"type": "object"}`)
		f.scriptText("prose", "more prose", "{}")
		f.expectAnswer("{}")
	})
	runWithFixture(t, "", func(f *fixture) {
		f.request.Schema = json.RawMessage(`{"type": "object"}`)
		f.scriptText("prose", "more prose", "still prose", "{}")
		f.expectFailure(event.SchemaMismatch)
	})
}

func TestCompletePromptReturnsUsageWithoutRecording(t *testing.T) {
	runWithFixture(t, "", func(f *fixture) {
		f.scriptText(" title ")
		answer, facts, err := f.runner.CompletePrompt(f.Context(), "title", "Name it.", "about "+knownSecret)
		f.expectEqual(must(answer, err), "title")
		f.expectEqual(facts[0].(event.ModelConsulted).Usage.InputTokens, 100)
		f.expectEqual(strings.Contains(f.modelRequests[0].Messages[0].Text, knownSecret), false)
		f.expectEqual(must(f.runner.GetSpendToday()).Tokens, 0)
	})
}
