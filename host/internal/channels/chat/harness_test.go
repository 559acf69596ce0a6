package chat_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

// These tests cover what the contract in chattest cannot reach from outside a channel.
func TestMain(m *testing.M) {
	// The model's client keeps its connections for a while.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// room is a chat channel of a real host. It writes down each call as a line.
type room struct {
	*chat.Core
	t     *testing.T
	cfg   *config.Config
	host  *host.Host
	agent channel.Agent
	// atStart runs before the host continues its runs.
	atStart func()
	said    int

	mu    sync.Mutex
	lines []string
	cards []chat.Card
	// refuse may fail a call.
	refuse func(line string) error
}

func newRoom(t *testing.T, script fakemodel.Script, permissions string) *room {
	t.Parallel()
	dir := t.TempDir()
	if !strings.Contains(permissions, `"mode"`) {
		permissions = `"mode": "bypassPermissions", ` + permissions
	}
	must(0, os.WriteFile(filepath.Join(dir, config.FileName), fmt.Appendf(nil, `{"runtime": {"model": "fake:main", "fallbacks": [{"model": "fake:other"}]},
		"providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}, "permissions": {%s}}`, fakemodel.Chat(t, script).URL, permissions), 0o600))
	r := &room{t: t, cfg: must(host.LoadConfig(config.Options{Path: dir, Environ: []string{"HOME=" + t.TempDir()}}))}
	r.startHost()
	t.Cleanup(r.stopHost)
	return r
}

// noGoals is the Goals of a host in which no conversation has a goal.
type noGoals struct{ chat.Goals }

func (noGoals) StopGoal(context.Context, string) (bool, error) { return false, nil }

func (r *room) startHost() {
	r.host = must(host.Start(r.t.Context(), host.Options{Config: r.cfg, Channels: []channel.Channel{r}}))
}

func (r *room) stopHost() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	must(0, r.host.Stop(now))
}

func (r *room) Name() string               { return "room" }
func (r *room) Status() channel.Status     { return channel.Status{State: channel.Running} }
func (r *room) Split(text string) []string { return []string{text} }

func (r *room) Start(_ context.Context, agent channel.Agent) {
	r.agent = agent
	r.Core = chat.Start(chat.Options{
		Config: func() *config.Config { return r.cfg }, Log: slog.New(slog.DiscardHandler), Redact: strings.Clone, Now: time.Now, Goals: noGoals{},
		Name: "room", Agent: agent, Transport: r, CommandPrefix: "/",
		Commands: []chat.Command{{Name: "brief", Description: "The news", Prompt: "Sum up the day."}, {Name: "about", Description: "A helpful bot"}},
	})
	if r.atStart != nil {
		r.atStart()
	}
}

func (r *room) Stop(context.Context) error {
	r.Core.Stop(context.Background())
	return nil
}

func (r *room) write(line string, cards ...chat.Card) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refuse != nil {
		if err := r.refuse(line); err != nil {
			return err
		}
	}
	r.lines, r.cards = append(r.lines, line), append(r.cards, cards...)
	return nil
}

func (r *room) Send(_ context.Context, part channel.Part) error { return r.write("send " + part.Text) }
func (r *room) Delete(_ context.Context, _, ref string) error   { return r.write("delete " + ref) }
func (r *room) Typing(context.Context, string) error            { return r.write("typing") }

func (r *room) Post(_ context.Context, _ string, card chat.Card) (string, error) {
	return "card", r.write("post "+card.Text+"\n"+card.Code, card)
}

func (r *room) Edit(_ context.Context, _, _ string, card chat.Card) error {
	return r.write("edit "+card.Text+"\n"+card.Code, card)
}

func (r *room) React(_ context.Context, _, id string, stage chat.Stage) error {
	return r.write("react " + id + " " + string(stage))
}

var ada = event.Person{ID: "room:ada", Name: "Ada"}

func (r *room) receive(m chat.Message) {
	r.said++
	m.Key, m.ID, m.From = fmt.Sprint(r.said), fmt.Sprint(r.said), ada
	if m.ConversationID == "" {
		m.ConversationID = "room:1"
	}
	must(0, r.Receive(r.t.Context(), m))
}

func (r *room) say(text string) { r.receive(chat.Message{Text: text}) }

func (r *room) count(prefix string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.lines {
		if strings.HasPrefix(line, prefix) {
			n++
		}
	}
	return n
}

func (r *room) until(done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.t.Fatalf("it never happened: %.300q", r.lines)
		}
	}
}

func (r *room) see(prefix string) {
	r.t.Helper()
	r.until(func() bool { return r.count(prefix) > 0 })
}

func (r *room) notes() []string { return must(r.agent.NoteKeys("room/")) }

func (r *room) allCards() []chat.Card {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.cards)
}

// button waits for a button, and returns Ada's press of it.
func (r *room) button(label string) (press chat.Press) {
	r.t.Helper()
	r.until(func() bool {
		for _, card := range r.allCards() {
			for _, one := range slices.Concat(card.Buttons...) {
				if one.Label == label {
					press = chat.Press{ConversationID: "room:1", Ref: "card", Data: one.Data, From: ada}
				}
			}
		}
		return press.Data != ""
	})
	return press
}

func echo(req fakemodel.Request) fakemodel.Reply {
	_, said, _ := strings.Cut(req.Last().Text, "\n")
	return fakemodel.Reply{Text: req.Model + ": " + strings.TrimSpace(said)}
}

// calls makes some calls, waits for the release if there is one, and answers with the last result.
func calls(release <-chan struct{}, made ...event.ToolCall) fakemodel.Script {
	return func(req fakemodel.Request) fakemodel.Reply {
		if len(req.Messages) == 1 {
			return fakemodel.Reply{ToolCalls: made}
		}
		return fakemodel.Reply{Text: "result " + req.Messages[2].Text, Until: release}
	}
}
