package host_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
)

func TestTurnsOfOneConversationRunInOrder(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, obey, "", held)
	a.send("c", "Held {}")
	a.send("c", "second")
	third := a.send("c", "third")
	receive(t, held.started)
	expectAnswer(t, a.ask("other", "meanwhile"), "echo meanwhile")
	close(held.release)

	expectAnswer(t, a.wait(third), "echo third")
	want := "user: Held {} | assistant:  | tool: released | assistant: result: released | user: second | assistant: echo second | user: third"
	if got := transcript(a.lastRequest()); got != want {
		t.Errorf("the model saw %s", got)
	}
}

func TestConversationsRunInParallel(t *testing.T) {
	const conversations = 20
	var allWaiting sync.WaitGroup
	allWaiting.Add(conversations)
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		allWaiting.Done()
		allWaiting.Wait()
		return echo(req)
	}, "")
	var ids []string
	for i := range conversations {
		ids = append(ids, a.send(fmt.Sprint("c", i), fmt.Sprint(i)))
	}
	for i, id := range ids {
		expectAnswer(t, a.wait(id), fmt.Sprint("echo ", i))
	}
}

func TestCancelActsAtOnceAndAheadOfTheQueue(t *testing.T) {
	a := newAgent(t, obey, "")
	live := a.send("c", `Bash {"command":"trap '' TERM; sleep 600"}`)
	a.send("c", "never asked")
	next[event.ToolStarted](a.watch(live))

	runs := must(a.CancelConversation(a.ctx, "c"))
	if len(runs) != 2 {
		t.Fatalf("cancelled %d runs", len(runs))
	}
	for _, run := range runs {
		if run.Status != event.Cancelled || run.FailureKind != event.CancelledByUser || run.Delivery != event.DeliveryQuiet {
			t.Errorf("run = %+v", run)
		}
	}
	expectAnswer(t, a.ask("c", "again"), "echo again")
	seen := transcript(a.lastRequest())
	expectText(t, seen, "outcome unknown", "ended without an answer: cancelled")
	if strings.Contains(seen, "never asked") {
		t.Errorf("the model saw a message that was cancelled in the queue: %s", seen)
	}
}

func TestCancelKeepsWhatHadStreamed(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "Once upon", Hang: true}, fakemodel.Reply{Text: "a time"}), "")
	req := request("c", "a story")
	req.ID = "story"
	stream := a.watch(req.ID)
	a.submit(req)
	for text := ""; text != "Once upon"; {
		text += next[event.Delta](stream).Text
	}
	must(a.Cancel(a.ctx, req.ID))
	a.ask("c", "go on")
	expectText(t, a.lastRequest().Messages[1].Text, "Once upon")
}

func steering(text string) event.Request {
	req := request("c", text)
	req.Steer = true
	return req
}

func TestSteeringEntersAtTheNextToolBoundary(t *testing.T) {
	held := newHeldTool(tool.Execute)
	both := fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Held", `{}`), fakemodel.Call("Write", `{"file_path":"x","content":"x"}`)}}
	a := newAgent(t, fakemodel.Replies(both, fakemodel.Reply{Text: "understood"}), "", held)
	live := a.send("c", "do both")
	receive(t, held.started)
	steer := a.submit(steering("do not write"))
	close(held.release)

	expectAnswer(t, a.wait(live), "understood")
	if run := a.wait(steer); run.SteeredInto != live || run.Status != event.Succeeded {
		t.Errorf("steering run = %+v", run)
	}
	if got := lastLine(a.lastRequest().Last()); got != "do not write" || len(a.model.Requests()) != 2 || a.read("x") != "" {
		t.Errorf("last message %q after %d requests, file %q", got, len(a.model.Requests()), a.read("x"))
	}
}

func TestSteeringWithNoBoundaryIsTheNextTurn(t *testing.T) {
	finish := make(chan struct{})
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "first", Until: finish}, fakemodel.Reply{Text: "second"}), "")
	live := a.send("c", "hello")
	steer := a.submit(steering("and this"))
	close(finish)
	expectAnswer(t, a.wait(live), "first")
	expectAnswer(t, a.wait(steer), "second")
}

func TestQueuesAreBounded(t *testing.T) {
	hang := fakemodel.Replies(fakemodel.Reply{Hang: true})
	t.Run("conversation", func(t *testing.T) {
		a := newAgent(t, hang, "")
		for range 65 {
			a.send("c", "x")
		}
		if _, err := a.Submit(a.ctx, request("c", "x")); !errors.Is(err, channel.ErrQueueFull) {
			t.Fatalf("66th message: %v", err)
		}
		a.send("other", "x")
	})
	t.Run("channel", func(t *testing.T) {
		a := newAgent(t, hang, `"concurrency": {"maxConcurrentRuns": 1, "maxPendingRuns": 1}`)
		first := a.send("a", "x")
		next[event.Started](a.watch(first))
		waiting := a.send("b", "x")
		_, err := a.Submit(a.ctx, request("c", "x"))
		if !errors.Is(err, channel.ErrQueueFull) || must(a.Run(a.ctx, waiting)).Status != event.Queued {
			t.Fatalf("third request: %v", err)
		}
		expectText(t, err.Error(), "concurrency.maxPendingRuns")
		a.submit(event.Request{Channel: "another", ConversationID: "d", Text: "x"})

		must(a.Cancel(a.ctx, first))
		next[event.Started](a.watch(waiting))
		a.send("c", "x")
	})
}

