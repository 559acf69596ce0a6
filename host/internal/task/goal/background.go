package goal

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/store"
)

// lookInterval is how often a waiting goal looks at its jobs.
const lookInterval = 500 * time.Millisecond

// background lists the jobs or monitors that the goal's turns began, and whose end the conversation has yet to hear of.
func (s *Service) background(g *goal, kind string) (ids []string, _ error) {
	active, err := s.Ledger.Tasks(store.TaskFilter{Kind: kind, Active: true})
	for _, task := range active {
		// A local host never closes the row of an interrupted one.
		if task.State != "interrupted" && slices.ContainsFunc(g.Turns, func(r round) bool { return r.RunID == task.RunID }) {
			ids = append(ids, task.ID)
		}
	}
	return ids, err
}

// awaitJobs keeps a goal from stalling while its work goes on in the background: after an idle turn, it waits for a job to end.
// It does not wait after a turn that made progress, since a job may be a server that never ends.
func (s *Service) awaitJobs(ctx context.Context, g *goal) error {
	for r := g.current(); len(r.Awaits) > 0; {
		running, err := s.background(g, event.JobKind)
		if err != nil || slices.ContainsFunc(r.Awaits, func(id string) bool { return !slices.Contains(running, id) }) {
			return err
		}
		if !retry.Sleep(ctx, lookInterval) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// noteJobs gives a turn that made no progress the jobs to wait for, if another turn can follow it.
func (s *Service) noteJobs(g *goal) (err error) {
	r := g.current()
	if r.Progressed || g.decideResult(math.MaxInt) != nil {
		return nil
	}
	r.Awaits, err = s.background(g, event.JobKind)
	if r.Progressed = len(r.Awaits) > 0; r.Progressed {
		g.State = client.GoalWorking
		g.Summary += "; waiting for " + strings.Join(r.Awaits, " or ")
	}
	return err
}

// stopBackground keeps a cancelled goal's commands from waking the agent to go on with it.
func (s *Service) stopBackground(ctx context.Context, g *goal) error {
	for _, kind := range []string{event.JobKind, event.MonitorKind} {
		ids, err := s.background(g, kind)
		for _, id := range ids {
			if _, err := s.runner.CancelTask(ctx, id); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
