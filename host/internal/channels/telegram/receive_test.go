package telegram_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

const mention = "@" + telegramtest.Username

func inGroup(text string) models.Message {
	return models.Message{Chat: telegramtest.Group(group), From: telegramtest.Person(ada), Text: text}
}

func TestANameInTheAllowlistIsPointedOut(t *testing.T) {
	newAgent(t, echo, `"allowedChatIds": [101, "@ben"],`).becomes(channel.Running, `"@ben" in telegram.allowedChatIds lets nobody in`)
}

func TestAnEmptyAllowlistLetsNobodyInAndShowsWhoTried(t *testing.T) {
	a := newAgent(t, echo, `"allowedChatIds": [],`)
	a.becomes(channel.Running, "nobody is answered")
	a.Say(models.Message{Chat: models.Chat{ID: ada, Type: "private", FirstName: "Ada\x1b[2J"}, Text: "/start"})
	a.becomes(channel.Running, `chat 101 ("Ada\x1b[2J"); to let a chat in, add its id to telegram.allowedChatIds`)
	contains(t, a.logged(), "chat=101", "telegram.allowedChatIds")
	for id := range int64(300) {
		a.Text(1000+id, "spam")
	}
	equal(t, len(a.asked()), 0)
	equal(t, len(a.Calls("sendMessage")), 0)
	equal(t, strings.Count(a.status().Detail, `("`), 3)
	equal(t, strings.Count(a.logged(), "did not answer"), 20)
}

func TestAllowAllChatsAnswersAnyoneAndWarns(t *testing.T) {
	a := newAgent(t, echo, `"allowedChatIds": [], "allowAllChats": true,`)
	a.Text(999, "hello")
	a.gets(999, "echo hello")
	a.becomes(channel.Running, "anyone")
}

func TestMentionModeTakesOnlyWhatIsForTheBot(t *testing.T) {
	a := newAgent(t, echo, `"groupMode": "mention",`)
	toBot, toBen, inTopic, byName := inGroup("to the bot"), inGroup("to Ben"), inGroup("in a topic that the bot opened"), inGroup("Juniper by name")
	toBot.ReplyToMessage = &models.Message{From: a.Me(), Text: "one\ntwo"}
	toBen.ReplyToMessage = &models.Message{From: telegramtest.Person(ben), Text: "hi"}
	inTopic.ReplyToMessage = &models.Message{From: a.Me(), ForumTopicCreated: &models.ForumTopicCreated{}}
	byName.Entities = []models.MessageEntity{{Type: "text_mention", Length: 7, User: a.Me()}}
	for _, m := range []models.Message{
		inGroup("chatter"), inGroup(mention + "_two hello"), inGroup("/help@other_bot " + mention), inGroup("/weather"), toBen, inTopic,
		inGroup("😀 @Juniper_Bot hello"), toBot, byName, inGroup("/help" + mention), inGroup(mention + " /help"), inGroup("/help"),
	} {
		a.Say(m)
	}
	equal(t, a.asked(), []string{"😀 hello", "to the bot", "by name", "/help", "/help", "/help"})
	_, requests := a.runs()
	equal(t, requests[1].Background, "This is a reply to your own message:\n> one\n> two")
	equal(t, *requests[1].From, event.Person{ID: "telegram:101", Name: "User 101"})
	equal(t, requests[1].Group, true)
}

func TestEditsBotsAndEventsAreNoTurn(t *testing.T) {
	a := newAgent(t, echo, `"stripMentionText": false,`)
	fromBot, joined := inGroup("beep"), inGroup("")
	fromBot.From, joined.NewChatMembers = &models.User{ID: 5, IsBot: true}, []models.User{*telegramtest.Person(ben)}
	a.Push("edited_message", inGroup("edited"))
	for _, m := range []models.Message{fromBot, joined, inGroup("/new@other_bot"), inGroup("chatter"), inGroup("hi " + mention), inGroup("/srv/@types/a")} {
		a.Say(m)
	}
	equal(t, a.asked(), []string{"chatter", "hi " + mention, "/srv/@types/a"})
}

