package host_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	erasureSettings = `"memory": {"mode": "lite", "writeMode": "append-host-summary"}, "permissions": {"mode": "bypassPermissions"}`
	medicalMessage  = "I was diagnosed with sarcoidosis last spring. My cat is called Biscuit."
	medicalFact     = "The user has sarcoidosis"
)

// findFiles returns the files of the agent directory that contain text in any case.
func (a *agent) findFiles(text string) (paths []string) {
	must(0, filepath.WalkDir(a.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // the host may delete a temporary file during the walk
		}
		if content, _ := os.ReadFile(path); bytes.Contains(bytes.ToLower(content), []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func (a *agent) expectNoCopy() {
	const text = "sarcoidosis"
	a.t.Helper()
	if paths := a.findFiles(text); len(paths) > 0 {
		a.t.Errorf("%q is in %v", text, paths)
	}
}

func joinMessages(req fakemodel.Request) string {
	var text strings.Builder
	for _, message := range req.Messages {
		text.WriteString(message.Text + "\n")
		for _, call := range message.ToolCalls {
			text.Write(call.Arguments)
		}
	}
	return text.String()
}

// scriptMedicalFact saves medicalFact and echoes it in other words. It otherwise makes the call that a message spells out.
func scriptMedicalFact(req fakemodel.Request) fakemodel.Reply {
	switch last := req.Last(); {
	case last.Role == event.User && strings.Contains(last.Text, medicalMessage) && !strings.Contains(last.Text, "[Background"):
		return calling("Remember", `{"text":"`+medicalFact+`"}`)
	case last.ToolName == "Remember":
		return fakemodel.Reply{Text: "Sorry to hear about the sarcoidosis. " + last.Text}
	}
	return obeyFirstLine(req)
}

func newOwnerRequest(conversationID, text string) event.Request {
	return event.Request{Channel: "tui", ConversationID: conversationID, Text: text}
}

// saveMedicalFact returns the id of the new entry.
func (a *agent) saveMedicalFact(req event.Request) string {
	req.Text = medicalMessage
	_, entryID, found := strings.Cut(a.wait(a.submit(req)).Text, "Saved as ")
	if !found {
		a.t.Fatal("the fact was not saved")
	}
	return strings.TrimSuffix(entryID, ".")
}

func TestDeleteConversationLeavesNoCopyWhileTheHostRuns(t *testing.T) {
	blockingTool := newHeldTool(tool.Execute)
	a := newAgent(t, scriptMedicalFact, erasureSettings+`, "runtime": {"session": {"rollover": "daily"}}, "processJobs": {"enabled": true}`, blockingTool)
	first := newOwnerRequest("private", "")
	first.DedupeKey = "message-1"
	a.saveMedicalFact(first)
	a.ahead.Store(int64(48 * time.Hour))
	for _, text := range []string{
		`Bash {"command":"yes sarcoidosis | head -c 300000"}`,
		`Bash {"command":"echo sarcoidosis; sleep 600","background":true}`,
		`Write {"file_path":"note.txt","content":"sarcoidosis"}`,
		`Write {"file_path":"note.txt","content":"nothing"}`,
	} {
		run := a.wait(a.submit(newOwnerRequest("private", text)))
		if results := factsOf[event.ToolFinished](a, run.ID); len(results) != 1 || results[0].Outcome != event.ToolOK {
			t.Fatalf("%s gave %+v", text, results)
		}
	}
	a.wait(a.submit(newOwnerRequest("other", "a retained message")))
	a.submit(newOwnerRequest("private", `Held {"about":"sarcoidosis"}`))
	receive(t, blockingTool.started)
	a.submit(newOwnerRequest("private", "a queued message about sarcoidosis"))
	if paths := a.findFiles("sarcoidosis"); len(paths) < 5 {
		t.Fatalf("the text is only in %v", paths)
	}
	spendBefore := must(a.ledger().SpendSince(time.Time{}))

	must(a.DeleteConversation(a.ctx, "private"))
	a.expectNoCopy()
	if spend := must(a.ledger().SpendSince(time.Time{})); spend.Tokens == 0 || spend.Tokens < spendBefore.Tokens {
		t.Errorf("spend = %+v, and was %+v", spend, spendBefore)
	}
	first.Text = medicalMessage
	if repeated := must(a.Submit(a.ctx, first)); repeated.Status != event.Cancelled {
		t.Errorf("a redelivered message is %s", repeated.Status)
	}
	if runs := must(a.ledger().Runs(store.RunFilter{})); len(runs) != 1 || runs[0].Preview != "a retained message" {
		t.Errorf("runs = %+v", runs)
	}
	if _, err := a.DeleteConversation(a.ctx, "private"); !errors.Is(err, channel.ErrNotFound) {
		t.Errorf("a second deletion returned %v", err)
	}
	expectAnswer(t, a.wait(a.submit(newOwnerRequest("private", "hello"))), "echo hello")
}

func TestStartFinishesAnInterruptedDeletionBeforeItResumesRuns(t *testing.T) {
	a := newFolder(t, echo, "")
	ledger := must(store.Open(filepath.Join(a.dir, ".mono-agent"), store.Options{}))
	must(ledger.Accept(event.Request{ID: "unfinished", Channel: "tui", ConversationID: "private", Text: medicalMessage}, "private"))
	must(0, ledger.SetNote("erasure/delete/1", map[string]string{"conversationId": "private"}))
	must(0, ledger.Close())
	a.start()
	a.expectNoCopy()
	expectAnswer(t, a.ask("other", "hello"), "echo hello")
	if requestCount := len(a.model.Requests()); requestCount != 1 {
		t.Errorf("the model got %d requests, expected 1", requestCount)
	}
}

func TestForgetRemovesAFactFromHistoryAndFiles(t *testing.T) {
	a := newAgent(t, scriptMedicalFact, erasureSettings)
	entryID := a.saveMedicalFact(newOwnerRequest("c", ""))
	a.wait(a.submit(newOwnerRequest("c", "Is sarcoidosis curable?")))
	expectText(t, a.wait(a.submit(newOwnerRequest("other", `MemoryRecall {"query":"sarcoidosis"}`))).Text, medicalFact)
	must(0, a.SetTitle(a.ctx, "c", "Sarcoidosis questions"))

	must(a.Forget(a.ctx, client.ForgetRequest{IDs: []string{entryID}}))
	a.expectNoCopy()
	a.wait(a.submit(newOwnerRequest("c", "What do you know about me?")))
	if sent := joinMessages(a.lastRequest()); strings.Contains(sent, "sarcoidosis") || !strings.Contains(sent, "My cat is called Biscuit.") {
		t.Errorf("the model was sent %s", sent)
	}
	if findings := must(a.ledger().Audit(store.RunFilter{}, time.Time{})); len(findings) > 0 {
		t.Errorf("audit findings = %+v", findings)
	}
}

func TestForgetToolRedactsItsOwnTurn(t *testing.T) {
	a := newAgent(t, scriptMedicalFact, erasureSettings)
	a.saveMedicalFact(newOwnerRequest("c", ""))
	expectText(t, a.wait(a.submit(newOwnerRequest("c", `Forget {"text":"sarcoidosis"}`))).Text, "Erased.")
	if sent := joinMessages(a.lastRequest()); strings.Contains(sent, "sarcoidosis") {
		t.Errorf("after the call, the model was sent %s", sent)
	}
	a.expectNoCopy()
}

func TestForgetToolIsLimitedToItsAudience(t *testing.T) {
	a := newAgent(t, scriptMedicalFact, erasureSettings)
	newUserRequest := func(personID, text string) event.Request {
		return event.Request{Channel: "test", ConversationID: personID, From: &event.Person{ID: personID}, Text: text}
	}
	entryID := a.saveMedicalFact(newUserRequest("telegram:7", ""))
	for _, arguments := range []string{`{"ids":["` + entryID + `"]}`, `{"text":"sarcoidosis"}`} {
		if answer := a.wait(a.submit(newUserRequest("telegram:8", "Forget "+arguments))).Text; strings.Contains(answer, "Erased.") || strings.Contains(answer, medicalFact) {
			t.Errorf("another person's Forget %s gave %q", arguments, answer)
		}
	}
	// Forgetting an identical entry of their own must not reach the first person's either.
	ownEntryID := a.saveMedicalFact(newUserRequest("telegram:9", ""))
	expectText(t, a.wait(a.submit(newUserRequest("telegram:9", `Forget {"ids":["`+ownEntryID+`"]}`))).Text, "Erased.")
	expectText(t, a.wait(a.submit(newUserRequest("telegram:7", `MemoryRecall {"query":"sarcoidosis"}`))).Text, medicalFact)
	expectText(t, joinMessages(a.lastRequest()), "I was diagnosed with sarcoidosis")
}

func TestForgetRedactsAReplyThatWasInFlight(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) != "Any advice?" {
			return scriptMedicalFact(req)
		}
		close(started)
		<-release
		return fakemodel.Reply{Text: "Rest helps with sarcoidosis."}
	}, erasureSettings)
	entryID := a.saveMedicalFact(newOwnerRequest("c", ""))
	runID := a.submit(newOwnerRequest("c", "Any advice?"))
	receive(t, started)
	_, err := a.Forget(a.ctx, client.ForgetRequest{IDs: []string{entryID}})
	close(release)
	must(0, err)
	a.wait(runID)
	a.wait(a.submit(newOwnerRequest("c", "Thanks")))
	if sent := joinMessages(a.lastRequest()); strings.Contains(sent, "sarcoidosis") {
		t.Errorf("the model was sent %s", sent)
	}
	a.expectNoCopy()
}

