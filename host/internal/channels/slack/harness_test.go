package slack_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
	"github.com/mono-agent/mono-agent/store"
)

const (
	ada, ben                 = "U0ADA", "U0BEN"
	adasDM, bensDM           = "D0ADA", "D0BEN"
	general, private, closed = "C0GENERAL", "G0PRIVATE", "C0UNLISTED"
	hey                      = slacktest.Mention + " "

	// patience only bounds a test that has already failed.
	patience = time.Minute
)

type (
	message = slacktest.Message
	fault   = slacktest.Fault
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorkspace(t *testing.T) *slacktest.Server {
	var settings config.Slack
	settings.HomeTab.Enabled = true
	s := slacktest.New(t, slack.Manifest("Helper", settings))
	s.AddUser(ada, "Ada")
	s.AddUser(ben, "Ben")
	s.AddChannel(adasDM, "", ada)
	s.AddChannel(bensDM, "", ben)
	s.AddChannel(general, "general", ada, ben)
	s.AddChannel(private, "plans", ada)
	s.AddChannel(closed, "random", ada, ben)
	return s
}

func slackBlock(s *slacktest.Server) map[string]any {
	return map[string]any{
		"enabled": true, "apiRoot": s.APIRoot, "allowedChannelIds": []string{general, private, adasDM, bensDM},
		"reconnectInitialBackoffMs": 10, "reconnectMaxBackoffMs": 50, "reconnectStartupGraceMs": 0,
	}
}

func tokens() []string {
	return []string{"MONO_AGENT_SLACK_BOT_TOKEN=" + slacktest.BotToken, "MONO_AGENT_SLACK_APP_TOKEN=" + slacktest.AppToken}
}

// bot is a real host between a fake Slack and a fake model.
type bot struct {
	*slacktest.Server
	t     *testing.T
	dir   string
	model *fakemodel.Server
	host  *host.Host
	log   logBuffer
	// ahead moves the host's clock.
	ahead atomic.Int64
	// channels take the place of those in the config.
	channels []channel.Channel
	// refused lists the refusals that the test brings about.
	refused []string
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *logBuffer) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func echo(req fakemodel.Request) fakemodel.Reply {
	return fakemodel.Reply{Text: "echo " + lastLine(req.Last().Text)}
}

// calling makes one tool call, and answers with its result.
func calling(name, arguments string) fakemodel.Script {
	return func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: req.Last().Text}
		}
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, arguments)}}
	}
}

// newBot does not start the host.
func newBot(t *testing.T, script fakemodel.Script, members string) *bot {
	t.Parallel()
	b := &bot{Server: newWorkspace(t), t: t, dir: must(filepath.EvalSymlinks(t.TempDir())), model: fakemodel.Chat(t, script)}
	b.configure(members, "")
	t.Cleanup(func() {
		for _, refusal := range b.Refusals() {
			if !slices.Contains(b.refused, refusal) {
				t.Errorf("Slack refused %s", refusal)
			}
		}
		if log := b.log.String(); strings.Contains(log, slacktest.BotToken) || strings.Contains(log, slacktest.AppToken) {
			t.Error("a token is in the log")
		} else if t.Failed() {
			t.Log(log)
		}
	})
	return b
}

func running(t *testing.T, script fakemodel.Script, members string) *bot {
	b := newBot(t, script, members)
	b.start()
	b.awaitStatus(channel.Running, "")
	return b
}

// configure takes more members for the slack block, and for the top level with a comma after each.
func (b *bot) configure(members, top string) {
	if !strings.Contains(top, `"permissions"`) {
		top += `"permissions": {"mode": "bypassPermissions"},`
	}
	block := slackBlock(b.Server)
	var more map[string]any
	must(0, json.Unmarshal([]byte("{"+members+"}"), &more))
	maps.Copy(block, more)
	must(0, os.WriteFile(filepath.Join(b.dir, config.FileName), fmt.Appendf(nil, `{%s "slack": %s, "agent": {"name": "Helper"},
		"runtime": {"model": "fake:main", "fallbacks": [{"model": "fake:other"}], "workspace": "workspace"},
		"providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}}`, top, must(json.Marshal(block)), b.model.URL), 0o600))
}

