package plugin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

func TestOnlyAllowedSendersAndMentionsAreAnswered(t *testing.T) {
	a, s, open := newAgent(t), newService(t, object{"protocol": 1}), newService(t, object{"protocol": 1})
	a.start(s.entry("pipe", ""), open.entry("open", `, "allowAllSenders": true, "groupMode": "any"`))
	inGroup := func(sender string) object {
		m := message("team", sender, "lunch?")
		m["group"] = true
		return m
	}
	s.response(t, s.request("message", message("dm", "eve", "let me in")), "sender_not_allowed")
	s.response(t, s.request("message", inGroup("ada")), "not_mentioned")
	s.response(t, s.request("message", message("dm", "ada", " ")), "empty")
	s.response(t, s.request("press", object{"chat": "dm", "ref": "1", "data": "x:y", "sender": object{"id": "eve"}}), "not allowed")
	a.await("pipe", channel.Running, `not answered: "eve" ("Mx eve")`)

	m := inGroup("eve")
	open.request("message", m)
	if answer := open.see(t, "team", "lunch?"); answer.ReplyTo != m["id"] {
		t.Errorf("the answer is %+v", answer)
	}
	if asked := len(a.model.Requests()); asked != 1 {
		t.Errorf("the model was asked %d times", asked)
	}
}

func TestOneIdInTwoChatsIsTwoMessages(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	a.start(s.entry("pipe", ""))
	for chat, id := range map[string]string{"a": "b:1", "a:b": "1", "c": "1"} {
		m := message(chat, "ada", "hello")
		m["id"] = id
		s.request("message", m)
		s.see(t, chat, "echo hello")
	}
}

func TestFilesGoBothWays(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1, "files": true})
	a.start(s.entry("pipe", ""))
	content := []byte(strings.Repeat("\x00\xff", 10<<20))
	m := message("dm", "ada", "")
	m["files"], m["context"] = []object{{"name": "../../scan.bin", "data": content}}, "This is a reply to: minutes"
	s.request("message", m)
	s.see(t, "dm", "echo [file]")
	asked := a.model.Requests()[0].Last().Text
	saved := regexp.MustCompile(`saved at (\S+scan\.bin)`).FindStringSubmatch(asked)
	if saved == nil || !strings.Contains(asked, "minutes") || string(must(os.ReadFile(saved[1]))) != string(content) {
		t.Fatalf("the model was asked %q", asked)
	}

	m = message("dm", "ada", "and this")
	m["files"] = []object{{"name": "film.mp4", "size": 20<<20 + 1}}
	s.request("message", m)
	s.see(t, "dm", "over my limit of 20 MiB")

	a.write("report.csv", "a,b\n")
	s.request("message", message("out", "ada", `PublishReplyFile {"path": "report.csv"}`))
	eventually(t, "the file", func() bool { return len(s.postsIn("out")) == 2 })
	if file := s.postsIn("out")[1].File; file == nil || file.Name != "report.csv" || string(file.Data) != "a,b\n" {
		t.Errorf("the posts are %+v", s.postsIn("out"))
	}
}

func TestOnlyAnUnknownOutcomeIsMarkedAndEveryPartFits(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1, "maxTextLength": 160})
	s.fail(object{"code": 1, "message": "offline"})
	a.start(s.entry("pipe", ""))
	a.awaitDelivery(a.notify("pipe:refused", "hello"), event.Delivered)
	if posts := s.postsIn("refused"); len(posts) != 1 || posts[0].Text != "echo hello" || posts[0].PossibleRepeat || !posts[0].Notification {
		t.Errorf("after a refusal: %+v", posts)
	}

	s.fail(object{"code": -32603, "message": "timed out"})
	a.awaitDelivery(a.notify("pipe:unknown", strings.Repeat("😀 ", 200)), event.Delivered)
	var whole strings.Builder
	for i, one := range s.postsIn("unknown") {
		whole.WriteString(one.Text)
		if len(utf16.Encode([]rune(one.Text))) > 160 || one.PossibleRepeat != (i == 0) || strings.HasPrefix(one.Text, chat.RepeatNotice) != (i == 0) {
			t.Errorf("part %d is %+v", i, one)
		}
	}
	if got := strings.Count(whole.String(), "😀"); got != 200 {
		t.Errorf("%d of 200 arrived", got)
	}

	s.fail(object{"code": 2, "message": "no such chat"})
	a.awaitDelivery(a.notify("pipe:gone", "hello"), event.DeliveryFailed)
	a.awaitDelivery(a.notify("pipe:", "hello"), event.DeliveryFailed)
}

func TestAPluginWithNoButtonsIsAnsweredByTyping(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	a.start(s.entry("pipe", ""))
	say := func(chat, sender, text string) {
		s.response(t, s.request("message", message(chat, sender, text)), "true")
	}
	choice := func(card post, label string) string {
		return regexp.MustCompile(`/pick \w+ \d \(` + label + `\)`).FindString(card.Text)
	}
	say("dm", "ada", `Bash {"command": "echo x >> marks"}`)
	card := s.see(t, "dm", "command: echo x >> marks")
	allow := choice(card, "Allow once")
	if allow == "" || !card.Plain {
		t.Fatalf("the card is %+v", card)
	}
	say("dm", "ben", allow)
	s.see(t, "dm", "Only the person who asked")
	say("elsewhere", "ada", allow)
	s.see(t, "elsewhere", "no longer waiting")
	say("dm", "ada", allow[:len("/pick abcde")]+" 9")
	s.see(t, "dm", "Choose a number from 1 to")
	if _, err := os.Stat(filepath.Join(a.dir, "marks")); err == nil {
		t.Fatal("the command ran unapproved")
	}

	must(0, a.Reload(a.load(s.entry("pipe", `, "label": "Restarted"`))))
	say("dm", "ada", strings.ToUpper(allow))
	s.see(t, "dm", "result: ")
	say("dm", "ada", allow)
	s.see(t, "dm", "no longer waiting")
	if marks := must(os.ReadFile(filepath.Join(a.dir, "marks"))); string(marks) != "x\n" {
		t.Errorf("marks = %q", marks)
	}

	const question = `{"header": "%s", "question": "Which?", "options": [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]}`
	say("form", "ada", fmt.Sprintf(`AskUser {"questions": [`+question+`,`+question+`]}`, "Walls", "Doors"))
	say("form", "ada", choice(s.see(t, "form", "Walls"), "Blue"))
	s.see(t, "form", "Doors")
	say("form", "ada", "green")
	s.see(t, "form", `"answer":["Blue"]},{"header":"Doors","answer":["green"]`)
}
