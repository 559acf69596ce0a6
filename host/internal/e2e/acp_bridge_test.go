package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	asksFirst     = `"permissions": {"mode": "default"},`
	colorQuestion = `{"questions": [{"header": "Color", "question": "Which color?", "options": [{"label": "red", "description": "warm"}, {"label": "blue", "description": "cool"}]},
		{"header": "Sizes", "question": "Which sizes?", "multiSelect": true, "options": [{"label": "S", "description": "small"}, {"label": "L", "description": "large"}]}]}`
)

func toolUse(name, arguments string) fakemodel.Reply {
	return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, arguments)}}
}

// bridged is a running agent whose model gives the replies in turn.
func bridged(t *testing.T, settings string, replies ...fakemodel.Reply) (folder, server, *fakemodel.Server) {
	model := fakemodel.Chat(t, fakemodel.Replies(replies...))
	f := newFolder(t).withModel(model, settings)
	return f, f.start(), model
}

func (s server) crash() {
	must(0, s.Process.Kill())
	_ = s.Wait()
}

func (f folder) operator() *client.Client { return client.New(filepath.Join(f.dir, ".mono-agent")) }

func lastSeenBy(model *fakemodel.Server) event.Message {
	requests := model.Requests()
	return requests[len(requests)-1].Last()
}

func TestBridgeStreamsATurnAndLoadsItAgain(t *testing.T) {
	first, held := bash("echo made >> log; echo '```'"), make(chan struct{})
	first.Reasoning, first.Text = "A command will do.", "One moment."
	f, _, model := bridged(t, asksFirst, first, toolUse("Edit", `{"file_path": "log", "old_string": "made", "new_string": "gone"}`), fakemodel.Reply{Text: "Grüß dich 👋", Until: held})
	e := f.editor(false)
	session := e.newSession()
	end := e.send(session, "Work")

	asked := arriving(t, e.permissions)
	expectText(t, acpJSON(asked.request), `"kind":"execute"`, "command: echo made", "Why you are asked", `"optionId":"once"`, `"kind":"reject_once"`)
	if f.read("log") != "" {
		t.Error("the command ran before it was approved")
	}
	asked.answer <- chosen("once")
	asked = arriving(t, e.permissions)
	expectText(t, acpJSON(asked.request), `"type":"diff"`, `"oldText":"made"`)
	asked.answer <- chosen("not an option")
	e.awaitScreen("Grüß")
	close(held)
	expectText(t, end(), "end_turn")
	const command = "Bash echo made >> log; echo '```'"
	turn := "|thought: A command will do.|agent: One moment.|pending: " + command + "|in_progress: " + command + "|completed: " + command +
		"|pending: Edit log|failed: Edit log|agent: Grüß dich 👋"
	e.expectScreen(turn)
	expectText(t, e.wire(), "usage_update", "````\\n```\\n````", `"locations":[{"path":`+acpJSON(filepath.Join(f.dir, "log")))
	if f.read("log") != "made\n" {
		t.Errorf("log = %q", f.read("log"))
	}

	loader, resumer := f.editor(false), f.editor(false)
	expectText(t, acpJSON(must(loader.ListSessions(t.Context(), acp.ListSessionsRequest{}))), string(session), `"title":"Work"`)
	must(loader.load(session))
	loader.expectScreen("|user: Work" + turn)
	must(resumer.ResumeSession(t.Context(), acp.ResumeSessionRequest{SessionId: session, Cwd: f.dir}))
	expectText(t, resumer.send(session, "Again")(), "end_turn")
	resumer.expectScreen("|agent: Grüß dich 👋")
	expectText(t, fmt.Sprint(model.Requests()[3].Messages), "One moment.", "Again")
}

