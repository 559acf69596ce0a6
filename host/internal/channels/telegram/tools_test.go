package telegram_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

// obedient calls the tool in a message such as `Name {...}`, and answers with its result.
func obedient(req fakemodel.Request) fakemodel.Reply {
	last := req.Last()
	if last.Role == event.Tool {
		return fakemodel.Reply{Text: "result: " + last.Text}
	}
	if name, arguments, _ := strings.Cut(last.Text[strings.LastIndexByte(last.Text, '\n')+1:], " "); strings.HasPrefix(name, "Telegram") {
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, arguments)}}
	}
	return echo(req)
}

// ask runs a turn from the terminal.
func (a *agent) ask(text string) string {
	run := must(a.host.Client().Submit(a.t.Context(), event.Request{ConversationID: "terminal", Channel: "tui", Text: text}))
	return must(a.host.Client().Wait(a.t.Context(), run.ID)).Text
}

func newLocal(t *testing.T, telegram, more string) *agent {
	a := newFolder(t, obedient, telegram, more)
	a.withoutBot = true
	a.Join(telegramtest.Private(ada))
	return a.start()
}

func TestSendMessageNeedsNoRunningChannel(t *testing.T) {
	a := newLocal(t, "", "")
	a.Inject(once("sendMessage", "", telegramtest.Fault{RetryAfter: 1}))
	contains(t, a.ask(`TelegramSendMessage {"chat_id": 101, "text": "**hi**"}`), "Sent to telegram:101")
	contains(t, a.ask(`TelegramSendMessage {"chat_id": 101, "text": "a <b> c", "parse_mode": "HTML"}`), "Sent to")
	contains(t, a.ask(`TelegramSendMessage {"chat_id": 101, "text": "`+strings.Repeat("word ", 1000)+`"}`), "Sent to")
	sent := a.Messages(ada)
	equal(t, []any{len(sent), sent[0].Raw, sent[1].Text}, []any{4, "<b>hi</b>", "a <b> c"})
	equal(t, len(a.Calls("getUpdates")), 0)

	for arguments, want := range map[string]string{
		`{"chat_id": 999, "text": "x"}`:                                   "not in telegram.allowedChatIds",
		`{"chat_id": 102, "text": "x"}`:                                   "chat not found",
		`{"chat_id": "@ada", "text": "x"}`:                                "is not a Telegram chat",
		`{"text": "x"}`:                                                   "chat_id is missing",
		`{"chat_id": 101, "text": " "}`:                                   "text is empty",
		`{"chat_id": 101, "text": "x", "reply_options": ["one"]}`:         "2 to 8",
		`{"chat_id": 101, "text": "x", "reply_options": ["yes", "/new"]}`: "cannot start with /",
	} {
		contains(t, a.ask("TelegramSendMessage "+arguments), want)
	}
	equal(t, len(a.Messages(ada)), 4)

	a.Inject(once("sendMessage", "", telegramtest.Fault{DropAfter: true}))
	result := a.ask(`TelegramSendMessage {"chat_id": 101, "text": "once"}`)
	contains(t, result, "may or may not have arrived")
	equal(t, len(a.Messages(ada)), 5)
}

func TestAPressedOptionIsThePersonsMessageEvenAfterARestart(t *testing.T) {
	a := newAgent(t, obedient, "")
	a.Join(telegramtest.Private(ada))
	a.ask(`TelegramSendMessage {"chat_id": 101, "text": "Dinner?", "reply_options": ["Soup", "Pasta"]}`)
	a.stop()
	offer := a.start().gets(ada, "Dinner?")
	a.Press(ada, offer, offer.Buttons[1][0].CallbackData)
	second := a.Press(ada, offer, offer.Buttons[0][0].CallbackData)
	a.gets(ada, "echo Pasta")
	a.eventually("the second press to be refused, and the choice shown", func() bool {
		notice, _ := a.Notice(second)
		return notice == "This has been answered." && a.Messages(ada)[0].Buttons[0][0].Text == "✓ Pasta"
	})
	equal(t, a.asked()[1:], []string{"Pasta"})
	// Once as the chat's history, and once as what the button was under.
	requests := a.model.Requests()
	equal(t, strings.Count(string(requests[len(requests)-1].Body), "Dinner?"), 2)
}