func TestBadRequestsAreRefusedWithTheCause(t *testing.T) {
	a := newAgent(t, echo, "")
	taken := a.ask("c", "x").ID
	for want, change := range map[string]func(*event.Request){
		"empty":           func(r *event.Request) { r.Text = " \n" },
		"the limit is":    func(r *event.Request) { r.Text = strings.Repeat("x", 3<<20) },
		"one line":        func(r *event.Request) { r.ConversationID = "a\x1b[2Jb" },
		"letters, digits": func(r *event.Request) { r.ID = "../x" },
		"another run":     func(r *event.Request) { r.ID = taken },
		"nowhere":         func(r *event.Request) { r.Model = "nowhere:m" },
		"effort":          func(r *event.Request) { r.Effort = "extreme" },
		"mode":            func(r *event.Request) { r.Mode = "anything" },
		"not a PNG":       func(r *event.Request) { r.Images = []event.Image{{MediaType: "image/png", Data: []byte("text")}} },
	} {
		req := request("c", "x")
		change(&req)
		if _, err := a.Submit(a.ctx, req); !errors.Is(err, channel.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	expectAnswer(t, a.ask("c", "still here"), "echo still here")
}

func TestPrefixIsTheSameAcrossTimeConversationsAndRestarts(t *testing.T) {
	a := newFolder(t, echo, `"context": {"soulPath": "SOUL.md"}`)
	a.write("SOUL.md", "Be kind.\n")
	a.write("IDENTITY.md", "# Fern\n\nYou water plants.\n")
	a.start()
	a.ask("c", "one")
	a.ahead.Store(int64(50 * time.Hour))
	a.write("IDENTITY.md", "\uFEFF# Fern\r\n\r\nYou water plants.\r\n")
	a.restart()
	a.wait(a.submit(event.Request{Channel: "elsewhere", ConversationID: "d", Text: "two"}))
	a.ask("c", "three")

	type body struct {
		Tools    json.RawMessage
		Messages []json.RawMessage
	}
	var sent [3]body
	for i, req := range a.model.Requests() {
		must(0, json.Unmarshal(req.Body, &sent[i]))
		if !bytes.Equal(sent[i].Tools, sent[0].Tools) || !bytes.Equal(sent[i].Messages[0], sent[0].Messages[0]) {
			t.Errorf("request %d has another prefix: %s", i, sent[i].Messages[0])
		}
	}
	if !bytes.Equal(sent[0].Messages[1], sent[2].Messages[1]) {
		t.Errorf("the first message changed to %s", sent[2].Messages[1])
	}
	expectText(t, a.lastRequest().System, "Be kind.\n\n# Fern\n\nYou water plants.")
	expectText(t, a.model.Requests()[1].Last().Text, a.options.Now().Format(time.DateOnly), "via elsewhere")
}

func TestDailyRollover(t *testing.T) {
	a := newFolder(t, echo, `"runtime": {"session": {"rollover": "daily", "rolloverTimezone": "Asia/Tokyo", "rolloverNotice": true}}`)
	at := func(utc string) { a.ahead.Store(int64(time.Until(must(time.Parse(time.DateTime, utc))))) }
	at("2026-03-01 14:00:00")
	a.start()
	expectAnswer(t, a.ask("c", "one"), "echo one")
	if run := a.ask("c", "two"); run.ConversationID != "c#2026-03-01" || len(a.lastRequest().Messages) != 3 {
		t.Errorf("same day: %s saw %s", run.ConversationID, transcript(a.lastRequest()))
	}
	at("2026-03-01 15:30:00")
	run := a.ask("c", "three")
	if run.ConversationID != "c#2026-03-02" || transcript(a.lastRequest()) != "user: three" {
		t.Errorf("next day: %s saw %s", run.ConversationID, transcript(a.lastRequest()))
	}
	expectText(t, run.Text, "A new day", "echo three")
	expectAnswer(t, a.ask("c", "four"), "echo four")
}

func TestPerMessageModeKeepsWordsAndDropsToolUse(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(calling("Glob", `{"pattern":"*"}`), fakemodel.Reply{Text: "done"}), `"runtime": {"session": {"mode": "per-message"}}`)
	a.ask("c", "look")
	a.ask("c", "thanks")
	if got := transcript(a.lastRequest()); got != "user: look | assistant: done | user: thanks" {
		t.Errorf("the model saw %s", got)
	}
}

func tinyPNG() []byte {
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	return picture.Bytes()
}

func TestImagesReachTheModelAndCannotLockAConversation(t *testing.T) {
	req := request("c", "what is this?")
	req.Images = []event.Image{{Data: tinyPNG()}}
	sighted := newAgent(t, echo, "")
	sighted.wait(sighted.submit(req))
	if got := sighted.lastRequest().Last().Images; len(got) != 1 || got[0].MediaType != "image/png" || !bytes.Equal(got[0].Data, tinyPNG()) {
		t.Errorf("images = %v", got)
	}

	blind := newFolder(t, echo, "", fakemodel.NoVision)
	blind.start()
	expectFailure(t, blind.wait(blind.submit(req)), event.ProviderRefused, "image")
	expectAnswer(t, blind.ask("c", "never mind"), "echo never mind")
}

func TestRunTimeLimit(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Hang: true}), "")
	req := request("c", "x")
	req.MaxRunMs = 20
	expectFailure(t, a.wait(a.submit(req)), event.Timeout, "maxRunMs")
}

func TestStopLeavesNoGoroutine(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("work", func(t *testing.T) {
		held := newHeldTool(tool.Execute)
		a := newAgent(t, obey, `"webhook": {"enabled": true}`, held)
		a.watch(a.send("c", "Held {}"))
		a.send("c", "queued")
		receive(t, held.started)
	})
	goleak.VerifyNone(t, before)
}