func TestWhatIsNotTypedTextIsPutInWords(t *testing.T) {
	a := newAgent(t, echo, "")
	origin := &models.MessageOrigin{Type: "hidden_user", MessageOriginHiddenUser: &models.MessageOriginHiddenUser{SenderUserName: "Cy"}}
	for _, m := range []models.Message{
		{Text: "/new", ForwardOrigin: origin},
		{Location: &models.Location{Latitude: 38.7, Longitude: -9.1}},
		{Text: "read this", Entities: []models.MessageEntity{{Type: "text_link", Offset: 5, Length: 4, URL: "https://e.test/a"}, {Type: "mention", Offset: 8, Length: 99}}},
		{Story: &models.Story{}},
	} {
		m.Chat = telegramtest.Private(ada)
		a.Say(m)
	}
	equal(t, a.asked()[:3], []string{"[Forwarded from \"Cy\"]\n/new", "[Location: 38.700000, -9.100000]", "read this"})
	_, requests := a.runs()
	contains(t, requests[2].Background, `"this" links to https://e.test/a`)
	a.gets(ada, "I cannot read this kind of message")
}

func TestTopicsAreConversations(t *testing.T) {
	a := newAgent(t, echo, "")
	for _, c := range []struct {
		chat         models.Chat
		isTopic      bool
		thread, want int
		conversation string
	}{
		{telegramtest.Group(group), true, 7, 7, "telegram:-1001:7"},
		{telegramtest.Group(group), false, 55, 0, "telegram:-1001"},
		{telegramtest.Group(group), true, 1, 0, "telegram:-1001"},
		{telegramtest.Private(ada), true, 9, 9, "telegram:101:9"},
	} {
		text := c.conversation + strings.Repeat("x", c.thread)
		id := a.Say(models.Message{Chat: c.chat, From: telegramtest.Person(ada), IsTopicMessage: c.isTopic, MessageThreadID: c.thread, Text: text + "."})
		answer := a.gets(c.chat.ID, "echo "+text+".")
		equal(t, answer.Thread, c.want)
		equal(t, answer.ReplyTo == id, c.chat.ID == group)
		runs, _ := a.runs()
		equal(t, runs[len(runs)-1].ConversationID, c.conversation)
	}
	a.DeleteTopic(ada, 9)
	a.undelivered(a.notify("telegram:101:9", "gone"), "message thread not found")
}

func TestAMigrationIsReported(t *testing.T) {
	a := newAgent(t, echo, "")
	moved := inGroup("")
	moved.MigrateToChatID = -1002
	a.Say(moved)
	a.becomes(channel.Running, "group -1001 became supergroup -1002; put the new id in telegram.allowedChatIds")
	a.undelivered(a.notify("telegram:-1001", "news"), `error="group -1001 became supergroup -1002`)
}

func TestTheMenuHasEveryCommand(t *testing.T) {
	a := newFolder(t, echo, `"commands": [{"command": "dinner", "description": "`+strings.Repeat("long ", 60)+`", "prompt": "Plan dinner."}],`, "")
	a.Inject(once("setMyCommands", "", telegramtest.Fault{DropBefore: true}))
	a.start().Text(ada, "/dinner"+mention)
	a.gets(ada, "echo Plan dinner.")
	a.eventually("the menu", func() bool { return len(a.Commands()) > 0 })
	var names []string
	for _, command := range a.Commands() {
		names = append(names, command.Command)
	}
	equal(t, names, []string{"dinner", "help", "cancel", "new", "model", "effort"})
}

func TestReactionsFollowTheRun(t *testing.T) {
	release := make(chan struct{})
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(req.Last().Text, "fail") {
			return fakemodel.Reply{Status: 400, Error: "no"}
		}
		return fakemodel.Reply{Text: "done", Until: release}
	}, `"reactions": {"done": false},`)
	good, bad := a.Text(ada, "work"), a.Text(ben, "fail")
	a.eventually("eyes", func() bool { return slices.Equal(a.Reactions(ada, good), []string{"👀"}) })
	close(release)
	a.eventually("the last reactions", func() bool {
		return slices.Equal(a.Reactions(ada, good), []string{"👀", ""}) && slices.Contains(a.Reactions(ben, bad), "👎")
	})
}
