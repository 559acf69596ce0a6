package host_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
)

func notification(text string) event.Request {
	req := request("job", text)
	req.Source, req.DeliverTo = "watch", &event.Destination{Channel: "chat", ConversationID: "chat:1", Notification: true}
	return req
}

func TestFailedDeliveryIsRetriedFromTheRefusedPart(t *testing.T) {
	a, chat := newChatAgent(t, nil, &channel.SendError{Message: "kicked", Permanent: true})
	id := a.submit(toChat("a/b/c"))
	if a.delivery(id) != event.DeliveryFailed || must(a.Info(a.ctx)).Deliveries != (client.Deliveries{Failed: 1}) {
		t.Fatalf("deliveries = %+v", must(a.Info(a.ctx)).Deliveries)
	}
	a.restart()
	must(a.RetryDelivery(a.ctx, id))
	eventually(t, func() bool { return a.wait(id).Delivery == event.Delivered })
	if got := chat.posts(t, 3); got != "a b c" || len(a.model.Requests()) != 1 {
		t.Errorf("posted %s after %d model calls", got, len(a.model.Requests()))
	}
	if _, err := a.RetryDelivery(a.ctx, id); !errors.Is(err, channel.ErrNotFound) {
		t.Errorf("a delivered message was retried: %v", err)
	}
}

func TestNotificationJoinsItsDestinationEvenInTheMiddleOfACall(t *testing.T) {
	chat, held := newChatChannel(), newHeldTool(tool.Execute)
	a := newFolder(t, obey, "")
	a.options.Channels, a.options.Tools = []channel.Channel{chat}, []tool.Tool{held}
	a.start()
	busy := a.send("chat:1", "Held {}")
	receive(t, held.started)
	a.delivery(a.submit(notification("Shall I renew the domain?")))
	close(held.release)
	expectAnswer(t, a.wait(busy), "result: released")

	a.ask("chat:1", "yes")
	var sent []string
	for _, message := range a.lastRequest().Messages {
		sent = append(sent, message.Text)
	}
	expectText(t, strings.Join(sent, "|"), "|released|", "you posted this message here", "Shall I renew the domain?")
}

func TestRepeatedFailureIsToldOnceForEachCooldown(t *testing.T) {
	chat := newChatChannel()
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "fail" {
			return fakemodel.Reply{Status: 400}
		}
		return echo(req)
	}, "")
	a.options.Channels = []channel.Channel{chat}
	a.start()
	tick := func(text string) event.Run {
		req := notification(text)
		req.DeliverTo.Failures = &event.FailureNotices{Only: true, CooldownMs: time.Hour.Milliseconds()}
		return a.wait(a.submit(req))
	}
	if run := tick("fine"); run.Delivery != event.DeliveryQuiet {
		t.Errorf("delivery is %s", run.Delivery)
	}
	a.delivery(tick("fail").ID)
	a.restart()
	tick("fail")
	a.ahead.Store(int64(2 * time.Hour))
	// A notice joins the chat's history once it is posted, so a late one would be echoed in place of "end".
	a.delivery(tick("fail").ID)
	a.submit(toChat("end"))
	notices := 0
	for part := receive(t, chat.arrived); part.Text != "echo end"; part = receive(t, chat.arrived) {
		notices += strings.Count(part.Text, "A run of test watch did not finish")
	}
	if notices != 2 {
		t.Errorf("%d notices", notices)
	}
}

func TestSettledReplyPassesTheQueueAndIsPostedOnce(t *testing.T) {
	chat, held := newChatChannel(), newHeldTool(tool.Execute)
	a := newFolder(t, obey, "")
	a.options.Channels, a.options.Tools = []channel.Channel{chat}, []tool.Tool{held}
	a.start()
	a.submit(toChat("Held {}"))
	receive(t, held.started)
	command := toChat("help me")
	command.DedupeKey = "m1"
	first := must(chat.agent.Settle(a.ctx, command, event.Finished{Text: "commands"}))
	if again := must(chat.agent.Settle(a.ctx, command, event.Finished{Text: "commands"})); again.ID != first.ID {
		t.Errorf("the repeat made run %s", again.ID)
	}
	close(held.release)
	if got := chat.posts(t, 2); got != "commands result: released" {
		t.Errorf("posted %s", got)
	}
}

func TestMessageDoesNotSteerARunThatAnswersElsewhere(t *testing.T) {
	chat, held := newChatChannel(), newHeldTool(tool.Execute)
	a := newFolder(t, obey, "")
	a.options.Channels, a.options.Tools = []channel.Channel{chat}, []tool.Tool{held}
	a.start()
	a.send("chat:1", "Held {}")
	receive(t, held.started)
	message := toChat("hello")
	message.Steer = true
	a.submit(message)
	close(held.release)
	if got := chat.posts(t, 1); got != "echo hello" {
		t.Errorf("posted %s", got)
	}
}

func TestGroupIsOfferedOnlyReadsAndWhatTheOwnerLists(t *testing.T) {
	a := newAgent(t, obey, `"tools": {"allowedInGroups": ["Write"]}`)
	inGroup := func(text string) string {
		req := request("group", text)
		req.Group = true
		return a.wait(a.submit(req)).Text
	}
	expectText(t, inGroup(`Bash {"command":"touch made"}`), `no tool named "Bash"`, "Read", "Write")
	inGroup(`Write {"file_path":"note","content":"kept"}`)
	if a.read("note") != "kept" {
		t.Error("a listed tool did not run")
	}
	expectText(t, a.ask("private", `Bash {"command":"echo ran"}`).Text, "ran")
}

func TestClearedConversationStartsAfreshAndOthersGoOn(t *testing.T) {
	a, chat := newChatAgent(t)
	a.ask("one", "first")
	a.ask("two", "first")
	must(0, chat.agent.ClearConversation(a.ctx, "one"))
	for conversation, want := range map[string]int{"one": 1, "two": 3} {
		if a.ask(conversation, "second"); len(a.lastRequest().Messages) != want {
			t.Errorf("%s was sent %s", conversation, transcript(a.lastRequest()))
		}
	}
}

func TestNewsFromATaskIsNoCorrection(t *testing.T) {
	held := newHeldTool(tool.Execute)
	twice := fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Held", `{"n":1}`), fakemodel.Call("Held", `{"n":2}`)}}
	a := newAgent(t, fakemodel.Replies(twice, fakemodel.Reply{Text: "done"}), "", held)
	id := a.send("c", "work")
	receive(t, held.started)
	news := request("c", "the build has ended")
	news.Steer, news.Cause = true, &event.Cause{Kind: "job", TaskID: "j1"}
	a.submit(news)
	close(held.release)
	a.wait(id)
	if results := factsOf[event.ToolFinished](a, id); len(results) != 2 || results[1].Outcome != event.ToolOK {
		t.Errorf("results = %+v", results)
	}
	expectText(t, a.lastRequest().Last().Text, "the build has ended")
}
