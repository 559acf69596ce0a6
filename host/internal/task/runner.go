package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

// Dependencies are the host services that the Runner and its kinds use. NewRunner calls none of the functions.
type Dependencies struct {
	Ledger   *store.Ledger
	GetAgent func() channel.Agent
	// GetConfig returns the current config, which a reload replaces.
	GetConfig func() *config.Config
	// CheckDailyBudget returns an error while the daily budget is exhausted.
	CheckDailyBudget func() error
	// IsLocal marks a short-lived host, which leaves long-running work to a later host.
	IsLocal  bool
	Redactor secret.Redactor
	Now      func() time.Time
	Log      *slog.Logger
}

// Kind is the state machine of one event.Task.Kind. Every function is optional.
type Kind struct {
	Name string
	// Step advances an active task and saves it. A worker calls Step with the stored row until the task has ended, so Step
	// blocks while the task waits. An error is retried, except ErrDamaged and channel.ErrStopping, which stop the worker.
	// ctx ends when the task is cancelled or the host stops.
	Step func(ctx context.Context, stored store.Task) error
	// Resume is called by Start for each active task, oldest first. The default is Launch for a kind that has Step.
	Resume func(stored store.Task)
	// Cancel ends an active task. For a kind that has Step, the task's worker calls it, so the two never overlap.
	Cancel func(ctx context.Context, stored store.Task) error
	// Report returns what the owner may see of a task. The default is the header alone.
	Report func(stored store.Task) (event.TaskReport, error)
	// Prune replaces the default retention. Unless IsLocal, it is called after Start, hourly and on RequestPrune.
	Prune func() error
}

// Runner runs the tasks of all kinds for the lifetime of a host. It is safe for concurrent use, except Register.
type Runner struct {
	Dependencies
	kinds []Kind

	ctx         context.Context
	stop        context.CancelCauseFunc
	started     chan struct{}
	goroutines  sync.WaitGroup
	pruneSignal Signal
	// pendingPrunes has the name of each kind whose Prune is due as a key.
	pendingPrunes sync.Map

	// mu guards workers, and orders goroutines.Go before goroutines.Wait.
	mu      sync.Mutex
	workers map[string]*worker
}

// NewRunner starts no goroutine. Launch and Go work before Start, because a resumed run can create a task that early.
func NewRunner(dependencies Dependencies) *Runner {
	ctx, stop := context.WithCancelCause(context.Background())
	return &Runner{
		Dependencies: dependencies, ctx: ctx, stop: stop,
		started: make(chan struct{}), pruneSignal: NewSignal(), workers: map[string]*worker{},
	}
}

// Register adds kind. It must precede every other method call.
func (r *Runner) Register(kind Kind) { r.kinds = append(r.kinds, kind) }

// getKind returns a Kind without functions for an unregistered name.
func (r *Runner) getKind(name string) Kind {
	if index := slices.IndexFunc(r.kinds, func(kind Kind) bool { return kind.Name == name }); index >= 0 {
		return r.kinds[index]
	}
	return Kind{Name: name}
}

// Start resumes the active tasks, in the order in which their kinds were registered.
func (r *Runner) Start() {
	for _, kind := range r.kinds {
		r.resumeKind(kind)
	}
	close(r.started)
}

func (r *Runner) resumeKind(kind Kind) {
	if kind.Resume == nil && kind.Step == nil {
		return
	}
	activeTasks, err := r.Ledger.Tasks(store.TaskFilter{Kind: kind.Name, Active: true})
	if err != nil {
		r.Log.Error("cannot list the active tasks", "kind", kind.Name, "error", err)
	}
	for _, stored := range slices.Backward(activeTasks) {
		if kind.Resume != nil {
			kind.Resume(stored)
		} else {
			r.Launch(stored.ID)
		}
	}
}

// WaitUntilStarted blocks until Start has resumed all tasks. It returns an error if ctx has ended.
func (r *Runner) WaitUntilStarted(ctx context.Context) error {
	select {
	case <-r.started:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Run applies retention until ctx ends. It then cancels Context, and returns when all workers and goroutines have exited.
func (r *Runner) Run(ctx context.Context) {
	if !r.IsLocal {
		r.Go(r.runPruneLoop)
	}
	<-ctx.Done()
	r.mu.Lock()
	r.stop(channel.ErrStopping)
	r.mu.Unlock()
	r.goroutines.Wait()
}

// Context returns the context that ends, with the cause channel.ErrStopping, when the host stops.
func (r *Runner) Context() context.Context { return r.ctx }

// Go calls work with Context in a goroutine that Run waits for. It reports false, and calls nothing, if the host is stopping.
func (r *Runner) Go(work func(ctx context.Context)) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.goroutines.Go(func() { work(r.ctx) })
	return true
}

// GetReport returns the report of the task id.
func (r *Runner) GetReport(_ context.Context, id string) (event.TaskReport, error) {
	stored, kind, err := r.findTask(id)
	if err != nil || kind.Report == nil {
		return event.TaskReport{Task: stored.Task}, err
	}
	return kind.Report(stored)
}

// CancelTask cancels the task id and returns its report. It does not change a task that has ended.
func (r *Runner) CancelTask(ctx context.Context, id string) (event.TaskReport, error) {
	stored, kind, err := r.findTask(id)
	switch {
	case err != nil, !stored.EndedAt.IsZero():
	case kind.Cancel == nil:
		err = fmt.Errorf("%w: a %s cannot be cancelled", channel.ErrInvalid, stored.Kind)
	case kind.Step == nil:
		err = kind.Cancel(ctx, stored)
	default:
		err = r.cancelWorker(ctx, stored.Task)
	}
	if err != nil {
		return event.TaskReport{}, err
	}
	return r.GetReport(ctx, id)
}

func (r *Runner) findTask(id string) (store.Task, Kind, error) {
	stored, err := r.Ledger.Task(id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: no task has that id", channel.ErrNotFound)
	}
	return stored, r.getKind(stored.Kind), err
}
