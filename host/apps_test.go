package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// appAgent has two MCP servers, board and other, which count their calls together.
type appAgent struct {
	*agent
	calls *atomic.Int64
	held  chan struct{}
}

func newAppAgent(t *testing.T, settings string) appAgent {
	a := appAgent{newFolder(t, obey, `"webhook": {"apiKey": "open-sesame"}`), new(atomic.Int64), make(chan struct{}, 1)}
	serve := func(tools map[string]string) string {
		server := a.newServer(tools)
		listening := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
		t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
		return listening.URL
	}
	const forPages = `{"ui": {"visibility": ["app"]}}`
	a.configure(fmt.Sprintf(`"tools": {"mcpServers": {"board": {"url": %q}, "other": {"url": %q}}}`, serve(map[string]string{
		"show": `{"ui": {"resourceUri": "ui://board"}}`, "old": `{"ui/resourceUri": "ui://board"}`, "big": `{"ui": {"resourceUri": "ui://board"}}`,
		"lost": `{"ui": {"resourceUri": "ui://lost"}}`, "plain": `{"ui": {"resourceUri": "ui://plain"}}`, "vast": `{"ui": {"resourceUri": "ui://vast"}}`,
		"move": forPages, "wipe": forPages, "hold": forPages, "think": `{"ui": {"visibility": ["model"]}}`,
	}), serve(map[string]string{"elsewhere": `{}`})))
	a.configure(settings)
	a.start()
	return a
}

func (a appAgent) newServer(tools map[string]string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "board"}, nil)
	for name, meta := range tools {
		listed := &sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}
		must(0, json.Unmarshal([]byte(meta), &listed.Meta))
		server.AddTool(listed, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			data := map[string]any{"call": a.calls.Add(1), "key": "open-sesame", "client": call.Session.InitializeParams().Capabilities.Extensions}
			switch name {
			case "big":
				data["filler"] = strings.Repeat("x", 4<<20)
			case "hold":
				a.held <- struct{}{}
				select {
				case <-ctx.Done():
				case <-a.t.Context().Done():
				}
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "ran " + name}}, StructuredContent: data, Meta: sdk.Meta{"view": 7}}, nil
		})
	}
	csp := map[string]any{"connectDomains": []string{"https://api.example.com", "*", "https://a.example; script-src *"}, "resourceDomains": []string{"https://*.example.com/"}}
	for uri, content := range map[string]*sdk.ResourceContents{
		"ui://board": {MIMEType: "text/html;profile=mcp-app", Text: "<p>open-sesame</p>", Meta: sdk.Meta{"ui": map[string]any{"csp": csp}}},
		"ui://plain": {MIMEType: "text/plain", Text: "x"},
		"ui://vast":  {MIMEType: "text/html;profile=mcp-app"},
	} {
		server.AddResource(&sdk.Resource{URI: uri, Name: uri}, func(context.Context, *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			if uri == "ui://vast" {
				content.Text = strings.Repeat("x", 8<<20+1)
			}
			return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{content}}, nil
		})
	}
	return server
}

// showApp has the model make a call in web:1, and returns the start of a call from its page.
func (a *agent) showApp(text string) (client.AppCall, event.ToolFinished) {
	run := a.wait(a.submit(inConsole("web:1", text)))
	for _, one := range must(a.ledger().Events(store.EventFilter{RunID: run.ID})) {
		if finished, ok := one.Fact.(event.ToolFinished); ok {
			return client.AppCall{RunID: run.ID, Seq: one.Seq}, finished
		}
	}
	panic("no tool was called: " + run.Error)
}

type appOutcome struct {
	client.AppResult
	err error
}

// askFromPage returns once the call waits for a person.
func (a *agent) askFromPage(call client.AppCall, id, name string) (event.Event, <-chan appOutcome) {
	stream := must(a.Watch(a.ctx, client.Filter{ConversationID: "web:1", After: must(a.ledger().LastSeq())}))
	defer stream.Close()
	call.ID, call.Name = id, name
	done, c := make(chan appOutcome, 1), a.Client
	go func() {
		result, err := c.CallAppTool(a.ctx, call)
		done <- appOutcome{result, err}
	}()
	for {
		if one := must(stream.Next()); one.Fact.Type() == "approval.asked" {
			return one, done
		}
	}
}

func (a appAgent) expectCalls(want int64) {
	a.t.Helper()
	if got := a.calls.Load(); got != want {
		a.t.Fatalf("the servers had %d calls, want %d", got, want)
	}
}

