package host_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// failWrites makes SQLite abort each operation, such as "INSERT ON events", until the result is called.
func (a *agent) failWrites(operation string) (restore func()) {
	execute := func(statement string) {
		db := must(sql.Open("sqlite3", filepath.Join(a.dir, ".mono-agent", store.FileName)))
		defer db.Close()
		must(db.Exec(statement))
	}
	execute(`CREATE TRIGGER fail BEFORE ` + operation + ` BEGIN SELECT RAISE(ABORT, 'no space'); END`)
	return func() { execute(`DROP TRIGGER fail`) }
}

func TestChatGetsOneFailureNoticeWhileTheLedgerIsUnwritable(t *testing.T) {
	for name, restart := range map[string]bool{"same host": false, "next host": true} {
		t.Run(name, func(t *testing.T) {
			started, release := make(chan struct{}, 2), make(chan struct{})
			chat := newChatChannel()
			a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
				started <- struct{}{}
				return fakemodel.Reply{Text: lastLine(req.Last()), Until: release}
			}, "")
			a.options.Channels = []channel.Channel{chat}
			a.start()
			id := a.submit(toChat("first"))
			receive(t, started)
			restore := a.failWrites("INSERT ON events")
			close(release)
			notice := receive(t, chat.arrived)
			expectText(t, notice.Whole, "I could not finish this request", "no space")
			if restart {
				a.stop()
				restore()
				a.start()
			} else {
				restore()
			}
			a.submit(toChat("second"))
			remainingCount := len(chat.Split(notice.Whole)) - 1
			chat.posts(t, remainingCount)
			if text := chat.posts(t, 1); text != "second" {
				t.Errorf("the next post is %q, expected the next answer", text)
			}
			expectFailure(t, a.wait(id), event.StorageFailure)
		})
	}
}

func TestFailureNoticeWithAnUnknownOutcomeIsResentAsAPossibleRepeat(t *testing.T) {
	started, release := make(chan struct{}, 1), make(chan struct{})
	chat := newChatChannel(errors.New("connection reset"))
	a := newFolder(t, func(fakemodel.Request) fakemodel.Reply {
		started <- struct{}{}
		return fakemodel.Reply{Text: "answer", Until: release}
	}, "")
	a.options.Channels = []channel.Channel{chat}
	a.start()
	a.submit(toChat("first"))
	receive(t, started)
	restore := a.failWrites("INSERT ON events")
	close(release)
	first := receive(t, chat.arrived)
	restore()
	second := receive(t, chat.arrived)
	if first.PossibleRepeat || !second.PossibleRepeat || second.Text != first.Text {
		t.Errorf("the notice was sent as %+v and then as %+v", first, second)
	}
}

func TestChatIsNotifiedOfAnAnswerThatTheOutboxCannotRecord(t *testing.T) {
	a, chat := newChatAgent(t)
	restore := a.failWrites("UPDATE ON outbox")
	a.submit(toChat("answer"))
	notice := receive(t, chat.arrived)
	expectText(t, notice.Whole, "delayed", "no space")
	chat.posts(t, len(chat.Split(notice.Whole))-1)
	restore()
	if text := chat.posts(t, 1); text != "answer" {
		t.Errorf("the next post is %q, expected the answer", text)
	}
}

func TestOutboxRetriesAfterTheClockIsSetBack(t *testing.T) {
	a, chat := newChatAgent(t, &channel.SendError{Message: "unavailable", RetryAfter: time.Second})
	a.submit(toChat("answer"))
	ledger := a.ledger()
	eventually(t, func() bool {
		posts := must(ledger.NextPosts())
		return len(posts) == 1 && posts[0].Attempts == 1 || len(chat.arrived) > 0
	})
	a.stop()
	a.ahead.Store(int64(-12 * time.Hour))
	a.start()
	expectText(t, chat.posts(t, 1), "answer")
}

func TestCronKeepsItsPeriodAfterTheClockIsSetBack(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("a", "*/10 * * * *", "Go")
	s.start()
	s.tick("03-02 08:10", "03-02 08:20", "03-02 08:05", "03-02 08:10")
	if runs := must(s.ledger().Runs(store.RunFilter{Channel: "cron", Status: event.Succeeded})); len(runs) != 3 {
		t.Errorf("the job ran %d times, expected 3", len(runs))
	}
}

func TestAcknowledgedRequestSurvivesDeletionOfTheStateDirectory(t *testing.T) {
	release := make(chan struct{})
	a := newAgent(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "done", Until: release} }, "")
	id := a.send("c", "work")
	eventually(t, func() bool { return os.RemoveAll(filepath.Join(a.dir, ".mono-agent")) == nil })
	if _, err := a.host.Query(a.ctx, "more"); !errors.Is(err, channel.ErrStorage) {
		t.Errorf("Query() error = %v, expected ErrStorage", err)
	}
	a.restart()
	close(release)
	expectAnswer(t, a.wait(id), "done")
}

func TestDefaultRetentionDeletesOnlyAutomatedRuns(t *testing.T) {
	for settings, expectedCount := range map[string]int{"": 1, `"maxCount": 100`: 1, `"maxAgeDays": 365`: 0} {
		a := newAgent(t, echo, `"artifacts": {"retention": {`+settings+`}}`)
		a.ask("person", "hello")
		a.wait(a.submit(event.Request{Channel: "webhook", ConversationID: "webhook:1", Text: "ping"}))
		a.stop()
		a.ahead.Store(int64(400 * 24 * time.Hour))
		a.start()
		ledger := a.ledger()
		eventually(t, func() bool { return len(must(ledger.Runs(store.RunFilter{Channel: "webhook"}))) == 0 })
		if runs := must(ledger.Runs(store.RunFilter{})); len(runs) != expectedCount {
			t.Errorf("retention {%s} kept %d runs, expected %d", settings, len(runs), expectedCount)
		}
	}
}
