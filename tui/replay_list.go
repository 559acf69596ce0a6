package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
)

const runsPerPage = 200

// runList is the runs of every channel, newest first.
type runList struct {
	*session
	open func(id string) tea.Cmd

	runs []event.Run
	// more is true while older runs may match.
	more, loaded bool
	err          error
	table        browse.Table

	search                           browse.Field
	status, channel, model, delivery string

	showing bool
	watch   watch
	// abandon calls off the read in progress, and is nil when there is none. stale asks for another after it.
	abandon context.CancelFunc
	stale   bool
}

func (l *runList) show(showing bool) tea.Cmd {
	if l.showing = showing; showing {
		return l.reload()
	}
	l.watch.stop()
	return nil
}

type runPage struct {
	runs    []event.Run
	lastSeq int64
}

// read replaces the runs after the first keep.
func (l *runList) read(keep, limit int) tea.Cmd {
	if l.abandon != nil {
		l.abandon()
	}
	ctx, cancel := context.WithCancel(l.ctx)
	l.abandon = cancel
	search := hostreplay.RunSearch{Model: l.model, Text: l.search.Text(), Channel: l.channel, Status: event.Status(l.status), Delivery: event.Delivery(l.delivery), Limit: limit}
	if l.channel == "" {
		search.ExceptChannels = []string{event.MemoryChannel}
	}
	if keep > 0 {
		search.Before = l.runs[keep-1].ID
	}
	return task(l.session, func() (runPage, error) {
		return hostreplay.Read(l.config.Path, func(ledger hostreplay.Ledger) (page runPage, err error) {
			if page.lastSeq, err = ledger.LastSeq(); err == nil {
				page.runs, err = ledger.Browse(ctx, search)
			}
			return page, err
		})
	}, func(page runPage, err error) tea.Cmd {
		if ctx.Err() != nil {
			return nil
		}
		cancel()
		l.abandon, l.loaded, l.err, l.more = nil, true, err, len(page.runs) == limit
		l.replace(append(l.runs[:keep:keep], page.runs...))
		return l.keepUp(page.lastSeq)
	})
}

// replace keeps the cursor on its run, unless it is on the newest.
func (l *runList) replace(runs []event.Run) {
	if run, chosen := l.chosen(); chosen && l.table.Cursor > 0 {
		l.table.Cursor = max(slices.IndexFunc(runs, func(other event.Run) bool { return other.ID == run.ID }), 0)
	}
	l.runs = runs
}

func (l *runList) keepUp(lastSeq int64) tea.Cmd {
	switch {
	case !l.showing:
	case !l.watch.on():
		return l.watch.start(l.session, client.Filter{After: lastSeq}, l.take)
	case l.stale:
		return l.reload()
	}
	return nil
}

// take lets a read in progress end first, so that a busy agent cannot starve a slow search.
func (l *runList) take(items []feed.Item) tea.Cmd {
	l.stale = l.stale || slices.ContainsFunc(items, func(item feed.Item) bool { return item.Restart || item.Event != nil && item.Event.Seq != 0 })
	if l.stale && l.abandon == nil {
		return l.reload()
	}
	return nil
}

func (l *runList) reload() tea.Cmd {
	l.stale = false
	return l.read(0, max(len(l.runs), l.table.Cursor+runsPerPage))
}

func (l *runList) refilter() tea.Cmd {
	l.table.Cursor, l.loaded = 0, false
	return l.read(0, runsPerPage)
}

func (l *runList) filtered() bool { return l.search.Text()+l.status+l.channel+l.model+l.delivery != "" }

func (l *runList) chosen() (event.Run, bool) {
	if l.table.Cursor >= len(l.runs) {
		return event.Run{}, false
	}
	return l.runs[l.table.Cursor], true
}

func (l *runList) subject() string { return "" }

func (l *runList) typing() bool { return l.search.Typing() }

func (l *runList) input(msg tea.Msg) tea.Cmd {
	if l.typing() {
		if l.search.Input(msg) {
			return l.refilter()
		}
		return nil
	}
	if click, ok := msg.(tea.MouseClickMsg); ok && l.table.Click(click.Y-1, len(l.runs)) {
		return l.openChosen()
	}
	l.table.Move(msg, len(l.runs))
	if l.more && l.abandon == nil && l.table.Cursor >= len(l.runs)-runsPerPage/2 {
		return l.read(len(l.runs), runsPerPage)
	}
	return nil
}

func (l *runList) openChosen() tea.Cmd {
	if run, chosen := l.chosen(); chosen {
		return l.open(run.ID)
	}
	return nil
}