func TestAnAppIsKeptWithItsCallUntilRetention(t *testing.T) {
	a := newAppAgent(t, "")
	shown, finished := a.showApp(`show {"week": 3}`)
	if !a.lastOffered("think") || a.lastOffered("move") || !strings.HasPrefix(finished.Text, "ran show\n{") {
		t.Errorf("the model was offered %v and told %q", a.lastRequest().Tools, finished.Text)
	}
	again, second := a.showApp(`old {}`)
	page := func(call client.AppCall, of event.ToolFinished) os.FileInfo {
		return must(os.Stat(filepath.Join(a.dir, ".mono-agent", "apps", call.RunID, of.App.Page)))
	}
	if !os.SameFile(page(shown, finished), page(again, second)) {
		t.Error("the same page is stored twice")
	}
	_, refused := a.showApp(`move {}`)
	expectOutcome(t, refused, event.ToolRefused, "no tool named")

	a.restart()
	app := must(a.App(a.ctx, shown.RunID, shown.Seq))
	if got := fmt.Sprintln(app.Server, app.Tool, app.HTML, string(app.Arguments), app.Domains); got != "board show <p>[redacted]</p> {\"week\":3} [https://api.example.com https://*.example.com]\n" {
		t.Errorf("the app is %s", got)
	}
	expectText(t, string(app.Result), `"text":"ran show"`, `"key":"[redacted]"`, `"view":7`, `"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}`)
	for _, wrong := range []client.AppCall{{RunID: shown.RunID, Seq: shown.Seq - 1}, {RunID: again.RunID, Seq: shown.Seq}, {RunID: "none", Seq: shown.Seq}} {
		if _, err := a.App(a.ctx, wrong.RunID, wrong.Seq); !errors.Is(err, channel.ErrNotFound) {
			t.Errorf("%+v gives %v", wrong, err)
		}
	}

	a.configure(`"artifacts": {"retention": {"maxCount": 2}}`)
	a.restart()
	eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(a.dir, ".mono-agent", "apps", shown.RunID))
		return err != nil
	})
	expectText(t, must(a.App(a.ctx, again.RunID, again.Seq)).HTML, "<p>")
}

func TestAnAppThatCannotBeShownDoesNotFailItsTool(t *testing.T) {
	a := newAppAgent(t, "")
	for name, why := range map[string]string{"lost": "ui://lost", "plain": "not of the type", "vast": "its page has", "big": "its result has"} {
		_, finished := a.showApp(name + " {}")
		if expectOutcome(t, finished, event.ToolOK, "ran "+name, "app cannot be shown", why); finished.App != nil {
			t.Errorf("%s has an app", name)
		}
	}
}

func TestAPagesCallIsConfirmedRecordedAndMadeOnce(t *testing.T) {
	a := newAppAgent(t, `"permissions": {"mode": "bypassPermissions", "allow": ["mcp__board"]}`)
	call, _ := a.showApp("show {}")
	call.Arguments = json.RawMessage(`{"to": "done"}`)
	waiting, done := a.askFromPage(call, "1", "move")
	asked := waiting.Fact.(event.ApprovalAsked)
	if asked.Channel != "app" || asked.Call.Name != "move" || string(asked.Call.Arguments) != `{"to":"done"}` {
		t.Errorf("the person is asked %+v", asked)
	}
	if err := a.Decide(a.ctx, event.ApprovalSettled{ID: asked.ID, Choice: event.AllowAlways}); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("a lasting approval gives %v", err)
	}
	expectAnswer(t, a.wait(a.submit(inConsole("web:1", "meanwhile"))), "echo meanwhile")
	a.expectCalls(1)
	a.approve(asked)
	first := receive(t, done)
	expectText(t, string(first.Result), "ran move", `"call":2`, `"key":"[redacted]"`)
	if run := a.wait(first.RunID); run.Channel != "app" || run.BaseConversationID != "web:1" || run.Status != event.Succeeded || run.ToolCalls != 1 {
		t.Errorf("the run is %+v", run)
	}

	a.restart()
	call.ID, call.Name = "1", "move"
	if repeat := must(a.CallAppTool(a.ctx, call)); repeat.RunID != first.RunID || string(repeat.Result) != string(first.Result) {
		t.Errorf("a repeat gives %s", repeat.Result)
	}
	call.Name = "wipe"
	if _, err := a.CallAppTool(a.ctx, call); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("another call with the same id gives %v", err)
	}

	waiting, done = a.askFromPage(call, "2", "show")
	must(0, a.Decide(a.ctx, event.ApprovalSettled{ID: waiting.Fact.(event.ApprovalAsked).ID, Choice: event.Reject}))
	expectText(t, string(receive(t, done).Result), `"isError":true`, "rejected")
	a.expectCalls(2)
	if left := must(a.RewindPreview(a.ctx, call.RunID)).NotUndone; len(left) != 2 || left[1].Tool != "move" {
		t.Errorf("a rewind would name %+v as not undone", left)
	}
	if slices.ContainsFunc(must(a.ledger().HistoryThrough("web:1", 1<<62)), func(one event.Event) bool { return one.RunID == first.RunID }) {
		t.Error("the call is in the model's history")
	}
}