func TestSendFileTakesAPathOrData(t *testing.T) {
	a := newLocal(t, `"attachments": {"maxUploadBytes": 1000},`, "")
	a.write("notes.txt", "oat milk")
	a.write("large.txt", strings.Repeat("x", 1001))
	a.write("leak.txt", "token: "+a.token)
	a.write(".env", "OTHER=1")
	encoded := base64.StdEncoding.EncodeToString
	contains(t, a.ask(`TelegramSendFile {"chat_id": 101, "kind": "document", "path": "notes.txt", "caption": "a <list>"}`), "Sent notes.txt")
	contains(t, a.ask(`TelegramSendFile {"chat_id": 101, "kind": "photo", "filename": "dot.png", "data": "`+encoded(picture(3))+`"}`), "Sent dot.png")
	sent := a.Messages(ada)
	equal(t, sent[0].Text, "a <list>")
	equal(t, []telegramtest.Upload{*sent[0].File, *sent[1].File}, []telegramtest.Upload{{Kind: "document", Name: "notes.txt", Data: []byte("oat milk")}, {Kind: "photo", Name: "dot.png", Data: picture(3)}})

	for arguments, want := range map[string]string{
		`"kind": "photo", "path": "notes.txt"`:                                               `kind "document"`,
		`"kind": "document", "path": ".env"`:                                                 "is protected",
		`"kind": "document", "path": "leak.txt"`:                                             "cannot be sent",
		`"kind": "document", "path": "large.txt"`:                                            "cannot be sent",
		`"kind": "document"`:                                                                 "either path or data",
		`"kind": "document", "data": "eA=="`:                                                 "needs a filename",
		`"kind": "document", "data": "*", "filename": "x"`:                                   "not base64",
		`"kind": "document", "filename": "x", "data": "` + encoded(make([]byte, 1001)) + `"`: "over the limit",
	} {
		contains(t, a.ask(`TelegramSendFile {"chat_id": 101, `+arguments+`}`), want)
	}
	equal(t, len(a.Messages(ada)), 2)
}

func TestScopesNarrowTheTools(t *testing.T) {
	a := newAgent(t, obedient, `"sendTools": {"scope": "producing-conversation", "pathScope": "run-output"},`)
	a.Join(telegramtest.Private(ben))
	a.write("notes.txt", "oat milk")
	contains(t, a.ask(`TelegramSendMessage {"chat_id": 102, "text": "x"}`), "this run came from none")
	a.Text(ada, `TelegramSendMessage {"chat_id": 102, "text": "x"}`)
	a.gets(ada, "allows only the chat that this run came from")
	a.Text(ada, `TelegramSendFile {"kind": "document", "path": "notes.txt"}`)
	a.gets(ada, "cannot be sent")
	a.Text(ada, `TelegramSendMessage {"text": "to myself"}`)
	a.gets(ada, "Sent to telegram:101")
	equal(t, len(a.Messages(ben))+len(a.Calls("sendDocument")), 0)
}

func TestTheSandboxNetworkModeBindsTheTools(t *testing.T) {
	a := newLocal(t, "", `"sandbox": {"mode": "native", "network": {"mode": "none"}},`)
	contains(t, a.ask(`TelegramSendMessage {"chat_id": 101, "text": "x"}`), "sandbox.network.mode")
	contains(t, a.ask(`TelegramSendFile {"chat_id": 101, "kind": "document", "data": "eA==", "filename": "x"}`), "sandbox.network.mode")
	equal(t, len(a.Messages(ada)), 0)
}

func TestAGroupIsNotOfferedTheTools(t *testing.T) {
	a := newAgent(t, echo, "")
	a.Say(inGroup("group"))
	a.gets(group, "echo group")
	a.Text(ada, "private")
	a.gets(ada, "echo private")
	for i, want := range []bool{false, true} {
		var names []string
		for _, spec := range a.model.Requests()[i].Tools {
			names = append(names, spec.Name)
		}
		equal(t, slices.Contains(names, "TelegramSendMessage"), want)
	}
}
