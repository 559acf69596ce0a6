package task_test

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/store"
)

const counterKind = "counter"

// counter is the record of the kind under test.
type counter struct {
	task.Header `json:"-"`
	Count       int `json:"count"`
}

func (c *counter) IsValid() bool { return c.Count >= 0 }

// fixture is a Runner on a real ledger. It must be created inside a synctest bubble.
type fixture struct {
	*task.Runner
	t *testing.T
	// logOutput may be read only after synctest.Wait.
	logOutput  bytes.Buffer
	stopRunner func()
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	ledger, err := store.Open(t.TempDir(), store.Options{})
	requireNoError(t, err)
	f := &fixture{t: t, stopRunner: func() {}}
	f.Runner = task.NewRunner(task.Dependencies{Ledger: ledger, Now: time.Now, Log: slog.New(slog.NewTextHandler(&f.logOutput, nil))})
	t.Cleanup(func() {
		f.stopRunner()
		requireNoError(t, ledger.Close())
	})
	return f
}

// startRunner replaces the runner, as a restart of the host does, and returns once its goroutines are blocked.
func (f *fixture) startRunner(kinds ...task.Kind) {
	f.stopRunner()
	runner := task.NewRunner(f.Dependencies)
	for _, kind := range kinds {
		runner.Register(kind)
	}
	f.Runner = runner
	runner.Start()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { runner.Run(ctx) })
	f.stopRunner = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

func (f *fixture) createCounter(id string) *counter {
	f.t.Helper()
	c := &counter{}
	c.Task = event.Task{ID: id, Kind: counterKind, State: "active", CreatedAt: time.Now().UTC()}
	requireNoError(f.t, f.Save(c))
	return c
}

func (f *fixture) loadCounter() *counter {
	f.t.Helper()
	c, err := task.Load[counter](f.Ledger.Reader, counterKind, "a")
	requireNoError(f.t, err)
	return c
}

// endTask saves stored as ended in state.
func (f *fixture) endTask(stored store.Task, state string) error {
	c, err := task.Decode[counter](stored)
	if err != nil {
		return err
	}
	c.State, c.EndedAt = state, time.Now().UTC()
	return f.Save(c)
}

// newCounterKind returns a kind that increments Count once a minute, and ends at targetCount.
func (f *fixture) newCounterKind(targetCount int) task.Kind {
	return task.Kind{
		Name: counterKind,
		Step: func(ctx context.Context, stored store.Task) error {
			c, err := task.Decode[counter](stored)
			if err != nil {
				return err
			}
			if c.Count == targetCount {
				return f.endTask(stored, "done")
			}
			select {
			case <-time.After(time.Minute):
			case <-ctx.Done():
				return ctx.Err()
			}
			c.Count++
			return f.Save(c)
		},
		Cancel: func(_ context.Context, stored store.Task) error { return f.endTask(stored, "cancelled") },
	}
}

func advanceClock(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %v, expected %v", name, actual, expected)
	}
}
