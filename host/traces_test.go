package host_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mono-agent/mono-agent/host/admin/backfill"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
)

// traceCollector reads requests with OpenTelemetry's own types, and refuses what a collector would.
type traceCollector struct {
	*httptest.Server
	// instead, while it is set, answers in the collector's place.
	instead atomic.Pointer[http.HandlerFunc]
	mu      sync.Mutex
	bodies  [][]byte
	spans   []*otlp.Span
	header  http.Header
}

func newTraceCollector(t *testing.T) *traceCollector {
	c := &traceCollector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if instead := c.instead.Load(); instead != nil || err != nil {
			if instead != nil {
				(*instead)(w, r)
			}
			return
		}
		var request collector.ExportTraceServiceRequest
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, &request)
		if err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("a bad request to %s: %v", r.URL, err)
			return
		}
		var whole collector.ExportTraceServiceRequest
		if must(0, proto.Unmarshal(body, &whole)); !proto.Equal(&whole, &request) {
			t.Error("the request has a field that OTLP does not")
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, span := range request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			if len(span.GetTraceId()) != 16 || len(span.GetSpanId()) != 8 || span.GetStartTimeUnixNano() > span.GetEndTimeUnixNano() {
				t.Errorf("a bad span: %v", span)
			}
			c.spans = append(c.spans, span)
		}
		c.bodies, c.header = append(c.bodies, body), r.Header
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *traceCollector) settings(more string) string {
	return fmt.Sprintf(`"observability": {"exporters": [{"endpoint": %q, "projectName": "desk" %s}]}`, c.URL, more)
}

func (c *traceCollector) find(holds func(*otlp.Span) bool) []*otlp.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.spans), func(span *otlp.Span) bool { return !holds(span) })
}

func (c *traceCollector) roots(runID string) []*otlp.Span {
	return c.find(func(span *otlp.Span) bool { return spanAttribute(span, "mono_agent.run_id") == runID })
}

// await returns a run's own span and those under it.
func (c *traceCollector) await(t *testing.T, runID string) (*otlp.Span, []*otlp.Span) {
	t.Helper()
	eventually(t, func() bool { return len(c.roots(runID)) > 0 })
	root := c.roots(runID)[0]
	return root, c.find(func(span *otlp.Span) bool { return bytes.Equal(span.GetParentSpanId(), root.GetSpanId()) })
}

func (c *traceCollector) received() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(bytes.Join(c.bodies, nil))
}

func spanAttribute(span *otlp.Span, key string) string {
	for _, one := range span.GetAttributes() {
		if value := one.GetValue().ProtoReflect(); one.GetKey() == key {
			return value.Get(value.WhichOneof(value.Descriptor().Oneofs().Get(0))).String()
		}
	}
	return ""
}

func spanOutline(spans ...*otlp.Span) string {
	var parts []string
	for _, span := range spans {
		code := strings.TrimPrefix(span.GetStatus().GetCode().String(), "STATUS_CODE_")
		parts = append(parts, strings.TrimSpace(fmt.Sprint(spanAttribute(span, "openinference.span.kind"), " ", span.GetName(), " ", code, " ", span.GetStatus().GetMessage())))
	}
	return strings.Join(parts, ", ")
}

func expectSpans(t *testing.T, want string, spans ...*otlp.Span) {
	t.Helper()
	if got := spanOutline(spans...); got != want {
		t.Fatalf("the spans are %q, want %q", got, want)
	}
}

