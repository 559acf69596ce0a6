package task_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/task"
)

func TestDeferredItemSurvivesARestartAndIsRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		task.NewDeferredQueue(f.Ledger, f.Log, nil).Add(task.DeferredTurn, "run", task.DeferredItem{HasOutsideText: true})
		startTime, offsets := time.Now(), []time.Duration{}
		handler := func(_ context.Context, runID string, item task.DeferredItem) error {
			expectEqual(t, "arguments", fmt.Sprint(runID, item), "run{true}")
			if offsets = append(offsets, time.Since(startTime)); len(offsets) < 4 {
				return errors.New("budget exhausted")
			}
			return nil
		}
		f.startRunner()
		f.Go(task.NewDeferredQueue(f.Ledger, f.Log, map[string]task.DeferredHandler{task.DeferredTurn: handler}).Run)
		advanceClock(time.Hour)
		expectEqual(t, "attempt times", fmt.Sprint(offsets), "[0s 1s 3s 7s]")
		keys, err := f.Ledger.NoteKeys(task.BuildDeferredKey(task.DeferredTurn, ""))
		requireNoError(t, err)
		expectEqual(t, "remaining items", len(keys), 0)
	})
}
