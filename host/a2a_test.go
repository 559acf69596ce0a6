package host_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	a2aToken    = "token-of-the-provider"
	a2aCardPath = "/.well-known/agent-card.json"
	a2aCard     = `"agent": {"name": "Desk", "description": "Answers.", "version": "2"}, "skill": {"id": "s", "name": "S", "description": "Answers."}`
)

func a2aEntry(settings string) string {
	return `"channels": {"plugins": [{"package": "@mono-agent/a2a-adapter", "config": {"enabled": true, ` + settings + `}}]}`
}

// a2aProvider is an agent that serves A2A behind a token.
type a2aProvider struct{ *agent }

func newA2AProvider(t *testing.T, script fakemodel.Script, provider string, tools ...tool.Tool) a2aProvider {
	a := newFolder(t, script, a2aEntry(a2aCard+`, "provider": {"port": 0`+provider+`}`))
	a.write(".env", "MONO_AGENT_A2A_BEARER_TOKEN="+a2aToken)
	a.options.Tools = tools
	a.start()
	return a2aProvider{a}
}

func (p a2aProvider) base() string {
	return strings.TrimSuffix(must(p.Info(p.ctx)).Channels["a2a"].URL, a2aCardPath)
}

// open sends a request with the token. headers are names and values in turn.
func (p a2aProvider) open(method, path, body string, headers ...string) (int, *bufio.Reader) {
	request := must(http.NewRequestWithContext(p.ctx, method, p.base()+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+a2aToken)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed when the test ends.
	p.t.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, bufio.NewReader(response.Body)
}

func (p a2aProvider) fetch(method, path, body string, headers ...string) (int, a2aDocument) {
	status, reader := p.open(method, path, body, headers...)
	return status, must(io.ReadAll(reader))
}

func (p a2aProvider) call(method, params string) a2aDocument {
	return must(io.ReadAll(p.stream(method, params)))
}

func (p a2aProvider) stream(method, params string) *bufio.Reader {
	_, reader := p.open("POST", "/a2a/json-rpc", a2aCall(method, params))
	return reader
}

func a2aCall(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 7, "method": %q, "params": %s}`, method, params)
}

func a2aMessage(id, context, text string) string {
	return fmt.Sprintf(`{"message": {"messageId": %q, "contextId": %q, "role": "ROLE_USER", "parts": [{"text": %q}]}}`, id, context, text)
}

func a2aAtOnce(params string) string {
	return `{"configuration": {"returnImmediately": true}, ` + params[1:]
}

func a2aID(id string) string { return fmt.Sprintf(`{"id": %q}`, id) }

type a2aDocument []byte

// at returns the value at a dotted path, or "" if there is none.
func (d a2aDocument) at(path string) string {
	var value any
	must(0, json.Unmarshal(d, &value))
	for key := range strings.SplitSeq(path, ".") {
		if list, isList := value.([]any); isList {
			value = list[must(strconv.Atoi(key))]
		} else if object, _ := value.(map[string]any); object[key] == nil {
			return ""
		} else {
			value = object[key]
		}
	}
	return fmt.Sprint(value)
}

// expect takes paths and their values in turn.
func (d a2aDocument) expect(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := d.at(pairs[i]); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q, in %.600s", pairs[i], got, pairs[i+1], d)
		}
	}
}

// a2aNext returns a stream's next event, or nil at its end.
func a2aNext(stream *bufio.Reader) a2aDocument {
	for {
		line, err := stream.ReadString('\n')
		if data, isData := strings.CutPrefix(line, "data: "); isData {
			return a2aDocument(data)
		} else if err != nil {
			return nil
		}
	}
}

// a2aFollow reads a stream to its end, and returns what the artifact then holds and the last event.
func a2aFollow(stream *bufio.Reader, update string) (text string, last a2aDocument) {
	for one := a2aNext(stream); one != nil; one = a2aNext(stream) {
		if last = one; one.at(update+".artifact") != "" {
			if one.at(update+".append") != "true" {
				text = ""
			}
			text += one.at(update + ".artifact.parts.0.text")
		}
	}
	return text, last
}

func TestA2ACardIsOpenAndTheRestIsGuarded(t *testing.T) {
	t.Parallel()
	p := newA2AProvider(t, echo, `, "publicBaseUrl": "https://agent.example.com/desk/", "allowedOrigins": ["https://app.example.com"]`)
	_, card := p.fetch("GET", a2aCardPath, "", "Authorization", "", "A2A-Version", "1.0")
	card.expect(t, "name", "Desk", "url", "", "supportedInterfaces.0.url", "https://agent.example.com/desk/a2a/json-rpc",
		"securitySchemes.bearer.httpAuthSecurityScheme.scheme", "Bearer", "skills.0.tags", "[]")
	_, card = p.fetch("GET", a2aCardPath, "", "Authorization", "")
	card.expect(t, "protocolVersion", "0.3.0", "url", "https://agent.example.com/desk/a2a/json-rpc", "preferredTransport", "JSONRPC",
		"securitySchemes.bearer.type", "http", "security.0.bearer", "[]", "supportedInterfaces.0.protocolVersion", "1.0")

	for _, c := range []struct {
		header, value string
		status        int
		says          string
	}{
		{"Authorization", "", 401, "Bearer"},
		{"Authorization", "Bearer another", 401, "Bearer"},
		{"Origin", "https://other.example.com", 403, "channels.plugins[0].config.provider.allowedOrigins"},
		{"Host", "other.example.com", 403, "channels.plugins[0].config.provider.allowedHosts"},
		{"Origin", "https://app.example.com", 200, "no task"},
		{"Host", "agent.example.com", 200, "no task"},
		{"A2A-Version", "2.0", 200, "speaks versions"},
	} {
		status, body := p.fetch("POST", "/a2a/json-rpc", a2aCall("GetTask", a2aID("x")), c.header, c.value)
		if status != c.status || !strings.Contains(body.at("error.message"), c.says) {
			t.Errorf("%s: %s got %d %s", c.header, c.value, status, body)
		}
	}
}

func TestA2AWaitsForWhatItsConfigLacks(t *testing.T) {
	t.Parallel()
	for settings, says := range map[string]string{
		`"provider": {"port": 0}`: "config.agent",
		`"agent": {"description": "d", "version": "1"}, "provider": {"port": 0}`:           "config.skill",
		a2aCard + `, "provider": {"port": 0, "requireBearer": true}`:                       "MONO_AGENT_A2A_BEARER_TOKEN",
		a2aCard + `, "provider": {"port": 0, "host": "0.0.0.0", "allowNonLoopback": true}`: "other machines can reach",
	} {
		a := newAgent(t, echo, a2aEntry(settings))
		if status := must(a.Info(a.ctx)).Channels["a2a"]; status.State != channel.WaitingForConfig || !strings.Contains(status.Detail, says) {
			t.Errorf("%s: %+v", settings, status)
		}
	}
}

func TestA2AIsReportedUnderItsEntrysID(t *testing.T) {
	t.Parallel()
	for id, name := range map[string]string{"desk": "desk", "telegram": "a2a"} {
		a := newAgent(t, echo, strings.Replace(a2aEntry(a2aCard+`, "provider": {"port": 0}`), `"package"`, `"id": "`+id+`", "package"`, 1))
		statuses := must(a.Info(a.ctx)).Channels
		if _, unnamed := statuses["a2a"]; statuses[name].URL == "" || unnamed != (name == "a2a") || statuses["telegram"].State != channel.Disabled {
			t.Errorf("with the id %s, the channels are %+v", id, statuses)
		}
	}
}

func TestA2ATaskOutlivesTheHostAndRunsOnce(t *testing.T) {
	t.Parallel()
	held := newHeldTool(tool.Read)
	p := newA2AProvider(t, obey, "", held)
	message := a2aMessage("m1", "c", "Held {}")
	id := p.call("SendMessage", a2aAtOnce(message)).at("result.task.id")
	receive(t, held.started)
	p.restart()
	p.call("GetTask", a2aID(id)).expect(t, "result.status.state", "TASK_STATE_WORKING", "result.history.0.messageId", "m1")
	stream := p.stream("SubscribeToTask", a2aID(id))
	a2aNext(stream).expect(t, "result.task.id", id)
	close(held.release)
	text, last := a2aFollow(stream, "result.artifactUpdate")
	last.expect(t, "result.statusUpdate.status.state", "TASK_STATE_COMPLETED")
	if text != "result: released" {
		t.Errorf("the stream gave %q", text)
	}

	p.restart()
	p.call("SendMessage", message).expect(t, "result.task.id", id, "result.task.artifacts.0.parts.0.text", "result: released")
	a2aNext(p.stream("SendStreamingMessage", a2aMessage("m1", "", "Held {}"))).expect(t, "result.task.id", id)
	p.call("SendMessage", a2aMessage("m1", "c", "other words")).expect(t, "error.code", "-32602")
	p.call("SendMessage", a2aMessage("m1", "d", "Held {}")).expect(t, "error.code", "-32602")
	p.call("CancelTask", a2aID(id)).expect(t, "error.code", "-32002")
	a2aNext(p.stream("SubscribeToTask", a2aID(id))).expect(t, "error.code", "-32004")
	a2aNext(p.stream("tasks/resubscribe", a2aID(id))).expect(t, "result.kind", "task", "result.status.state", "completed")
	if runs := must(p.ledger().Runs(store.RunFilter{})); len(runs) != 1 {
		t.Errorf("one message made %d runs", len(runs))
	}
	p.call("SendMessage", a2aMessage("m2", "c", "next")).expect(t, "result.task.contextId", "c")
	expectText(t, transcript(p.lastRequest()), "result: released | user: next")
}

func TestA2AStreamEndsWithTheAnswerAlone(t *testing.T) {
	t.Parallel()
	watching, shown := make(chan struct{}), make(chan struct{})
	p := newA2AProvider(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "There are no such files here.\n"}
		}
		<-watching
		return fakemodel.Reply{Text: "Let me look around for a moment, to see what files there are.", ToolCalls: calling("Glob", `{"pattern": "*.x"}`).ToolCalls, Until: shown}
	}, "")
	stream := p.stream("SendStreamingMessage", a2aMessage("m", "c", "files?"))
	a2aNext(stream).expect(t, "result.task.status.state", "TASK_STATE_SUBMITTED")
	close(watching)
	skipTo := func(path, start string) {
		for one := a2aNext(stream); !strings.HasPrefix(one.at(path), start); {
			one = a2aNext(stream)
		}
	}
	skipTo("result.artifactUpdate.artifact.parts.0.text", "L")
	close(shown)
	skipTo("result.statusUpdate.status.message.parts.0.text", "Running Glob")
	if text, _ := a2aFollow(stream, "result.artifactUpdate"); strings.TrimSpace(text) != "There are no such files here." {
		t.Errorf("the artifact holds %q", text)
	}
}

func TestA2ASpeaksTheOlderVersion(t *testing.T) {
	t.Parallel()
	held := newHeldTool(tool.Read)
	p := newA2AProvider(t, obey, "", held)
	message := `{"message": {"kind": "message", "messageId": %q, "role": "user", "parts": [{"kind": "text", "text": %q}]}%s}`
	p.call("message/send", fmt.Sprintf(message, "1", "hi", "")).expect(t, "id", "7", "result.kind", "task", "result.status.state", "completed",
		"result.artifacts.0.parts.0.kind", "text", "result.artifacts.0.parts.0.text", "echo hi", "result.history.0.role", "user")
	text, last := a2aFollow(p.stream("message/stream", fmt.Sprintf(message, "2", "again", "")), "result")
	last.expect(t, "result.kind", "status-update", "result.final", "true")
	expectText(t, text, "echo again")
	id := p.call("message/send", fmt.Sprintf(message, "3", "Held {}", `, "configuration": {"blocking": false}`)).at("result.id")
	p.call("tasks/cancel", a2aID(id)).expect(t, "result.status.state", "canceled", "result.status.message.role", "agent")

	_, task := p.fetch("GET", "/a2a/rest/v1/tasks/"+id, "")
	task.expect(t, "status.state", "TASK_STATE_CANCELLED", "history.0.content.0.text", "Held {}")
	_, task = p.fetch("POST", "/a2a/rest/v1/message:send", `{"message": {"messageId": "4", "role": "ROLE_USER", "content": [{"text": "rest"}]}}`)
	task.expect(t, "task.artifacts.0.parts.0.text", "echo rest")
	_, stream := p.open("POST", "/a2a/rest/v1/message:stream", `{"message": {"messageId": "5", "role": "ROLE_USER", "content": [{"text": "in a few pieces"}]}}`)
	text, last = a2aFollow(stream, "artifactUpdate")
	if last.expect(t, "statusUpdate.final", "true"); text != "echo in a few pieces" {
		t.Errorf("the artifact holds %q", text)
	}
	_, task = p.fetch("GET", "/a2a/rest/v1/tasks/none", "")
	task.expect(t, "code", "-32001")
}

func TestA2AReachesNoOtherConversation(t *testing.T) {
	t.Parallel()
	held := newHeldTool(tool.Read)
	p := newA2AProvider(t, obey, "", held)
	p.ask("private", "my own words")
	running := p.send("a2a:lookalike", "Held {}")
	receive(t, held.started)
	p.call("GetTask", a2aID(running)).expect(t, "error.code", "-32001")
	p.call("CancelTask", a2aID(running)).expect(t, "error.code", "-32001")
	a2aNext(p.stream("SubscribeToTask", a2aID(running))).expect(t, "error.code", "-32001")
	p.call("SendMessage", a2aMessage("m", "private", "hi")).expect(t, "result.task.artifacts.0.parts.0.text", "echo hi")
	if seen := transcript(p.lastRequest()); seen != "user: hi" {
		t.Errorf("the model saw %q", seen)
	}
	close(held.release)
	expectAnswer(t, p.wait(running), "result: released")
}

func TestA2ARefusesBadFramesAndKeepsServing(t *testing.T) {
	t.Parallel()
	p := newA2AProvider(t, echo, "")
	sending := func(message string) string { return a2aCall("SendMessage", `{"message": `+message+`}`) }
	for body, code := range map[string]string{
		``: "-32700", `{"jsonrpc": "2.0", "met`: "-32700", "\x00\xff": "-32700", strings.Repeat("[", 100000): "-32700",
		`{"jsonrpc": "1.0", "id": 1, "method": "GetTask"}`:                      "-32600",
		a2aCall("SendMessage", a2aMessage("m", "", strings.Repeat("x", 1<<20))): "-32600",
		a2aCall("Dance", "{}"):                                                            "-32601",
		a2aCall("SendMessage", "null"):                                                    "-32602",
		a2aCall("message/send", `{"message": {"parts": 3, "role": []}}`):                  "-32602",
		a2aCall("SendMessage", a2aMessage("m", "", " ")):                                  "-32602",
		a2aCall("SendMessage", a2aMessage("m", "a\nb", "hi")):                             "-32602",
		a2aCall("SendMessage", a2aMessage("", "", "hi")):                                  "-32602",
		sending(`{"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "hi"}]}`):    "-32602",
		sending(`{"messageId": "m", "role": "ROLE_USER", "parts": [null]}`):               "-32602",
		sending(`{"messageId": "m", "role": "ROLE_USER", "taskId": "t", "parts": []}`):    "-32001",
		a2aCall("tasks/pushNotificationConfig/set", `{"taskId": "t"}`):                    "-32003",
		a2aCall("ListTasks", "{}"):                                                        "-32004",
		sending(`{"messageId": "m", "role": "ROLE_USER", "parts": [{"data": {"a": 1}}]}`): "-32005",
	} {
		if _, got := p.fetch("POST", "/a2a/json-rpc", body); got.at("error.code") != code {
			t.Errorf("%.100q got %s, want %s", body, got, code)
		}
	}
	for body, want := range map[string]int{`{"mess`: 400, `{}`: 400, strings.Repeat(" ", 2<<20): 413} {
		if status, got := p.fetch("POST", "/a2a/rest/message:stream", body); status != want || got.at("error.code") != strconv.Itoa(want) {
			t.Errorf("%.100q got %d %s, want %d", body, status, got, want)
		}
	}
	p.call("SendMessage", a2aMessage("m", "", "hi")).expect(t, "result.task.artifacts.0.parts.0.text", "echo hi")
}