func TestATraceHasTheRunsShapeAndNoContentAndIsTheSameWhenResent(t *testing.T) {
	c := newTraceCollector(t)
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		reply := obey(req)
		reply.Usage = event.Usage{InputTokens: 1000, OutputTokens: 100}
		return reply
	}, c.settings(`, "headers": {"Authorization": "Bearer ${TRACE_KEY}"}`)+
		`, "providers": {"fake": {"models": [{"name": "main", "pricing": {"input_per_million": 1, "output_per_million": 10}}]}}`)
	a.write(".env", "TRACE_KEY=collector-key-1\n")
	a.write("marmalade.txt", "marmalade")
	a.start()
	run := a.ask("chat", `Read {"file_path":"marmalade.txt"}`)
	root, under := c.await(t, run.ID)
	expectSpans(t, "AGENT test OK, LLM fake:main OK, TOOL Read OK, LLM fake:main OK", append([]*otlp.Span{root}, under...)...)
	for key, want := range map[string]string{
		"llm.model_name": "main", "llm.provider": "fake", "llm.token_count.prompt": "1000", "llm.token_count.total": "1100", "llm.cost.total": "0.002", "session.id": "desk/chat",
	} {
		if got := spanAttribute(under[0], key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	first := c.received()
	if strings.Contains(first, "marmalade") || !strings.Contains(first, "openinference.project.name") || c.header.Get("Authorization") != "Bearer collector-key-1" {
		t.Errorf("the collector got %q with %v", first, c.header)
	}
	a.stop()
	outcomes := backfill.Send(a.ctx, a.options.Config, a.ledger(), []string{run.ID}, false)
	if outcomes[0].Err != nil || outcomes[0].Spans != 4 || c.received() != first+first {
		t.Errorf("a second export differs: %+v", outcomes)
	}
}

func TestTracesShowFailuresAndCancels(t *testing.T) {
	c, held := newTraceCollector(t), newHeldTool(tool.Execute)
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "fail" {
			return fakemodel.Reply{Status: 400, Error: "cannot read marmalade"}
		}
		return obey(req)
	}, c.settings(""), held)
	root, under := c.await(t, a.ask("a", "fail").ID)
	expectSpans(t, "AGENT test ERROR provider_refused", root)
	expectText(t, spanOutline(under...), "LLM fake:main ERROR")

	_, under = c.await(t, a.ask("b", `Read {"file_path":"marmalade"}`).ID)
	expectSpans(t, "TOOL Read ERROR error", under[1])

	id := a.send("c", "Held {}")
	receive(t, held.started)
	must(a.Cancel(a.ctx, id))
	root, under = c.await(t, id)
	expectSpans(t, "AGENT test UNSET, LLM fake:main OK, TOOL Held ERROR unknown", append([]*otlp.Span{root}, under...)...)
	if strings.Contains(c.received(), "marmalade") {
		t.Error("an error's text was sent")
	}
}

func TestATraceShowsAnApprovalAndSurvivesARestart(t *testing.T) {
	c, held := newTraceCollector(t), newHeldTool(tool.Read)
	a := newAgent(t, obey, c.settings("")+", "+asksFirst, held)
	prompts := a.attend("")
	id := a.send("a", logRun)
	a.approve(next[event.ApprovalAsked](prompts))
	_, under := c.await(t, id)
	expectSpans(t, "LLM fake:main OK, GUARDRAIL approve Bash OK, TOOL Bash OK, LLM fake:main OK", under...)

	id = a.send("b", "Held {}")
	receive(t, held.started)
	a.restart()
	close(held.release)
	root, under := c.await(t, id)
	expectSpans(t, "LLM fake:main OK, TOOL Held OK, LLM fake:main OK", under...)
	expectText(t, fmt.Sprint(root.GetEvents()), "run.resumed")
}

func TestTracedContentIsRedacted(t *testing.T) {
	const lookalike = "ghp_abcdefghijklmnopqrstuvwxyz012345"
	for _, byPattern := range []bool{false, true} {
		c := newTraceCollector(t)
		a := newFolder(t, obey, c.settings(fmt.Sprintf(`, "includeSensitiveData": true, "contentPatternRedaction": %t`, byPattern))+`, "webhook": {"apiKey": "known-secret-value"}`)
		a.write("note.txt", "marmalade known-secret-value "+lookalike)
		a.start()
		root, under := c.await(t, a.ask("chat", `Read {"file_path":"note.txt","password":"hunter2"}`).ID)
		expectText(t, spanAttribute(root, "input.value"), "note.txt")
		expectText(t, spanAttribute(root, "output.value"), "marmalade [redacted]")
		expectText(t, spanAttribute(under[0], "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments"), `"password":"[redacted]"`)
		expectText(t, spanAttribute(under[1], "input.value"), `{"file_path":"note.txt","password":"[redacted]"}`)
		expectText(t, spanAttribute(under[2], "llm.input_messages.0.message.content"), "marmalade")
		if got := c.received(); strings.Contains(got, "known-secret-value") || strings.Contains(got, lookalike) == byPattern || strings.Contains(got, "hunter2") == byPattern {
			t.Errorf("with patterns %t, the collector got %q", byPattern, got)
		}
	}
}

