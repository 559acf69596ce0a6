package slack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
)

func TestOneMentionIsOneTurnHoweverOftenItComes(t *testing.T) {
	b := running(t, echo, "")
	slow := make(chan struct{})
	b.Fail("users.info", fault{Until: slow})
	ts := b.say(general, "", hey+"hello")
	b.Redeliver()
	b.eventually("acknowledgements ahead of the slow work", func() bool { return b.Unacknowledged() == 0 })
	close(slow)
	if answer := b.await(general, "echo @helper hello"); answer.Thread != ts {
		t.Errorf("the answer is in thread %q, want %q", answer.Thread, ts)
	}
	b.Redeliver()
	b.Change(general, ts)
	b.expectRuns("@helper hello")
	if runs := b.runs(); !slices.ContainsFunc(runs, func(run event.Run) bool { return run.ConversationID == "slack:"+general+":"+ts }) {
		t.Errorf("runs = %+v", runs)
	}
}

func TestOnlyPeopleWhoAddressTheBotGetATurn(t *testing.T) {
	b := running(t, echo, `"mentionTextAliases": ["Jarvis", "小助手"], "botUserIds": ["U0OLD"]`)
	b.AddUser("U0RIVAL", "rival")
	b.Say(message{Channel: general, User: "U0RIVAL", BotID: "B0RIVAL", Text: hey + "from a bot"})
	b.say(general, b.say(general, "", "talk among people"), "in their thread")
	b.say(general, "", "jarvisville is a town")
	b.say(general, "", "see <https://example.com/jarvis>")
	b.say(general, "", "JARVIS, by alias")
	b.say(general, "", "请小助手看看")
	b.say(private, "", "<@U0OLD> by another id")
	b.say(adasDM, "", "in a DM")
	b.await(general, "by alias")
	b.await(general, "看看")
	b.await(private, "by another id")
	b.await(adasDM, "in a DM")
	b.expectRuns("JARVIS, by alias", "请小助手看看", "@helper by another id", "in a DM")
}

func TestStripMentionText(t *testing.T) {
	for setting, want := range map[string]string{"": "@helper one two", `"stripMentionText": true`: "one two", `"stripMentionText": false`: "@helper one @helper two"} {
		t.Run(setting, func(t *testing.T) {
			b := running(t, echo, setting)
			b.say(general, "", hey+"one "+hey+"two")
			if got := b.await(general, "echo").Shown; got != "echo "+want {
				t.Errorf("got %q, want %q", got, want)
			}
			b.say(private, "", slacktest.Mention)
			b.await(private, "echo @helper")
		})
	}
}

func TestTheModelReadsWhatThePersonSaw(t *testing.T) {
	const text = hey + "ask <@U0BEN> in <#G0PRIVATE> if a &lt; b &amp;&amp; <https://example.com/?a=1&amp;b=2|this> or <http://example.org|example.org> <!here>"
	t.Run("with names", func(t *testing.T) {
		b := running(t, echo, "")
		b.say(general, "", text)
		b.await(general, "echo")
		expectText(t, b.prompt(), "Ada", "#general", "@helper ask @Ben in #plans if a < b && this (https://example.com/?a=1&b=2) or example.org @here")
	})
	t.Run("without", func(t *testing.T) {
		b := running(t, echo, `"resolveUserNames": false, "resolveChannelNames": false`)
		b.say(general, "", text)
		b.await(general, "echo")
		expectText(t, b.prompt(), "ask @U0BEN in #G0PRIVATE")
		if calls := b.Calls("users.info") + b.Calls("conversations.info"); calls != 0 {
			t.Errorf("%d names were looked up", calls)
		}
	})
}

func TestAJoinedThreadNeedsNoMentionAfterARestartUntilItExpires(t *testing.T) {
	b := running(t, echo, "")
	root := b.say(general, "", "a question for anyone")
	b.say(general, root, hey+"first")
	b.await(general, "first")
	b.restart()
	b.say(general, root, "<@U0BEN> this one is for you")
	b.say(general, root, "second")
	if answer := b.await(general, "echo second"); answer.Thread != root {
		t.Errorf("the answer is in thread %q, want %q", answer.Thread, root)
	}
	expectText(t, b.prompt(), "Ada: @Ben this one is for you")
	expectNoText(t, b.prompt(), "a question for anyone", "echo @helper first")
	b.stop()
	b.ahead.Store(int64(31 * 24 * time.Hour))
	b.start()
	b.awaitStatus(channel.Running, "")
	b.say(general, root, "a month later")
	b.say(general, root, hey+"third")
	b.await(general, "third")
	if slices.ContainsFunc(b.runs(), func(run event.Run) bool { return run.Preview == "a month later" }) {
		t.Error("a message in an expired thread got a turn")
	}
}

func TestThreadContext(t *testing.T) {
	for name, c := range map[string]struct {
		settings     string
		want, absent []string
	}{
		"the first and the latest": {`"maxMessages": 4, "requestLimit": 3`, []string{"> Ada: the topic", "> Ben: reply 6\n> Ben: reply 7\n> alerts (app): disk\n>   full"}, []string{"reply 5"}},
		"no bots":                  {`"includeBotMessages": false`, []string{"reply 0", "reply 7"}, []string{"disk"}},
		"off":                      {`"enabled": false`, nil, []string{"the topic", "reply"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := running(t, echo, `"threadContext": {`+c.settings+`}`)
			b.AddUser("U0ALERTS", "alerts")
			root := b.say(general, "", "the topic")
			for i := range 8 {
				b.Say(message{Channel: general, Thread: root, User: ben, Text: fmt.Sprint("reply ", i)})
			}
			b.Say(message{Channel: general, Thread: root, User: "U0ALERTS", BotID: "B0ALERTS", Text: "disk\nfull"})
			b.say(general, root, hey+"sum up")
			b.await(general, "sum up")
			expectText(t, b.prompt(), c.want...)
			expectNoText(t, b.prompt(), c.absent...)
		})
	}
}

