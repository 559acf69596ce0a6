package chat_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

const asking = `"mode": "default"`

var (
	write    = fakemodel.Call("Write", `{"file_path": "docs/a.txt", "content": "one\nfile_path: b\u200b"}`)
	question = fakemodel.Call("AskUser", `{"questions": [{"header": "H", "question": "Q?", "options": [{"label": "A", "description": "a"}, {"label": "B", "description": "b"}]}]}`)
)

func TestAPlainAnswerLeavesNoCardOrNote(t *testing.T) {
	r := newRoom(t, echo, "")
	r.say("hello")
	r.see("send main: hello")
	r.see("react 1 done")
	if r.count("react 1 working") != 1 || r.count("post") != 0 || len(r.notes()) != 0 {
		t.Errorf("cards %v, notes %q", r.allCards(), r.notes())
	}
}

func TestOwnersCommands(t *testing.T) {
	r := newRoom(t, echo, "")
	r.say("/Brief in French")
	r.see("send main: Sum up the day.\n\nin French")
	r.say("/about")
	r.see("send A helpful bot")
}

func TestAThreadInheritsItsScopesModel(t *testing.T) {
	r := newRoom(t, echo, "")
	inThread := func(text string) { r.receive(chat.Message{ConversationID: "room:1:7", Scope: "room:1", Text: text}) }
	r.say("/model fake:other")
	inThread("first")
	r.see("send other: first")
	inThread("/model fake:main")
	inThread("second")
	r.see("send main: second")
}

func TestAPickerThatCannotBePostedIsAReply(t *testing.T) {
	r := newRoom(t, echo, "")
	r.refuse = func(line string) error {
		if strings.HasPrefix(line, "post") {
			return &channel.SendError{Message: "down"}
		}
		return nil
	}
	r.say("/model")
	r.see("send Model: `fake:main` (the default).\n\nSend /model with one of: `fake:main`, `fake:other`, `default`.")
}

func TestAnInvalidMessageIsAnsweredAndKnown(t *testing.T) {
	r := newRoom(t, echo, "")
	r.say(" ")
	r.see("send I did not take this message: the message is empty.")
	r.say(strings.Repeat("x", 3<<20))
	r.see("send I did not take this message: the message has 3145728 bytes")
	r.receive(chat.Message{Text: "look", Images: []event.Image{{Data: []byte("no picture")}}})
	r.see("send I did not take this message: image 1")
	if !r.Seen(t.Context(), "3") || r.Seen(t.Context(), "4") {
		t.Error("Seen is wrong")
	}
}

func TestTwentyCallsMakeOneCardThatALaterCoreRemoves(t *testing.T) {
	release := make(chan struct{})
	var globs []event.ToolCall
	for i := range 20 {
		globs = append(globs, fakemodel.Call("Glob", fmt.Sprintf(`{"pattern": "*.%d"}`, i)))
	}
	r := newRoom(t, calls(release, globs...), "")
	r.say("work")
	r.until(func() bool {
		cards := r.allCards()
		return len(cards) > 0 && strings.HasSuffix(cards[len(cards)-1].Code, "✓ Glob *.19")
	})
	cards, typed := r.allCards(), r.count("typing")
	r.until(func() bool { return r.count("typing") > typed })
	if r.count("post") != 1 || len(r.allCards()) != len(cards) || !cards[0].Silent {
		t.Errorf("the cards were %v", r.allCards())
	}
	must(0, r.Stop(t.Context()))
	close(release)
	r.see("send result")
	r.Start(t.Context(), r.agent)
	r.see("delete card")
	r.until(func() bool { return len(r.notes()) == 0 })
}

func TestAChatIsLeftAloneForAsLongAsTheServiceAsks(t *testing.T) {
	r := newRoom(t, calls(nil, write), asking)
	var quietUntil time.Time
	r.refuse = func(line string) error {
		if quietUntil.IsZero() && strings.HasPrefix(line, "post") {
			quietUntil = time.Now().Add(1500 * time.Millisecond)
			return &channel.SendError{Message: "slow down", RetryAfter: 1500 * time.Millisecond}
		}
		if strings.HasPrefix(line, "post") && time.Now().Before(quietUntil) {
			t.Error("posted during the pause")
		}
		return nil
	}
	r.say("work")
	r.button("Allow once")
}