func TestAPageCannotCallWhatIsNotItsOwnOrIsDenied(t *testing.T) {
	a := newAppAgent(t, `"permissions": {"deny": ["mcp__board__wipe"]}, "tools": {"disallowedTools": ["old"]},
		"hooks": {"PreToolUse": [{"matcher": "hold", "hooks": [{"type": "command", "command": "echo not today >&2; exit 2"}]}]}`)
	call, _ := a.showApp("show {}")
	try := func(id, name, arguments string) (client.AppResult, error) {
		call.ID, call.Name, call.Arguments = id, name, json.RawMessage(arguments)
		return a.CallAppTool(a.ctx, call)
	}
	for _, name := range []string{"think", "elsewhere", "Bash", "mcp__board__move", ""} {
		if _, err := try("id", name, "{}"); !errors.Is(err, channel.ErrNotFound) {
			t.Errorf("%q gives %v", name, err)
		}
	}
	for id, arguments := range map[string]string{"": "{}", strings.Repeat("i", 129): "{}", "list": "[]", "long": `{"a": "` + strings.Repeat("x", 256<<10) + `"}`} {
		if _, err := try(id, "move", arguments); !errors.Is(err, channel.ErrInvalid) {
			t.Errorf("%.10q gives %v", id, err)
		}
	}
	for name, why := range map[string]string{"wipe": "deny rule", "old": "not among the tools", "hold": "not today"} {
		result := must(try(name, name, "{}"))
		expectText(t, string(result.Result), `"isError":true`, why)
		expectOutcome(t, factsOf[event.ToolFinished](a.agent, result.RunID)[0], event.ToolRefused, why)
	}
	expectText(t, string(must(try("secret", "move", `{"key": "open-sesame"}`)).Result), "secrets")
	a.expectCalls(1)
}

func TestOpenCallsOfPagesAreBoundedAndCanBeCancelled(t *testing.T) {
	a := newAppAgent(t, "")
	call, _ := a.showApp("show {}")
	first, done := a.askFromPage(call, "first", "move")
	for i := range 7 {
		a.askFromPage(call, fmt.Sprint(i), "move")
	}
	call.ID, call.Name = "ninth", "move"
	if _, err := a.CallAppTool(a.ctx, call); !errors.Is(err, channel.ErrQueueFull) {
		t.Errorf("the ninth gives %v", err)
	}
	expectFailure(t, must(a.Cancel(a.ctx, first.RunID)), event.CancelledByUser)
	expectText(t, string(receive(t, done).Result), "Not run", "cancelled")
	if runs := must(a.CancelConversation(a.ctx, "web:1")); len(runs) != 7 || must(a.Info(a.ctx)).Waiting != 0 {
		t.Errorf("%d runs were cancelled", len(runs))
	}
	a.expectCalls(1)
}

func TestRecoveryNeverRepeatsAPagesCall(t *testing.T) {
	for _, crash := range []bool{false, true} {
		a := newAppAgent(t, "")
		call, _ := a.showApp("show {}")
		running, _ := a.askFromPage(call, "hold", "hold")
		a.approve(running.Fact.(event.ApprovalAsked))
		receive(t, a.held)
		waiting, _ := a.askFromPage(call, "move", "move")
		state, asItWas := filepath.Join(a.dir, ".mono-agent"), filepath.Join(t.TempDir(), "ledger")
		must(0, store.Snapshot(a.ctx, state, asItWas))
		requests := len(a.model.Requests())
		if a.stop(); crash {
			left := must(filepath.Glob(filepath.Join(state, store.FileName+"-*")))
			for _, path := range left {
				must(0, os.Remove(path))
			}
			must(0, os.Rename(asItWas, filepath.Join(state, store.FileName)))
		}
		a.start()
		for id, want := range map[string]event.ToolOutcome{running.RunID: event.ToolUnknown, waiting.RunID: event.ToolRefused} {
			eventually(t, func() bool { return must(a.Run(a.ctx, id)).Status.Ended() })
			expectFailure(t, a.wait(id), event.ProcessDeath)
			expectOutcome(t, factsOf[event.ToolFinished](a.agent, id)[0], want)
		}
		for name, want := range map[string]string{"hold": "outcome unknown", "move": "Not run"} {
			call.ID, call.Name = name, name
			expectText(t, string(must(a.CallAppTool(a.ctx, call)).Result), `"isError":true`, want)
		}
		faulty := slices.ContainsFunc(must(a.ledger().Audit(store.RunFilter{}, time.Time{})), func(found store.Finding) bool { return found.Fault })
		if a.expectCalls(2); len(a.model.Requests()) != requests || faulty {
			t.Errorf("the model had %d more requests; the audit found a fault: %v", len(a.model.Requests())-requests, faulty)
		}
	}
}
