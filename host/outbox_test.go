package host_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// chatChannel is an embedder's channel. It cuts messages at "/", and each send takes the next fault, if there is one.
type chatChannel struct {
	arrived chan channel.Part
	faults  chan error
	agent   channel.Agent
}

var errHang = errors.New("hang until the host stops")

func newChatChannel(faults ...error) *chatChannel {
	c := &chatChannel{arrived: make(chan channel.Part, 100), faults: make(chan error, len(faults))}
	for _, fault := range faults {
		c.faults <- fault
	}
	return c
}

func (*chatChannel) Name() string                                   { return "chat" }
func (c *chatChannel) Start(_ context.Context, agent channel.Agent) { c.agent = agent }
func (*chatChannel) Stop(context.Context) error                     { return nil }
func (*chatChannel) Status() channel.Status                         { return channel.Status{State: channel.Running} }
func (*chatChannel) Split(text string) []string                     { return strings.Split(text, "/") }

func (c *chatChannel) Send(ctx context.Context, part channel.Part) (fault error) {
	select {
	case fault = <-c.faults:
	default:
	}
	if _, refused := errors.AsType[*channel.SendError](fault); !refused {
		c.arrived <- part
	}
	if errors.Is(fault, errHang) {
		<-ctx.Done()
	}
	return fault
}

// posts reads n parts, marking possible repeats with "?".
func (c *chatChannel) posts(t *testing.T, n int) string {
	var texts []string
	for range n {
		part := receive(t, c.arrived)
		if part.PossibleRepeat {
			part.Text += "?"
		}
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, " ")
}

func toChat(text string) event.Request {
	req := request("chat:1", text)
	req.DeliverTo = &event.Destination{Channel: "chat", ConversationID: "chat:1"}
	return req
}

func newChatAgent(t *testing.T, faults ...error) (*agent, *chatChannel) {
	chat := newChatChannel(faults...)
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: lastLine(req.Last())} }, "")
	a.options.Channels = []channel.Channel{chat}
	a.start()
	return a, chat
}

func (a *agent) delivery(id string) event.Delivery {
	next[event.DeliveryEnded](a.watch(id))
	return must(a.Run(a.ctx, id)).Delivery
}

func TestOutboxResumesAtTheFailedPartAndKeepsOrder(t *testing.T) {
	for want, fault := range map[string]error{
		"a b c d":    &channel.SendError{Message: "rate limited"},
		"a b b? c d": errors.New("the connection broke"),
	} {
		a, chat := newChatAgent(t, nil, fault)
		first := a.submit(toChat("a/b/c"))
		a.submit(toChat("d"))
		if got := chat.posts(t, len(strings.Fields(want))); got != want || a.delivery(first) != event.Delivered || len(a.model.Requests()) != 2 {
			t.Errorf("posted %s after %d model calls, want %s", got, len(a.model.Requests()), want)
		}
	}
}

func TestSendCutShortByARestartIsMarkedAsAPossibleRepeat(t *testing.T) {
	a, chat := newChatAgent(t, nil, errHang)
	id := a.submit(toChat("a/b/c"))
	before := chat.posts(t, 2)
	if run := a.wait(id); run.Delivery != event.DeliveryPending {
		t.Errorf("delivery is %s in the middle of the send", run.Delivery)
	}
	a.restart()
	if got := before + " " + chat.posts(t, 2); got != "a b b? c" || a.delivery(id) != event.Delivered || len(a.model.Requests()) != 1 {
		t.Errorf("posted %s after %d model calls", got, len(a.model.Requests()))
	}
}

func TestUndeliverableAnswerFailsItsDeliveryAndNotItsRun(t *testing.T) {
	a, chat := newChatAgent(t, &channel.SendError{Message: "chat not found", Permanent: true}, &channel.SendError{Message: "come back later", RetryAfter: 48 * time.Hour})
	lost := toChat("x")
	lost.DeliverTo.Channel = "pigeon"
	for _, test := range []struct {
		req  event.Request
		want string
	}{{toChat("x"), "chat not found"}, {toChat("x"), "not delivered within a day"}, {lost, `no channel named "pigeon"`}} {
		id := a.submit(test.req)
		if a.delivery(id) != event.DeliveryFailed || a.wait(id).Status != event.Succeeded {
			t.Errorf("run = %+v", a.wait(id))
		}
		expectText(t, factsOf[event.DeliveryEnded](a, id)[0].Error, test.want)
	}
	a.submit(toChat("next"))
	if got := chat.posts(t, 1); got != "next" {
		t.Errorf("posted %s", got)
	}
}

func TestWebhookNotifiesUnlessThereIsNothingToReport(t *testing.T) {
	chat := newChatChannel()
	a := newFolder(t, fakemodel.Replies(fakemodel.Reply{Text: "All fine.\n nothing_to_report \n"}, fakemodel.Reply{Text: "the disk is full"}),
		`"webhook": {"enabled": true, "notify": true, "notifyConversationId": "chat:7"}`)
	a.options.Channels = []channel.Channel{chat}
	a.start()
	if run := a.wait(a.post(`{"text":"check"}`).RequestID); run.Delivery != event.DeliveryQuiet {
		t.Errorf("delivery is %s", run.Delivery)
	}
	a.post(`{"text":"check"}`)
	if part := receive(t, chat.arrived); part != (channel.Part{ConversationID: "chat:7", Text: "the disk is full", Whole: "the disk is full", Notification: true}) {
		t.Errorf("posted %+v", part)
	}
}
