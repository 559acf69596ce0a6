package plugin_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func message(chat, sender, text string) object {
	return object{"id": rand.Text(), "chat": chat, "sender": object{"id": sender, "name": "Mx " + sender}, "text": text}
}

// script echoes a message, unless it spells out a call as `Name {arguments}`.
func script(req fakemodel.Request) fakemodel.Reply {
	last := req.Last()
	said := last.Text[strings.LastIndexByte(last.Text, '\n')+1:]
	if last.Role == event.Tool {
		return fakemodel.Reply{Text: "result: " + last.Text}
	}
	if name, arguments, isCall := strings.Cut(said, " {"); isCall {
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, "{"+arguments)}}
	}
	return fakemodel.Reply{Text: "echo " + said}
}

type agent struct {
	*host.Host
	t         *testing.T
	dir, home string
	model     *fakemodel.Server
}

func newAgent(t *testing.T) *agent {
	t.Parallel()
	return &agent{t: t, dir: t.TempDir(), home: t.TempDir(), model: fakemodel.Chat(t, script)}
}

func (a *agent) write(name, content string) {
	must(0, os.WriteFile(filepath.Join(a.dir, name), []byte(content), 0o600))
}

func (a *agent) load(entries ...string) *config.Config {
	a.write(config.FileName, fmt.Sprintf(`{"runtime": {"model": "fake:m"}, "providers": {"fake": {"type": "openai_compat", "baseUrl": %q}},
		"permissions": {"mode": "bypassPermissions", "ask": ["Bash"]}, "channels": {"plugins": [%s]}}`, a.model.URL, strings.Join(entries, ",")))
	return must(host.LoadConfig(config.Options{Path: a.dir, Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.home}}))
}

func (a *agent) start(entries ...string) {
	log := must(os.Create(filepath.Join(a.home, "log")))
	a.Host = must(host.Start(a.t.Context(), host.Options{Config: a.load(entries...), Log: log}))
	a.t.Cleanup(func() {
		must(0, a.Stop(context.Background()))
		log.Close()
	})
}

func (a *agent) log() string { return string(must(os.ReadFile(filepath.Join(a.home, "log")))) }

func (a *agent) statuses() map[string]channel.Status {
	return must(a.Client().Info(a.t.Context())).Channels
}

func (a *agent) await(name string, state channel.State, detail string) {
	a.t.Helper()
	var last channel.Status
	defer func() {
		if a.t.Failed() {
			a.t.Logf("its status is %+v", last)
		}
	}()
	eventually(a.t, fmt.Sprintf("%s to be %s with %q", name, state, detail), func() bool {
		last = a.statuses()[name]
		return last.State == state && strings.Contains(last.Detail, detail)
	})
}

// notify has the agent post to a conversation unasked, as a cron job does.
func (a *agent) notify(conversation, text string) event.Run {
	name, _, _ := strings.Cut(conversation, ":")
	to := &event.Destination{Channel: name, ConversationID: conversation, Notification: true}
	return must(a.Client().Submit(a.t.Context(), event.Request{Channel: "cron", ConversationID: "cron:" + rand.Text(), Text: text, DeliverTo: to}))
}

func (a *agent) awaitDelivery(run event.Run, want event.Delivery) {
	a.t.Helper()
	eventually(a.t, "a delivery to be "+string(want), func() bool { return must(a.Client().Run(a.t.Context(), run.ID)).Delivery == want })
}
