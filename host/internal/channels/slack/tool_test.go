package slack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/tool"
)

// slackTool has no host behind it.
func slackTool(b *bot, networkMode string) func(arguments string) (tool.Result, error) {
	settings := config.Slack{BotToken: slacktest.BotToken, APIRoot: b.APIRoot, AllowedChannelIDs: []string{general}}
	send := slack.SendTool(settings, netpolicy.Policy{Mode: networkMode}, strings.NewReplacer("hunter2", "[hidden]").Replace)
	return func(arguments string) (tool.Result, error) {
		return send.Run(b.t.Context(), tool.Call{Arguments: []byte(arguments)})
	}
}

func TestTheToolPostsWithNoSocket(t *testing.T) {
	b := newBot(t, echo, "")
	send := slackTool(b, netpolicy.Localhost)
	b.Fail(posting, fault{RetryAfter: 1})
	result := must(send(`{"channel": "C0GENERAL", "text": "**hunter2** <!channel>"}`))
	first := b.Posts(general)[0]
	if !strings.HasPrefix(first.Markdown, "**[hidden]**") || len(first.Pings) > 0 || first.Unfurls || !strings.Contains(result.Text, first.TS) || result.Posted.ConversationID != "slack:"+general {
		t.Errorf("post = %+v, result = %+v", first, result)
	}
	result = must(send(`{"channel": "C0GENERAL", "text": "*plain*", "mrkdwn": false, "unfurl_links": true, "thread_ts": "` + first.TS + `"}`))
	if second := b.Posts(general)[1]; second.Markdown != "" || second.Shown != "*plain*" || !second.Unfurls || result.Posted.ConversationID != "slack:"+general+":"+second.Thread {
		t.Errorf("post = %+v, result = %+v", second, result)
	}
	b.Fail(posting, fault{DropAfter: true})
	_, err := send(`{"channel": "C0GENERAL", "text": "once"}`)
	if expectText(t, fmt.Sprint(err), "may or may not have arrived"); len(b.Posts(general)) != 3 {
		t.Errorf("posts = %+v", b.Posts(general))
	}
}

func TestTheToolRefusesBeforeItCalls(t *testing.T) {
	b := newBot(t, echo, "")
	for _, c := range []struct{ mode, arguments, want string }{
		{"", `"channel": "C0UNLISTED", "text": "a"`, "not in slack.allowedChannelIds"},
		{"", `"channel": "#general", "text": "a"`, "has to be an id"},
		{"", `"channel": "C0GENERAL", "text": " "`, "empty"},
		{"", `"channel": "C0GENERAL", "text": "a", "thread_ts": "1:2"`, "thread_ts"},
		{"", `"channel": "C0GENERAL", "text": "` + strings.Repeat("a", 12001) + `"`, "in parts"},
		{netpolicy.None, `"channel": "C0GENERAL", "text": "a"`, "sandbox.network.mode"},
		{netpolicy.Allowlist, `"channel": "C0GENERAL", "text": "a"`, "sandbox.network.allowlist"},
	} {
		_, err := slackTool(b, c.mode)("{" + c.arguments + "}")
		expectText(t, fmt.Sprint(err), c.want)
	}
	if b.Calls(posting) != 0 {
		t.Errorf("%d calls", b.Calls(posting))
	}
}

func TestAReplyUnderTheToolsPostHasItInContext(t *testing.T) {
	b := newBot(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(req.Last().Text, "where?") {
			return echo(req)
		}
		return calling("SlackSendMessage", `{"channel": "C0GENERAL", "text": "lunch is at noon"}`)(req)
	}, `"threadContext": {"enabled": false}`)
	b.start()
	b.awaitStatus(channel.Running, "")
	b.say(adasDM, "", "tell them")
	b.await(adasDM, "Posted to C0GENERAL")
	b.say(general, b.await(general, "lunch").TS, "where?")
	b.await(general, "echo where?")
	expectText(t, b.prompt(), "you: lunch is at noon")
}