func TestBridgeRidesOutRestarts(t *testing.T) {
	const script = "echo once >> log; until [ -e go ]; do sleep 0.02; done"
	f, host, _ := bridged(t, asksFirst,
		fakemodel.Reply{Reasoning: "Count.", Text: "One, two, ", Hang: true},
		fakemodel.Reply{Reasoning: "Count.", Text: "One, two, three.", ToolCalls: bash(script).ToolCalls},
		fakemodel.Reply{Text: "It is ", Hang: true}, fakemodel.Reply{Text: "All done."})
	e := f.editor(false)
	end := e.send(e.newSession(), "Count")
	e.awaitScreen("two")
	host.crash()
	host = f.start()

	asked := arriving(t, e.permissions)
	must(0, host.Process.Signal(os.Interrupt))
	must(0, host.Wait())
	asked.answer <- chosen("once")
	host = f.start()

	// The answer may reach the host before the bridge watches it again, and text that streams until then is not shown yet.
	e.awaitScreen("in_progress")
	f.write("go", "")
	e.awaitScreen("It is")
	host.crash()
	f.start()
	expectText(t, end(), "end_turn")
	got := strings.ReplaceAll(e.screen(), "It is \n", "It is\n") // a parser may hold back the last space
	const command = "Bash " + script
	want := "|thought: Count.|agent: One, two, three.|pending: " + command + "|in_progress: " + command + "|completed: " + command +
		"|agent: It is\n\n[The reply was cut off, and starts again.]\n\nAll done."
	if got != want || f.read("log") != "once\n" || len(e.permissions) > 0 || len(f.runs()) != 1 {
		t.Errorf("the editor shows %q, log = %q, %d more approvals, %d runs", got, f.read("log"), len(e.permissions), len(f.runs()))
	}
}

func TestBridgeCancels(t *testing.T) {
	f, host, _ := bridged(t, "", fakemodel.Reply{Text: "Thinking.", Hang: true})
	e := f.editor(false)
	session, turns := e.newSession(), 0
	begin := func() func() string {
		end := e.send(session, "Go")
		turns++
		eventually(t, "the reply", func() bool { return strings.Count(e.screen(), "Thinking.") == turns })
		return end
	}
	cancelled := func() bool { runs := f.runs(); return len(runs) == turns && runs[0].Status == event.Cancelled }

	end := begin()
	e.cancel(session)
	if expectText(t, end(), "cancelled"); !cancelled() {
		t.Errorf("runs = %+v", f.runs())
	}

	end = begin()
	host.crash()
	e.cancel(session)
	expectText(t, end(), "cancelled")
	f.start()
	eventually(t, "the next host to be told", cancelled)

	e = f.editor(false)
	e.send(e.newSession(), "Go")
	e.awaitScreen("Thinking.")
	e.quit()
	turns++
	if err := e.bridge.Wait(); err != nil || !cancelled() {
		t.Errorf("after the editor left: %v, runs = %+v", err, f.runs())
	}
}

func TestBridgeAsksAgainAfterItWasKilledAndYieldsToAnotherScreen(t *testing.T) {
	f, _, _ := bridged(t, asksFirst, bash("echo ran >> log"), fakemodel.Reply{Text: "First."}, fakemodel.Reply{Text: "Second."})
	killed := f.editor(false)
	session := killed.newSession()
	killed.send(session, "One")
	arriving(t, killed.permissions)
	must(0, killed.bridge.Process.Kill())

	e := f.editor(false)
	must(e.load(session))
	end := e.send(session, "Two")
	asked := arriving(t, e.permissions)
	waiting := must(must(f.operator().Attend(t.Context(), "")).Next()).Fact.(event.ApprovalAsked)
	must(0, f.operator().Decide(t.Context(), event.ApprovalSettled{ID: waiting.ID, Choice: event.AllowOnce, By: "tui"}))
	arriving(t, asked.withdrawn)
	expectText(t, end(), "end_turn")
	expectText(t, e.screen(), "|user: One|pending: Bash", "|completed: Bash echo ran >> log|agent: First.\n\nSecond.")
}

func TestBridgeAsksForASubagent(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, viaWorker), workerAgent+asksFirst)
	f.start()
	e := f.editor(false)
	session := e.newSession()
	end := e.send(session, "Delegate")
	asked := arriving(t, e.permissions)
	expectText(t, acpJSON(asked.request), "Subagent worker: Bash echo ran", "A lasting approval covers")
	asked.answer <- chosen("conversation")
	expectText(t, end()+e.send(session, "Again")(), "end_turnend_turn")
	expectText(t, f.read("log"), "ran\nran\n")
}

