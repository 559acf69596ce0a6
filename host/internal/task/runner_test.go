package task_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

func TestRestartResumesFromTheSavedRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.startRunner(f.newCounterKind(3))
		f.createCounter("a")
		f.Launch("a")
		advanceClock(150 * time.Second)
		f.stopRunner()
		expectEqual(t, "state after the stop", f.loadCounter().State, "active")
		expectEqual(t, "count after the stop", f.loadCounter().Count, 2)

		f.startRunner(f.newCounterKind(3))
		advanceClock(time.Minute)
		expectEqual(t, "state after the restart", f.loadCounter().State, "done")
		expectEqual(t, "log", f.logOutput.String(), "")
	})
}

func TestResumeReceivesActiveTasksOldestFirstAndReplacesLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		ended := f.createCounter("b")
		ended.EndedAt = time.Now()
		requireNoError(t, f.Save(ended))
		f.createCounter("c")
		kind, resumedIDs := f.newCounterKind(0), ""
		kind.Resume = func(stored store.Task) { resumedIDs += stored.ID }
		f.startRunner(kind)
		expectEqual(t, "resumed IDs", resumedIDs, "ac")
		expectEqual(t, "state", f.loadCounter().State, "active")
	})
}

func TestRepeatedLaunchRunsOneWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		stepStarted := make(chan struct{}, 3)
		f.startRunner(task.Kind{Name: counterKind, Step: func(ctx context.Context, _ store.Task) error {
			stepStarted <- struct{}{}
			<-ctx.Done()
			return ctx.Err()
		}})
		f.Launch("a")
		f.Launch("a")
		synctest.Wait()
		expectEqual(t, "concurrent steps", len(stepStarted), 1)
	})
}

func TestLaunchRestartsATaskReopenedWhileItsWorkerExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		kind := f.newCounterKind(1)
		kind.Cancel = func(_ context.Context, stored store.Task) error {
			err := f.endTask(stored, "cancelled")
			f.createCounter("a")
			f.Launch("a")
			return err
		}
		f.startRunner(kind)
		_, err := f.CancelTask(t.Context(), "a")
		requireNoError(t, err)
		advanceClock(time.Minute)
		expectEqual(t, "state", f.loadCounter().State, "done")
	})
}

func TestFailedStepIsRetriedWithBackoffAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		startTime, offsets := time.Now(), []time.Duration{}
		f.startRunner(task.Kind{Name: counterKind, Step: func(_ context.Context, stored store.Task) error {
			if offsets = append(offsets, time.Since(startTime)); len(offsets) < 4 {
				return channel.ErrQueueFull
			}
			return f.endTask(stored, "done")
		}})
		advanceClock(time.Minute)
		expectEqual(t, "step times", fmt.Sprint(offsets), "[0s 1s 3s 5s]")
		expectEqual(t, "logged errors", strings.Count(f.logOutput.String(), "level=ERROR"), 1)
	})
}

func TestPermanentErrorStopsTheWorker(t *testing.T) {
	for _, permanentErr := range []error{task.ErrDamaged, channel.ErrStopping} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.createCounter("a")
			stepCount := 0
			f.startRunner(task.Kind{Name: counterKind, Step: func(context.Context, store.Task) error {
				stepCount++
				return fmt.Errorf("step: %w", permanentErr)
			}})
			advanceClock(time.Minute)
			expectEqual(t, "steps after "+permanentErr.Error(), stepCount, 1)
		})
	}
}

func TestWorkerOfAMissingTaskExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.startRunner(f.newCounterKind(0))
		f.Launch("a")
		synctest.Wait()
		f.createCounter("a")
		advanceClock(time.Minute)
		expectEqual(t, "state", f.loadCounter().State, "active")
		expectEqual(t, "log", f.logOutput.String(), "")
	})
}

func TestCancelInterruptsAStepWithoutDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		f.startRunner(f.newCounterKind(3))
		startTime := time.Now()
		report, err := f.CancelTask(t.Context(), "a")
		requireNoError(t, err)
		expectEqual(t, "state", report.State, "cancelled")
		expectEqual(t, "elapsed time", time.Since(startTime), 0)
		expectEqual(t, "log", f.logOutput.String(), "")
	})
}

func TestCancelOfATaskWithoutAWorkerRunsNoStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.startRunner(f.newCounterKind(0))
		f.createCounter("a")
		report, err := f.CancelTask(t.Context(), "a")
		requireNoError(t, err)
		expectEqual(t, "state", report.State, "cancelled")
	})
}

func TestCancelIsRetriedAfterItsCallerTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		kind, recoveryTime := f.newCounterKind(1), time.Now().Add(5*time.Minute)
		kind.Cancel = func(ctx context.Context, stored store.Task) error {
			if ctx.Err() != nil || time.Now().Before(recoveryTime) {
				return channel.ErrStorage
			}
			return f.endTask(stored, "cancelled")
		}
		f.startRunner(kind)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := f.CancelTask(ctx, "a")
		expectEqual(t, "error", err, context.DeadlineExceeded)
		advanceClock(6 * time.Minute)
		expectEqual(t, "state", f.loadCounter().State, "cancelled")
		expectEqual(t, "count", f.loadCounter().Count, 0)
	})
}

func TestCancelAndReportDispatchByKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		kind, cancelCount := task.Kind{Name: counterKind}, 0
		kind.Report = func(stored store.Task) (event.TaskReport, error) {
			return event.TaskReport{Task: stored.Task, Text: string(stored.Record)}, nil
		}
		kind.Cancel = func(_ context.Context, stored store.Task) error {
			cancelCount++
			return f.endTask(stored, "cancelled")
		}
		f.startRunner(kind)
		f.createCounter("a")
		for range 2 {
			report, err := f.CancelTask(t.Context(), "a")
			requireNoError(t, err)
			expectEqual(t, "report", report.State+" "+report.Text, `cancelled {"count":0}`)
		}
		expectEqual(t, "Cancel calls", cancelCount, 1)

		requireNoError(t, f.Save(task.Header{ID: "b", Kind: "unregistered", Title: "title"}))
		report, err := f.GetReport(t.Context(), "b")
		requireNoError(t, err)
		expectEqual(t, "title", report.Title, "title")
		for id, expectedErr := range map[string]error{"b": channel.ErrInvalid, "missing": channel.ErrNotFound} {
			if _, err := f.CancelTask(t.Context(), id); !errors.Is(err, expectedErr) {
				t.Errorf("CancelTask(%q) = %v, expected %v", id, err, expectedErr)
			}
		}
	})
}

func TestStopWaitsForGoroutinesAndRejectsNewWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		f.startRunner(f.newCounterKind(1))
		var cause error
		f.Go(func(ctx context.Context) {
			<-ctx.Done()
			time.Sleep(time.Second)
			cause = context.Cause(ctx)
		})
		f.stopRunner()
		expectEqual(t, "cause", cause, channel.ErrStopping)
		expectEqual(t, "Go after the stop", f.Go(func(context.Context) { t.Error("work ran after the stop") }), false)
		if _, err := f.CancelTask(t.Context(), "a"); !errors.Is(err, channel.ErrStopping) {
			t.Errorf("CancelTask = %v, expected ErrStopping", err)
		}
		expectEqual(t, "state", f.loadCounter().State, "active")
	})
}

func TestWaitUntilStartedBlocksBeforeStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		expectEqual(t, "error before Start", f.WaitUntilStarted(ctx), context.DeadlineExceeded)
		f.Start()
		requireNoError(t, f.WaitUntilStarted(t.Context()))
	})
}