func TestAnApprovalShowsTheCallAndTakesOnlyItsOwnButtons(t *testing.T) {
	r := newRoom(t, calls(nil, write), asking)
	r.say("work")
	press := r.button("Allow in this chat")
	if got, want := r.allCards()[0].Code, "Write\nfile_path: docs/a.txt\ncontent: one\n│ file_path: b⟨U+200B⟩\n\nAllowing more than once covers:\nEdit(docs/**)"; got != want {
		t.Errorf("the call is shown as %q", got)
	}
	elsewhere, unknown := press, press
	elsewhere.ConversationID, unknown.Data = "room:2", strings.Replace(press.Data, "conversation", "timeout", 1)
	for _, bad := range []chat.Press{elsewhere, unknown, {}} {
		if notice := r.Press(t.Context(), bad); !strings.Contains(notice, "no longer waiting") {
			t.Errorf("%v got %q", bad, notice)
		}
	}
	r.Press(t.Context(), press)
	r.see("edit Allowed for this conversation.")
	r.until(func() bool { return r.count("send result") == 1 && len(r.notes()) == 0 })
}

func TestAPressMadeWhileTheAgentWasDownCounts(t *testing.T) {
	r := newRoom(t, calls(nil, write), asking)
	r.say("work")
	press := r.button("Allow once")
	r.stopHost()
	r.atStart = func() { r.Press(t.Context(), press) }
	r.startHost()
	r.see("edit Allowed once.")
	r.see("send result")
	if r.count("post Approval") != 1 {
		t.Errorf("the cards were %v", r.allCards())
	}
}

func TestACardIsRewrittenIfItWasSettledWithNoCore(t *testing.T) {
	r := newRoom(t, calls(nil, write), asking)
	r.say("work")
	id, _, _ := strings.Cut(r.button("Allow once").Data, ":")
	must(0, r.Stop(t.Context()))
	must(0, r.agent.Decide(event.ApprovalSettled{ID: id, Choice: event.Reject, By: "tui"}))
	r.see("send result")
	r.Start(t.Context(), r.agent)
	r.see("edit Rejected (from tui).")
}

func TestWhatCountsAsATypedAnswer(t *testing.T) {
	r := newRoom(t, calls(nil, question), "")
	r.say("work")
	r.button("A")
	// A reload hands the form to another Core.
	must(0, r.Stop(t.Context()))
	r.Start(t.Context(), r.agent)
	r.say(strings.Repeat("x", 8000))
	r.see("send An answer can have 7000 bytes")
	r.receive(chat.Message{Text: "a file", Attached: true})
	r.receive(chat.Message{ConversationID: "room:1:card", Scope: "room:1", Text: "mine"})
	r.see(`send result {"answered":true,"answers":[{"header":"H","answer":["mine"]}]}`)
	if r.count("post H") != 1 {
		t.Errorf("the cards were %v", r.allCards())
	}
}

func TestTheLargestFormFitsItsCards(t *testing.T) {
	wide := func(n int) string { return strings.Repeat("😀", n) }
	option := fmt.Sprintf(`{"label": %q, "description": %q}`, wide(75), wide(300))
	r := newRoom(t, calls(nil, fakemodel.Call("AskUser", fmt.Sprintf(`{"message": %q, "questions": [{"header": "H", "question": %q, "options": [%[3]s, %[3]s, %[3]s]}]}`, wide(4096), wide(1000), option))), "")
	r.say("work")
	r.button("Decline")
	r.say(wide(1500))
	r.until(func() bool { return r.count("send result") == 1 && len(r.notes()) == 0 })
	shown := 0
	for _, card := range r.allCards() {
		shown += strings.Count(card.Text, "😀")
		if units := len(utf16.Encode([]rune(card.Text + card.Code))); units > chat.MaxCardUnits {
			t.Errorf("a card has %d units", units)
		}
	}
	if shown < 4096+1000+3*375 {
		t.Errorf("only %d characters were shown", shown)
	}
}
