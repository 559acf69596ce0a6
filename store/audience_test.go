package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestMigrationAssignsAudiences(t *testing.T) {
	const attachments = `"background": "saved at /a/attachments/0123456789abcdef/a.txt\nsaved at /a/attachments/fedcba9876543210/b.txt"`
	runs := []struct {
		conversationID, channel, requestFields string
		expected                               event.Audience
	}{
		{"books", "ask", ``, "owner"},
		{"books", "webhook", ``, "owner"},
		{"telegram:500", "webhook", ``, "user:telegram:500"},
		{"telegram:42", "telegram", `"from": {"id": "telegram:42"}, ` + attachments, "user:telegram:42"},
		{"telegram:-100:7", "telegram", `"from": {"id": "telegram:42"}, "group": true, ` + attachments, "group:telegram:-100"},
		{"telegram:-100:7", "tui", ``, "group:telegram:-100"},
		{"slack:D1:1.5", "slack", `"from": {"id": "slack:U1"}`, "user:slack:U1"},
		{"slack:C1:1.5", "slack", `"from": {"id": "slack:U1"}, "group": true`, "group:slack:C1"},
		{"mail:a:b", "mail", `"from": {"id": "mail:ann"}, "group": true`, "group:mail:a:b"},
		{"orders", "webhook", ``, "caller:webhook"},
		{"alice", "openaiApi", ``, "caller:openaiApi"},
		{"digest", "cron", `"deliverTo": {"conversationId": "telegram:-100"}`, "group:telegram:-100"},
		{"audit", "cron", `"deliverTo": {"conversationId": "telegram:-100", "failures": {"only": true}}`, "owner"},
		{"subagent:1", "subagent", `"parent": {"runId": "run-3"}`, "user:telegram:42"},
	}
	directory := t.TempDir()
	db := must(sql.Open("sqlite3", filepath.Join(directory, FileName)))
	must(db.Exec(string(must(migrationFiles.ReadFile(migrations()[0]))) + "; PRAGMA user_version = 1"))
	for i, run := range runs {
		must(db.Exec(`INSERT INTO runs (key, id, conversation, history, channel, source, preview, status, delivery, received_at)
			VALUES (?1, 'run-' || ?1, ?2, ?2, ?3, '', '', 'queued', 'pending', 0)`, i, run.conversationID, run.channel))
		request := fmt.Sprintf(`{%s}`, run.requestFields)
		must(db.Exec(`INSERT INTO events (run, at, type, data) VALUES (?, 0, 'run.accepted', ?)`, i, `{"request": `+request+`}`))
		must(db.Exec(`INSERT INTO inbox VALUES (?, ?)`, i, request))
	}
	must(0, db.Close())

	ledger := must(Open(directory, Options{}))
	defer ledger.Close()
	unfinished := must(ledger.Unfinished())
	for i, run := range runs {
		actual := []event.Audience{
			must(ledger.GetConversationAudience(run.conversationID)), unfinished[i].Request.Audience, must(ledger.Request(unfinished[i].Run.ID)).Audience,
		}
		if actual[0] != run.expected || actual[1] != run.expected || actual[2] != run.expected {
			t.Errorf("%s by %s: conversation, inbox and event have audiences %q, expected %q", run.conversationID, run.channel, actual, run.expected)
		}
	}
	for _, name := range []string{"0123456789abcdef", "fedcba9876543210"} {
		if actual := must(ledger.GetAttachmentAudience(name)); actual != "user:telegram:42" {
			t.Errorf("attachment %s has audience %q, expected that of the first run to name it", name, actual)
		}
	}
}
