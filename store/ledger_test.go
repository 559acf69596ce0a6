package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

var succeeded = event.Finished{Status: event.Succeeded, Delivery: event.Delivered, Text: "done"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testLedger has a clock that tests move by hand.
type testLedger struct {
	*Ledger
	dir string
	now time.Time
}

func newLedger(t *testing.T) *testLedger {
	t.Helper()
	l := &testLedger{dir: filepath.Join(t.TempDir(), "a ?#%20 folder"), now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	l.reopen()
	t.Cleanup(func() { l.Close() })
	return l
}

func (l *testLedger) reopen() {
	if l.Ledger != nil {
		l.Close()
	}
	l.Ledger = must(Open(l.dir, Options{Holder: Holder{PID: 41, Command: "mono-agent start"}, Now: func() time.Time { return l.now }}))
}

func (l *testLedger) run(id, conversation string, facts ...event.Fact) []event.Event {
	must(l.Accept(event.Request{ID: id, ConversationID: conversation, Channel: "test", Text: "about " + id}, conversation))
	return must(l.Append(Entry{RunID: id, Facts: facts}))
}

func (l *testLedger) ids() string {
	var ids []string
	for _, run := range must(l.Runs(RunFilter{})) {
		ids = append(ids, run.ID)
	}
	return strings.Join(ids, " ")
}

func TestRunSummaryFollowsItsEvents(t *testing.T) {
	l := newLedger(t)
	usage := event.Usage{InputTokens: 10, CacheReadTokens: 4, CacheWriteTokens: 1, OutputTokens: 3, CostUSD: 0.25}
	start := l.now
	l.run("r1", "c", event.Started{}, event.ModelFailed{Route: "a:down"}, event.ModelReplied{Route: "b:up", Usage: usage},
		event.ModelConsulted{Route: "c:summary", Usage: usage}, event.ToolFinished{})
	l.now = l.now.Add(time.Second)
	must(l.Append(Entry{RunID: "r1", Facts: []event.Fact{succeeded}}))

	reader := must(OpenReader(l.dir))
	defer reader.Close()
	want := event.Run{
		ID: "r1", ConversationID: "c", BaseConversationID: "c", Channel: "test", Audience: event.OwnerAudience, Status: event.Succeeded, Delivery: event.Delivered,
		Model: "b:up", Preview: "about r1", Text: "done", Usage: usage.Plus(usage), ToolCalls: 1,
		ReceivedAt: start, StartedAt: start, CompletedAt: l.now,
	}
	if got := must(reader.Run("r1")); !reflect.DeepEqual(got, want) {
		t.Errorf("run = %+v\nwant  %+v", got, want)
	}
	if got := must(reader.SpendSince(start)); got != (Spend{Tokens: 26, CostUSD: 0.5}) {
		t.Errorf("spend = %+v", got)
	}
	if got := must(reader.SpendSince(start.Add(15 * time.Minute))); got != (Spend{}) {
		t.Errorf("later spend = %+v", got)
	}
	if _, err := l.Append(Entry{RunID: "r1", Facts: []event.Fact{succeeded}}); !errors.Is(err, ErrEnded) {
		t.Errorf("second ending: %v", err)
	}
}

func TestConcurrentRepeatsShareOneRun(t *testing.T) {
	l := newLedger(t)
	ids := make([]string, 20)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() {
			ids[i] = must(l.Accept(event.Request{ID: fmt.Sprint("r", i), Channel: "webhook", DedupeKey: "k"}, "c")).ID
		})
	}
	group.Wait()
	for _, id := range ids {
		if id != l.ids() {
			t.Fatalf("got run %s, and the ledger has %s", id, l.ids())
		}
	}
	if other := must(l.Accept(event.Request{ID: "other", Channel: "webhook", Source: "second", DedupeKey: "k"}, "c")); other.ID != "other" {
		t.Errorf("another source's key returned %s", other.ID)
	}
}

func TestBadWriteFailsAloneAndWhole(t *testing.T) {
	l := newLedger(t)
	l.run("r", "c")
	var group sync.WaitGroup
	for range 40 {
		group.Go(func() { must(l.Append(Entry{RunID: "r", Facts: []event.Fact{event.ToolFinished{}}})) })
		group.Go(func() {
			_, err := l.Append(Entry{RunID: "r", Facts: []event.Fact{succeeded}, Post: &Post{}}, Entry{RunID: "missing"})
			if !errors.Is(err, ErrNotFound) {
				t.Errorf("bad write: %v", err)
			}
		})
	}
	group.Wait()
	if run := must(l.Run("r")); run.ToolCalls != 40 || run.Status.Ended() || len(must(l.NextPosts())) != 0 {
		t.Errorf("run = %+v, posts = %v", run, must(l.NextPosts()))
	}
}

