package chattest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// patience only bounds a test that has already failed.
const patience = 90 * time.Second

// agent is a real host between a channel's fake service and a fake model.
type agent struct {
	Rig
	*testing.T
	dir       string
	environ   []string
	startHost StartHost
	host      Host
	model     *fakemodel.Server
	release   chan struct{}
}

func newAgent(t *testing.T, rig Rig, start StartHost, settings string) *agent {
	a := &agent{Rig: rig, T: t, dir: t.TempDir(), startHost: start, release: make(chan struct{})}
	a.model = fakemodel.Chat(t, a.script)
	members, environ := rig.Settings()
	a.environ = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, environ...)
	a.check(os.WriteFile(filepath.Join(a.dir, config.FileName), fmt.Appendf(nil, `{
		"runtime": {"model": "fake:main"},
		"providers": {"fake": {"type": "openai_compat", "baseUrl": %q, "models": [{"name": "main"}, {"name": "other"}]}},
		"permissions": {"mode": "default"}, "tools": {"allowedInGroups": ["Bash"]}, %s%s}`, a.model.URL, members, settings), 0o600))
	a.start()
	t.Cleanup(a.stop)
	return a
}

// script echoes a message, unless it spells out a call as `Name {arguments}` or has one of these words:
// "hold" waits for the release and then looks at files, and "dawdle" looks at files and then waits.
func (a *agent) script(req fakemodel.Request) fakemodel.Reply {
	last := req.Last()
	said := last.Text[strings.LastIndexByte(last.Text, '\n')+1:]
	look := fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Glob", `{"pattern": "*.none"}`)}}
	wait := func() {
		select {
		case <-a.release:
		case <-req.Ctx.Done():
		}
	}
	switch {
	case last.Role == event.Tool && strings.Contains(string(req.Body), "*.none"):
		wait()
		return fakemodel.Reply{Text: "looked"}
	case last.Role == event.Tool:
		return fakemodel.Reply{Text: "result: `" + strings.ReplaceAll(last.Text, "\n", " ") + "`"}
	case strings.Contains(said, "hold"):
		wait()
		return look
	case strings.Contains(said, "dawdle"):
		return fakemodel.Reply{ToolCalls: slices.Concat(look.ToolCalls, []event.ToolCall{fakemodel.Call("Glob", `{"pattern": "*.other"}`)})}
	case strings.Contains(said, "essay"):
		return fakemodel.Reply{Text: essay()}
	}
	if name, arguments, isCall := strings.Cut(said, " {"); isCall {
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name[strings.LastIndexByte(name, ' ')+1:], "{"+expand(arguments))}}
	}
	// A channel may leave a mention before the words.
	return fakemodel.Reply{Text: "echo " + said[strings.LastIndexByte(said, ' ')+1:] + " from " + req.Model}
}

// expand stands in for what a person's message cannot carry to the model unchanged.
func expand(arguments string) string {
	return strings.NewReplacer("LONG", filler(800), "HUGE", filler(6000), "BIDI", `\u202e`, "APPEND", ">>").Replace(arguments)
}

func filler(words int) string {
	var text strings.Builder
	for i := range words {
		fmt.Fprintf(&text, "w%dw ", i)
	}
	return text.String()
}

func (a *agent) check(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *agent) start() {
	host, err := a.startHost(a.Context(), config.Options{Path: a.dir, Environ: a.environ})
	a.check(err)
	a.host = host
}

// stop gives running turns no time, which leaves them in the ledger as a crash would.
func (a *agent) stop() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	if err := a.host.Stop(now); err != nil {
		a.Error(err)
	}
}

func (a *agent) until(what string, done func() bool) {
	a.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			a.Fatalf("waited in vain for %s\nAda's chat: %.300v\nBen's chat: %.300v\ngroup: %.300v\nnotices: %q",
				what, a.Shown(AdasChat), a.Shown(BensChat), a.Shown(Group), a.Notices())
		}
	}
}

func (a *agent) containing(in Chat, text string) []Shown {
	return slices.DeleteFunc(slices.Clone(a.Shown(in)), func(one Shown) bool { return !strings.Contains(one.Text, text) })
}

// see waits for a message that contains a text, and returns the newest.
func (a *agent) see(in Chat, text string) Shown {
	a.Helper()
	var found []Shown
	a.until(fmt.Sprintf("%q", text), func() bool { found = a.containing(in, text); return len(found) > 0 })
	return found[len(found)-1]
}

func (a *agent) expectCount(in Chat, text string, want int) {
	a.Helper()
	if found := a.containing(in, text); len(found) != want {
		a.Fatalf("%d messages have %q, want %d: %.300v", len(found), text, want, a.Shown(in))
	}
}

func (s Shown) button(label string) (Button, bool) {
	for _, one := range s.Buttons {
		if one.Label == label {
			return one, true
		}
	}
	return Button{}, false
}

// card waits for a message with a button, and returns the newest.
func (a *agent) card(in Chat, label string) (card Shown) {
	a.Helper()
	a.until("a button "+label, func() bool {
		for _, one := range a.Shown(in) {
			if _, has := one.button(label); has {
				card = one
			}
		}
		return card.Ref != ""
	})
	return card
}

func (a *agent) press(in Chat, who Person, card Shown, label string) {
	a.Helper()
	button, has := card.button(label)
	if !has {
		a.Fatalf("%v has no button %q", card, label)
	}
	a.Press(in, who, card, button)
}

func (a *agent) notice(text string) {
	a.Helper()
	a.until("the notice "+text, func() bool { return strings.Contains(strings.Join(a.Notices(), "\n"), text) })
}

// rewritten waits until a card has a text and no buttons.
func (a *agent) rewritten(in Chat, card Shown, text string) {
	a.Helper()
	a.until("a card rewritten with "+text, func() bool {
		return slices.ContainsFunc(a.containing(in, text), func(one Shown) bool { return one.Ref == card.Ref && len(one.Buttons) == 0 })
	})
}

// roundTrip shows that everything said before it in the chat has been dealt with.
func (a *agent) roundTrip(in Chat, who Person, word string) {
	a.Helper()
	a.Say(in, who, word)
	a.see(in, "echo "+word)
}

func (a *agent) runs() []event.Run {
	reader, err := store.OpenReader(filepath.Join(a.dir, ".mono-agent"))
	a.check(err)
	defer reader.Close()
	runs, err := reader.Runs(store.RunFilter{Limit: 100})
	a.check(err)
	return runs
}

func (a *agent) awaitRuns(n int) {
	a.Helper()
	a.until(fmt.Sprint(n, " runs"), func() bool { return len(a.runs()) >= n })
}

func (a *agent) lastBody() string {
	requests := a.model.Requests()
	return string(requests[len(requests)-1].Body)
}

const markCall = `Bash {"command": "echo x APPEND marks"}`

// expectMarks counts how often markCall has run.
func (a *agent) expectMarks(want int) {
	a.Helper()
	marks, _ := os.ReadFile(filepath.Join(a.dir, "marks")) // missing until the first
	if got := strings.Count(string(marks), "x"); got != want {
		a.Fatalf("the command ran %d times, want %d", got, want)
	}
}
