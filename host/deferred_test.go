package host_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func (a *agent) waitForNoDeferredWork() {
	a.t.Helper()
	ledger := a.ledger()
	eventually(a.t, func() bool { return len(must(ledger.NoteKeys("deferred/"))) == 0 })
}

func TestTaskTurnRefusedByTheBudgetIsRetriedAfterARestart(t *testing.T) {
	for _, kind := range []string{event.JobKind, event.MonitorKind} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			a := newJobsAgent(t, obey, "")
			script := untilFile("go") + "echo finished"
			var taskID string
			if kind == event.JobKind {
				taskID = a.job("c", script)
			} else {
				taskID = a.monitor(script)
			}
			a.configure(`"budget": {"dailyTokens": 1}`)
			must(0, a.host.Reload(must(a.options.Load())))
			a.write("go", "")
			eventually(t, func() bool { return !must(a.rows.Task(taskID)).EndedAt.IsZero() })
			refused := a.wakes(taskID)
			for _, req := range refused {
				expectFailure(t, a.wait(req.ID), event.BudgetExceeded, "is retried")
			}
			a.restart()
			a.configure(`"budget": {"dailyTokens": 100000000}`)
			a.restart()
			a.waitForNoDeferredWork()

			retries := a.wakes(taskID)[len(refused):]
			if len(retries) == 0 || len(retries) != len(refused) {
				t.Fatalf("%d turns were refused and %d retried", len(refused), len(retries))
			}
			var texts string
			for _, req := range retries {
				texts += req.Text
				if run := a.wait(req.ID); run.Status != event.Succeeded {
					t.Errorf("the retry is %s: %s", run.Status, run.Error)
				}
			}
			expectText(t, texts, "finished")
		})
	}
}

func TestTurnThatMemoryCannotSaveIsSavedOnceAfterARestart(t *testing.T) {
	t.Parallel()
	a := newFolder(t, fakemodel.Replies(fakemodel.Reply{Text: "Priya prefers aisle seats"}), `"memory": {"path": "memory", "mode": "lite", "writeMode": "append-host-summary"}`)
	// A regular file in place of the directory makes the write fail for any user.
	a.write("memory/daily", "")
	a.start()
	run := a.ask("c", "Which seat does Priya prefer?")
	expectAnswer(t, run, "Priya prefers aisle seats")
	expectText(t, factsOf[event.Warning](a, run.ID)[len(factsOf[event.Warning](a, run.ID))-1].Text, "not saved to memory", "is retried")
	a.stop()
	must(0, os.Remove(filepath.Join(a.dir, "memory", "daily")))
	a.start()
	a.waitForNoDeferredWork()

	var saved string
	for _, path := range must(filepath.Glob(filepath.Join(a.dir, "memory", "daily", "*.md"))) {
		saved += string(must(os.ReadFile(path)))
	}
	if count := strings.Count(saved, "prefers aisle seats"); count != 1 {
		t.Errorf("the turn was saved %d times, expected 1:\n%s", count, saved)
	}
}