func TestASubagentIsTracedUnderItsCall(t *testing.T) {
	c := newTraceCollector(t)
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if last := req.Last(); last.ToolName == "Glob" {
			return calling("Agent", `{"prompt":"look around"}`)
		}
		return obey(req)
	}, c.settings("")+`, "subagents": {"enabled": true}`)
	run := a.ask("chat", `Glob {"pattern":"*"}`)
	root, under := c.await(t, run.ID)
	expectSpans(t, "TOOL Agent OK", under[3])
	child, its := c.await(t, must(backfill.SelectRun(replay.Ledger{Reader: a.ledger()}, run.ID))[1].ID)
	if !bytes.Equal(child.GetParentSpanId(), under[3].GetSpanId()) || !bytes.Equal(its[0].GetTraceId(), root.GetTraceId()) || spanAttribute(child, "session.id") != "desk/chat" {
		t.Errorf("the child is %v, and its call %v", child, under[3])
	}
}

func TestABadCollectorHoldsUpNothingAndGetsItsRunsLater(t *testing.T) {
	for name, misbehave := range map[string]http.HandlerFunc{
		"hangs": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"fails": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"is a web page": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") },
		"redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"never stops talking": func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("x", 4096))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, tried := newTraceCollector(t), make(chan string, 100)
			c.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				tried <- r.URL.Path
				misbehave(w, r)
			})))
			// Were a run or the stop to wait for the collector, it would wait for an hour.
			a := newAgent(t, echo, c.settings(`, "timeoutMs": 3600000`))
			one := a.ask("chat", "one")
			receive(t, tried)
			two := a.ask("chat", "two")
			expectAnswer(t, two, "echo two")
			a.stop()
			for len(tried) > 0 {
				if path := <-tried; path != "/v1/traces" {
					t.Errorf("spans went to %s", path)
				}
			}
			c.instead.Store(nil)
			a.start()
			c.await(t, one.ID)
			c.await(t, two.ID)
			eventually(t, func() bool { return len(must(a.ledger().NoteKeys("traces:"))) == 0 })
		})
	}
}

func TestARejectedTraceIsNotResentAndReloadChangesTheCollector(t *testing.T) {
	c, next, rejected := newTraceCollector(t), newTraceCollector(t), make(chan bool, 100)
	a := newAgent(t, echo, "")
	before := a.ask("chat", "before")
	a.configure(c.settings(""))
	must(a.Reload(a.ctx))
	c.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		rejected <- true
		must(w.Write(must(proto.Marshal(&collector.ExportTraceServiceResponse{PartialSuccess: &collector.ExportTracePartialSuccess{RejectedSpans: 2, ErrorMessage: "too\x1b old"}}))))
	})))
	refused := a.ask("chat", "refused")
	receive(t, rejected)
	expectText(t, fmt.Sprint(backfill.Send(a.ctx, must(a.options.Load()), a.ledger(), []string{refused.ID}, false)[0].Err), "rejected 2 spans (too old)")
	c.instead.Store(nil)
	c.await(t, a.ask("chat", "taken").ID)

	a.configure(next.settings(""))
	must(a.Reload(a.ctx))
	moved := a.ask("chat", "moved")
	a.stop()
	a.start()
	next.await(t, moved.ID)
	if len(c.roots(before.ID))+len(c.roots(refused.ID))+len(c.roots(moved.ID)) > 0 {
		t.Errorf("the first collector got %s", spanOutline(c.spans...))
	}
}

func TestInfoSaysWhyTracesWaitAndTheyGoOutUnasked(t *testing.T) {
	c := newTraceCollector(t)
	c.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad key "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
	})))
	a := newFolder(t, echo, c.settings(`, "headers": {"X-Api-Key": "$TRACING"}`))
	a.write(".env", "TRACING=collector-key-1\n")
	a.start()
	run := a.ask("chat", "one")
	eventually(t, func() bool { return must(a.Info(a.ctx)).Traces[0].Waiting == 1 })
	expectText(t, must(a.Info(a.ctx)).Traces[0].Error, "401 (bad key [redacted])")
	c.instead.Store(nil)
	c.await(t, run.ID)
	eventually(t, func() bool { return must(a.Info(a.ctx)).Traces[0].Error == "" })
}

