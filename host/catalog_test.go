package host_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/catalog"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

const cloudKey = "sk-test-0123456789"

var millionTokenReply = fakemodel.Reply{Text: "fine", Usage: event.Usage{InputTokens: 1_000_000, CacheReadTokens: 500_000, OutputTokens: 100_000}}

// formatCloudSettings points the built-in provider id at url. Its models stay paid ones there.
func formatCloudSettings(id, url, model string) string {
	return fmt.Sprintf(`"runtime": {"model": "%s:%s"}, "providers": {%[1]q: {"baseUrl": %[3]q, "apiKey": %[4]q}}`, id, model, url, cloudKey)
}

func (a *agent) askModel(ref, effort string) event.Run {
	req := request(ref+effort, "hi")
	req.Model, req.Effort = ref, effort
	return a.wait(a.submit(req))
}

func expectCostAndWindow(t *testing.T, a *agent, run event.Run, cost float64, window int) {
	t.Helper()
	expectAnswer(t, run, "fine")
	actualWindow := factsOf[event.ModelReplied](a, run.ID)[0].ContextWindow
	if math.Abs(run.Usage.CostUSD-cost) > 1e-9 || actualWindow != window {
		t.Errorf("cost %g and window %d, expected %g and %d", run.Usage.CostUSD, actualWindow, cost, window)
	}
}

func TestCatalogPriceStopsTheDollarBudget(t *testing.T) {
	server := fakemodel.Responses(t, fakemodel.Replies(millionTokenReply))
	a := newAgent(t, echo, formatCloudSettings("openai", server.URL, "gpt-6.1-sol-2026-10-01")+`, "budget": {"dailyUsd": 2}`)
	expectCostAndWindow(t, a, a.askModel("", "max"), 0.5*2+0.5*0.1+0.1*10, 1_050_000)
	expectText(t, string(server.Requests()[0].Body), `"effort":"max"`)
	expectFailure(t, a.ask("second", "hi"), event.BudgetExceeded, "was spent today")
}

func TestDollarBudgetRefusesUnpricedPaidModels(t *testing.T) {
	server := fakemodel.Responses(t, fakemodel.Replies(millionTokenReply))
	a := newAgent(t, echo, formatCloudSettings("openai", server.URL, "unlisted")+`, "budget": {"dailyUsd": 100}`)
	expectFailure(t, a.ask("primary", "hi"), event.BudgetExceeded, "openai:unlisted", "models update", "providers.openai.models")
	expectFailure(t, a.askModel("openai:other", ""), event.BudgetExceeded, "openai:other")
	expectAnswer(t, a.askModel("fake:main", ""), "echo hi")

	a.configure(`"runtime": {"fallbacks": [{"model": "openai:other"}, {"model": "fake:main"}]}`)
	a.restart()
	expectAnswer(t, a.ask("fallback", "hi"), "echo hi")
	if count := len(server.Requests()); count != 0 {
		t.Errorf("unpriced models received %d requests", count)
	}

	a.configure(`"providers": {"openai": {"models": [{"name": "unlisted", "pricing": {"input_per_million": 1, "output_per_million": 10}}]}}`)
	a.restart()
	expectCostAndWindow(t, a, a.ask("priced", "hi"), 2, 128_000)
}

func TestDollarBudgetRefusesUnpricedSubagentAndMemoryModels(t *testing.T) {
	server := fakemodel.Responses(t, fakemodel.Replies(millionTokenReply))
	a := newFolder(t, obeyFirstLine, formatCloudSettings("openai", server.URL, "unlisted"))
	a.configure(fmt.Sprintf(`"runtime": {"model": "fake:main"}, "budget": {"dailyUsd": 100},
		"subagents": {"enabled": true, "definitions": [{"name": "worker", "description": "Works.", "prompt": "Work.", "model": "openai:child"}]},
		"memory": {"mode": "bujo", "writeMode": "capture", "llm": {"provider": "agent-host", "model": "openai:extractor"},
			"embeddings": {"provider": "openai", "endpoint": %q, "apiKey": "none"}}`, a.model.URL))
	a.start()
	parent := a.ask("c", delegation("worker", "book the aisle seat for Priya"))
	expectFailure(t, a.children(parent.ID)[0], event.BudgetExceeded, "openai:child is refused")
	a.host.Drain(a.ctx)
	expectText(t, must(a.ledger().Runs(store.RunFilter{Channel: event.MemoryChannel}))[0].Error, "openai:extractor is refused")
	if count := len(server.Requests()); count != 0 {
		t.Errorf("unpriced models received %d requests", count)
	}
}

