package telegram_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
	"github.com/mono-agent/mono-agent/store"
)

// patience only bounds a test that has already failed.
const patience = time.Minute

// The chats that are allowed.
const (
	ada   = 101
	ben   = 102
	group = -1001
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent is a real host between a fake Telegram and a fake model.
type agent struct {
	*telegramtest.Server
	t          *testing.T
	dir, home  string
	token      string
	model      *fakemodel.Server
	host       *host.Host
	ahead      atomic.Int64
	logMu      sync.Mutex
	log        bytes.Buffer
	withoutBot bool
	channels   []channel.Channel
}

// newFolder starts nothing. telegram and more are JSON members of the telegram block and of the config, each ending in a comma.
func newFolder(t *testing.T, script fakemodel.Script, telegram, more string) *agent {
	t.Parallel()
	a := &agent{Server: telegramtest.New(t), t: t, dir: must(filepath.EvalSymlinks(t.TempDir())), home: t.TempDir(), token: telegramtest.Token, model: fakemodel.Chat(t, script)}
	a.configure(telegram, more)
	return a
}

func newAgent(t *testing.T, script fakemodel.Script, telegram string) *agent {
	return newFolder(t, script, telegram, "").start()
}

func (a *agent) configure(telegram, more string) {
	if !strings.Contains(more, `"permissions"`) {
		more += `"permissions": {"mode": "bypassPermissions"},`
	}
	if !strings.Contains(telegram, "allowedChatIds") {
		telegram += fmt.Sprintf(`"allowedChatIds": [%d, %d, %d],`, ada, ben, group)
	}
	a.write(config.FileName, fmt.Sprintf(`{%s "telegram": {%s "enabled": true, "apiRoot": %q},
		"runtime": {"model": "fake:m", "retry": {"backoffMs": 1}}, "providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}}`, more, telegram, a.URL, a.model.URL))
}

func (a *agent) write(name, content string) {
	must(0, os.WriteFile(filepath.Join(a.dir, name), []byte(content), 0o600))
}

func (a *agent) Write(line []byte) (int, error) {
	a.logMu.Lock()
	defer a.logMu.Unlock()
	return a.log.Write(line)
}

func (a *agent) logged() string {
	a.logMu.Lock()
	defer a.logMu.Unlock()
	return a.log.String()
}

func (a *agent) start() *agent {
	cfg := must(host.LoadConfig(config.Options{Path: a.dir, Environ: []string{"HOME=" + a.home, "PATH=" + os.Getenv("PATH"), "MONO_AGENT_TELEGRAM_BOT_TOKEN=" + a.token}}))
	now := func() time.Time { return time.Now().Add(time.Duration(a.ahead.Load())) }
	a.host = must(host.Start(a.t.Context(), host.Options{Config: cfg, Log: a, Now: now, Local: a.withoutBot, Channels: a.channels}))
	a.t.Cleanup(a.stop)
	return a
}

func (a *agent) stop() {
	if a.host == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := a.host.Stop(ctx); err != nil {
		a.t.Error(err)
	}
	a.host = nil
	a.noToken(a.logged())
}

func (a *agent) noToken(text string) {
	a.t.Helper()
	if _, secret, _ := strings.Cut(a.token, ":"); secret != "" && strings.Contains(text, secret) {
		a.t.Errorf("the token is in %q", text)
	}
}

func (a *agent) eventually(what string, done func() bool) {
	a.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			for _, m := range slices.Concat(a.Messages(ada), a.Messages(group)) {
				a.t.Logf("to %d: %.200q", m.ChatID, m.Text)
			}
			a.t.Fatalf("gave up waiting for %s\nstatus: %+v\n%s", what, a.status(), a.logged())
		}
	}
}

func (a *agent) status() channel.Status {
	return must(a.host.Client().Info(a.t.Context())).Channels["telegram"]
}

