package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func noNotes(DeletedRows) map[string]any { return nil }

// containsBytes searches the WAL and the database. Closing them drops this process's SQLite locks, which no test here needs.
func (l *testLedger) containsBytes(text string) bool {
	return slices.ContainsFunc([]string{FileName, FileName + "-wal"}, func(name string) bool {
		content, _ := os.ReadFile(filepath.Join(l.dir, name))
		return bytes.Contains(content, []byte(text))
	})
}

func TestCompactErasesInterleavedConversations(t *testing.T) {
	l := newLedger(t)
	const conversationCount = 8
	random := rand.New(rand.NewPCG(1, 2))
	getMarker := func(index int) string { return fmt.Sprintf("marker%dx", index) }
	must(0, l.writer.do(func(tx *transaction) error {
		for runIndex := range 1500 {
			index := random.IntN(conversationCount)
			text := strings.Repeat(getMarker(index)+" ", 1+random.IntN(60))
			req := event.Request{ID: fmt.Sprint("run", runIndex), ConversationID: fmt.Sprint("c", index), Channel: "test", Text: text}
			must(insertRun(tx, req, req.ConversationID, []byte("{}")))
			must(0, tx.appendEntry(Entry{RunID: req.ID, Facts: []event.Fact{event.UserSaid{Text: text}, succeeded}}))
		}
		return nil
	}))
	for index := range conversationCount {
		if !l.containsBytes(getMarker(index)) {
			t.Fatalf("conversation %d is missing before its deletion", index)
		}
		must(0, l.DeleteConversation(fmt.Sprint("c", index), noNotes))
		must(0, l.Compact(t.Context()))
		if l.containsBytes(getMarker(index)) {
			t.Errorf("conversation %d is still in the files", index)
		}
	}
}

func TestCompactErasesFreePagesOfEarlierReleases(t *testing.T) {
	l := newLedger(t)
	l.run("old", "c", event.UserSaid{Text: strings.Repeat("stale-text ", 5000)}, succeeded)
	must(l.writer.db.Exec(`PRAGMA secure_delete = OFF; DELETE FROM events; DELETE FROM runs`))
	l.reopen()
	if !l.containsBytes("stale-text") {
		t.Fatal("the fixture has no stale page")
	}
	must(0, l.Compact(t.Context()))
	if l.containsBytes("stale-text") {
		t.Error("a free page survived Compact")
	}
}

func TestDeleteConversationRemovesDerivedRowsOnly(t *testing.T) {
	l := newLedger(t)
	accept := func(req event.Request, history string, facts ...event.Fact) { must(l.Accept(req, history, facts...)) }
	prefixKey := must(l.KeepPrefix([]byte(`{"system":"secret instructions"}`)))
	accept(event.Request{ID: "day1", ConversationID: "c", Channel: "test", Text: "secret"}, "c#2026-02-28",
		event.Titled{Title: "secret title"}, event.ApprovalSettled{Grants: []string{"Bash(secret)"}},
		event.ModelReplied{Usage: event.Usage{InputTokens: 7, CostUSD: 2}}, succeeded)
	accept(event.Request{ID: "queued", ConversationID: "c", Channel: "test", Text: "secret"}, "c#2026-03-01")
	for _, parentID := range []string{"day1", "child-day1"} {
		conversationID := ChildConversation(parentID, "1")
		accept(event.Request{ID: "child-" + parentID, ConversationID: conversationID, Channel: event.Subagent, Text: "secret", Parent: &event.Parent{RunID: parentID}},
			conversationID, event.ModelReplied{Prefix: prefixKey}, succeeded)
	}
	for _, sourceID := range []string{"day1", "cron"} {
		accept(event.Request{ID: "memory-" + sourceID, ConversationID: "memory:capture", Channel: event.MemoryChannel, Source: sourceID}, "memory:capture", succeeded)
	}
	l.run("cron", "c2", event.Notified{ConversationID: "c", History: "c#2026-03-01", Text: "secret"}, succeeded)
	must(0, l.PutTask(Task{ID: "job", Kind: "job", ConversationID: "c", Title: "secret", Record: []byte(`{}`)}))

	must(0, l.DeleteConversation("c", noNotes))
	must(0, l.Compact(t.Context()))
	if l.ids() != "cron memory-cron" || l.containsBytes("secret") || len(must(l.Unfinished())) > 0 {
		t.Errorf("runs = %q, secret in the files = %v", l.ids(), l.containsBytes("secret"))
	}
	if spend := must(l.SpendSince(time.Time{})); spend != (Spend{Tokens: 7, CostUSD: 2}) {
		t.Errorf("spend = %+v", spend)
	}
}

func TestDeletedTaskIsNotSavedAgain(t *testing.T) {
	l := newLedger(t)
	task := Task{ID: "todo-1", Kind: "todo", ConversationID: "c", CreatedAt: l.now, Record: []byte(`{}`)}
	must(0, l.PutTask(task))
	must(0, l.DeleteConversation("c", noNotes))
	must(0, l.PutTask(task))
	if _, err := l.Task(task.ID); !errors.Is(err, ErrNotFound) {
		t.Errorf("Task returned %v, expected ErrNotFound", err)
	}
	task.CreatedAt = l.now.Add(time.Second)
	must(0, l.PutTask(task))
	must(l.Task(task.ID))
}

func TestSavePostRejectsADeletedPostWhoseKeyWasReused(t *testing.T) {
	l := newLedger(t)
	addPost := func(id string) Post {
		must(l.AcceptWith(event.Request{ID: id, ConversationID: id, Channel: "test"}, id,
			Entry{Facts: []event.Fact{succeeded}, Post: &Post{Channel: "test", ConversationID: id, Text: "hello"}}))
		return must(l.NextPosts())[0]
	}
	stalePost := addPost("deleted")
	must(0, l.DeleteConversation("deleted", noNotes))
	if addPost("retained").key != stalePost.key {
		t.Fatal("the key was not reused")
	}
	if err := l.SavePost(stalePost); !errors.Is(err, ErrPostChanged) {
		t.Errorf("SavePost returned %v, expected ErrPostChanged", err)
	}
}
