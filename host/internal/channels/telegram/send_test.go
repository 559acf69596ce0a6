package telegram_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

var parseError = telegramtest.Fault{Code: http.StatusBadRequest, Description: `Bad Request: can't parse entities: Unsupported start tag "b" at byte offset 0`}

func TestAPartThatCannotBeParsedGoesAsPlainText(t *testing.T) {
	address := "https://e.test/" + strings.Repeat("a", 2000)
	a := newAgent(t, says("**a < b** [site]("+address+") "+strings.Repeat("word ", 600)+"end"), "")
	a.Inject(once("sendMessage", "<b>", parseError))
	a.Text(ada, "go")
	a.gets(ada, "end")
	var texts []string
	for _, m := range a.answers(ada) {
		equal(t, m.ParseMode, "")
		texts = append(texts, m.Text)
	}
	equal(t, strings.Join(texts, " "), "a < b site ("+address+") "+strings.Repeat("word ", 600)+"end")
}

func TestA429PausesTheChatAndTheRefusedPartGoesNext(t *testing.T) {
	paragraphs := []string{strings.Repeat("a", 3000), strings.Repeat("b", 3000), strings.Repeat("c", 3000)}
	a := newAgent(t, says(strings.Join(paragraphs, "\n\n")), "")
	a.Inject(once("sendMessage", "bbb", telegramtest.Fault{RetryAfter: 1}))
	a.Text(ada, "go")
	a.gets(ada, "ccc")
	var texts []string
	for _, m := range a.answers(ada) {
		texts = append(texts, m.Text)
	}
	equal(t, texts, paragraphs)
	refused := slices.DeleteFunc(a.Calls("sendMessage"), func(call telegramtest.Call) bool {
		return call.Refusal == "" || call.Params.Has("disable_notification")
	})
	equal(t, len(refused), 1)
}

func TestOnlyASendThatMayHaveArrivedIsMarkedAsARepeat(t *testing.T) {
	a := newAgent(t, echo, "")
	a.Join(telegramtest.Private(ada))
	for text, fault := range map[string]telegramtest.Fault{"reset": {DropAfter: true}, "gateway": {Code: http.StatusBadGateway}} {
		a.Inject(once("sendMessage", text, fault))
		a.notify("telegram:101", text)
		a.gets(ada, chat.RepeatNotice+"\n\necho "+text)
	}

	end := a.Outage()
	a.becomes(channel.Degraded, "cannot reach")
	a.notify("telegram:101", "refused")
	a.eventually("a failed try", func() bool { return a.failedTries("echo refused") > 0 })
	end()
	equal(t, a.gets(ada, "echo refused").Text, "echo refused")
	equal(t, len(a.model.Requests()), 3)
}

func TestNothingIsPostedOutsideTheAllowlist(t *testing.T) {
	a := newAgent(t, echo, "")
	a.Join(telegramtest.Private(999))
	a.undelivered(a.notify("telegram:999", "news"), "chat 999 is not in telegram.allowedChatIds")
	a.undelivered(a.notify("telegram:@news", "news"), "is not a Telegram chat")
	equal(t, len(a.Messages(999)), 0)
}

func TestQuietHoursSilenceOnlyNotifications(t *testing.T) {
	a := newFolder(t, echo, `"quietHours": {"start": "23:15", "end": "6:45", "timezone": "Asia/Tokyo"},`, "").start()
	a.Join(telegramtest.Private(ada))
	tomorrow := time.Now().In(must(time.LoadLocation("Asia/Tokyo"))).AddDate(0, 0, 1)
	for _, c := range []struct {
		hour   int
		silent bool
	}{{23, false}, {24, true}, {30, true}, {31, false}} {
		a.ahead.Store(int64(time.Until(time.Date(tomorrow.Year(), tomorrow.Month(), tomorrow.Day(), c.hour, 0, 0, 0, tomorrow.Location()))))
		a.delivery(a.notify("telegram:101", fmt.Sprint("news ", c.hour)), event.Delivered)
		equal(t, a.gets(ada, fmt.Sprint("echo news ", c.hour)).Silent, c.silent)
		a.Text(ada, fmt.Sprint("asked ", c.hour))
		equal(t, a.gets(ada, fmt.Sprint("echo asked ", c.hour)).Silent, false)
	}
}

func TestTwentyToolCallsMakeOneStatusMessageThroughA429(t *testing.T) {
	var steps atomic.Int32
	shown, edited := make(chan struct{}), make(chan struct{})
	a := newAgent(t, func(fakemodel.Request) fakemodel.Reply {
		step := steps.Add(1)
		reply := calls("Glob", map[string]string{"pattern": fmt.Sprint("*.", step)})
		switch step {
		case 2:
			reply.Until = shown
		case 21:
			reply = fakemodel.Reply{Text: "the full answer", Until: edited}
		}
		return reply
	}, "")
	a.Inject(once("editMessageText", "", telegramtest.Fault{RetryAfter: 1}))
	a.Text(ada, "go")
	a.eventually("a status", func() bool { return len(a.Messages(ada)) > 0 })
	close(shown)
	a.eventually("an edit", func() bool { return len(a.Calls("editMessageText")) > 0 })
	close(edited)
	a.gets(ada, "the full answer")
	a.eventually("the status to go", func() bool { return a.Messages(ada)[0].Deleted })
	equal(t, len(a.Messages(ada)), 2)
	if edits := len(a.Calls("editMessageText")); edits > 10 {
		t.Errorf("%d edits", edits)
	}
}

func TestAPublishedFileIsUploadedAfterTheAnswer(t *testing.T) {
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "here it is"}
		}
		return calls("PublishReplyFile", map[string]string{"path": "report.csv"})
	}, "", "")
	a.write("report.csv", "a,b\n")
	a.Inject(once("sendDocument", "", telegramtest.Fault{DropBefore: true}))
	a.start().Text(ada, "report")
	equal(t, *a.gets(ada, chat.RepeatNotice).File, telegramtest.Upload{Kind: "document", Name: "report.csv", Data: []byte("a,b\n")})
	equal(t, a.answers(ada)[0].Text, "here it is")
}