func TestReloadUsesTheUpdatedCatalog(t *testing.T) {
	server := fakemodel.Responses(t, fakemodel.Replies(millionTokenReply))
	a := newAgent(t, echo, formatCloudSettings("openai", server.URL, "gpt-9")+`, "budget": {"dailyUsd": 100}`)
	expectFailure(t, a.ask("before", "hi"), event.BudgetExceeded)

	modelsDev := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"openai": {"npm": "@ai-sdk/openai", "models": {"gpt-9": {
			"limit": {"context": 4000000, "input": 3000000, "output": 1000}, "reasoning_options": [{"type": "effort", "values": ["low", "high"]}],
			"cost": {"input": 1, "output": 1, "tiers": [{"input": 4, "output": 20, "cache_read": 2, "tier": {"type": "context", "size": 272000}}]}}}}}`)
	}))
	defer modelsDev.Close()
	must(catalog.Update(a.ctx, config.WithoutFile([]string{"HOME=" + filepath.Join(a.dir, ".mono-agent", "home")}), modelsDev.URL))
	must(0, a.host.Reload(must(a.options.Load())))
	expectCostAndWindow(t, a, a.askModel("", "max"), 0.5*4+0.5*2+0.1*20, 3_000_000)
	expectText(t, string(server.Requests()[0].Body), `"effort":"high"`)
}

func TestEachModelIsCalledOnItsOwnAPI(t *testing.T) {
	const chat, responses, messages = "/chat/completions", "/responses", "/messages"
	for id, pathsByModel := range map[string]map[string]string{
		"opencode-go": {
			"gpt-6-luna": responses, "grok-4.7": responses, "muse-spark-1.3-contributor": responses, "claude-haiku-5-5": messages,
			"minimax-m3": messages, "qwen3.8-max": messages, "minimax-m3.1-flash": chat, "kimi-k3": chat, "overridden": messages,
		},
		"github-copilot": {"gpt-6-sol": responses, "grok-4.7": responses, "mai-code-2": responses, "gpt-4.1": chat, "claude-sonnet-5.5": chat, "overridden": messages},
	} {
		t.Run(id, func(t *testing.T) {
			gateway := fakemodel.StartGateway(t, id, cloudKey, pathsByModel, fakemodel.Replies(fakemodel.Reply{Text: "fine"}))
			a := newFolder(t, echo, formatCloudSettings(id, gateway.URL, "grok-4.7"))
			a.configure(fmt.Sprintf(`"providers": {%q: {"models": [{"name": "overridden", "api": "messages"}]}}`, id))
			a.start()
			for model := range pathsByModel {
				expectAnswer(t, a.askModel(id+":"+model, "high"), "fine")
			}
			for path, server := range gateway.Servers {
				if refusals := server.Refusals(); len(refusals) > 0 {
					t.Errorf("%s refused: %q", path, refusals)
				}
			}
		})
	}
}

func TestGatewayThatReadsOnlyXAPIKey(t *testing.T) {
	gateway := fakemodel.StartGateway(t, "anthropic", cloudKey, map[string]string{"m": "/messages"}, echo)
	a := newAgent(t, echo, fmt.Sprintf(`"providers": {"gateway": {"type": "anthropic", "baseUrl": %q, "apiKey": %q}}`, gateway.URL, cloudKey))
	expectAnswer(t, a.askModel("gateway:m", ""), "echo hi")
}
