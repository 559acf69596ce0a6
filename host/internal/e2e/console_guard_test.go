package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// session calls the console as its page does.
type session struct {
	t                 *testing.T
	url, token, agent string
}

func (c console) session(t *testing.T) session {
	s := session{t: t, url: c.url}
	var granted struct{ Token string }
	must(0, json.Unmarshal([]byte(s.expect(200, "/api/login", `{"code": "`+c.code+`"}`)), &granted))
	s.token = granted.Token
	var agents []struct{ ID string }
	must(0, json.Unmarshal([]byte(s.expect(200, "/api/agents", "")), &agents))
	s.agent = "/api/agents/" + agents[0].ID
	return s
}

// open posts a body, or gets with none. headers are names and values in turn.
func (s session) open(path, body string, headers ...string) (int, io.ReadCloser) {
	request := must(http.NewRequestWithContext(s.t.Context(), map[bool]string{true: "GET", false: "POST"}[body == ""], s.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // the caller does
	return response.StatusCode, response.Body
}

func (s session) expect(status int, path, body string, headers ...string) string {
	s.t.Helper()
	got, answer := s.open(path, body, headers...)
	defer answer.Close()
	text := string(must(io.ReadAll(answer)))
	if got != status {
		s.t.Errorf("%s %v: %d, want %d: %.200s", path, headers, got, status, text)
	}
	return text
}

func (s session) send(status int, id, conversation, text string, files ...string) string {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(0, form.WriteField("message", string(must(json.Marshal(map[string]string{"id": id, "conversation": conversation, "text": text})))))
	for i, content := range files {
		must(io.WriteString(must(form.CreateFormFile("file", fmt.Sprintf("../../f%d.txt", i))), content))
	}
	must(0, form.Close())
	return s.expect(status, s.agent+"/messages", body.String(), "Content-Type", form.FormDataContentType())
}

func TestConsoleRefusesStrangersAndBadInput(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	f.start()
	served := f.console("--allow-host", "agent.example.org")
	s := served.session(t)

	stranger := session{t: t, url: s.url, token: served.code}
	for _, path := range []string{"/api/agents", s.agent + "/runs", s.agent + "/stream", s.agent + "/runs/x/files/y"} {
		expectText(t, stranger.expect(401, path, ""), "mono-agent web status")
	}
	stranger.expect(403, "/api/login", `{"code": "`+served.code+`"}`)
	for _, origin := range []string{"http://evil.example", "null", "http://127.0.0.1:1"} {
		s.expect(403, s.agent+"/runs", "", "Origin", origin)
	}
	expectText(t, s.expect(403, "/", "", "Host", "evil.example"), "--allow-host")
	s.expect(200, s.agent+"/runs", "", "Host", "agent.example.org", "Origin", "https://agent.example.org")
	s.expect(404, "/types.d.ts", "")
	s.expect(404, "/api/agents/nobody/runs", "")
	s.expect(400, s.agent+"/title", "{")
	s.expect(413, s.agent+"/title", `{"title": "`+strings.Repeat("x", 1<<20)+`"}`)
	s.expect(400, s.agent+"/conversations?search="+strings.Repeat("x", 201), "")
	expectText(t, s.send(413, "big", "web:a", "", strings.Repeat("x", 20<<20+1)), "over 20 MiB")
	expectText(t, s.send(400, "many", "web:a", "", strings.Split("123456789", "")...), "at most 8 files")
	s.send(400, "blank", "web:a", " ")

	s.send(200, "again", "web:a", "", "a file")
	s.send(200, "again", "web:a", "", "a file")
	if runs := f.runs(); len(runs) != 1 || runs[0].Preview != "(sent f0.txt)" {
		t.Errorf("a message that was sent twice made %+v", runs)
	}

	out, _ := f.run(0, "web", "status")
	old := loginLink.FindStringSubmatch(out)[2]
	for _, code := range must(filepath.Glob(f.home + "/.mono-agent/web/logins/codes/*")) {
		must(0, os.Chtimes(code, time.Time{}, time.Now().Add(-16*time.Minute)))
	}
	expectText(t, stranger.expect(403, "/api/login", `{"code": "`+old+`"}`), "expired")

	_, stream := s.open(s.agent+"/stream?conversation=web:a", "")
	defer stream.Close()
	f.run(2, "web", "reset")
	f.run(0, "web", "reset", "--all", "--yes")
	s.expect(401, "/api/agents", "")
	f.run(0, "ask", "--conversation", "web:a", "after the reset")
	if seen := string(must(io.ReadAll(stream))); strings.Contains(seen, "after the reset") {
		t.Errorf("a stream outlived its login: %s", seen)
	}
}

func TestConsoleDoesNotOfferSelfConfig(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, proposer(nil, nil)), "")
	f.write("IDENTITY.md", "# Fern\n\n## Role\n\nYou water plants.\n")
	f.start()
	agent := f.agent()
	prompts := must(agent.Attend(t.Context(), ""))
	defer prompts.Close()
	run := must(agent.Submit(t.Context(), event.Request{Channel: event.SelfConfig, ConversationID: "self-config:a", Text: "be slow"}))
	proposal := must(prompts.Next()).Fact.(event.ApprovalAsked)

	s := f.console().session(t)
	s.send(200, "mine", "web:a", "hello")
	approval := fmt.Sprintf(`{"id": %q, "choice": "once"}`, proposal.ID)
	expectText(t, s.expect(403, s.agent+"/runs/"+run.ID+"/approvals", approval), "tui --configure")
	s.expect(404, s.agent+"/runs/mine/approvals", approval)
	s.expect(403, s.agent+"/runs/"+run.ID, "")
	s.expect(403, s.agent+"/stream?conversation=self-config:a", "")
	s.send(403, "theirs", "self-config:a", "hello")
	if listed := s.expect(200, s.agent+"/runs", "") + s.expect(200, s.agent+"/conversations", ""); strings.Contains(listed, "self-config") || !strings.Contains(listed, "web:a") {
		t.Errorf("listed: %s", listed)
	}

	_, stream := s.open(s.agent+"/stream", "")
	defer stream.Close()
	for lines, lists := json.NewDecoder(stream), 0; lists < 2; {
		var line struct{ Waiting []any }
		if must(0, lines.Decode(&line)); len(line.Waiting) > 0 {
			t.Fatalf("the proposal was sent: %v", line.Waiting)
		} else if line.Waiting != nil {
			lists++
		}
	}
}

