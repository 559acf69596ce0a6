package task

import (
	"context"
	"slices"
	"time"
)

const (
	// The default retention of each kind's ended tasks.
	defaultMaxAge   = 90 * 24 * time.Hour
	defaultMaxCount = 500

	pruneInterval = time.Hour
)

// RequestPrune schedules Kind.Prune for the kinds in kindNames, or for all kinds if it is empty. It does not block.
func (r *Runner) RequestPrune(kindNames ...string) {
	for _, kind := range r.kinds {
		if kind.Prune != nil && (len(kindNames) == 0 || slices.Contains(kindNames, kind.Name)) {
			r.pendingPrunes.Store(kind.Name, nil)
		}
	}
	r.pruneSignal.Notify()
}

func (r *Runner) runPruneLoop(ctx context.Context) {
	ticker := time.NewTicker(pruneInterval)
	defer ticker.Stop()
	r.RequestPrune()
	for {
		select {
		case <-ticker.C:
			r.RequestPrune()
		case <-r.pruneSignal:
			for _, kind := range r.kinds {
				if _, isDue := r.pendingPrunes.LoadAndDelete(kind.Name); isDue {
					r.logPruneError(kind.Name, kind.Prune())
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) logPruneError(kindName string, err error) {
	if err != nil {
		r.Log.Error("cannot delete old tasks", "kind", kindName, "error", err)
	}
}
