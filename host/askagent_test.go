package host_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// newA2ACaller is an agent that knows one other, as "desk". consumer is the inside of that block.
func newA2ACaller(t *testing.T, url, consumer string, settings ...string) *agent {
	entry := a2aEntry(fmt.Sprintf(`"consumer": {%s}, "remoteAgents": [{"name": "desk", "url": %q, "tokenEnv": "DESK_TOKEN"}]`, consumer, url))
	a := newFolder(t, obey, strings.Join(append(settings, entry), ", "))
	a.write(".env", "DESK_TOKEN="+a2aToken)
	a.start()
	return a
}

func askAgent(message string) string { return fmt.Sprintf(`AskAgent {"message": %q}`, message) }

// a2aPeer serves a card, in which SELF is its own address, and answers each JSON-RPC call with what answer writes.
func a2aPeer(t *testing.T, card string, answer func(w http.ResponseWriter, call a2aDocument)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == a2aCardPath {
			fmt.Fprint(w, strings.ReplaceAll(card, "SELF", "http://"+r.Host))
			return
		}
		answer(w, must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const a2aStreamingCard = `{"capabilities": {"streaming": true}, "supportedInterfaces": [{"url": "SELF/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}`

func a2aResult(result string) string {
	return `{"jsonrpc": "2.0", "id": "1", "result": ` + result + `}`
}

func a2aTask(state string) string {
	return `{"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_` + state + `"}}`
}

func a2aEmit(w http.ResponseWriter, result string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", a2aResult(result))
	_ = http.NewResponseController(w).Flush()
}

func TestAskAgentContinuesAContext(t *testing.T) {
	t.Parallel()
	p := newA2AProvider(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "fail" {
			return fakemodel.Reply{Status: 400, Error: "no such luck"}
		}
		return echo(req)
	}, "")
	a := newA2ACaller(t, p.base(), "")
	first := a.ask("c", askAgent("one")).Text
	expectText(t, first, "desk answered", "\necho one")
	context := strings.Split(first, `"`)[1]
	expectText(t, a.ask("c", fmt.Sprintf(`AskAgent {"agent": "desk", "message": "two", "contextId": %q}`, context)).Text, "\necho two")
	expectText(t, transcript(p.lastRequest()), "assistant: echo one | user: two")

	failed := factsOf[event.ToolFinished](a, a.ask("c", askAgent("fail")).ID)[0]
	expectText(t, string(failed.Outcome)+failed.Text, "error[desk failed", "no such luck")
	expectText(t, a.ask("c", `AskAgent {"agent": "`+p.base()+`/x", "message": "hi"}`).Text, "has to be one of these:\n- desk")
}

func TestAskAgentIsPutToThePolicy(t *testing.T) {
	t.Parallel()
	p := newA2AProvider(t, echo, "")
	a := newA2ACaller(t, p.base(), "", `"permissions": {"mode": "acceptEdits"}`)
	expectText(t, a.ask("c", askAgent("one")).Text, "Not run")
	if len(p.model.Requests()) != 0 {
		t.Error("the message was sent without approval")
	}
	plain := newAgent(t, obey, "")
	expectText(t, plain.ask("c", askAgent("one")).Text, "There is no tool named")
}

func TestAskAgentCancelsTheTaskAndNeverSendsTwice(t *testing.T) {
	t.Parallel()
	held := newHeldTool(tool.Read)
	p := newA2AProvider(t, obey, "", held)
	a := newA2ACaller(t, p.base(), "")
	expectCancelled := func(count int) {
		t.Helper()
		runs := must(p.ledger().Runs(store.RunFilter{}))
		if len(runs) != count {
			t.Fatalf("%d messages arrived, want %d", len(runs), count)
		}
		expectFailure(t, p.wait(runs[0].ID), event.CancelledByUser)
	}
	id := a.send("c", askAgent("Held {}"))
	receive(t, held.started)
	must(a.Cancel(a.ctx, id))
	expectCancelled(1)

	id = a.send("d", askAgent("Held {}"))
	receive(t, held.started)
	a.restart()
	expectText(t, a.wait(id).Text, "not run again")
	expectCancelled(2)
}

func TestAgentsThatAskEachOtherComeToAnEnd(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	passOn := func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool || asked.Add(1) > 10 {
			return obey(req)
		}
		return calling("AskAgent", `{"message": "Do you know?"}`)
	}
	one, other := newA2AProvider(t, passOn, ""), newA2AProvider(t, passOn, "")
	for _, pair := range [][2]a2aProvider{{one, other}, {other, one}} {
		pair[0].configure(a2aEntry(fmt.Sprintf(a2aCard+`, "provider": {"port": 0},
			"remoteAgents": [{"name": "desk", "url": %q, "tokenEnv": "MONO_AGENT_A2A_BEARER_TOKEN"}]`, pair[1].base())))
		must(pair[0].Reload(pair[0].ctx))
	}
	expectText(t, one.ask("c", "Who knows?").Text, "passed on 4 times", "Nothing was sent")
	if asked.Load() != 5 {
		t.Errorf("the question was put %d times", asked.Load())
	}
}

func TestAskAgentGivesUpAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	p := newA2AProvider(t, obey, "", newHeldTool(tool.Read))
	a := newA2ACaller(t, p.base(), `"timeoutMs": 3000`)
	expectText(t, a.ask("c", askAgent("Held {}")).Text, "did not finish in 3s", "Its task was cancelled")
}

