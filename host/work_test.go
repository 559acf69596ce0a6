package host_test

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// waitingGoal starts a goal whose first turn begins a job and whose second does nothing, and returns once it waits.
func (a jobsAgent) waitingGoal() (goal event.Task, jobID string) {
	a.t.Helper()
	req := onScreen("c", "Bash", inBackground(untilFile("go")+"touch built"))
	goal = must(a.StartGoal(a.ctx, client.Goal{Request: req, Checks: []string{"test -e built"}}))
	var now store.Task
	eventually(a.t, func() bool {
		now = must(a.rows.Task(goal.ID))
		return strings.Contains(now.Summary, "waiting for") || !now.EndedAt.IsZero()
	})
	return goal, a.idIn(now.Summary)
}

func TestGoalWaitsForItsJobInsteadOfStalling(t *testing.T) {
	a := newJobsAgent(t, obey, `"work": {"goals": {"stallTurns": 1}}`)
	goal, job := a.waitingGoal()
	if counts := must(a.Info(a.ctx)).Tasks; !maps.Equal(counts, map[string]int{"goal": 1, "job": 1}) {
		t.Errorf("the status counts %v", counts)
	}
	a.write("go", "")
	a.expectGoalEnd(goal, client.GoalAchieved, "after turn 3")
	a.onlyWake(job)
}

func TestGoalStopsWaitingForAJobThatARestartInterrupted(t *testing.T) {
	a := newJobsAgent(t, obey, `"work": {"goals": {"stallTurns": 1}}`)
	goal, _ := a.waitingGoal()
	a.restart()
	a.expectGoalEnd(goal, client.GoalStalled, "turn 3")
}

func TestCancellingAGoalStopsItsOwnJobsOnly(t *testing.T) {
	a := newJobsAgent(t, obey, "")
	other := a.job("c", untilFile("go"))
	goal, own := a.waitingGoal()
	must(a.CancelTask(a.ctx, goal.ID))
	a.expectEnd(own, "cancelled")
	a.write("go", "")
	a.expectEnd(other, "succeeded")
}

func TestRewindIsRefusedUnderAGoal(t *testing.T) {
	a := newAgent(t, echo, "")
	goal := must(a.StartGoal(a.ctx, goalWith(heldCheck)))
	a.awaitChecks(1)
	if _, err := a.RewindPreview(a.ctx, goal.RunID); !errors.Is(err, channel.ErrBusy) {
		t.Errorf("while a check runs: %v", err)
	}
	must(a.CancelTask(a.ctx, goal.ID))
	a.rewindTo(goal.RunID)
}

func TestRewindNamesAJobThatIsStillRunning(t *testing.T) {
	a := newJobsAgent(t, obey, "")
	job := must(a.rows.Task(a.job("c", untilFile("go"))))
	expectText(t, must(a.RewindPreview(a.ctx, job.RunID)).NotUndone[0].Summary, job.ID+" is still running")
	if calls := a.rewindTo(job.RunID).Calls; calls != 1 {
		t.Errorf("%d calls were not undone, want 1", calls)
	}
}

func TestMonitorSlowsDownWhileItsTurnsFail(t *testing.T) {
	a := newJobsAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(req.Last().Text, "monitorId") {
			return fakemodel.Reply{Status: 401, Error: "bad key"}
		}
		return obey(req)
	}, "")
	a.monitor(untilFile("go") + "while echo tick; do sleep 0.02; done")
	a.write("go", "")
	var batches []event.Run
	eventually(t, func() bool {
		batches = must(a.rows.Runs(store.RunFilter{Source: event.MonitorKind}))
		return len(batches) >= 9
	})
	if gap := batches[0].ReceivedAt.Sub(batches[1].ReceivedAt); gap < 256*time.Millisecond {
		t.Errorf("after eight failures, the next batch came within %v", gap)
	}
}
