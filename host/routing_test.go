package host_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const withFallback = `"runtime": {"effort": "high", "fallbacks": [{"model": "fake:spare"}]}`

// primaryFails answers the fallback with its own name.
func primaryFails(reply fakemodel.Reply) fakemodel.Script {
	return func(req fakemodel.Request) fakemodel.Reply {
		if req.Model == "main" {
			return reply
		}
		return fakemodel.Reply{Text: "from " + req.Model}
	}
}

func limited(retryAfter string) fakemodel.Reply {
	return fakemodel.Reply{Status: http.StatusTooManyRequests, Error: "slow down", Header: http.Header{"Retry-After": {retryAfter}}}
}

func attempts(a *agent, runID string) string {
	var steps []string
	for _, failed := range factsOf[event.ModelFailed](a, runID) {
		steps = append(steps, fmt.Sprintf("%s>%s+%d", failed.Route, failed.Next, failed.WaitMs))
	}
	return strings.Join(steps, " ")
}

func TestRetryAndFallback(t *testing.T) {
	const retried, skipped = "fake:main>fake:main+1 fake:main>fake:spare+0", "fake:main>fake:spare+0"
	for name, test := range map[string]struct {
		reply fakemodel.Reply
		want  string
	}{
		"server error":       {fakemodel.Reply{Status: 503, Error: "overloaded"}, retried},
		"cut off":            {fakemodel.Reply{Text: "half an ans", CutOff: true}, retried},
		"short Retry-After":  {limited("1"), "fake:main>fake:main+1000 fake:main>fake:spare+0"},
		"long Retry-After":   {limited("8000"), skipped},
		"Retry-After a date": {limited(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), skipped},
		"quota spent":        {fakemodel.Reply{Status: 429, Error: "You exceeded your current quota"}, skipped},
		"no credit":          {fakemodel.Reply{Status: 402, Error: "insufficient credits"}, skipped},
		"bad key":            {fakemodel.Reply{Status: 401, Error: "invalid key"}, skipped},
		"overflow":           {overflow, skipped},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, primaryFails(test.reply), withFallback)
			run := a.ask("c", "hello")
			expectAnswer(t, run, "from spare")
			if got := attempts(a, run.ID); got != test.want || run.Model != "fake:spare" {
				t.Errorf("attempts %s, answered by %s", got, run.Model)
			}
			if effort := factsOf[event.ModelReplied](a, run.ID)[0].Effort; effort != "" {
				t.Errorf("the fallback inherited effort %q", effort)
			}
		})
	}
}

func TestFallbackLeadsForTheRestOfItsRunOnly(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Model == "main" {
			return fakemodel.Reply{Status: 401, Error: "invalid key"}
		}
		return obey(req)
	}, withFallback)
	a.ask("c", `Glob {"pattern":"*"}`)
	a.ask("c", "hello")
	var models []string
	for _, req := range a.model.Requests() {
		models = append(models, req.Model)
	}
	if got := strings.Join(models, " "); got != "main spare spare main spare" {
		t.Errorf("models called: %s", got)
	}
}

func TestExhaustedChainNamesEveryRoute(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Status: 500, Error: "broken"}),
		`"runtime": {"fallbacks": [{"model": "fake:spare", "attempts": 3}, {"model": "anthropic:claude-sonnet-4-6"}]}`)
	run := a.ask("c", "hello")
	expectFailure(t, run, event.ProvidersExhausted, "fake:main", "fake:spare", "broken", "ANTHROPIC_API_KEY")
	if calls := len(a.model.Requests()); calls != 5 || run.Delivery != event.DeliveryFailed {
		t.Errorf("%d calls, delivery %s", calls, run.Delivery)
	}
}

func TestBadRepliesFailClearlyAndLeaveTheConversationUsable(t *testing.T) {
	for kind, serve := range map[string]func(testing.TB, fakemodel.Script, ...fakemodel.Option) *fakemodel.Server{
		"openai_compat": fakemodel.Chat, "ollama": fakemodel.Ollama, "anthropic": fakemodel.Anthropic, "openai_responses": fakemodel.Responses,
	} {
		faults := map[string]struct {
			reply fakemodel.Reply
			kind  event.FailureKind
		}{
			"refused": {fakemodel.Reply{Status: 400, Error: "not allowed"}, event.ProviderRefused},
			"hung":    {fakemodel.Reply{Text: "I", Hang: true}, event.ProviderUnavailable},
			"cut off": {fakemodel.Reply{Text: "half an ans", CutOff: true}, event.ProviderUnavailable},
			"garbage": {fakemodel.Reply{Garbage: true}, event.ProviderUnavailable},
		}
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := serve(t, func(req fakemodel.Request) fakemodel.Reply {
				if fault, ok := faults[lastLine(req.Last())]; ok {
					return fault.reply
				}
				return obey(req)
			})
			a := newAgent(t, nil, fmt.Sprintf(`"runtime": {"model": "wire:m", "timeouts": {"idleMs": 1500}},
				"providers": {"wire": {"type": %q, "baseUrl": %q, "apiKey": "test-key"}}`, kind, server.URL))
			a.write("note.txt", "milk")
			for name, fault := range faults {
				expectFailure(t, a.ask("c", name), fault.kind, "wire:m")
				expectText(t, a.ask("c", `Read {"file_path":"note.txt"}`).Text, "milk")
			}
			if refusals := server.Refusals(); len(refusals) > 0 {
				t.Errorf("the server refused our history: %v", refusals)
			}
		})
	}
}