func (b *bot) start() {
	b.t.Helper()
	cfg, err := host.LoadConfig(config.Options{Path: b.dir, Environ: append(tokens(), "PATH="+os.Getenv("PATH"), "HOME="+b.t.TempDir())})
	if err == nil {
		b.host, err = host.Start(b.t.Context(), host.Options{
			Config: cfg, Log: &b.log, Channels: b.channels,
			Now: func() time.Time { return time.Now().Add(time.Duration(b.ahead.Load())) },
		})
	}
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(b.stop)
}

func (b *bot) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := b.host.Stop(ctx); err != nil {
		b.t.Error(err)
	}
}

func (b *bot) restart() {
	b.stop()
	b.start()
	b.awaitStatus(channel.Running, "")
}

func (b *bot) eventually(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s; the status is %+v", what, b.status())
		}
	}
}

func (b *bot) status() channel.Status {
	return must(b.host.Client().Info(b.t.Context())).Channels[slack.Name]
}

func (b *bot) awaitStatus(state channel.State, detail string) {
	b.t.Helper()
	b.eventually(string(state)+" "+detail, func() bool {
		status := b.status()
		return status.State == state && strings.Contains(status.Detail, detail)
	})
}

func (b *bot) say(channelID, thread, text string) (ts string) {
	return b.Say(message{Channel: channelID, Thread: thread, User: ada, Text: text})
}

// await returns the bot's first post in a channel that shows the text.
func (b *bot) await(channelID, text string) (found message) {
	b.t.Helper()
	b.eventually(fmt.Sprintf("%.60q in %s", text, channelID), func() bool {
		posts := b.Posts(channelID)
		i := slices.IndexFunc(posts, func(post message) bool { return strings.Contains(post.Shown, text) })
		if i >= 0 {
			found = posts[i]
		}
		return i >= 0
	})
	return found
}

// prompt returns the newest message of the model's latest request.
func (b *bot) prompt() string {
	requests := b.model.Requests()
	return requests[len(requests)-1].Last().Text
}

// expectRuns checks what has become a run, once everything sent so far has been dealt with.
func (b *bot) expectRuns(previews ...string) {
	b.t.Helper()
	const last = "that is all"
	b.say(bensDM, "", last)
	b.await(bensDM, last)
	b.eventually("every acknowledgement", func() bool { return b.Unacknowledged() == 0 })
	var got []string
	for _, run := range b.runs() {
		if run.Preview != last {
			got = append(got, run.Preview)
		}
	}
	slices.Sort(got)
	if slices.Sort(previews); !slices.Equal(got, previews) {
		b.t.Errorf("the runs are %q, want %q", got, previews)
	}
}

// notify posts the model's answer as a notification.
func (b *bot) notify(conversation, text string) event.Run {
	return must(b.host.Client().Submit(b.t.Context(), event.Request{
		Channel: "test", ConversationID: "job", Text: text,
		DeliverTo: &event.Destination{Channel: slack.Name, ConversationID: conversation, Notification: true},
	}))
}

// runs is newest first.
func (b *bot) runs() []event.Run {
	ledger := must(store.OpenReader(filepath.Join(b.dir, ".mono-agent")))
	defer ledger.Close()
	return must(ledger.Runs(store.RunFilter{Limit: 1000}))
}

func (b *bot) awaitDelivery(id string, want event.Delivery) {
	b.t.Helper()
	b.eventually("the delivery to be "+string(want), func() bool { return must(b.host.Client().Run(b.t.Context(), id)).Delivery == want })
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func expectNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %q", part, text)
		}
	}
}