func TestContextThatDoesNotComeCostsNoAnswer(t *testing.T) {
	b := running(t, echo, `"threadContext": {"timeoutMs": 50}`)
	b.expectRuns()
	b.Fail("conversations.replies", fault{Until: t.Context().Done()})
	b.say(general, b.say(general, "", "the topic"), hey+"sum up")
	b.await(general, "sum up")
	expectText(t, b.prompt(), "Earlier messages could not be read")
}

func TestAReplyUnderANotificationHasItInContext(t *testing.T) {
	b := running(t, echo, `"threadContext": {"enabled": false}`)
	long := strings.Repeat("news ", 1000) + "and the last word"
	b.awaitDelivery(b.notify("slack:"+general, long).ID, event.Delivered)
	b.restart()
	b.say(general, b.await(general, "news").TS, "tell me more")
	b.await(general, "echo tell me more")
	expectText(t, b.prompt(), long)
}

func TestAReplyBesideANotificationInADMHasItInContext(t *testing.T) {
	for name, test := range map[string]struct {
		settings string
		later    int
	}{"with Slack's history": {"", 1}, "without": {`"threadContext": {"enabled": false}`, 0}} {
		t.Run(name, func(t *testing.T) {
			b := running(t, echo, test.settings)
			b.awaitDelivery(b.notify("slack:"+adasDM, "the backup failed").ID, event.Delivered)
			for i, want := range []int{1, test.later} {
				b.say(adasDM, "", fmt.Sprint("why ", i))
				b.await(adasDM, fmt.Sprint("echo why ", i))
				if strings.Count(b.prompt(), "echo the backup failed") != want {
					t.Errorf("want the notification %d times in %q", want, b.prompt())
				}
			}
		})
	}
}

func TestAMessageInARunningThreadSteersIt(t *testing.T) {
	corrected := make(chan struct{})
	b := running(t, func(req fakemodel.Request) fakemodel.Reply {
		if len(req.Messages) == 1 {
			return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Glob", `{"pattern": "*"}`)}, Until: corrected}
		}
		return echo(req)
	}, "")
	root := b.say(general, "", hey+"paint it red")
	b.eventually("the model", func() bool { return len(b.model.Requests()) == 1 })
	b.say(general, root, "no, blue")
	b.eventually("the correction", func() bool { return len(b.runs()) == 2 })
	close(corrected)
	b.await(general, "no, blue")
	if requests := len(b.model.Requests()); requests != 2 {
		t.Errorf("%d model calls, want the 2 of one run", requests)
	}
}

func TestAnUnlistedChannelGetsNothingAndTheOwnerSeesItsID(t *testing.T) {
	b := running(t, echo, "")
	for i := range 8 {
		b.AddChannel(fmt.Sprint("D0STRANGER", i), "", ben)
		b.say(fmt.Sprint("D0STRANGER", i), "", "let me in")
	}
	b.say(closed, "", hey+"let me in")
	b.Slash(closed, ada, "/helper-model", "fake:other")
	b.expectRuns()
	expectText(t, b.status().Detail, closed, "D0STRANGER7", "slack.allowedChannelIds")
	expectNoText(t, b.status().Detail, "D0STRANGER0")
	if logged := strings.Count(b.log.String(), closed); logged != 1 || len(b.Posts(closed)) != 0 {
		t.Errorf("logged %d times, and posted %v", logged, b.Posts(closed))
	}
	expectText(t, b.Notices()[0].Shown, "I do not answer here")

	// What was said before it was allowed stays unanswered.
	b.configure(`"allowAllChannels": true`, "")
	b.restart()
	b.say(closed, "", hey+"and now?")
	b.await(closed, "and now?")
	if runs := b.runs(); len(runs) != 2 {
		t.Errorf("runs = %+v", runs)
	}
}

func TestAnEmptyAllowlistLetsNobodyIn(t *testing.T) {
	b := running(t, echo, `"allowedChannelIds": [], "shortcuts": [{"callbackId": "digest", "prompt": "sum up"}]`)
	expectText(t, b.status().Detail, "nobody is allowed yet")
	b.Shortcut(ada, "digest")
	b.say(adasDM, "", "hello")
	b.awaitStatus(channel.Running, adasDM)
	b.restart()
	if runs := b.runs(); len(runs) != 0 {
		t.Errorf("runs = %+v", runs)
	}
}

func TestAChannelGetsFewerToolsThanADM(t *testing.T) {
	b := running(t, echo, "")
	for channelID, want := range map[string]bool{adasDM: true, general: false} {
		b.say(channelID, "", hey+"hello")
		b.await(channelID, "hello")
		requests := b.model.Requests()
		if got := strings.Contains(string(requests[len(requests)-1].Body), `"name":"SlackSendMessage"`); got != want {
			t.Errorf("in %s, SlackSendMessage is offered: %v", channelID, got)
		}
	}
}