func TestBridgePutsQuestions(t *testing.T) {
	ask := toolUse("AskUser", colorQuestion)
	f, host, model := bridged(t, "", ask, fakemodel.Reply{Text: "Noted."}, ask)
	e := f.editor(true)
	end := e.send(e.newSession(), "Paint")
	form := arriving(t, e.forms)
	expectText(t, acpJSON(form.request), "Which color?", `"const":"blue"`, `"type":"array"`, `"question1_text"`)
	host.crash()
	f.start()
	form.answer <- acp.CreateElicitationResponse{Accept: &acp.CreateElicitationAccept{Content: map[string]acp.ElicitationContentValue{
		"question1_text": acp.NewElicitationContentValueString("green"), "question2": acp.NewElicitationContentValueStringArray("S", "L"),
	}}}
	expectText(t, end(), "end_turn")
	expectText(t, lastSeenBy(model).Text, `"answer":["green"]`, `"answer":["S","L"]`)

	plain := f.editor(false)
	expectText(t, plain.send(plain.newSession(), "Paint")(), "interaction_required", "Which color?", "blue: cool")
	if status := f.runs()[0].Status; status != event.Cancelled {
		t.Errorf("the run that nobody could answer is %s", status)
	}
}

func TestBridgeFollowsAnAcceptedPlan(t *testing.T) {
	f, _, _ := bridged(t, `"permissions": {"mode": "acceptEdits"}, "tui": {"requestToolEnvironment": {"allowedKeys": ["TICKET"]}},`,
		toolUse("Plan", `{"title": "Tidy", "document": "1. Sweep"}`), fakemodel.Reply{Text: "Accepted."},
		toolUse("Todo", `{"items": [{"text": "Sweep", "status": "done"}, {"text": "Rest", "status": "in_progress"}]}`), bash("echo $TICKET > log"), fakemodel.Reply{Text: "Swept."})
	e := f.editor(false, "TICKET=T-7")
	session := e.newSession()
	expectText(t, acpRefusal(e.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: session, ModeId: "bypassPermissions"})), "no looser")
	must(e.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: session, ModeId: "plan"}))
	end := e.send(session, "Tidy up")
	asked := arriving(t, e.permissions)
	expectText(t, acpJSON(asked.request), "1. Sweep", "Accept the plan")
	asked.answer <- chosen("once")
	arriving(t, e.permissions).answer <- chosen("once")
	expectText(t, end(), "end_turn")
	expectText(t, e.screen(), "|mode: acceptEdits", "|agent: Accepted.", "|plan: Sweep is completed|plan: Rest is in_progress", "|agent: Swept.")
	expectText(t, f.read("log"), "T-7")
}

func TestBridgeTakesImagesAndResources(t *testing.T) {
	f, _, model := bridged(t, "", fakemodel.Reply{Text: "Seen."})
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	encoded := base64.StdEncoding.EncodeToString
	text := func(content string) acp.ContentBlock {
		return acp.ResourceBlock(acp.EmbeddedResourceResource{TextResourceContents: &acp.TextResourceContents{Uri: "file:///src/main.go#L1:2", Text: content}})
	}
	blob := func(content []byte) acp.ContentBlock {
		return acp.ResourceBlock(acp.EmbeddedResourceResource{BlobResourceContents: &acp.BlobResourceContents{Uri: "file:///src/data", Blob: encoded(content)}})
	}
	e := f.editor(false)
	session := e.newSession()
	expectText(t, e.send(session, "Compare", acp.ResourceLinkBlock("notes", "file:///src/my%20notes.md"), text("package main"),
		acp.ImageBlock(encoded(picture.Bytes()), "image/png"), blob(picture.Bytes()), blob([]byte("\xff\xfeh\x00i\x00!\x00")))(), "end_turn")
	seen := lastSeenBy(model)
	expectText(t, seen.Text, "Compare /src/my notes.md /src/main.go (L1:2)", "package main", "hi!")
	if len(seen.Images) != 2 || !bytes.Equal(seen.Images[0].Data, picture.Bytes()) {
		t.Errorf("images = %v", seen.Images)
	}
	for cause, block := range map[string]acp.ContentBlock{
		"only text, images": acp.AudioBlock("", "audio/wav"), "base64": acp.ImageBlock("%", "image/png"), "image 1": acp.ImageBlock(encoded([]byte("no")), "image/png"),
		"is not text": blob([]byte{0, 1, 2, 0, 0, 0, 7}), "name the file": text(strings.Repeat("a", 300<<10)),
	} {
		expectText(t, e.send(session, "Look", block)(), "-32602", cause)
	}
}

