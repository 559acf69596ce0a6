package slack_test

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
)

func TestASlashCommandChoosesForTheChannelAndAMentionForTheThread(t *testing.T) {
	b := running(t, echo, "")
	expectModel := func(channelID, thread, text, want string) {
		t.Helper()
		b.say(channelID, thread, hey+text)
		b.await(channelID, "echo @helper "+text)
		if requests := b.model.Requests(); requests[len(requests)-1].Model != want {
			t.Errorf("%s went to %s, want %s", text, requests[len(requests)-1].Model, want)
		}
	}
	b.Slash(general, ada, "/helper-model", "fake:other")
	if reply := b.await(general, "fake:other"); reply.Thread != "" {
		t.Errorf("reply = %+v", reply)
	}
	expectModel(general, "", "one", "other")
	expectModel(private, "", "two", "main")
	root := b.say(general, "", hey+"/model fake:main")
	b.await(general, "fake:main")
	expectModel(general, root, "three", "main")
	expectModel(general, "", "four", "other")
	expectModel(general, "", "/etc/hosts is no command", "other")
}

func TestAShortcutRunsItsPromptForMembersOfItsChannel(t *testing.T) {
	b := running(t, echo, `"shortcuts": [
		{"callbackId": "digest", "prompt": "sum up", "channelId": "G0PRIVATE", "ackText": "On it", "threadReply": true},
		{"callbackId": "plain", "prompt": "say hi"},
		{"callbackId": "outside", "prompt": "leak", "channelId": "C0UNLISTED"}]`)
	b.Shortcut(ben, "digest")
	b.Shortcut(ada, "outside")
	b.Shortcut(ada, "unknown")
	b.Fail(posting, fault{DropBefore: true})
	b.Shortcut(ada, "digest")
	ack := b.await(private, "On it")
	if answer := b.await(private, "echo sum up"); answer.Thread != ack.TS || !strings.HasPrefix(ack.Shown, chat.RepeatNotice) {
		t.Errorf("ack = %+v, answer = %+v", ack, answer)
	}
	b.say(private, ack.TS, "shorter")
	b.await(private, "echo shorter")

	b.Shortcut(ben, "plain")
	if answer := b.await(general, "echo say hi"); answer.Thread != "" {
		t.Errorf("answer = %+v", answer)
	}
	ts := b.say(private, "", "a long story")
	b.MessageShortcut(ada, "plain", private, ts)
	if answer := b.await(private, "echo say hi"); answer.Thread != ts {
		t.Errorf("answer = %+v", answer)
	}
	expectText(t, b.prompt(), "> a long story")
	b.expectRuns("sum up", "shorter", "say hi", "say hi")
}

func TestTheHomeTabsButtonsRunTheirPrompts(t *testing.T) {
	b := running(t, echo, `"allowedChannelIds": [], "allowAllChannels": true,
		"homeTab": {"enabled": true, "headerText": "Welcome", "buttons": [{"actionId": "today", "label": "Today", "prompt": "plan my day"}]}`)
	b.OpenHome(ada)
	b.eventually("the Home tab", func() bool { return b.Home(ada) != "" })
	expectText(t, b.Home(ada), "Welcome", `"action_id":"today"`, "Today")
	b.PressHome(ada, "today")
	b.await(adasDM, "echo plan my day")
}

func TestTheManifestSuitsAnyName(t *testing.T) {
	settings := config.Slack{Shortcuts: []config.SlackShortcut{{CallbackID: "digest", Prompt: strings.Repeat("sum up\n", 99)}}}
	for _, name := range []string{"", "小助手", `Ada's "Helper"`, strings.Repeat("long name ", 9)} {
		var app struct {
			Display  struct{ Name string } `json:"display_information"`
			Features struct {
				Home      map[string]bool            `json:"app_home"`
				Slash     []struct{ Command string } `json:"slash_commands"`
				Shortcuts []struct{ Description string }
			}
		}
		must(0, json.Unmarshal([]byte(slack.Manifest(name, settings)), &app))
		readOnly, stated := app.Features.Home["messages_tab_read_only_enabled"]
		if size := len([]rune(app.Display.Name)); size == 0 || size > 35 || readOnly || !stated ||
			!regexp.MustCompile(`^/[a-z0-9-]{1,24}-effort$`).MatchString(app.Features.Slash[1].Command) || len([]rune(app.Features.Shortcuts[0].Description)) > 150 {
			t.Errorf("%q: %+v", name, app)
		}
	}
}

func TestTheManifestInTheDocsIsTheRealOne(t *testing.T) {
	page := string(must(os.ReadFile("../../../../docs/chats.md")))
	block, _, _ := strings.Cut(page[strings.LastIndex(page, "```json")+len("```json"):], "```")
	var documented, generated any
	must(0, json.Unmarshal([]byte(block), &documented))
	must(0, json.Unmarshal([]byte(slack.Manifest("Helper", config.Slack{})), &generated))
	if !reflect.DeepEqual(documented, generated) {
		t.Errorf("the docs have %v, want %v", documented, generated)
	}
}