func TestRefusedConnectionNamesTheServer(t *testing.T) {
	var closed string
	t.Run("a server that then stops", func(t *testing.T) { closed = fakemodel.Chat(t, echo).URL })
	a := newAgent(t, echo, fmt.Sprintf(`"runtime": {"model": "gone:m"}, "providers": {"gone": {"type": "openai_compat", "baseUrl": %q}}`, closed))
	expectFailure(t, a.ask("c", "hello"), event.ProviderUnavailable, strings.TrimPrefix(closed, "http://"))
	req := request("c", "again")
	req.Model = "fake:main"
	expectAnswer(t, a.wait(a.submit(req)), "echo again")
}

func TestModelWithoutToolsStillChats(t *testing.T) {
	a := newFolder(t, echo, "", fakemodel.NoTools)
	a.start()
	run := a.ask("c", "hello")
	expectAnswer(t, run, "echo hello")
	expectText(t, factsOf[event.Warning](a, run.ID)[0].Text, "tool")
}

const priced = `"providers": {"fake": {"models": [{"name": "main",
	"pricing": {"input_per_million": 1000, "cached_input_per_million": 100, "output_per_million": 5000}}]}}`

func spending(req fakemodel.Request) fakemodel.Reply {
	reply := obey(req)
	reply.Usage = event.Usage{InputTokens: 100, CacheReadTokens: 50, OutputTokens: 10}
	return reply
}

func TestUsageAndCostAddUpOverARun(t *testing.T) {
	a := newAgent(t, spending, priced)
	usage := a.ask("c", `Glob {"pattern":"*"}`).Usage
	if usage.InputTokens != 200 || usage.CacheReadTokens != 100 || usage.OutputTokens != 20 || math.Abs(usage.CostUSD-0.21) > 1e-9 {
		t.Errorf("usage = %+v", usage)
	}
}

func TestBudgetsAreCheckedBeforeEveryCall(t *testing.T) {
	for key, limit := range map[string]string{"runTokens": "110", "dailyTokens": "110", "dailyUsd": "0.1"} {
		t.Run(key, func(t *testing.T) {
			a := newAgent(t, spending, fmt.Sprintf(`%s, "budget": {%q: %s}`, priced, key, limit))
			expectFailure(t, a.ask("c", `Glob {"pattern":"*"}`), event.BudgetExceeded, "budget."+key)
			if key != "runTokens" {
				a.restart()
				expectFailure(t, a.ask("other", "hello"), event.BudgetExceeded)
				a.ahead.Store(int64(25 * time.Hour))
			}
			if calls := len(a.model.Requests()); calls != 1 {
				t.Errorf("%d model calls", calls)
			}
			expectAnswer(t, a.ask("c", "hello"), "echo hello")
		})
	}
}

func TestDemoIsLabelledAndDrivesRealTools(t *testing.T) {
	a := newAgent(t, nil, `"runtime": {"model": "demo:tour"}`)
	for message, want := range map[string]string{"hello": "mono-agent.config.json", "write": "[x] Try", "run": "It printed", "model": "runtime.model"} {
		expectText(t, a.ask("c", message).Text, "Scripted demo, not an AI", want)
	}
	expectText(t, a.read("mono-agent-demo-note.md"), "[x] Try")
}

func TestUnusableRepliesCountAgainstTheBudget(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Reasoning: "hmm", Usage: event.Usage{InputTokens: 100, OutputTokens: 10}}), priced+`, "budget": {"dailyTokens": 100}`)
	run := a.ask("c", "hello")
	if expectFailure(t, run, event.BudgetExceeded); run.Usage.Tokens() != 110 || run.Usage.CostUSD == 0 || len(a.model.Requests()) != 1 {
		t.Errorf("usage %+v after %d calls", run.Usage, len(a.model.Requests()))
	}
}