func TestABackfillIsSentInPartsAndABusyCollectorIsWaitedFor(t *testing.T) {
	c := newTraceCollector(t)
	a := newAgent(t, echo, `"providers": {"fake": {"models": [{"name": "main", "capabilities": {"context_window": 1000000}}]}}`)
	var ids []string
	for i := range 8 {
		ids = append(ids, a.ask(fmt.Sprint(i), strings.Repeat("word ", 10_000)).ID)
	}
	a.configure(c.settings(`, "includeSensitiveData": true`))
	c.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.instead.Store(nil)
		w.WriteHeader(http.StatusTooManyRequests)
	})))
	outcome := backfill.Send(a.ctx, must(a.options.Load()), a.ledger(), ids, false)[0]
	root, _ := c.await(t, ids[7])
	if outcome.Err != nil || len(c.bodies) != 2 || len(c.spans) != 16 || len(spanAttribute(root, "input.value")) > 33<<10 {
		t.Errorf("%+v: %d spans in %d requests", outcome, len(c.spans), len(c.bodies))
	}
}

func TestAnOutsideAgentsCallsOverlapInItsTrace(t *testing.T) {
	program := filepath.Join(t.TempDir(), "scripted")
	must(exec.Command("go", "build", "-o", program, "./internal/provider/acp/testdata/scripted").Output())
	c := newTraceCollector(t)
	a := newFolder(t, echo, c.settings(`, "includeSensitiveData": true`)+`, "runtime": {"model": "acp:test", "routeSafety": "per-route-native"}`)
	a.configure(fmt.Sprintf(`"providers": {"acp": {"agents": {"test": {"command": %q, "args": [%q]}}}}`, program, a.dir+"/heard"))
	a.start()
	second := strings.NewReplacer(`"1"`, `"2"`, "echo ran", "echo also")
	run := a.ask("c", strings.Join([]string{outsideStarts, second.Replace(outsideStarts), outsideEnds, second.Replace(outsideEnds), "say Done."}, " | "))
	c.await(t, run.ID)
	calls := c.find(func(span *otlp.Span) bool { return span.GetName() == "Bash" })
	expectSpans(t, "TOOL Bash OK, TOOL Bash OK", calls...)
	for i, command := range []string{"echo ran", "echo also"} {
		expectText(t, spanAttribute(calls[i], "input.value")+spanAttribute(calls[i], "mono_agent.effect"), command, "execute")
	}
	if calls[0].GetStartTimeUnixNano() > calls[1].GetStartTimeUnixNano() || calls[1].GetStartTimeUnixNano() > calls[0].GetEndTimeUnixNano() {
		t.Errorf("the calls do not overlap: %v", calls)
	}
}

func TestRunsWithNoModelAreTraced(t *testing.T) {
	c := newTraceCollector(t)
	settings := c.settings(`, "includeSensitiveData": true`)
	a := newAppAgent(t, settings)
	shown, _ := a.showApp(`show {}`)
	shown.Arguments = []byte(`{"card":7}`)
	asked, done := a.askFromPage(shown, "1", "move")
	a.approve(asked.Fact.(event.ApprovalAsked))
	receive(t, done)
	root, under := c.await(t, asked.RunID)
	expectSpans(t, "AGENT app board OK, GUARDRAIL approve move OK, TOOL move OK", append([]*otlp.Span{root}, under...)...)
	expectText(t, spanAttribute(under[1], "input.value"), `{"card":7}`)

	newAgent(t, echo, settings+`, "webhook": {"enabled": true, "notify": true, "notifyConversationId": "web:new"}`).post(`{"text": "the door opened"}`)
	isNotification := func(span *otlp.Span) bool { return span.GetName() == "web notification" }
	eventually(t, func() bool { return len(c.find(isNotification)) > 0 })
	expectText(t, spanAttribute(c.find(isNotification)[0], "output.value"), "echo the door opened")
}
