package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
)

// goalFlags are the flags that make a message a goal.
type goalFlags struct {
	client.Goal
	on bool
}

func (f *goalFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.on, "goal", false, "pursue TEXT over turns until its checks pass")
	flags.StringArrayVar(&f.Checks, "check", nil, "with --goal, a shell `command` that has to exit with 0; repeatable")
	flags.StringVar(&f.Judge, "judge", "", "with --goal, `criteria` that a judge model has to find met (default TEXT, without --check)")
	flags.IntVar(&f.MaxTurns, "max-turns", 0, "with --goal, the most turns (default work.goals.maxTurns)")
	flags.IntVar(&f.MaxTokens, "max-tokens", 0, "with --goal, the tokens after which no turn starts")
}

// goal is nil without --goal.
func (f *goalFlags) goal(command *cobra.Command) (*client.Goal, error) {
	for _, name := range []string{"check", "judge", "max-turns", "max-tokens"} {
		if !f.on && command.Flags().Changed(name) {
			return nil, misuse("--%s needs --goal", name)
		}
	}
	if !f.on {
		return nil, nil
	}
	return &f.Goal, nil
}

// asking is one request on its way, through however many hosts it takes, with the runs that follow from it:
// that of an accepted plan, or the turns of a goal.
type asking struct {
	req  event.Request
	goal *client.Goal
	// isNew says that the conversation has no earlier events.
	isNew bool
	view  answerView
	// seen is the last event that was read.
	seen int64

	// runID is the run on show, and end that of the last one which ended.
	runID string
	end   event.Finished
	// planned is the run of an accepted plan.
	planned string
	goalID  string
	outcome event.Task
}

func (s *asking) watch(ctx context.Context, agent *client.Client) (*client.Stream, error) {
	if !s.isNew && s.seen == 0 {
		info, err := agent.Info(ctx)
		if err != nil {
			return nil, err
		}
		s.seen, s.isNew = info.LastSeq, true
	}
	return agent.Watch(ctx, client.Filter{ConversationID: s.req.ConversationID, After: s.seen})
}

// moveOn reports whether an event begins the goal's next turn or the plan's run, which is then the one on show.
// A run that is cancelled in the queue ends without having started.
func (s *asking) moveOn(next event.Event) bool {
	switch next.Fact.(type) {
	case event.Started, event.Finished:
		if next.RunID == client.RunAfter(s.runID) {
			s.runID = next.RunID
			return true
		}
	}
	return false
}

// isOver takes an event in, and reports whether it is the last.
func (s *asking) isOver(next event.Event) bool {
	switch fact := next.Fact.(type) {
	case event.Accepted:
		if next.RunID == client.RunAfter(s.req.ID) {
			s.planned = next.RunID
		}
	case event.TaskChanged:
		if fact.Task.ID != s.goalID {
			return false
		}
		if s.outcome = fact.Task; s.outcome.EndedAt.IsZero() {
			s.view.activity("Goal: " + s.outcome.State + ", " + s.outcome.Summary)
		}
		return !s.outcome.EndedAt.IsZero()
	case event.Finished:
		if next.RunID == s.runID {
			s.end = fact
			return s.goal == nil && (s.planned == "" || s.planned == s.runID)
		}
	}
	return false
}

// cancel leaves it to the stream to tell how things ended.
func (s *asking) cancel(ctx context.Context, agent *client.Client) {
	if s.goal != nil {
		_, _ = agent.CancelTask(ctx, s.goalID)
		return
	}
	_, _ = agent.Cancel(ctx, client.RunAfter(s.req.ID))
	_, _ = agent.Cancel(ctx, s.req.ID)
}

// lost is the error for a host that went away. Taking over from a service would keep it from coming back.
func (s *asking) lost(agent attachment) error {
	switch s.view.endLine(); {
	case agent.isLocal && agent.own == nil:
		return errHandover
	case s.goal != nil:
		return fmt.Errorf("the agent stopped before the goal ended; it goes on when the agent starts again: mono-agent runs show %s", s.req.ID)
	}
	return fmt.Errorf("the agent stopped before it answered; the run continues when it starts again: mono-agent runs show %s", s.runID)
}
