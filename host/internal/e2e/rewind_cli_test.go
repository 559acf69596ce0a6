package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestRewindCommand(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, fakemodel.Replies(
		fakemodel.Reply{ToolCalls: []event.ToolCall{
			fakemodel.Call("Write", `{"file_path": "a.txt", "content": "new \u001b[2J\n"}`), fakemodel.Call("Write", `{"file_path": "b.txt", "content": "new\n"}`),
		}},
		bash("echo more >> b.txt"), fakemodel.Reply{Text: "done"}))
	f := newFolder(t).withModel(model, "")
	f.write("a.txt", "old\n")
	f.run(0, "ask", "change them")
	id := f.runs()[0].ID[:6]
	shown, _ := f.run(0, "rewind", id)
	expectText(t, shown, "change them", "+old", "Cannot go back: b.txt", "not undone", "Bash: echo more >> b.txt", "--skip-refused")
	token := regexp.MustCompile(`--token (\w+)`).FindStringSubmatch(shown)
	if token == nil || strings.Contains(shown, "\x1b[2J") {
		t.Fatalf("shown: %q", shown)
	}
	_, refusal := f.run(1, "rewind", id, "--token", token[1])
	expectText(t, refusal, "b.txt cannot go back")
	f.run(0, "rewind", id, "--token", token[1], "--skip-refused")
	if f.read("a.txt") != "old\n" || f.read("b.txt") != "new\nmore\n" {
		t.Errorf("the files hold %q and %q", f.read("a.txt"), f.read("b.txt"))
	}
}

func TestTrustCommand(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, echo)
	f := newFolder(t).withBundle(model)
	running := f.start()
	isSent := func() bool {
		running.post(`{"text": "hello"}`)
		requests := model.Requests()
		return strings.Contains(requests[len(requests)-1].System, "Use tabs.")
	}
	listed, _ := f.run(1, "trust")
	expectText(t, listed, "+Use tabs.", "echo hooked >> hook.log", "trust --yes")
	before := isSent()
	f.run(0, "trust", "--yes")
	f.run(0, "trust")
	trusted := isSent()
	f.run(0, "trust", "--revoke")
	if revoked := isSent(); before || !trusted || revoked {
		t.Errorf("sent before trust: %v, with it: %v, after it: %v", before, trusted, revoked)
	}
}