func TestUnfinishedRequestsSurviveWhole(t *testing.T) {
	l := newLedger(t)
	l.run("done", "c", succeeded)
	req := event.Request{ID: "open", ConversationID: "c", Text: "look", Images: []event.Image{{MediaType: "image/png", Data: []byte{1, 2}}}}
	must(l.Accept(req, "c#2026-03-01"))
	l.reopen()
	open := must(l.Unfinished())
	if len(open) != 1 || !reflect.DeepEqual(open[0].Request, req) || open[0].Run.ConversationID != "c#2026-03-01" {
		t.Errorf("unfinished = %+v", open)
	}
}

func TestHistoryStartsAtTheLatestSummary(t *testing.T) {
	l := newLedger(t)
	first := l.run("r1", "c", event.UserSaid{Text: "one"}, event.UserSaid{Text: "two"}, event.UserSaid{Text: "three"}, succeeded)
	l.run("elsewhere", "d", event.UserSaid{Text: "other"})
	l.run("r2", "c", event.Compacted{Summary: "old", Through: first[0].Seq}, event.Warning{},
		event.Compacted{Summary: "new", Through: first[1].Seq}, event.UserSaid{Text: "four"})
	var got []event.Fact
	for _, found := range must(l.History("c")) {
		got = append(got, found.Fact)
	}
	want := []event.Fact{event.Compacted{Summary: "new", Through: first[1].Seq}, event.UserSaid{Text: "three"}, event.UserSaid{Text: "four"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("history = %+v", got)
	}
}

func TestRunByPrefix(t *testing.T) {
	l := newLedger(t)
	l.run("abc1", "c")
	l.run("abd2", "c")
	if run := must(l.RunByPrefix("abd")); run.ID != "abd2" {
		t.Errorf("found %s", run.ID)
	}
	if _, err := l.RunByPrefix("ab"); err == nil || !strings.Contains(err.Error(), "more than one") {
		t.Errorf("ambiguous prefix: %v", err)
	}
	if _, err := l.RunByPrefix("a%"); !errors.Is(err, ErrNotFound) {
		t.Errorf("wildcard: %v", err)
	}
}

func TestSecondHostIsToldWhoHoldsTheFolder(t *testing.T) {
	l := newLedger(t)
	_, err := Open(l.dir, Options{})
	var locked *LockedError
	if !errors.As(err, &locked) || !strings.Contains(err.Error(), "`mono-agent start` (pid 41)") {
		t.Errorf("second open: %v", err)
	}
}

func TestLedgerIsPrivateAndDurable(t *testing.T) {
	l := newLedger(t)
	l.run("r", "c")
	for _, entry := range must(os.ReadDir(l.dir)) {
		if mode := must(entry.Info()).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %o", entry.Name(), mode)
		}
	}
	settings := must(collect(l.writer.db, `SELECT journal_mode || synchronous FROM pragma_journal_mode, pragma_synchronous`, nil, scanValue[string]))
	if settings[0] != "wal2" {
		t.Errorf("journal mode and synchronous = %s, want WAL and FULL", settings[0])
	}
}

func TestForeignFilesAreRefusedUntouched(t *testing.T) {
	for want, prepare := range map[string]func(dir string){
		"upgrade mono-agent": func(dir string) {
			l := must(Open(dir, Options{}))
			must(l.writer.db.Exec(`PRAGMA user_version = 99`))
			l.Close()
		},
		"is damaged": func(dir string) {
			must(0, os.WriteFile(filepath.Join(dir, FileName), bytes.Repeat([]byte("not a database "), 300), 0o600))
		},
	} {
		dir := t.TempDir()
		prepare(dir)
		before := must(os.ReadFile(filepath.Join(dir, FileName)))
		for range 2 { // the second try shows that the first let go of the lock
			if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("open: %v, want %q", err, want)
			}
		}
		if !bytes.Equal(before, must(os.ReadFile(filepath.Join(dir, FileName)))) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

func TestFullDatabaseSaysSoAndRecovers(t *testing.T) {
	l := newLedger(t)
	must(l.writer.db.Exec(`PRAGMA max_page_count = 1`))
	req := event.Request{ID: "big", Text: strings.Repeat("x", 100_000)}
	if _, err := l.Accept(req, "c"); err == nil || !strings.Contains(err.Error(), "is full; free some space") {
		t.Fatalf("accept: %v", err)
	}
	must(l.writer.db.Exec(`PRAGMA max_page_count = 100000`))
	must(l.Accept(req, "c"))
	if l.ids() != "big" {
		t.Errorf("runs = %s", l.ids())
	}
}