func TestConsoleSpeaksInAGroupAsOneOfTheGroup(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, echo)
	f := newFolder(t).withModel(model, "")
	f.start()
	agent := f.agent()
	must(agent.Wait(t.Context(), must(agent.Submit(t.Context(), event.Request{Channel: "slack", ConversationID: "slack:C1", Group: true, Text: "hello"})).ID))
	f.run(0, "ask", "--conversation", "slack:C1", "from a terminal")
	s := f.console().session(t)
	for i, conversation := range []string{"slack:C1", "slack:C1", "web:a"} {
		id := fmt.Sprint("m", i)
		s.send(200, id, conversation, "and from here")
		must(agent.Wait(t.Context(), id))
		if hasShell := bytes.Contains(model.Requests()[i+2].Body, []byte(`"name":"Bash"`)); hasShell != (conversation == "web:a") {
			t.Errorf("message %d, in %s: Bash is offered: %v", i, conversation, hasShell)
		}
	}
}

func TestConsoleIsFoundAfterASecondOneHasEnded(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	first := f.console("--allow-host", "agent.example.org")
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		second := f.console()
		must(0, second.Process.Signal(signal))
		_ = second.Wait()
		out, _ := f.run(0, "web", "status")
		expectText(t, out, first.url+"/#login=", "https://agent.example.org/#login=")
	}
}