func TestAskAgentReadsTheTaskWhenItsStreamBreaks(t *testing.T) {
	t.Parallel()
	var sent, read atomic.Int32
	a := newA2ACaller(t, a2aPeer(t, a2aStreamingCard, func(w http.ResponseWriter, call a2aDocument) {
		switch {
		case call.at("method") != "GetTask":
			sent.Add(1)
			a2aEmit(w, `{"task": `+a2aTask("WORKING")+`}`)
			a2aEmit(w, `{"artifactUpdate": {"taskId": "t"}}`)
			a2aEmit(w, `{"broken`)
		case read.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		default:
			fmt.Fprint(w, a2aResult(`{"artifacts": [null, {"artifactId": "a", "parts": [{"text": "who"}, null, {"text": "le"}]}], `+a2aTask("COMPLETED")[1:]))
		}
	}), "")
	expectText(t, a.ask("c", askAgent("hi")).Text, "\nwhole")
	if sent.Load() != 1 {
		t.Errorf("the message was sent %d times", sent.Load())
	}
}

func TestAskAgentSpeaksTheOlderVersion(t *testing.T) {
	t.Parallel()
	for _, streaming := range []bool{false, true} {
		url := a2aPeer(t, fmt.Sprintf(`{"url": "SELF/rpc", "protocolVersion": "0.3.0", "capabilities": {"streaming": %t}}`, streaming), func(w http.ResponseWriter, call a2aDocument) {
			task := `{"kind": "task", "id": "t", "contextId": "c", "status": {"state": %q, "timestamp": "2026-01-02T03:04:05",
				"message": {"kind": "message", "role": "agent", "parts": [{"kind": "text", "text": "Which day?"}]}}}`
			if call.at("method") == "tasks/get" {
				fmt.Fprint(w, a2aResult(fmt.Sprintf(task, "input-required")))
				return
			}
			call.expect(t, "params.message.role", "user", "params.message.kind", "message", "params.message.parts.0.kind", "text")
			if streaming {
				call.expect(t, "method", "message/stream")
				a2aEmit(w, strings.ReplaceAll(fmt.Sprintf(task, "input-required"), "\n", "\r\ndata: "))
			} else {
				call.expect(t, "method", "message/send", "params.configuration.blocking", "false")
				fmt.Fprint(w, a2aResult(fmt.Sprintf(task, "working")))
			}
		})
		a := newAgent(t, obey, a2aEntry(fmt.Sprintf(`"consumer": {"remoteAgentUrls": [%q]}`, url)))
		expectText(t, a.ask("c", askAgent("book it")).Text, `needs more. To answer, pass taskId "t"`, "Which day?")
	}
}

func TestAskAgentStopsAnEndlessStream(t *testing.T) {
	t.Parallel()
	piece := string(must(json.Marshal(strings.Repeat("x", 1<<20))))
	a := newA2ACaller(t, a2aPeer(t, a2aStreamingCard, func(w http.ResponseWriter, call a2aDocument) {
		if call.at("method") == "CancelTask" {
			fmt.Fprint(w, a2aResult(a2aTask("CANCELED")))
			return
		}
		a2aEmit(w, `{"task": `+a2aTask("WORKING")+`}`)
		for range 20 {
			a2aEmit(w, `{"artifactUpdate": {"taskId": "t", "append": true, "artifact": {"artifactId": "a", "parts": [{"text": `+piece+`}]}}}`)
		}
	}), "")
	expectText(t, a.ask("c", askAgent("hi")).Text, "over the limit of 16 MiB", "Its task was cancelled")
}

func TestAskAgentKeepsToTheConfiguredOrigin(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another origin got %s %s", r.Method, r.URL)
	}))
	defer elsewhere.Close()
	redirect := func(w http.ResponseWriter, _ a2aDocument) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
	for _, url := range []string{
		a2aPeer(t, strings.ReplaceAll(a2aStreamingCard, "SELF", elsewhere.URL), nil),
		a2aPeer(t, a2aStreamingCard, redirect),
		a2aPeer(t, "", redirect) + "/moved",
	} {
		expectText(t, newA2ACaller(t, url, "").ask("c", askAgent("hi")).Text, "it points to", elsewhere.URL)
	}
}

func TestValidateReadsEachAgentsCard(t *testing.T) {
	t.Parallel()
	p := newA2AProvider(t, echo, "")
	a := newFolder(t, echo, a2aEntry(fmt.Sprintf(`"provider": {"idempotency": {"namespace": "n", "maxRecords": 5}},
		"consumer": {"remoteAgentUrls": ["desk.local", %q]},
		"remoteAgents": [{"name": "desk", "url": %[2]q}, {"name": "locked", "url": %[2]q, "tokenEnv": "LOCKED_TOKEN"}]`, a2aPeer(t, "<html>", nil), p.base())))
	report := doctor.Examine(a.ctx, doctor.Options{Config: config.Options{Path: a.dir, Environ: []string{"HOME=" + t.TempDir()}}})
	expectText(t, fmt.Sprint(report), `AskAgent can call desk, whose card says "Desk", by JSONRPC 1.0`, "locked: its token is missing; put LOCKED_TOKEN",
		"desk.local: this is not a web address", "is not an agent card", "maxRecords has no effect")
}
