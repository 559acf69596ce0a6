package task_test

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

func TestDecodeReturnsTheHeaderOfADamagedRecord(t *testing.T) {
	for _, encoded := range []string{`{"count":`, `{"count":"1"}`, `{"count":-1}`} {
		c, err := task.Decode[counter](store.Task{ID: "a", Record: []byte(encoded)})
		if !errors.Is(err, task.ErrDamaged) || c.ID != "a" {
			t.Errorf("Decode(%s) = %+v, %v", encoded, c, err)
		}
	}
}

func TestLoadRejectsAnotherKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.createCounter("a")
		_, err := task.Load[counter](f.Ledger.Reader, "other", "a")
		expectEqual(t, "error", err, store.ErrNotFound)
	})
}

func TestScanVisitsEachRecordOnceAcrossPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		remainingCount := 101
		for index := range remainingCount {
			f.createCounter(strconv.Itoa(index))
		}
		requireNoError(t, task.Scan(f.Ledger.Reader, store.TaskFilter{Kind: counterKind}, func(c *counter) error {
			remainingCount--
			expectEqual(t, "ID", c.ID, strconv.Itoa(remainingCount))
			return nil
		}))
		expectEqual(t, "unvisited records", remainingCount, 0)
	})
}

func TestDefaultRetentionAppliesOnlyToEndedTasksOfKindsWithoutPrune(t *testing.T) {
	for _, test := range []struct {
		prune       func() error
		expectedIDs string
	}{{nil, "dcb"}, {func() error { return nil }, "dcba"}} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.startRunner(task.Kind{Name: counterKind, Prune: test.prune})
			createEndedCounter := func(id string) {
				c := f.createCounter(id)
				c.EndedAt = time.Now()
				requireNoError(t, f.Save(c))
			}
			createEndedCounter("a")
			f.createCounter("b")
			advanceClock(48 * time.Hour)
			createEndedCounter("c")
			advanceClock(89 * 24 * time.Hour)
			createEndedCounter("d")
			retainedIDs := ""
			requireNoError(t, task.Scan(f.Ledger.Reader, store.TaskFilter{}, func(c *counter) error {
				retainedIDs += c.ID
				return nil
			}))
			expectEqual(t, "retained IDs", retainedIDs, test.expectedIDs)
		})
	}
}

func TestPruneRunsAtStartHourlyAndOnRequestUnlessLocal(t *testing.T) {
	for isLocal, expectedCalls := range map[bool]string{false: "ab" + "b" + "ab", true: ""} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.IsLocal = isLocal
			calls := make(chan string, 10)
			newKind := func(name string) task.Kind {
				return task.Kind{Name: name, Prune: func() error {
					calls <- name
					return errors.New("disk full")
				}}
			}
			f.startRunner(newKind("a"), newKind("b"))
			f.RequestPrune("b")
			advanceClock(time.Hour)
			actualCalls := ""
			for len(calls) > 0 {
				actualCalls += <-calls
			}
			expectEqual(t, "Prune calls", actualCalls, expectedCalls)
		})
	}
}
