//go:build live

package live

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// phoenixSpan is a span as Phoenix's REST API returns it.
type phoenixSpan struct {
	Name       string
	Kind       string `json:"span_kind"`
	Status     string `json:"status_code"`
	Parent     string `json:"parent_id"`
	Attributes object
	Context    struct {
		Trace string `json:"trace_id"`
		Span  string `json:"span_id"`
	}
}

type phoenix struct {
	server
	*process
}

func startPhoenix(t *testing.T) phoenix {
	venv := os.Getenv("MONO_AGENT_TEST_PHOENIX")
	if venv == "" {
		t.Fatal("MONO_AGENT_TEST_PHOENIX is not set; `make test-live` installs Phoenix and sets it")
	}
	port := freePort(t)
	env := cleanEnv(t, "PHOENIX_HOST=127.0.0.1", "PHOENIX_PORT="+port, "PHOENIX_WORKING_DIR="+t.TempDir(),
		"PHOENIX_TELEMETRY_ENABLED=false", "PHOENIX_ALLOW_EXTERNAL_RESOURCES=false", "PHOENIX_DISABLE_AGENT_ASSISTANT=true")
	p := phoenix{server{url: "http://127.0.0.1:" + port}, background(t, command(t, env, filepath.Join(venv, "bin", "python"), "testdata/serve_phoenix.py", "serve"))}
	p.await(t, "Phoenix to listen", func() bool { return p.get("/v1/projects", new(any)) == nil })
	return p
}

// spans waits for a project to have at least count spans. Phoenix stores them some time after it has answered.
func (p phoenix) spans(t *testing.T, project string, count int) []phoenixSpan {
	t.Helper()
	var page struct{ Data []phoenixSpan }
	p.await(t, fmt.Sprintf("%d spans in %s", count, project), func() bool {
		page.Data = nil
		return p.get("/v1/projects/"+project+"/spans?limit=1000", &page) == nil && len(page.Data) >= count
	})
	return page.Data
}

// spanTree draws a run's span and all under it, with each level sorted.
func spanTree(spans []phoenixSpan, holds func(phoenixSpan) bool) string {
	var parts []string
	for _, span := range spans {
		if holds(span) {
			under := spanTree(spans, func(child phoenixSpan) bool {
				return child.Parent == span.Context.Span && child.Context.Trace == span.Context.Trace
			})
			parts = append(parts, strings.TrimSuffix(span.Kind+" "+span.Status+"("+under+")", "()"))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func tracedModel(req fakemodel.Request) fakemodel.Reply {
	reply := fakemodel.Reply{Text: "Grüß dich 👋", Usage: event.Usage{InputTokens: 20, OutputTokens: 5}}
	switch text := req.Last().Text; text[strings.LastIndexByte(text, '\n')+1:] {
	case "read":
		reply.ToolCalls = []event.ToolCall{fakemodel.Call("Read", `{"file_path":"note.txt"}`)}
	case "delegate":
		reply.ToolCalls = []event.ToolCall{fakemodel.Call("Agent", `{"prompt":"look around"}`)}
	case "fail":
		reply = fakemodel.Reply{Status: 400, Error: "the model is broken"}
	case "hang":
		reply.Hang = true
	}
	return reply
}

func TestPeerPhoenix(t *testing.T) {
	p, model, a := startPhoenix(t), fakemodel.Chat(t, tracedModel), emptyFolder(t)
	configure := func(exporter string) {
		a.write(t, "mono-agent.config.json", fmt.Sprintf(`{"runtime": {"model": "scripted:main"}, "subagents": {"enabled": true},
			"providers": {"scripted": {"type": "openai_compat", "baseUrl": %q}}, "observability": {"exporters": [{%s}]}}`, model.URL, exporter))
	}
	a.write(t, "note.txt", "marmalade")
	configure(`"endpoint": "` + p.url + `/projects"`)
	contains(t, a.run(t, 0, "validate", "--json"), "check the endpoint")
	configure(`"endpoint": "` + p.url + `", "projectName": "live"`)
	contains(t, a.run(t, 0, "validate", "--json"), "the collector answers")

	host := background(t, a.command(t, binary, "start", "--foreground"))
	host.await(t, "the agent to run", func() bool { return a.command(t, binary, "status").Run() == nil })
	read, failed := a.ask(t, "read").Run, a.askInVain(t, "fail")
	a.run(t, 0, "ask", "delegate")
	parent := a.runs(t)[1] // the newest is its child
	want := map[string]string{
		read.ID:   "AGENT OK(LLM OK, LLM OK, TOOL OK)",
		parent.ID: "AGENT OK(LLM OK, LLM OK, TOOL OK(AGENT OK(LLM OK)))",
		failed.ID: "AGENT ERROR(LLM ERROR)",
	}
	calls := len(model.Requests())
	hanging := background(t, a.command(t, binary, "ask", "hang"))
	hanging.await(t, "the model to be called", func() bool { return len(model.Requests()) > calls })
	check(t, hanging.cmd.Process.Signal(os.Interrupt))
	host.await(t, "the run to be cancelled", func() bool { return a.runs(t)[0].Status == event.Cancelled })
	want[a.runs(t)[0].ID] = "AGENT UNSET"

	const all = 13
	expect := func(project string) string {
		spans := p.spans(t, project, all)
		for id, tree := range want {
			equal(t, "a trace in "+project, spanTree(spans, func(span phoenixSpan) bool { return span.Attributes["mono_agent.run_id"] == id }), tree)
		}
		return fmt.Sprint(spans)
	}
	live := expect("live")
	contains(t, live, "llm.token_count.prompt:20", "llm.model_name:main", "tool.name:Read", "mono_agent.status:cancelled", "session.id:live/")
	equal(t, "content was sent", strings.Contains(live, "marmalade") || strings.Contains(live, "Grüß") || strings.Contains(live, "broken"), false)

	// Phoenix stores spans in order, so once the later run is there, so would any duplicates be.
	contains(t, a.run(t, 0, "backfill", "--all"), "Sent 5 runs (13 spans)")
	last := a.ask(t, "hello").Run
	p.await(t, "the last run", func() bool { return strings.Contains(fmt.Sprint(p.spans(t, "live", all+2)), last.ID) })
	equal(t, "spans after a backfill and one more run", len(p.spans(t, "live", 0)), all+2)

	configure(`"endpoint": "` + p.url + `/v1/traces", "projectName": "full", "includeSensitiveData": true`)
	a.run(t, 0, "backfill", "--all")
	p.spans(t, "full", all+2)
	contains(t, expect("full"), "marmalade", "output.value:Grüß dich 👋", "llm.output_messages.0.message.tool_calls.0.tool_call.function.name:Read")
}
