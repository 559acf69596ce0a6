package host_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
)

func (a *agent) runWithText(req event.Request, text string) event.Run {
	req.Text = text
	return a.wait(a.submit(req))
}

func TestOnlyTheOwnerSharesMemory(t *testing.T) {
	t.Parallel()
	a := newAgent(t, obeyFirstLine, liteMemory)
	const share = `Remember {"text":"Priya prefers aisle seats on long flights","shared":true}`
	terminal := event.Request{Channel: "tui", ConversationID: "books"}
	a.runWithText(terminal, rememberSeat)
	for _, req := range []event.Request{
		newChatRequest("telegram:7", "telegram:7", false), newChatRequest("telegram:-7", "telegram:7", true),
		{Channel: "webhook", ConversationID: "hook"}, {Channel: "tui", ConversationID: "telegram:-7"},
	} {
		expectText(t, a.runWithText(req, share).Text, "only the owner can set shared")
	}
	if automatic, byTool := a.recalls(newChatRequest("telegram:-8", "telegram:7", true)); automatic || byTool {
		t.Errorf("before sharing, recalled automatically: %v, by the tool: %v", automatic, byTool)
	}
	expectText(t, a.runWithText(terminal, share).Text, "Saved as")
	if automatic, byTool := a.recalls(newChatRequest("telegram:-9", "telegram:7", true)); !automatic || !byTool {
		t.Errorf("after sharing, recalled automatically: %v, by the tool: %v", automatic, byTool)
	}
}

func TestCallersGet403ForOtherConversations(t *testing.T) {
	t.Parallel()
	provider := newA2AProvider(t, echo, "")
	a := provider.agent
	a.configure(webhookOn + `, "openaiApi": {"enabled": true}`)
	a.restart()
	a.runWithText(newChatRequest("telegram:500", "telegram:500", false), "my diagnosis")
	a.runWithText(event.Request{Channel: "ask", ConversationID: "a2a:books"}, "my salary")
	post := func(conversationID string) hookReply {
		return a.post(fmt.Sprintf(`{"text": "hi", "conversationId": %q}`, conversationID))
	}
	// The last three have no run yet, and are reserved.
	for _, conversationID := range []string{"telegram:500", "a2a:books", "telegram:501", "tui-agent", "cron:digest:1"} {
		reply := post(conversationID)
		expectReply(t, reply, http.StatusForbidden, "failed")
		expectText(t, reply.Error, "webhook.allowedConversations")
	}
	expectReply(t, post("orders"), http.StatusOK, "succeeded")
	expectReply(t, post("orders"), http.StatusOK, "succeeded")
	expectText(t, a.completion(http.StatusForbidden, apiBody("", "hi"), "X-Conversation-Id", "orders").Error.Message, "openaiApi.allowedConversations")
	message := a2aMessage("m", "books", "hi")
	for path, body := range map[string]string{"/a2a/json-rpc": a2aCall("SendMessage", message), "/a2a/rest/message:send": message} {
		if status, reply := provider.fetch("POST", path, body); status != http.StatusForbidden || !strings.Contains(string(reply), "allowedConversations") {
			t.Errorf("%s returned %d: %s", path, status, reply)
		}
	}

	a.configure(`"webhook": {"allowedConversations": ["telegram:5*"]}`)
	a.restart()
	expectReply(t, post("telegram:500"), http.StatusOK, "succeeded")
	expectText(t, transcript(a.lastRequest()), "my diagnosis")
	expectReply(t, post("a2a:books"), http.StatusForbidden, "failed")
}

func TestChangingOwnersChangesWhatAChatReads(t *testing.T) {
	t.Parallel()
	a := newAgent(t, obeyFirstLine, liteMemory)
	chat := newChatRequest("telegram:42", "telegram:42", false)
	const recall = `MemoryRecall {"query":"prefers"}`
	a.runWithText(event.Request{Channel: "tui", ConversationID: "books"}, rememberSeat)
	a.runWithText(chat, `Remember {"text":"Ada prefers tea"}`)

	a.configure(`"agent": {"owners": ["telegram:42"]}`)
	a.restart()
	a.runWithText(chat, `Remember {"text":"The owner prefers cash"}`)
	ownerRun := a.runWithText(chat, recall)
	expectText(t, ownerRun.Text, "aisle", "tea", "cash")
	expectText(t, transcript(a.lastRequest()), `Remember {"text":"Ada prefers tea"}`)

	a.configure(`"agent": {"owners": []}`)
	a.restart()
	requestCount := len(a.model.Requests())
	expectText(t, a.runWithText(chat, recall).Text, "tea")
	for _, text := range []string{`RunHistory {}`, `SessionHistory {"query":"prefers"}`, fmt.Sprintf(`RunHistory {"runId":%q}`, ownerRun.ID)} {
		a.runWithText(chat, text)
	}
	for _, sent := range a.model.Requests()[requestCount:] {
		if body := string(sent.Body); strings.Contains(body, "aisle") || strings.Contains(body, "prefers cash") {
			t.Fatalf("the removed chat was sent the owner's text: %s", transcript(sent))
		}
	}
}

