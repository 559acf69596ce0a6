package slack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
)

const opening = "apps.connections.open"

func TestExpected(t *testing.T) {
	for _, c := range []struct {
		settings config.Slack
		state    channel.State
		detail   string
	}{
		{config.Slack{}, channel.Disabled, ""},
		{config.Slack{Enabled: true}, channel.WaitingForConfig, "MONO_AGENT_SLACK_BOT_TOKEN"},
		{config.Slack{Enabled: true, BotToken: "xoxb-1"}, channel.WaitingForConfig, "MONO_AGENT_SLACK_APP_TOKEN"},
		{config.Slack{Enabled: true, BotToken: "xapp-1", AppToken: "xoxb-1"}, channel.WaitingForConfig, "mixed up"},
		{config.Slack{Enabled: true, BotToken: "xoxb-1", AppToken: "xapp-1"}, channel.Running, "nobody is allowed"},
	} {
		if got := slack.Expected(&config.Config{Slack: c.settings}); got.State != c.state || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestItRunsOnlyOnceSlackHasSaidHello(t *testing.T) {
	b := newBot(t, echo, "")
	answer := make(chan struct{})
	b.Fail(opening, fault{Until: answer})
	b.start()
	b.eventually("the dial", func() bool { return b.Calls(opening) == 1 })
	if status := b.status(); status.State != channel.Degraded || status.Detail != "connecting" {
		t.Errorf("status = %+v", status)
	}
	close(answer)
	b.awaitStatus(channel.Running, "")
	b.Down()
	b.awaitStatus(channel.Degraded, "connection refused")
	b.Up()
	b.awaitStatus(channel.Running, "")
}

func TestFailuresGoUnreportedDuringTheStartupGrace(t *testing.T) {
	b := newBot(t, echo, `"reconnectStartupGraceMs": 600000`)
	b.Fail("auth.test", slices.Repeat([]fault{{Status: 503}}, 10000)...)
	b.start()
	b.eventually("three tries", func() bool { return b.Calls("auth.test") >= 3 })
	if status := b.status(); status.State != channel.Degraded || status.Detail != "connecting" || strings.Contains(b.log.String(), "503") {
		t.Errorf("status = %+v, log = %s", status, &b.log)
	}
}

func TestARefusedTokenIsNamed(t *testing.T) {
	for token, want := range map[string][]string{slacktest.BotToken: {"bot token", "auth.test"}, slacktest.AppToken: {"app token", opening}} {
		t.Run(want[0], func(t *testing.T) {
			b := newBot(t, echo, "")
			b.refused = []string{want[1] + ": invalid_auth"}
			b.Revoke(token)
			b.start()
			b.awaitStatus(channel.Failed, want[0]+" (invalid_auth)")
			expectNoText(t, b.status().Detail, token)
		})
	}
}

func TestATokenRevokedLaterFailsTheChannelAndKeepsTheAnswer(t *testing.T) {
	b := running(t, echo, "")
	b.expectRuns()
	b.refused = []string{"chat.postMessage: invalid_auth", "auth.test: invalid_auth"}
	b.Revoke(slacktest.BotToken)
	run := b.notify("slack:"+general, "news")
	b.awaitStatus(channel.Failed, "bot token")
	b.awaitDelivery(run.ID, "pending")
}

func TestASilentSocketIsClosedAndReplaced(t *testing.T) {
	b := running(t, echo, `"heartbeatIntervalMs": 20, "heartbeatTimeoutMs": 150`)
	b.SetRetries()
	// More rounds than Slack allows sockets, so old ones that stayed open would lock the bot out.
	for round := range 12 {
		b.Silence()
		b.say(adasDM, "", fmt.Sprintf("round %d.", round))
		b.await(adasDM, fmt.Sprintf("echo round %d.", round))
	}
	b.eventually("one socket", func() bool { open, _ := b.Sockets(); return open == 1 })
	expectText(t, b.log.String(), "nothing came from Slack for 150ms")
}

func TestDisconnectFramesLeadToANewSocket(t *testing.T) {
	b := running(t, echo, "")
	for i, reason := range []string{"warning", "refresh_requested", "link_disabled"} {
		b.Disconnect(reason)
		b.eventually("a new socket", func() bool { return b.Calls(opening) == i+2 })
		b.say(adasDM, "", "after "+reason)
		b.await(adasDM, "after "+reason)
	}
	expectText(t, b.log.String(), "Socket Mode is switched off")
	expectNoText(t, b.log.String(), "asked for a new connection")
}

func TestFramesThatMakeNoSenseDoNotCostTheSocket(t *testing.T) {
	b := running(t, echo, "")
	b.Frame(map[string]any{"type": 7})
	b.Frame(map[string]any{"type": "something_new"})
	b.expectRuns()
	if dials := b.Calls(opening); dials != 1 {
		t.Errorf("%d dials", dials)
	}
}

func TestWhatSlackGaveUpOnIsAnsweredInOrder(t *testing.T) {
	for name, members := range map[string]string{"listed": "", "all": `"allowedChannelIds": [], "allowAllChannels": true`} {
		t.Run(name, func(t *testing.T) {
			b := running(t, echo, members)
			old := b.say(general, "", hey+"long ago")
			b.await(general, "long ago")
			for range 120 {
				b.say(general, "", "chatter")
			}
			theirs := b.say(private, "", "among people")
			b.expectRuns("@helper long ago")
			b.stop()

			b.SetRetries()
			b.say(general, old, "missed follow-up")
			b.say(private, theirs, "before the mention")
			b.say(private, theirs, hey+"missed mention")
			dm := b.say(adasDM, "", "missed one")
			b.say(adasDM, dm, "missed two")
			slow := make(chan struct{})
			b.Fail("conversations.history", fault{Until: slow, RetryAfter: 1})
			b.start()
			b.awaitStatus(channel.Running, "")
			missed := b.Unacknowledged()
			b.say(adasDM, dm, "live three")
			b.eventually("the acknowledgement", func() bool { return b.Unacknowledged() == missed })
			close(slow)

			b.await(general, "missed follow-up")
			b.await(private, "missed mention")
			b.await(adasDM, "live three")
			var order []string
			for _, run := range slices.Backward(b.runs()) {
				if strings.HasSuffix(run.ConversationID, dm) || run.Preview == "before the mention" {
					order = append(order, run.Preview)
				}
			}
			if !slices.Equal(order, []string{"missed one", "missed two", "live three"}) {
				t.Errorf("order = %q", order)
			}
		})
	}
}

func TestTheFirstStartAnswersNothingOlder(t *testing.T) {
	b := newBot(t, echo, `"allowedChannelIds": ["C0GENERAL", "C0TYPO", "D0BEN"]`)
	b.refused = []string{"conversations.history: channel_not_found"}
	b.SetRetries()
	b.say(general, "", hey+"before its time")
	b.start()
	b.awaitStatus(channel.Running, "cannot read C0TYPO: Slack said channel_not_found")
	b.say(general, "", hey+"now")
	b.await(general, "now")
	if runs := b.runs(); len(runs) != 1 {
		t.Errorf("runs = %+v", runs)
	}
}

func TestAnAcknowledgedMessageOutlivesTheHost(t *testing.T) {
	b := running(t, fakemodel.Replies(fakemodel.Reply{Text: "got it"}), "")
	b.Fail(slacktest.Download, fault{Until: t.Context().Done()})
	b.Say(message{Channel: adasDM, User: ada, Text: "read this", Files: []slacktest.File{{Name: "notes.txt", Data: []byte("text")}}})
	b.eventually("the download", func() bool { return b.Calls(slacktest.Download) == 1 && b.Unacknowledged() == 0 })
	b.stop()
	// Slack has no more to say about it.
	b.AddChannel(adasDM, "", ada)
	b.refused = []string{"chat.postMessage: invalid_thread_ts"}
	b.start()
	b.eventually("the turn", func() bool { return len(b.model.Requests()) == 1 })
	expectText(t, b.prompt(), "read this", "notes.txt")
	expectNoText(t, b.prompt(), "could not be fetched")
}

func TestAHistoryThatIsTurnedAwayIsNotWaitedFor(t *testing.T) {
	b := newBot(t, echo, "")
	b.Fail("conversations.history", fault{Status: 404})
	b.start()
	b.awaitStatus(channel.Running, "404")
	if calls := b.Calls("conversations.history"); calls != 1 {
		t.Errorf("it was asked %d times", calls)
	}
}
