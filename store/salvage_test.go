package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// salvage runs Salvage on the closed ledger, reopens it, and checks its integrity.
func (l *testLedger) salvage(t *testing.T) SalvageReport {
	t.Helper()
	if l.Ledger != nil {
		l.Close()
		l.Ledger = nil
	}
	report, err := Salvage(t.Context(), l.dir, Holder{})
	if err != nil {
		t.Fatal(err)
	}
	l.reopen()
	if err := l.CheckIntegrity(t.Context()); err != nil {
		t.Fatal(err)
	}
	if findings := must(l.Audit(RunFilter{}, time.Time{})); len(findings) > 0 {
		t.Fatalf("Audit() = %+v after Salvage", findings)
	}
	return report
}

func TestSalvageKeepsIntactRowsAndTheOriginal(t *testing.T) {
	l := newLedger(t)
	longText := strings.Repeat("MARKER ", 3000)
	l.run("before", "chat", event.UserSaid{Text: "first"}, succeeded)
	must(l.Accept(event.Request{ID: "damaged", ConversationID: "chat", Channel: "test", Text: longText, DedupeKey: "key"}, "chat", event.UserSaid{Text: longText}, succeeded))
	l.run("after", "chat", event.UserSaid{Text: "last"}, succeeded)
	deliverTo := &event.Destination{Channel: "test", ConversationID: "busy"}
	must(l.Accept(event.Request{ID: "running", ConversationID: "busy", Channel: "test", DeliverTo: deliverTo}, "busy", event.Started{}))
	l.run("queued", "busy")
	must(0, l.SetNote("offset", 7))
	if report := l.salvage(t); report.OriginalPath != "" {
		t.Fatalf("Salvage replaced an intact ledger: %+v", report)
	}
	l.zeroPagesContaining(strings.Repeat("MARKER ", 580))
	if _, err := Salvage(t.Context(), l.dir, Holder{}); !errors.As(err, new(*LockedError)) {
		t.Fatalf("Salvage of an open ledger = %v, expected a LockedError", err)
	}
	original := must(os.ReadFile(filepath.Join(l.dir, FileName)))

	report := l.salvage(t)
	if !bytes.Equal(must(os.ReadFile(report.OriginalPath)), original) || report.RunCount != 5 || fmt.Sprint(report.DamagedTables) != "[events]" {
		t.Errorf("report = %+v, expected the unchanged original, 5 runs and a damaged events table", report)
	}
	if history := must(l.History("chat")); len(history) != 2 || history[0].RunID != "before" || history[1].RunID != "after" {
		t.Errorf("History() = %+v, expected the two intact messages", history)
	}
	if run := must(l.Repeat(event.Request{Channel: "test", DedupeKey: "key"})); run.Text != "done" || !strings.HasPrefix(must(l.Request(run.ID)).Text, "MARKER") {
		t.Errorf("the damaged run = %+v, expected its answer and its preview", run)
	}
	// A started run may have lost the record of a side effect.
	if runs, posts := must(l.Unfinished()), must(l.NextPosts()); len(runs) != 1 || runs[0].Run.ID != "queued" || len(posts) != 1 || posts[0].RunID != "running" {
		t.Errorf("unfinished = %+v and posts = %+v, expected the queued run and a notice for the running one", runs, posts)
	}
	var offset int
	if must(l.Note("offset", &offset)); offset != 7 {
		t.Errorf("note offset = %d, expected 7", offset)
	}
}

func TestSalvageSurvivesTheLossOfAnyPage(t *testing.T) {
	const runCount = 80
	template := newLedger(t)
	for i := range runCount {
		req := event.Request{ID: fmt.Sprint(i), ConversationID: fmt.Sprint("chat", i), Channel: "test", Audience: "group:test"}
		must(template.Accept(req, req.ConversationID, event.UserSaid{Text: strings.Repeat("word ", 60)}, succeeded))
	}
	must(template.writer.db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`))
	intact := must(os.ReadFile(filepath.Join(template.dir, FileName)))
	eventsRootPage := must(collect(template.db, `SELECT rootpage FROM sqlite_schema WHERE name = 'events'`, nil, scanValue[int]))[0]
	files := map[string][]byte{"truncated": intact[:len(intact)-pageSize]}
	for page := 2; page <= len(intact)/pageSize; page++ {
		data := bytes.Clone(intact)
		isSchemaPage := bytes.Contains(data[(page-1)*pageSize:][:pageSize], []byte("CREATE "))
		clear(data[(page-1)*pageSize:][:pageSize])
		if !isSchemaPage {
			files[fmt.Sprint("page ", page)] = data
		}
	}
	for name, data := range files {
		t.Run(name, func(t *testing.T) {
			l := &testLedger{dir: t.TempDir()}
			must(0, os.WriteFile(filepath.Join(l.dir, FileName), data, 0o600))
			l.salvage(t)
			defer l.Close()
			messageCount := 0
			for i := range runCount {
				messageCount += len(must(l.History(fmt.Sprint("chat", i))))
				if id := fmt.Sprint(i); must(l.GetRunAudience(id)) != "group:test" || must(l.Request(id)).Audience != "group:test" {
					t.Fatalf("run %s lost its audience", id)
				}
			}
			// A leaf page has the events of at most 10 runs, and the root page leads to all of them.
			if len(must(l.Runs(RunFilter{}))) != runCount || messageCount < runCount-10 && name != fmt.Sprint("page ", eventsRootPage) {
				t.Errorf("salvaged %d messages and the runs %s", messageCount, l.ids())
			}
			l.run("new", "chat0", succeeded)
		})
	}
}

func TestSalvageLeavesAFileWithoutAHeaderUnchanged(t *testing.T) {
	dir := t.TempDir()
	data := bytes.Repeat([]byte("x"), 2*pageSize)
	must(0, os.WriteFile(filepath.Join(dir, FileName), data, 0o600))
	if _, err := Salvage(t.Context(), dir, Holder{}); err == nil || !strings.Contains(err.Error(), "restore a backup, or move") {
		t.Errorf("Salvage() error = %v, expected the advice to restore", err)
	}
	if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, FileName))), data) {
		t.Error("Salvage changed the file")
	}
}

func TestSalvageUpgradesALedgerOfTheFirstFormat(t *testing.T) {
	l := &testLedger{dir: t.TempDir()}
	path := filepath.Join(l.dir, FileName)
	db := must(openDatabase(&damageMonitor{path: path}, "_journal_mode=WAL"))
	must(0, applyMigrations(db, 0, 1))
	must(db.Exec(`INSERT INTO runs (id, conversation, history, channel, source, preview, status, delivery, received_at, completed_at)
		VALUES ('a', 'telegram:-7', 'telegram:-7', 'telegram', '', 'hello', 'succeeded', 'delivered', 1, 2);
		INSERT INTO events (run, at, type, data) VALUES (1, 1, 'run.accepted', '{"request": {"id"')`))
	must(0, db.Close())
	l.salvage(t)
	defer l.Close()
	if audience := must(l.GetRunAudience("a")); audience != "group:telegram:-7" {
		t.Errorf("audience = %q, expected that of the group", audience)
	}
}
