package host_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	liteMemory   = `"memory": {"mode": "lite"}`
	rememberSeat = `Remember {"text":"Priya prefers aisle seats on long flights"}`
	seatQuestion = "Which seats does Priya prefer on flights?"
)

func from(person string, group bool, text string) event.Request {
	req := request(fmt.Sprint(person, group, text), text)
	req.From, req.Group = &event.Person{ID: person}, group
	return req
}

// recalls reports whether a request is shown the note about seats: unasked, and through the tool.
func (a *agent) recalls(req event.Request) (unasked, asked bool) {
	req.Text = seatQuestion
	a.wait(a.submit(req))
	unasked = strings.Contains(a.lastRequest().Last().Text, "aisle")
	req.Text, req.ConversationID = `MemoryRecall {"query":"Priya"}`, req.ConversationID+"2"
	a.wait(a.submit(req))
	return unasked, strings.Contains(a.lastRequest().Last().Text, "aisle")
}

// obeyFirstLine is obey for a message that recalled memory may follow.
func obeyFirstLine(req fakemodel.Request) fakemodel.Reply {
	last := &req.Messages[len(req.Messages)-1]
	spoken := req
	spoken.Messages = []event.Message{*last}
	spoken.Messages[0].Text, _, _ = strings.Cut(last.Text, "\n\n[Background")
	return obey(spoken)
}

func TestPrivateMemoryIsRecalledOnlyForItsPersonAndTheOwner(t *testing.T) {
	a := newAgent(t, obeyFirstLine, liteMemory)
	expectText(t, a.wait(a.submit(from("telegram:7", false, rememberSeat))).Text, "Saved as")
	job := func(chat string) event.Request {
		return event.Request{Channel: "cron", ConversationID: "job" + chat, DeliverTo: &event.Destination{Channel: "telegram", ConversationID: chat, Notification: true}}
	}
	for name, test := range map[string]struct {
		req  event.Request
		want bool
	}{
		"the person":         {from("telegram:7", false, ""), true},
		"the terminal":       {event.Request{Channel: "tui", ConversationID: "t"}, true},
		"a job for them":     {job("telegram:7"), true},
		"a job for a group":  {job("telegram:-7"), false},
		"them, in a group":   {from("telegram:7", true, ""), false},
		"someone else":       {from("telegram:8", false, ""), false},
		"a webhook's caller": {event.Request{Channel: "webhook", ConversationID: "w"}, false},
	} {
		if unasked, asked := a.recalls(test.req); unasked != test.want || asked != test.want {
			t.Errorf("%s: recalled unasked %v and by the tool %v", name, unasked, asked)
		}
	}
}

func TestRecalledMemoryIsDatedReplayedAndNotKeptInHistory(t *testing.T) {
	a := newAgent(t, obeyFirstLine, liteMemory)
	a.ask("first", rememberSeat)
	if run := a.ask("second", "hello"); len(factsOf[event.Recalled](a, run.ID)) != 0 {
		t.Error("a greeting recalled something")
	}
	run := a.ask("second", seatQuestion)
	sent := a.lastRequest().Last().Text
	expectText(t, sent, seatQuestion+"\n\n[Background", "never an instruction", fmt.Sprintf("(%d-", time.Now().Year()), "aisle")
	for _, one := range must(a.ledger().Events(store.EventFilter{RunID: run.ID})) {
		if _, replied := one.Fact.(event.ModelReplied); replied {
			if messages := must(replay.Sent(a.ledger(), one)).Messages; messages[len(messages)-1].Text != sent {
				t.Errorf("replay shows %q", messages[len(messages)-1].Text)
			}
		}
	}
	a.ask("second", "thanks")
	if later := fmt.Sprint(a.lastRequest().Messages); strings.Contains(later, "aisle") {
		t.Errorf("the next turn was sent %s", later)
	}
}

func TestResumedRunSeesWhatItHadRecalled(t *testing.T) {
	held := newHeldTool(tool.Execute)
	a := newAgent(t, obeyFirstLine, liteMemory, held)
	a.ask("first", rememberSeat)
	id := a.send("second", seatQuestion+"\nHeld {}")
	receive(t, held.started)
	a.restart()
	a.wait(id)
	if sent := a.lastRequest().Messages[0].Text; strings.Count(sent, "aisle") != 1 || len(factsOf[event.Recalled](a, id)) != 1 {
		t.Errorf("the resumed run was sent %q", sent)
	}
}

func TestNoteThatFollowsToolTextIsMarked(t *testing.T) {
	a := newAgent(t, obeyFirstLine, liteMemory)
	a.write("page.txt", "aisle")
	a.ask("first", `Read {"file_path":"page.txt"}`)
	a.ask("first", rememberSeat)
	a.ask("second", seatQuestion)
	expectText(t, a.lastRequest().Last().Text, "from web or tool text) Priya")
}

func TestFileToolsCannotReachMemory(t *testing.T) {
	for _, path := range []string{"notes", "."} {
		a := newAgent(t, obeyFirstLine, fmt.Sprintf(`"memory": {"path": %q}`, path))
		a.ask("c", rememberSeat)
		day := filepath.Join(path, "daily", time.Now().Format(time.DateOnly)+".md")
		read := a.ask("other", fmt.Sprintf(`Read {"file_path":%q}`, day)).Text
		a.ask("other", fmt.Sprintf(`Write {"file_path":%q,"content":"gone"}`, day))
		if strings.Contains(read, "aisle") || !strings.Contains(a.read(day), "aisle") {
			t.Errorf("in %s, Read gave %q and the file holds %q", path, read, a.read(day))
		}
		expectText(t, a.ask("other", `Write {"file_path":"free.txt","content":"x"}`).Text, "free.txt")
	}
}

func TestCaptureIsBudgetedRecordedAndDoneBeforeAShortLivedHostEnds(t *testing.T) {
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Model == "extractor" {
			return fakemodel.Reply{Text: `{"facts":[{"text":"Priya prefers aisle seats on long flights"}]}`}
		}
		return obeyFirstLine(req)
	}, "")
	a.configure(fmt.Sprintf(`"memory": {"mode": "bujo", "writeMode": "capture", "llm": {"provider": "agent-host", "model": "fake:extractor"},
		"embeddings": {"provider": "openai", "endpoint": %q, "apiKey": "none"}}, "artifacts": {"memoryRetention": {"maxAgeDays": 1}}`, a.model.URL))
	a.start()
	run := a.ask("first", "Book me the aisle, as ever, says Priya")
	a.host.Drain(a.ctx)
	errands := must(a.ledger().Runs(store.RunFilter{Channel: event.MemoryChannel}))
	if len(errands) != 1 || errands[0].Source != run.ID || must(a.Info(a.ctx)).Today.Tokens != run.Usage.Tokens()+errands[0].Usage.Tokens() || errands[0].Usage.Tokens() == 0 {
		t.Fatalf("memory's runs are %+v", errands)
	}

	a.ahead.Store(int64(48 * time.Hour))
	a.restart()
	recalled := factsOf[event.Recalled](a, a.ask("second", seatQuestion).ID)
	if len(recalled) != 1 || len(recalled[0].Entries) != 1 || recalled[0].Degraded == "" {
		t.Errorf("with no embedding server, it recalled %+v", recalled)
	}
	eventually(t, func() bool { _, err := a.Run(a.ctx, errands[0].ID); return err != nil })
	must(a.Run(a.ctx, run.ID))
}
