package host_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

func TestErasureRemovesARefusedCommandFromHealth(t *testing.T) {
	for _, operation := range []string{"delete", "forget"} {
		t.Run(operation, func(t *testing.T) {
			t.Parallel()
			a, chat := newOwnedAgent(t, scriptMedicalFact, `"memory": {"mode": "lite"}`)
			a.write(config.FileName, strings.Replace(a.read(config.FileName), `"mode":"bypassPermissions"`, `"allow":["Remember"]`, 1))
			a.start()
			req := event.Request{Channel: "cron", Source: "nightly", ConversationID: "cron:nightly"}
			entryID := a.saveMedicalFact(req)
			req.Text = `Bash {"command": "touch sarcoidosis"}`
			a.wait(a.submit(req))
			expectText(t, receiveNotice(t, chat), "Bash(touch sarcoidosis)")

			if operation == "delete" {
				must(a.DeleteConversation(a.ctx, req.ConversationID))
			} else {
				must(a.Forget(a.ctx, client.ForgetRequest{IDs: []string{entryID}}))
			}
			a.expectNoCopy()
			a.expectProblem(client.ProblemPermission, "cron nightly", "bypassPermissions")
			if fix := must(a.Info(a.ctx)).Problems[0].Fix; strings.Contains(fix, "sarcoidosis") {
				t.Errorf("the fix still quotes the command: %s", fix)
			}
			a.stop()
			a.expectNoCopy()
		})
	}
}

func TestErasureNamesTheLedgerThatASalvageKept(t *testing.T) {
	t.Parallel()
	a := newAgent(t, scriptMedicalFact, erasureSettings)
	entryID := a.saveMedicalFact(newOwnerRequest("private", ""))
	path := filepath.Join(a.dir, ".mono-agent", store.DamagedDirectory, "agent-1.db")
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(medicalFact), 0o600))

	forgotten := must(a.Forget(a.ctx, client.ForgetRequest{IDs: []string{entryID}}))
	deleted := must(a.DeleteConversation(a.ctx, "private"))
	expected := a.findFiles("sarcoidosis")
	if len(expected) != 1 || !slices.Equal(forgotten.RemainingCopies, expected) || !slices.Equal(deleted.RemainingCopies, expected) {
		t.Errorf("RemainingCopies = %v and %v, expected %v", forgotten.RemainingCopies, deleted.RemainingCopies, expected)
	}
}

func TestErasureAnswersARepeatedIdempotencyKeyWithGone(t *testing.T) {
	t.Parallel()
	a := newAgent(t, echo, webhookOn)
	expectReply(t, a.post(`{"text": "hello", "conversationId": "orders"}`, "Idempotency-Key", "k"), 200, "succeeded")
	must(a.DeleteConversation(a.ctx, "orders"))
	for _, mode := range []string{"sync", "async"} {
		expectReply(t, a.post(`{"text": "hello", "conversationId": "orders", "mode": "`+mode+`"}`, "Idempotency-Key", "k"), 410, "failed")
	}
	expectReply(t, a.post("sarcoidosis", "Idempotency-Key", "k", "Content-Type", "audio/ogg"), 410, "failed")
	a.expectNoCopy()
	if count := len(a.model.Requests()); count != 1 {
		t.Errorf("the model got %d requests, expected 1", count)
	}
}

func TestErasureAnswersARepeatedOpenAIKeyWithGone(t *testing.T) {
	t.Parallel()
	a := newAgent(t, echo, apiOn)
	first := a.completion(200, apiBody("", "hello"), "Idempotency-Key", "k")
	must(a.DeleteConversation(a.ctx, must(a.Run(a.ctx, first.runID())).BaseConversationID))
	for _, fields := range []string{"", `"stream": true,`} {
		expectText(t, a.completion(410, apiBody(fields, "hello"), "Idempotency-Key", "k").Error.Message, "has been deleted")
	}
}
