package host_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

func inConsole(conversation, text string) event.Request {
	return event.Request{Channel: event.WebChannel, ConversationID: conversation, Text: text}
}

func (a *agent) lastOffered(name string) bool {
	return slices.ContainsFunc(a.lastRequest().Tools, func(spec tool.Spec) bool { return spec.Name == name })
}

func TestTheAgentTitlesAConversationUntilAPersonDoes(t *testing.T) {
	a := newAgent(t, obey, `"permissions": {"mode": "default"}, "webhook": {"apiKey": "open-sesame"}`)
	stream := must(a.Watch(a.ctx, client.Filter{ConversationID: "web:1"}))
	defer stream.Close()
	name := func(title string) string {
		return a.wait(a.submit(inConsole("web:1", `SetConversationTitle {"title": "`+title+`"}`))).Text
	}
	expectTitle := func(want string) {
		t.Helper()
		if seen, kept := next[event.Titled](stream).Title, must(a.ledger().Title(a.ctx, "web:1")); seen != want || kept != want {
			t.Fatalf("a watcher saw %q and the ledger has %q, want %q", seen, kept, want)
		}
	}
	name(`Trip\n to\u202e Lisbon`)
	expectTitle("Trip to Lisbon")
	expectText(t, name(strings.Repeat("é", 81)), "81 characters")

	must(0, a.SetTitle(a.ctx, "web:1", "Mine open-sesame"))
	expectText(t, name("Porto"), "their title stays")
	expectTitle("Mine [redacted]")

	must(0, a.SetTitle(a.ctx, "web:1", " "))
	expectTitle("")
	name("Porto")
	expectTitle("Porto")

	if err := a.SetTitle(a.ctx, "web:2", "x"); !errors.Is(err, channel.ErrNotFound) {
		t.Errorf("an unknown conversation gives %v", err)
	}
	if err := a.SetTitle(a.ctx, "web:1", strings.Repeat("x", 81)); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("a long title gives %v", err)
	}
}

func TestTheConsolesToolsAreOfferedOnlyThere(t *testing.T) {
	for settings, want := range map[string][2]bool{
		``:                                       {true, true},
		`"tools": {"allowedTools": ["Read"]}`:    {false, false},
		`"tools": {"disallowedTools": ["Read"]}`: {true, false},
		`"tools": {"disallowedTools": ["SetConversationTitle"]}`: {false, true},
	} {
		a := newAgent(t, echo, settings)
		offered := func() [2]bool {
			return [2]bool{a.lastOffered("SetConversationTitle"), a.lastOffered("PublishReplyFile")}
		}
		if a.wait(a.submit(inConsole("web:1", "hi"))); offered() != want {
			t.Errorf("%s: the console is offered %v", settings, offered())
		}
		if a.ask("c", "hi"); offered() != [2]bool{} {
			t.Errorf("%s: another channel is offered %v", settings, offered())
		}
	}
}

func TestAConsoleRunWaitsForAnAnswerAndKeepsItsFile(t *testing.T) {
	a := newAgent(t, obey, `"permissions": {"mode": "default"}`)
	id := a.submit(inConsole("web:1", `Write {"file_path": "report.csv", "content": "a,b"}`))
	a.approve(next[event.ApprovalAsked](a.watch(id)))
	a.wait(id)

	id = a.submit(inConsole("web:1", `AskUser {"questions": [{"header": "Seat", "question": "Which?", "options": [{"label": "Aisle", "description": "a"}, {"label": "Window", "description": "w"}]}]}`))
	form := next[event.FormAsked](a.watch(id))
	must(0, a.Answer(a.ctx, event.FormSettled{ID: form.ID, Answers: event.Answers{Answered: true, Answers: [][]string{{"Aisle"}}}}))
	expectText(t, a.wait(id).Text, "Aisle")

	run := a.wait(a.submit(inConsole("web:1", `PublishReplyFile {"path": "report.csv"}`)))
	expectText(t, run.Text, "will be sent")
	a.write("report.csv", "changed")
	a.restart()
	if data := must(os.ReadFile(run.Files[0].Path)); string(data) != "a,b" {
		t.Errorf("the copy holds %q", data)
	}
}

func TestTheConsoleIsTheOwner(t *testing.T) {
	a := newAgent(t, obeyFirstLine, liteMemory)
	a.wait(a.submit(from("telegram:7", false, rememberSeat)))
	if unasked, asked := a.recalls(inConsole("web:1", "")); !unasked || !asked {
		t.Errorf("recalled unasked %v and by the tool %v", unasked, asked)
	}

	b := newJobsAgent(t, obey, "")
	run := b.wait(b.submit(inConsole("web:1", `Bash {"command": "echo done", "background": true}`)))
	job := b.idIn(run.Text)
	b.expectEnd(job, "succeeded")
	if wake := b.onlyWake(job); wake.Channel != event.WebChannel || wake.ConversationID != "web:1" {
		t.Errorf("the job woke %+v", wake)
	}
}