func (a *agent) becomes(state channel.State, detail string) (status channel.Status) {
	a.t.Helper()
	a.eventually(string(state)+" "+detail, func() bool {
		status = a.status()
		a.noToken(status.Detail)
		return status.State == state && strings.Contains(status.Detail, detail)
	})
	return status
}

// gets waits for a message that holds text.
func (a *agent) gets(chatID int64, text string) (found telegramtest.Message) {
	a.t.Helper()
	a.eventually(fmt.Sprintf("%q in chat %d", text, chatID), func() bool {
		messages := a.Messages(chatID)
		i := slices.IndexFunc(messages, func(m telegramtest.Message) bool { return strings.Contains(m.Text, text) })
		if i >= 0 {
			found = messages[i]
		}
		return i >= 0
	})
	return found
}

// answers leaves out the status message, which a slow machine may bring on at any time.
func (a *agent) answers(chatID int64) []telegramtest.Message {
	return slices.DeleteFunc(a.Messages(chatID), func(m telegramtest.Message) bool { return m.Silent })
}

func (a *agent) confirmed() {
	a.t.Helper()
	a.eventually("every update to be confirmed", func() bool { return a.Unconfirmed() == 0 })
}

// runs returns the ledger's runs, oldest first, and what each was asked.
func (a *agent) runs() (runs []event.Run, requests []event.Request) {
	ledger := must(store.OpenReader(filepath.Join(a.dir, ".mono-agent")))
	defer ledger.Close()
	runs = must(ledger.Runs(store.RunFilter{Limit: 1000}))
	slices.Reverse(runs)
	for _, run := range runs {
		requests = append(requests, must(ledger.Request(run.ID)))
	}
	return runs, requests
}

func (a *agent) asked() (texts []string) {
	a.t.Helper()
	a.confirmed()
	_, requests := a.runs()
	for _, request := range requests {
		texts = append(texts, request.Text)
	}
	return texts
}

// notify has the model's answer posted to a conversation, as a cron job does.
func (a *agent) notify(conversation, text string) event.Run {
	return must(a.host.Client().Submit(a.t.Context(), event.Request{
		ConversationID: "job", Channel: "cron", Text: text, DeliverTo: &event.Destination{Channel: "telegram", ConversationID: conversation, Notification: true},
	}))
}

func (a *agent) delivery(run event.Run, want event.Delivery) {
	a.t.Helper()
	a.eventually("delivery "+string(want), func() bool { return must(a.host.Client().Run(a.t.Context(), run.ID)).Delivery == want })
}

func (a *agent) undelivered(run event.Run, cause string) {
	a.t.Helper()
	a.delivery(run, event.DeliveryFailed)
	contains(a.t, a.logged(), cause)
}

// once gives a fault to the first call of a method whose text holds text.
func once(method, text string, fault telegramtest.Fault) func(telegramtest.Call) telegramtest.Fault {
	return func(call telegramtest.Call) (given telegramtest.Fault) {
		if call.Method == method && strings.Contains(call.Params.Get("text"), text) {
			given, fault = fault, given
		}
		return given
	}
}

func always(method string, fault telegramtest.Fault) func(telegramtest.Call) telegramtest.Fault {
	return func(call telegramtest.Call) telegramtest.Fault {
		if call.Method == method {
			return fault
		}
		return telegramtest.Fault{}
	}
}

func echo(req fakemodel.Request) fakemodel.Reply {
	text := req.Last().Text
	return fakemodel.Reply{Text: "echo " + text[strings.LastIndexByte(text, '\n')+1:]}
}

func says(text string) fakemodel.Script {
	return func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: text} }
}

func calls(name string, arguments any) fakemodel.Reply {
	return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, string(must(json.Marshal(arguments))))}}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// failedTries counts the tries at a post that waits in the outbox.
func (a *agent) failedTries(text string) (tries int) {
	ledger := must(store.OpenReader(filepath.Join(a.dir, ".mono-agent")))
	defer ledger.Close()
	for _, post := range must(ledger.NextPosts()) {
		if post.Text == text {
			tries += post.Attempts
		}
	}
	return tries
}