func TestBridgeReportsErrorsAndKeepsToItsOwnConversations(t *testing.T) {
	f, _, _ := bridged(t, "", fakemodel.Reply{Text: "Private."}, fakemodel.Reply{Text: "Private."},
		fakemodel.Reply{Status: 400, Error: "the model is broken"}, fakemodel.Reply{Text: "Half", Truncated: true})
	ctx, e := t.Context(), f.editor(false)
	for _, other := range []string{event.SelfConfig, "tui"} {
		id := acp.SessionId(other + ":1")
		must(f.operator().Wait(ctx, must(f.operator().Submit(ctx, event.Request{Channel: other, ConversationID: string(id), Text: "Hello"})).ID))
		expectText(t, acpRefusal(e.load(id)), "session_not_found")
		expectText(t, acpRefusal(e.ResumeSession(ctx, acp.ResumeSessionRequest{SessionId: id, Cwd: f.dir})), "session_not_found")
		expectText(t, e.send(id, "Hello")(), "session_not_found")
	}
	expectText(t, acpRefusal(e.load("acp:unknown")), "session_not_found")
	expectText(t, acpJSON(must(e.ListSessions(ctx, acp.ListSessionsRequest{}))), `"sessions":[]`)
	e.expectScreen("")

	expectText(t, acpRefusal(e.NewSession(ctx, acp.NewSessionRequest{Cwd: f.home, McpServers: []acp.McpServer{}})), "workspace_mismatch", "runtime.workspace")
	var withServer acp.NewSessionRequest
	must(0, json.Unmarshal([]byte(`{"cwd": `+acpJSON(f.dir)+`, "mcpServers": [{"name": "x", "command": "/bin/false", "args": [], "env": []}]}`), &withServer))
	expectText(t, acpRefusal(e.NewSession(ctx, withServer)), "--ignore-mcp-servers")
	must(f.editor(false, "--ignore-mcp-servers").NewSession(ctx, withServer))

	session := e.newSession()
	expectText(t, e.send(session, "Fail")(), "-32603", "the model is broken", "provider_refused")
	expectText(t, e.send(session, "Go on")(), "max_tokens")
	must(e.CloseSession(ctx, acp.CloseSessionRequest{SessionId: session}))
	expectText(t, e.send(session, "Closed")(), "session_not_found")
}

func TestBridgeAnswersBadFramesAndServesOn(t *testing.T) {
	f, _, _ := bridged(t, "", fakemodel.Reply{Text: "Fine."})
	bridge := f.command("bridge", "acp")
	bridge.Stdin = strings.NewReader(strings.Join([]string{
		`hello`, `[]`, `{"jsonrpc":"2.0","id":1,"method":"session/prompt","params":"` + strings.Repeat("a", 11<<20) + `"}`,
		`{"jsonrpc":"2.0","id":2,"method":"no/such"}`, `{"jsonrpc":"2.0","id":3,"method":"session/prompt","params":7}`,
		`{"jsonrpc":"2.0","id":4,"method":"session/new","params":{"cwd":` + acpJSON(f.dir) + `,"mcpServers":[]}}`,
	}, "\r\n"))
	var got []string
	for line := range bytes.Lines(must(bridge.Output())) {
		var response struct {
			ID    json.RawMessage
			Error struct{ Code int }
		}
		must(0, json.Unmarshal(line, &response))
		got = append(got, fmt.Sprintf("%s:%d;", response.ID, response.Error.Code))
	}
	expectText(t, strings.Join(got, ""), "null:-32700;null:-32600;1:-32600;", "2:-32601;", "3:-32602;", "4:0;")
}

func TestBridgeKeepsTheModeOnShowWhenAReloadLoosensTheConfig(t *testing.T) {
	f, _, model := bridged(t, asksFirst, bash("echo ran >> log"), fakemodel.Reply{Text: "Done."})
	e := f.editor(false)
	session := e.newSession()
	f.withModel(model, "").run(0, "reload")
	end := e.send(session, "Work")
	arriving(t, e.permissions).answer <- chosen("reject")
	if expectText(t, end(), "end_turn"); f.read("log") != "" {
		t.Error("the command ran")
	}
}

func TestBridgeIsARouteForAnotherAgentAndNotForItsOwn(t *testing.T) {
	inner, _, model := bridged(t, asksFirst, bash("echo ran >> log"), fakemodel.Reply{Text: "Done."})
	routed := func(args ...string) string {
		return fmt.Sprintf(`{"runtime": {"model": "acp:inner", "routeSafety": "per-route-native", "workspace": %q},
			"permissions": {"mode": "bypassPermissions"},
			"providers": {"acp": {"agents": {"inner": {"command": %q, "args": %s}}}}}`, inner.dir, binarytest.Path(t), acpJSON(args))
	}
	outer := newFolder(t)
	outer.write("mono-agent.config.json", routed("bridge", "acp"))
	out, _ := outer.run(0, "ask", "Work")
	expectText(t, out+inner.read("log"), "Done.", "ran\n")

	outer.write("mono-agent.config.json", routed("bridge", "acp", "--config", outer.dir))
	_, errs := outer.run(1, "ask", "Work")
	if expectText(t, errs, "cannot be its own model"); len(outer.runs()) != 2 || len(model.Requests()) != 2 {
		t.Errorf("runs = %+v", outer.runs())
	}
}