func (a *agent) consoleConversations() []store.Conversation {
	return must(a.ledger().FindConversations(a.ctx, store.ConversationFilter{Without: []string{"cron", "webhook", "test"}}))
}

func TestEachNotificationToWebNewIsAConversationToAnswer(t *testing.T) {
	s := newScheduled(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(req.Last().Text, "report") {
			return fakemodel.Reply{Text: "\n## **Two** builds failed\nThe linker ran out of memory."}
		}
		return fakemodel.Reply{Text: lastLine(req.Last())}
	}, "")
	s.job("builds", "0 9 * * *", "report", "notify: true", "notifyConversationId: web:new")
	s.job("calm", "0 9 * * *", "NOTHING_TO_REPORT", "notify: true", "notifyConversationId: web:new")
	s.start()
	if detail := s.channel("cron").Detail; detail != "" {
		t.Errorf("cron warns: %s", detail)
	}
	s.tick("03-02 09:00", "03-03 09:00")
	eventually(t, func() bool { return must(s.Info(s.ctx)).Deliveries == client.Deliveries{} })
	s.restart()

	found := s.consoleConversations()
	if len(found) != 2 || found[0].Title != "builds: Two builds failed" || found[0].Channel != "web" || found[0].Runs != 1 || !strings.HasPrefix(found[0].ID, "web:") {
		t.Fatalf("the console has %+v", found)
	}
	first := must(s.Run(s.ctx, must(s.ledger().Runs(store.RunFilter{ConversationID: found[0].ID}))[0].ID))
	if expectText(t, first.Text, "The linker"); first.Source != "notification" {
		t.Errorf("the first run is %+v", first)
	}
	s.wait(s.submit(inConsole(found[0].ID, "Why?")))
	if told := s.lastRequest().Last().Text; strings.Count(told, "The linker") != 1 {
		t.Errorf("the model was told %q", told)
	}
	if findings := must(s.ledger().Audit(store.RunFilter{}, time.Time{})); len(findings) > 0 {
		t.Errorf("the audit finds %+v", findings)
	}
}

func TestANotificationLeftInTheOutboxArrivesOnceWithItsFile(t *testing.T) {
	a := newFolder(t, obey, "")
	a.write("report.csv", "a,b")
	a.options.Local = true // it delivers nothing, like a host that dies first
	a.start()
	a.wait(a.submit(inConsole("web:mine", "hi")))
	must(0, a.SetTitle(a.ctx, "web:mine", "Mine"))
	notify := func(to string) string {
		req := request("c", `PublishReplyFile {"path": "report.csv"}`)
		req.DeliverTo = &event.Destination{Channel: "web", ConversationID: to, Notification: true}
		return a.wait(a.submit(req)).ID
	}
	good, bad := notify("web:mine"), notify("web:")
	a.options.Local = false
	a.restart()
	if a.delivery(good) != event.Delivered || a.delivery(bad) != event.DeliveryFailed {
		t.Fatalf("the deliveries are %s and %s", a.delivery(good), a.delivery(bad))
	}
	a.restart()
	if found := a.consoleConversations(); len(found) != 1 || found[0].Title != "Mine" || found[0].Runs != 2 {
		t.Fatalf("the console has %+v", found)
	}
	arrived := must(a.Run(a.ctx, must(a.ledger().Runs(store.RunFilter{Source: "notification"}))[0].ID))
	if data := must(os.ReadFile(arrived.Files[0].Path)); string(data) != "a,b" {
		t.Errorf("the file holds %q", data)
	}
}

func TestAWebhookNotifiesTheConsole(t *testing.T) {
	a := newAgent(t, echo, `"webhook": {"enabled": true, "notify": true, "notifyConversationId": "web:new"}`)
	a.delivery(a.post(`{"text": "the door opened"}`).RequestID)
	if found := a.consoleConversations(); len(found) != 1 || found[0].Title != "webhook: echo the door opened" {
		t.Errorf("the console has %+v", found)
	}
}

func TestCronAcceptsAPluginsChat(t *testing.T) {
	a := newFolder(t, echo, `"channels": {"plugins": [{"id": "mail", "command": "cat"}]}`)
	for id, to := range map[string]string{"known": "mail:me", "unknown": "post:me", "empty": `"web:"`} {
		a.write("cron/"+id+".md", "---\nexpression: 0 9 1 1 *\nnotify: true\nnotifyConversationId: "+to+"\n---\nhi\n")
	}
	a.options.Local = true
	a.start()
	for _, job := range must(a.Cron(a.ctx)).Jobs {
		if (job.Warning == "") != (job.ID == "known") {
			t.Errorf("%s warns %q", job.ID, job.Warning)
		}
	}
}