func TestErasureReachesCapturedFactsAndMemoryRuns(t *testing.T) {
	for _, operation := range []string{"delete", "forget"} {
		t.Run(operation, func(t *testing.T) {
			a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
				if req.Model != "extractor" {
					return fakemodel.Reply{Text: "Noted: sarcoidosis."}
				}
				return fakemodel.Reply{Text: `{"facts":[{"text":"` + medicalFact + `","entities":[{"name":"Sarcoidosis","type":"condition"}]}]}`}
			}, "")
			a.configure(`"memory": {"mode": "bujo", "writeMode": "capture", "llm": {"provider": "agent-host", "model": "fake:extractor", "trace": true},
				"embeddings": {"provider": "openai", "endpoint": "` + a.model.URL + `", "apiKey": "none"}}`)
			a.start()
			a.wait(a.submit(newOwnerRequest("private", medicalMessage)))
			a.host.Drain(a.ctx)
			memoryRuns := must(a.ledger().Runs(store.RunFilter{Channel: event.MemoryChannel}))
			expectText(t, must(a.Run(a.ctx, memoryRuns[0].ID)).Text, medicalFact)
			expectText(t, a.read(".mono-agent/memory/graph.jsonl"), "Sarcoidosis")
			if operation == "delete" {
				must(a.DeleteConversation(a.ctx, "private"))
			} else {
				agentMemory := must(memory.Open(a.options.Config, memory.Options{}))
				defer agentMemory.Close()
				must(a.Forget(a.ctx, client.ForgetRequest{IDs: []string{must(agentMemory.Recent(a.ctx, 1))[0].ID}}))
			}
			a.expectNoCopy()
		})
	}
}