func TestBridgeDiscovery(t *testing.T) {
	f, host, _ := bridged(t, "", fakemodel.Reply{Text: "Fine."})
	f.awaitRegistered()
	out, _ := f.run(0, "bridge", "acp", "--discover")
	expectText(t, out, `{"schema":"mono-agent.acp-discovery.v1","bridgeVersion":1,"protocolVersion":1,"sources":[{"sourceId":"my-agent-s-folder"`,
		`"health":"ok","compatible":true`, `"workspace":{"path":"`, `"warnings":[]}]}`+"\n")
	refused := func(code int, cause string, args ...string) {
		t.Helper()
		out, errs := f.run(code, append([]string{"bridge", "acp"}, args...)...)
		if expectText(t, errs, cause); out != "" {
			t.Errorf("%v wrote %q on the protocol's stream", args, out)
		}
	}
	refused(1, "my-agent-s-folder", "--source-id", "other")
	refused(1, "tui.requestToolEnvironment", "--require-tool-environment")
	refused(2, "no other flag", "--discover", "--source-id", "x")
	host.crash()
	refused(1, "mono-agent start", "--source-id", "my-agent-s-folder")
	out, _ = f.run(0, "bridge", "acp", "--discover")
	expectText(t, out, `"health":"stopped","compatible":false`)
}

func TestBridgeGivesCommandsTheAllowedVariables(t *testing.T) {
	const token, ticket = "a-token-from-the-editor", "ticket-in-no-event"
	f, host, model := bridged(t, workerAgent+`"tui": {"requestToolEnvironment": {"allowedKeys": ["EDITOR_*"], "allowPathPrepend": true}},`,
		fakemodel.Reply{Text: "Wait.", Hang: true}, bash(`echo "$EDITOR_TOKEN $EDITOR_TICKET [$OTHER]" > log; echo $EDITOR_TOKEN`),
		toolUse("Exec", `{"executable": "from-editor"}`), toolUse("Agent", `{"name": "worker", "prompt": "Look"}`), bash(`echo $EDITOR_TICKET > child`), fakemodel.Reply{Text: "Child done."},
		fakemodel.Reply{Text: "Done."}, bash(`echo "[$EDITOR_TICKET]" > later`), fakemodel.Reply{Text: "Done."})
	programs := t.TempDir()
	must(0, os.WriteFile(filepath.Join(programs, "from-editor"), []byte("#!/bin/sh\ncat log > copy\n"), 0o700))
	e := f.editor(false, "--require-tool-environment", "EDITOR_TOKEN="+token, "EDITOR_TICKET="+ticket, "OTHER=x", "PATH=.:"+programs)
	end := e.send(e.newSession(), "Work")
	e.awaitScreen("Wait.")
	host.crash()
	f.start()
	expectText(t, end(), "end_turn")
	f.run(0, "ask", "And now?")
	expectText(t, f.read("copy")+f.read("child")+f.read("later"), token+" "+ticket+" []\n"+ticket+"\n[]\n")

	told := e.wire() + fmt.Sprint(model.Requests()[2].Messages)
	for _, run := range f.runs() {
		shown, _ := f.run(0, "runs", "show", run.ID, "--json")
		told += shown
	}
	if expectText(t, told, `"EDITOR_TICKET":"[redacted]"`); strings.Contains(told, token) || strings.Contains(told, ticket) {
		t.Errorf("a value is in %s", told)
	}
	for cause, variables := range map[string]map[string]string{
		"allowedKeys": {"LD_PRELOAD": "x"}, "absolute": {"PATH": "bin"}, "no NUL": {"EDITOR_X": "\x00"}, "limit": {"EDITOR_X": strings.Repeat("a", 70<<10)},
	} {
		_, err := f.operator().Submit(t.Context(), event.Request{Channel: "ask", ConversationID: "c", Text: "Hello", Env: variables})
		expectText(t, fmt.Sprint(err), cause)
	}
}
