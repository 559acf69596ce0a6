package tui

import (
	"fmt"
	"math"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (r *runScreen) subject() string {
	if r.timeline.Parent != "" {
		return "subagent " + r.run.Source
	}
	return "run " + shortID(r.run.ID)
}

func (r *runScreen) typing() bool { return r.search.Typing() }

func (r *runScreen) commands() commandTable {
	if r.typing() {
		return nil
	}
	k := r.keys.browse
	return commandTable{
		{summary: "Fork a conversation from this step", key: k.fork, run: acting(r.offerFork)},
		{summary: "Save the run as an eval case", key: k.saveCase, run: func(string) tea.Cmd { return r.saveCase(r.run.ID) }},
		{summary: "Retry the failed delivery", key: k.retry, run: func(string) tea.Cmd { return r.retryDelivery(r.run.ID) }},
		{summary: "Play or pause", key: k.play, run: acting(r.togglePlay)},
		{summary: "Play faster", key: k.faster, run: func(string) tea.Cmd { return r.setSpeed(r.speed * 2) }},
		{summary: "Play slower", key: k.slower, run: func(string) tea.Cmd { return r.setSpeed(r.speed / 2) }},
		{summary: "Inspect the step, or open its subagent", key: k.open, run: acting(r.inspect)},
		{summary: "Open a subagent's parent", key: k.parent, run: acting(r.openParent)},
		{summary: "Show the step", key: bind("1", ""), run: r.turnTo(stepPage)},
		{summary: "Show the conversation up to the step", key: bind("2", ""), run: r.turnTo(conversationPage)},
		{summary: "Show what the model was sent", key: bind("3", ""), run: r.turnTo(sentPage)},
		{summary: "Search the run", key: k.search, run: plain(r.beginSearch)},
		{summary: "Go to the next match", key: k.next, run: func(string) tea.Cmd { return r.nextMatch(1) }},
		{summary: "Go to the previous match", key: k.previous, run: func(string) tea.Cmd { return r.nextMatch(-1) }},
		{summary: "Copy the page", key: k.copy, run: acting(r.copyPage)},
		{summary: "Expand or fold tool calls", key: r.keys.details, run: plain(func() { r.retold().toggleDetails() })},
		{summary: "Show or fold reasoning", key: r.keys.reasoning, run: plain(func() { r.retold().toggleReasoning() })},
		{summary: "Go back", key: k.back, run: acting(r.back)},
	}
}

func (r *runScreen) turnTo(page int) func(string) tea.Cmd {
	return func(string) tea.Cmd {
		r.page = page
		return r.readSent()
	}
}

func (r *runScreen) back() tea.Cmd {
	switch {
	case r.search.Text() != "":
		r.search.Clear()
		return r.searched()
	case r.inspecting:
		r.inspecting = false
		return nil
	}
	return r.close()
}

func (r *runScreen) input(msg tea.Msg) tea.Cmd {
	if r.typing() {
		if r.search.Input(msg) {
			return r.searched()
		}
		return nil
	}
	switch msg := msg.(type) {
	case tea.MouseMsg:
		return r.mouse(msg)
	case tea.KeyPressMsg:
		if by := map[string]int{"left": -1, "h": -1, "right": 1, "l": 1}[msg.String()]; by != 0 {
			return r.stepBy(by)
		}
		if !r.inspecting && !key.Matches(msg, r.keys.browse.page) {
			return r.stepBy(browse.Motion(msg, 0, 0))
		}
		r.scroll(r.page, msg)
	}
	return nil
}

// stepBy takes over from the player.
func (r *runScreen) stepBy(steps int) tea.Cmd {
	if steps != 0 {
		r.player.stop()
		r.retold().pane.Follow()
	}
	return r.goTo(r.table.Cursor + steps)
}

func (r *runScreen) mouse(msg tea.MouseMsg) tea.Cmd {
	at, page := msg.Mouse(), r.page
	if at.X >= r.conversationLeft {
		page = conversationPage
	}
	_, clicked := msg.(tea.MouseClickMsg)
	switch {
	case at.Y < r.pageTop && clicked:
		pointed := r.table
		pointed.Click(at.Y-1, len(r.timeline.Steps))
		return r.stepBy(pointed.Cursor - r.table.Cursor)
	case at.Y < r.pageTop:
		return r.stepBy(browse.Motion(msg, 0, 1))
	case clicked && page == conversationPage:
		r.retold().pane.Click(at.Y - r.pageTop - 1)
	default:
		r.scroll(page, msg)
	}
	return nil
}

func (r *runScreen) scroll(page int, msg tea.Msg) {
	if page != conversationPage {
		r.pager().Move(msg)
		return
	}
	const screenful = math.MaxInt16
	switch pane, lines := r.retold().pane, browse.Motion(msg, screenful, 3); {
	case lines < -screenful:
		pane.Rewind()
	case lines > screenful:
		pane.Follow()
	case lines/screenful != 0:
		pane.Page(lines / screenful)
	default:
		pane.Scroll(lines)
	}
}

func (r *runScreen) pager() *browse.Pager {
	if r.page == sentPage {
		return &r.sent.Pager
	}
	return &r.detail
}

// searchesPage reports whether a search stays on the page, and does not go from step to step.
func (r *runScreen) searchesPage() bool {
	return r.page == sentPage || r.page == stepPage && r.inspecting
}

func (r *runScreen) beginSearch() {
	r.player.stop()
	if r.searchesPage() {
		r.search.Open("Search this page")
	} else {
		r.search.Open("Search every step")
	}
	r.searched()
}

func (r *runScreen) searched() tea.Cmd {
	r.detail.Search(r.search.Pattern())
	r.sent.Search(r.search.Pattern())
	if r.search.Text() == "" || r.searchesPage() {
		return nil
	}
	if step, found := r.findStep(r.table.Cursor, 1); found {
		return r.goTo(step)
	}
	return nil
}

func (r *runScreen) findStep(from, by int) (step int, found bool) {
	pattern, count := r.search.Pattern(), len(r.timeline.Steps)
	for i := range count {
		if step = (from + i*by + 2*count) % count; timeline.Describe(r.timeline.Steps[step]).Holds(pattern) {
			return step, true
		}
	}
	return 0, false
}

func (r *runScreen) nextMatch(by int) tea.Cmd {
	switch {
	case r.search.Text() == "":
		r.say("Press / to search first.")
		return nil
	case r.searchesPage():
		r.pager().Next(by)
		return nil
	}
	step, found := r.findStep(r.table.Cursor+by, by)
	if !found {
		r.warn(fmt.Sprintf("No step has %q.", theme.Line(r.search.Text(), 40)))
		return nil
	}
	return r.stepBy(step - r.table.Cursor)
}

func (r *runScreen) bindings() (hints, all []key.Binding) {
	k := r.keys.browse
	switch {
	case r.typing():
		hints = k.searching()
	case r.player.on:
		hints = []key.Binding{worded(k.play, "pause"), worded(k.faster, "faster"), worded(k.slower, "slower"), k.pages, k.back}
	case r.search.Text() != "":
		hints = []key.Binding{k.next, worded(k.previous, "previous"), worded(k.back, "clear"), k.step, k.copy, k.fork}
	case r.inspecting:
		hints = []key.Binding{worded(k.move, "scroll"), k.step, k.pages, k.search, k.copy, k.back, k.fork}
	default:
		hints = []key.Binding{worded(k.move, "step"), worded(k.open, "inspect"), k.play, k.fork, k.search, k.back, r.keys.help, k.copy, k.pages, k.saveCase}
		if r.step().Child() != "" {
			hints[1] = worded(k.open, "open the subagent")
		} else if r.timeline.Parent != "" {
			hints[3] = k.parent
		}
		if r.timeline.Retryable {
			hints = append([]key.Binding{k.retry}, hints...)
		}
	}
	return hints, []key.Binding{
		k.step, worded(k.move, "step, or scroll"), worded(k.page, "scroll the page"), k.ends, worded(k.open, "inspect the step"), worded(k.pages, "turn the page"),
		worded(k.play, "play or pause"), k.faster, k.slower, k.search, k.next, k.previous, worded(k.copy, "copy the page"),
		worded(k.fork, "fork from the step"), worded(k.saveCase, "save as an eval case"), worded(k.retry, "retry the delivery"), k.parent, r.keys.details, r.keys.reasoning, k.back,
	}
}