func TestSandboxedCommandReadsOnlyItsOwnAttachments(t *testing.T) {
	t.Parallel()
	a := newAgent(t, obey, `"sandbox": {}`)
	if must(a.Info(a.ctx)).Sandbox == "blocked" {
		t.Skip("needs a working sandbox engine")
	}
	for _, personID := range []string{"telegram:1", "telegram:2"} {
		req := newChatRequest(personID, personID, false)
		req.Background = must(attach.Save(a.options.Config, personID, "a.txt", "", strings.NewReader("file of "+personID), 100)).Line()
		a.runWithText(req, "a file")
	}
	const command = `Bash {"command":"cat .mono-agent/artifacts/attachments/*/a.txt"}`
	text := a.runWithText(newChatRequest("telegram:2", "telegram:2", false), command).Text
	if !strings.Contains(text, "file of telegram:2") || strings.Contains(text, "file of telegram:1") {
		t.Errorf("telegram:2 read %q", text)
	}
	expectText(t, a.runWithText(event.Request{Channel: "tui", ConversationID: "books"}, command).Text, "file of telegram:1", "file of telegram:2")
}

func TestJobLogIsReadableOnlyByItsAudience(t *testing.T) {
	t.Parallel()
	a := newAgent(t, obey, `"processJobs": {"enabled": true}`)
	chat := newChatRequest("telegram:1", "telegram:1", false)
	chat.DeliverTo = &event.Destination{Channel: "telegram", ConversationID: "telegram:1"}
	expectText(t, a.runWithText(chat, `Bash {"command":"echo salary-$((6*7))","background":true}`).Text, "result: ")
	const grep = `Grep {"pattern":"salary","output_mode":"content","path":".mono-agent/artifacts/tool-output"}`
	eventually(t, func() bool { return strings.Contains(a.runWithText(chat, grep).Text, "salary-42") })
	if text := a.runWithText(newChatRequest("telegram:2", "telegram:2", false), grep).Text; strings.Contains(text, "salary-42") {
		t.Errorf("another user read %q", text)
	}
}

func TestReleasedMemoryBecomesPrivate(t *testing.T) {
	t.Parallel()
	a := newFolder(t, obeyFirstLine, liteMemory)
	must(0, os.CopyFS(filepath.Join(a.dir, ".mono-agent"), os.DirFS("../testdata/released/1.0.0/orchard/.mono-agent")))
	a.start()
	const recall = `MemoryRecall {"query":"quince harvest"}`
	expectText(t, a.runWithText(event.Request{Channel: "tui", ConversationID: "new"}, recall).Text, "north wall", "Monday")
	expectText(t, a.runWithText(newChatRequest("telegram:-1", "telegram:42", true), recall).Text, "Nothing in memory")
	if text := a.runWithText(newChatRequest("telegram:42", "telegram:42", false), recall).Text; !strings.Contains(text, "Monday") || strings.Contains(text, "north wall") {
		t.Errorf("the private chat recalled %q", text)
	}
}

func TestValidateSuggestsOwners(t *testing.T) {
	t.Parallel()
	a := newFolder(t, echo, `"telegram": {"enabled": true, "allowedChatIds": [-5, 42]}`)
	hasHint := func() bool {
		report := doctor.Examine(a.ctx, doctor.Options{Config: config.Options{Path: a.dir, Environ: []string{"HOME=" + t.TempDir()}}, Offline: true})
		return strings.Contains(fmt.Sprint(report.Sections), `"agent": {"owners": ["telegram:42"]}`)
	}
	if !hasHint() {
		t.Error("no hint without agent.owners")
	}
	if a.configure(`"agent": {"owners": []}`); hasHint() {
		t.Error("a hint although agent.owners is set")
	}
}
