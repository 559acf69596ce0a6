package tui

import (
	"context"
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

// The pages under the list of memories.
const (
	entryPage = iota
	healthPage
)

const recentMemories, foundMemories = 200, 50

// memories is the view of long-term memory. It works on the folder, with the host up or down, and holds the index only while it shows.
type memories struct {
	*session
	board
	openRun func(id string) tea.Cmd

	// shelf is nil while the view is not showing.
	shelf  *shelf
	search browse.Field
	// finding is true during a search, and stale asks for another after it.
	finding, stale bool

	memoryReading
	loaded bool
	err    error

	// correction is nil unless an entry is being corrected.
	correction *correction
}

// shelf is the memory for as long as ctx lasts. It is opened by the first search.
type shelf struct {
	ctx   context.Context
	close context.CancelFunc
	*memory.Memory
}

type memoryReading struct {
	memory.Result
	query  string
	health memory.Snapshot
}

func openMemory(options config.Options) (*memory.Memory, error) {
	cfg, err := config.Load(options)
	if err != nil {
		return nil, err
	}
	return memory.Open(cfg, memory.Options{})
}

// read is called by one command at a time. A query leaves out health, which typing does not change.
func (s *shelf) read(options config.Options, query string, withHealth bool) (found memoryReading, err error) {
	if s.Memory == nil {
		m, err := openMemory(options)
		if err != nil {
			return found, err
		}
		s.Memory = m
		context.AfterFunc(s.ctx, func() { m.Close() })
	}
	if found.query = query; query != "" {
		found.Result, err = s.Search(s.ctx, query, foundMemories, event.OwnerAudience)
	} else {
		var recent []memory.Entry
		recent, err = s.Recent(s.ctx, recentMemories)
		for _, entry := range recent {
			found.Hits = append(found.Hits, memory.Hit{Entry: entry})
		}
	}
	if withHealth {
		found.health = s.Snapshot()
	}
	return found, err
}

func (v *memories) start() tea.Cmd { return nil }

func (v *memories) update(msg tea.Msg) tea.Cmd {
	if front, ok := msg.(frontMsg); ok && front.view == v {
		return v.reload()
	} else if ok {
		v.shut()
	}
	return nil
}

func (v *memories) shut() {
	if v.shelf != nil {
		v.shelf.close()
	}
	v.shelf, v.finding, v.stale = nil, false, false
}

// reload starts from the config, which may have gained a memory block.
func (v *memories) reload() tea.Cmd {
	v.shut()
	v.shelf = new(shelf)
	v.shelf.ctx, v.shelf.close = context.WithCancel(v.ctx)
	return v.find(true)
}

// find lets a search in progress end first, so that fast typing neither starves it nor floods the embedding server.
func (v *memories) find(withHealth bool) tea.Cmd {
	if v.stale = v.finding; v.finding {
		return nil
	}
	v.finding = true
	from, query := v.shelf, v.search.Text()
	return task(v.session, func() (memoryReading, error) { return from.read(v.config, query, withHealth) }, func(found memoryReading, err error) tea.Cmd {
		if from != v.shelf {
			return nil
		}
		if !withHealth {
			found.health = v.health
		}
		v.take(found, err)
		if v.finding = false; v.stale {
			return v.find(false)
		}
		return nil
	})
}

// take keeps the cursor on its entry, or on what replaced that, unless the query is another.
func (v *memories) take(found memoryReading, err error) {
	was, _ := v.chosen()
	at := slices.IndexFunc(found.Hits, func(hit memory.Hit) bool { return hit.ID == was.ID || hit.Supersedes == was.ID })
	switch {
	case found.query != v.query || was.ID == "":
		v.table.Cursor = 0
	case at >= 0:
		v.table.Cursor = at
	default:
		v.table.Cursor = max(min(v.table.Cursor, len(found.Hits)-1), 0)
	}
	v.memoryReading, v.loaded, v.err = found, true, err
	v.pages[entryPage].Show(v.describe())
	v.pages[healthPage].Replace(v.describeHealth())
}

func (v *memories) chosen() (memory.Hit, bool) {
	if len(v.Hits) == 0 {
		return memory.Hit{}, false
	}
	return v.Hits[v.table.Cursor], true
}

func (v *memories) subject() string { return "" }

func (v *memories) typing() bool { return v.search.Typing() || v.correction != nil }

func (v *memories) input(msg tea.Msg) tea.Cmd {
	if v.correction != nil {
		return v.edit(msg)
	}
	if v.search.Typing() {
		if v.search.Input(msg) {
			return v.find(false)
		} else if v.search.Typing() {
			return nil
		}
	}
	moved, again := v.steer(v.session, msg, len(v.Hits))
	if moved {
		v.pages[entryPage].Show(v.describe())
	} else if again {
		return v.openOrigin(v.Hits[v.table.Cursor])
	}
	return nil
}

func (v *memories) commands() commandTable {
	if v.typing() {
		return nil
	}
	k := v.keys.browse
	return slices.Concat(commandTable{
		{summary: "Search memory", key: k.search, run: acting(v.beginSearch)},
		{summary: "Open the run that the entry came from", key: k.open, run: onChosen(v.chosen, v.openOrigin)},
		{summary: "Correct the entry", key: k.correct, run: onChosen(v.chosen, v.beginCorrection)},
		{summary: "Forget the entry", key: k.forget, run: onChosen(v.chosen, v.offerForget)},
	}, v.pageCommands(v.session, "Show the entry", "Show memory's health"), commandTable{
		{summary: "Read memory again", key: k.reload, run: acting(v.reload)},
		{summary: "Clear the search, or go back", key: k.back, run: acting(v.back)},
	})
}

func (v *memories) beginSearch() tea.Cmd {
	v.search.Open("Ask as the agent would: whole words, names or dates")
	return v.find(false)
}

func (v *memories) back() tea.Cmd {
	if v.search.Text() == "" {
		return v.toChat()
	}
	v.search.Clear()
	return v.find(false)
}

func (v *memories) openOrigin(hit memory.Hit) tea.Cmd {
	if hit.Origin.RunID == "" {
		v.say("No run is on record for this entry. It was written by hand, or imported.")
		return nil
	}
	return v.openRun(hit.Origin.RunID)
}

func (v *memories) bindings() (hints, all []key.Binding) {
	k := v.keys.browse
	back := k.back
	if v.search.Text() != "" {
		back = worded(k.back, "clear")
	}
	switch {
	case v.correction != nil:
		hints = []key.Binding{worded(k.open, "save"), worded(k.back, "leave it as it is")}
	case v.search.Typing():
		hints = k.searching()
	case len(v.Hits) > 0:
		hints = []key.Binding{k.search, worded(k.open, "its run"), k.correct, k.forget, bind("2", "health"), back, v.keys.help}
	default:
		hints = []key.Binding{k.reload, back, v.keys.help}
	}
	return hints, []key.Binding{
		k.move, k.search, worded(k.open, "open the entry's run"), k.correct, k.forget, bind("1 2", "entry, health"),
		worded(k.page, "scroll the page"), worded(k.copy, "copy the page"), k.reload, worded(k.back, "clear, or back"),
	}
}
