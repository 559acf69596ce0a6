package slack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
)

const posting = "chat.postMessage"

func (b *bot) deliver() []message {
	b.t.Helper()
	b.awaitDelivery(b.notify("slack:"+general, "go").ID, event.Delivered)
	return b.Posts(general)
}

func TestMarkdownReachesSlackAsItWasWritten(t *testing.T) {
	const answer = "**bold** and 这是**重点**内容\n\n| a | b |\n|---|---|\n| [link](https://example.com/?a=1&b=2) | 1 < 2 |\n\n```html\n<!DOCTYPE html><!-- a && b -->\n@channel.setter\n```"
	b := running(t, fakemodel.Replies(fakemodel.Reply{Text: answer}), "")
	if post := b.deliver()[0]; post.Markdown != answer || post.Unfurls {
		t.Errorf("post = %+v", post)
	}
	expectNoText(t, b.model.Requests()[0].System+b.prompt(), "mrkdwn")
}

func TestNothingInAnAnswerOrACardPingsAnyone(t *testing.T) {
	const loud = "<!here> <!channel|channel> <!everyone> <@U0BEN> <!subteam^S01|@ops> @here @channel"
	b := running(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "done " + loud}
		}
		return calling("AskUser", `{"questions": [{"header": "Who", "question": "`+loud+`", "options": [{"label": "Yes", "description": "y"}, {"label": "No", "description": "n"}]}]}`)(req)
	}, "")
	b.say(adasDM, "", "go")
	card := b.await(adasDM, loud)
	b.Press(ada, card, card.Buttons[0])
	answer := b.await(adasDM, "done")
	if got := strings.ReplaceAll(answer.Shown, "\u200b", ""); got != "done "+loud {
		t.Errorf("the answer reads %q", got)
	}
	expectNoText(t, answer.Markdown, "@here", "@channel")
	for _, post := range append(b.Posts(adasDM), card) {
		if len(post.Pings) > 0 {
			t.Errorf("%q pinged %v", post.Shown, post.Pings)
		}
	}
}

func TestLongAnswersAreSplitWithinSlacksLimits(t *testing.T) {
	for name, c := range map[string]struct {
		line         string
		times, parts int
	}{
		"one block":  {"0123456789\n", 335, 1},
		"prose":      {"0123456789\n", 600, 2},
		"emoji":      {"😀😀😀😀😀\n", 600, 2},
		"mentions":   {"<!here>\n", 400, 2},
		"ampersands": {"&&&&&&&&&\n", 120, 2},
		"headings":   {"# title\ntext\n\n", 40, 2},
	} {
		t.Run(name, func(t *testing.T) {
			answer := strings.Repeat(c.line, c.times)
			b := running(t, fakemodel.Replies(fakemodel.Reply{Text: answer}), "")
			// The first part is sent twice, so it also has to have room for the notice.
			b.Fail(posting, fault{DropBefore: true})
			posts, whole := b.deliver(), ""
			for _, post := range posts {
				whole += strings.TrimPrefix(post.Markdown, chat.RepeatNotice) + "\n"
				if strings.HasSuffix(post.Text, "…") {
					t.Errorf("a reader of the text alone gets only %d bytes of a part", len(post.Text))
				}
			}
			if got := strings.Fields(strings.ReplaceAll(whole, "\u200b", "")); len(posts) != c.parts || strings.Join(got, " ") != strings.Join(strings.Fields(answer), " ") {
				t.Errorf("%d parts with %d words", len(posts), len(got))
			}
		})
	}
}

func TestRefusedBlocksGoAsPlainText(t *testing.T) {
	b := running(t, fakemodel.Replies(fakemodel.Reply{Text: "**a** <!here>"}), "")
	b.Fail(posting, fault{Error: "invalid_blocks"})
	if posts := b.deliver(); len(posts) != 1 || posts[0].Shown != "**a** <!here>" || len(posts[0].Pings) > 0 {
		t.Errorf("posts = %+v", posts)
	}
}

func TestOnlyAPostInDoubtIsMarkedWhenItIsSentAgain(t *testing.T) {
	for name, c := range map[string]struct {
		fault  fault
		posts  int
		marked bool
	}{
		"rate limit":      {fault{RetryAfter: 1}, 1, false},
		"unavailable":     {fault{Error: "service_unavailable"}, 1, false},
		"internal error":  {fault{Error: "internal_error"}, 1, true},
		"gateway timeout": {fault{Status: 504}, 1, true},
		"lost request":    {fault{DropBefore: true}, 1, true},
		"lost response":   {fault{DropAfter: true}, 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			b := running(t, echo, "")
			b.Fail(posting, c.fault)
			posts := b.deliver()
			if len(posts) != c.posts || strings.HasPrefix(posts[len(posts)-1].Shown, chat.RepeatNotice) != c.marked || b.Calls(posting) != 2 {
				t.Errorf("%d calls made %+v", b.Calls(posting), posts)
			}
		})
	}
}

func TestARefusedConnectionLeavesNoDoubt(t *testing.T) {
	b := newBot(t, echo, "")
	b.Down()
	b.start()
	// The tool takes the same way out, and shows what the failure counted as.
	tool := slackTool(b, "")
	_, err := tool(`{"channel": "C0GENERAL", "text": "hi"}`)
	expectText(t, fmt.Sprint(err), "not sent: cannot reach Slack")
	run := b.notify("slack:"+general, "news")
	must(b.host.Client().Wait(t.Context(), run.ID))
	b.Up()
	b.awaitDelivery(run.ID, event.Delivered)
	if posts := b.Posts(general); len(posts) != 1 || posts[0].Shown != "echo news" {
		t.Errorf("posts = %+v", posts)
	}
}

func TestAHopelessPostFailsWithItsCause(t *testing.T) {
	b := running(t, echo, "")
	b.awaitDelivery(b.notify("slack:"+closed, "news").ID, event.DeliveryFailed)
	b.Fail(posting, fault{Error: "not_in_channel"})
	b.awaitDelivery(b.notify("slack:"+general, "news").ID, event.DeliveryFailed)
	expectText(t, b.log.String(), closed+" is not in slack.allowedChannelIds", "/invite the bot")
	if b.Calls(posting) != 1 || b.status().State != channel.Running {
		t.Errorf("%d posts, status %+v", b.Calls(posting), b.status())
	}
}

func TestATokenInAMessageIsNotStored(t *testing.T) {
	b := running(t, echo, "")
	b.Fail(slacktest.Download, fault{Until: t.Context().Done()})
	b.Say(message{Channel: adasDM, User: ada, Text: "is it " + slacktest.BotToken, Files: []slacktest.File{{Name: slacktest.AppToken, Data: []byte("x")}}})
	b.eventually("the spool", func() bool { return b.Calls(slacktest.Download) == 1 })
	b.stop()
	stored := b.stored()
	expectText(t, stored, "is it ")
	if strings.Contains(stored, slacktest.BotToken) || strings.Contains(stored, slacktest.AppToken) {
		t.Error("a token is in the ledger")
	}
}
