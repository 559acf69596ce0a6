package tui

import (
	"errors"
	"maps"
	"time"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
)

const childrenPoll = 300 * time.Millisecond

// children follows subagents in the ledger, since their runs are in conversations of their own. The zero value knows none.
type children struct {
	known   map[string]transcript.Progress
	reading bool
	poll    alarm
}

// follow reads the runs that have not ended, and again for as long as one is at work. learn hears of each reading.
func (c *children) follow(s *session, runIDs func() []string, learn func() tea.Cmd) tea.Cmd {
	open := map[string]transcript.Progress{}
	for _, id := range runIDs() {
		if progress := c.known[id]; !progress.Ended() {
			open[id] = progress
		}
	}
	if len(open) == 0 || c.reading || c.poll.on {
		return nil
	}
	c.reading = true
	return task(s, func() (map[string]transcript.Progress, error) {
		return hostreplay.Read(s.config.Path, func(ledger hostreplay.Ledger) (map[string]transcript.Progress, error) {
			return open, readProgress(ledger, open)
		})
	}, func(found map[string]transcript.Progress, err error) tea.Cmd {
		if c.reading = false; err != nil {
			return nil // the next event tries again
		}
		if c.known == nil {
			c.known = map[string]transcript.Progress{}
		}
		maps.Copy(c.known, found)
		if s.offline != nil {
			return learn()
		}
		return tea.Batch(learn(), c.poll.set(s, childrenPoll, func() tea.Cmd { return c.follow(s, runIDs, learn) }))
	})
}

func readProgress(ledger hostreplay.Ledger, runs map[string]transcript.Progress) error {
	for id, progress := range runs {
		run, err := ledger.Run(id)
		progress.Run, progress.Gone = run, errors.Is(err, hostreplay.ErrNotFound)
		var events []event.Event
		if err == nil && !run.Status.Ended() {
			events, err = ledger.Events(hostreplay.EventFilter{RunID: id, After: progress.Seq})
		}
		if err != nil && !progress.Gone {
			return err
		}
		for _, e := range events {
			progress.Apply(e)
		}
		runs[id] = progress
	}
	return nil
}
