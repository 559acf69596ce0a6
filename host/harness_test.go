package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// patience only bounds a test that has already failed.
const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent is a real host in a temporary folder, with a fake model at the other end of a real socket.
type agent struct {
	*client.Client
	t       testing.TB
	ctx     context.Context
	dir     string
	model   *fakemodel.Server
	options host.Options
	host    *host.Host
	// ahead moves the host's clock.
	ahead atomic.Int64
}

// newFolder prepares an agent without starting it. settings is JSON that is merged over a minimal config.
func newFolder(t testing.TB, script fakemodel.Script, settings string, options ...fakemodel.Option) *agent {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	t.Cleanup(cancel)
	a := &agent{t: t, ctx: ctx, dir: must(filepath.EvalSymlinks(t.TempDir())), model: fakemodel.Chat(t, script, options...)}
	a.options.Now = func() time.Time { return time.Now().Add(time.Duration(a.ahead.Load())) }
	a.write(config.FileName, fmt.Sprintf(`{
		"runtime": {"model": "fake:main", "retry": {"backoffMs": 1}},
		"permissions": {"mode": "bypassPermissions"},
		"providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}}`, a.model.URL))
	a.configure(settings)
	return a
}

func newAgent(t testing.TB, script fakemodel.Script, settings string, tools ...tool.Tool) *agent {
	t.Helper()
	a := newFolder(t, script, settings)
	a.options.Tools = tools
	a.start()
	return a
}

func (a *agent) configure(settings string) {
	var merged, more map[string]any
	must(0, json.Unmarshal([]byte(a.read(config.FileName)), &merged))
	must(0, json.Unmarshal([]byte("{"+settings+"}"), &more))
	merge(merged, more)
	a.write(config.FileName, string(must(json.Marshal(merged))))
}

func merge(into, from map[string]any) {
	for key, value := range from {
		inner, isBlock := value.(map[string]any)
		if existing, exists := into[key].(map[string]any); isBlock && exists {
			merge(existing, inner)
			delete(from, key)
		}
	}
	maps.Copy(into, from)
}

func (a *agent) write(name, content string) {
	path := filepath.Join(a.dir, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(content), 0o600))
}

// read returns "" for a file that does not exist.
func (a *agent) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(a.dir, name))
	return string(content)
}

func (a *agent) start() {
	a.t.Helper()
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(a.dir, ".mono-agent", "home")}
	a.options.Load = func() (*config.Config, error) { return host.LoadConfig(config.Options{Path: a.dir, Environ: environ}) }
	cfg, err := a.options.Load()
	if err == nil {
		a.options.Config = cfg
		a.host, err = host.Start(a.ctx, a.options)
	}
	if err != nil {
		a.t.Fatal(err)
	}
	a.Client = a.host.Client()
	a.t.Cleanup(a.stop)
}

// stop gives running turns no time, which leaves the ledger as a crash would.
func (a *agent) stop() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	if err := a.host.Stop(now); err != nil {
		a.t.Error(err)
	}
}

func (a *agent) restart() {
	a.stop()
	a.start()
}

func request(conversation, text string) event.Request {
	return event.Request{Channel: "test", ConversationID: conversation, Text: text}
}

func (a *agent) submit(req event.Request) string { return must(a.Submit(a.ctx, req)).ID }

func (a *agent) send(conversation, text string) string { return a.submit(request(conversation, text)) }

func (a *agent) wait(id string) event.Run { return must(a.Wait(a.ctx, id)) }

func (a *agent) ask(conversation, text string) event.Run { return a.wait(a.send(conversation, text)) }

func (a *agent) ledger() *store.Reader {
	reader := must(store.OpenReader(filepath.Join(a.dir, ".mono-agent")))
	a.t.Cleanup(func() { reader.Close() })
	return reader
}

func (a *agent) lastRequest() fakemodel.Request {
	requests := a.model.Requests()
	return requests[len(requests)-1]
}

// factsOf returns a run's stored facts of one type.
func factsOf[F event.Fact](a *agent, runID string) []F {
	var facts []F
	for _, one := range must(a.ledger().Events(store.EventFilter{RunID: runID})) {
		if fact, ok := one.Fact.(F); ok {
			facts = append(facts, fact)
		}
	}
	return facts
}

// next reads a stream up to its next fact of one type.
func next[F event.Fact](stream *client.Stream) F {
	for {
		if fact, ok := must(stream.Next()).Fact.(F); ok {
			return fact
		}
	}
}

func (a *agent) watch(runID string) *client.Stream {
	stream := must(a.Watch(a.ctx, client.Filter{RunID: runID}))
	a.t.Cleanup(func() { stream.Close() })
	return stream
}

func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func eventually(t testing.TB, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func expectAnswer(t testing.TB, run event.Run, text string) {
	t.Helper()
	if run.Status != event.Succeeded || run.Text != text {
		t.Fatalf("run is %s (%s) with answer %q, want %q", run.Status, run.Error, run.Text, text)
	}
}

func expectFailure(t testing.TB, run event.Run, kind event.FailureKind, parts ...string) {
	t.Helper()
	if run.FailureKind != kind {
		t.Fatalf("run is %s/%s (%s), want %s", run.Status, run.FailureKind, run.Error, kind)
	}
	expectText(t, run.Error, parts...)
}

func expectText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

// lastLine is what the sender wrote, without the host's context line.
func lastLine(message event.Message) string {
	return message.Text[strings.LastIndexByte(message.Text, '\n')+1:]
}

func echo(req fakemodel.Request) fakemodel.Reply {
	return fakemodel.Reply{Text: "echo " + lastLine(req.Last())}
}

func calling(name, arguments string) fakemodel.Reply {
	return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, arguments)}}
}

// obey makes the call that a message spells out as `Name {arguments}`, and then answers with its result.
func obey(req fakemodel.Request) fakemodel.Reply {
	last := req.Last()
	if last.Role == event.Tool {
		return fakemodel.Reply{Text: "result: " + last.Text}
	}
	if name, arguments, isCall := strings.Cut(lastLine(last), " {"); isCall {
		return calling(name, "{"+arguments)
	}
	return echo(req)
}

func transcript(req fakemodel.Request) string {
	var lines []string
	for _, message := range req.Messages {
		lines = append(lines, string(message.Role)+": "+lastLine(message))
	}
	return strings.Join(lines, " | ")
}

// heldTool reports each start, and returns only when it is released or stopped.
type heldTool struct {
	effect  tool.Effect
	started chan struct{}
	release chan struct{}
}

func newHeldTool(effect tool.Effect) *heldTool {
	return &heldTool{effect, make(chan struct{}, 100), make(chan struct{})}
}

func (h *heldTool) Spec() tool.Spec {
	return tool.Spec{Name: "Held", Description: "Waits.", Schema: json.RawMessage(`{"type":"object"}`), Effect: h.effect}
}

func (h *heldTool) Run(ctx context.Context, _ tool.Call) (tool.Result, error) {
	h.started <- struct{}{}
	select {
	case <-h.release:
		return tool.Result{Text: "released"}, nil
	case <-ctx.Done():
		return tool.Result{}, ctx.Err()
	}
}
