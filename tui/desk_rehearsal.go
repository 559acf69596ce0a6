package tui

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/markdown"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// rehearseKey is no letter, since a letter may be the start of a message, and a rehearsal costs money.
const rehearseKey = "ctrl+r"

// rehearsal is the second page of a proposal's card. It implements prompt.Aside.
type rehearsal struct {
	*session
	asked event.ApprovalAsked

	// cancel is nil unless the host is rehearsing.
	cancel context.CancelFunc
	since  time.Time
	// setback says why the last attempt gave no results.
	setback string
	results []client.Rehearsal
	showing bool
}

func (r *rehearsal) Key(name string) (cmd tea.Cmd, taken bool) {
	switch {
	case name == "esc" && r.cancel != nil:
		r.stop()
		r.setback = "The rehearsal was cancelled."
	case name == "esc" && r.showing, name == rehearseKey && len(r.results) > 0:
		r.showing = !r.showing
	case name == rehearseKey && r.cancel == nil && r.asked.Proposal.RehearsalRuns > 0:
		cmd = r.start()
	default:
		return nil, false
	}
	return cmd, true
}

func (r *rehearsal) start() tea.Cmd {
	ctx, cancel := context.WithCancel(r.ctx)
	r.cancel, r.since, r.setback = cancel, r.now(), ""
	rehearse := func() ([]client.Rehearsal, error) { return r.host.Rehearse(ctx, r.asked.ID) }
	return task(r.session, rehearse, func(results []client.Rehearsal, err error) tea.Cmd {
		if ctx.Err() == nil {
			r.finish(results, err)
		}
		return nil
	})
}

func (r *rehearsal) finish(results []client.Rehearsal, err error) {
	r.stop()
	if r.results, r.showing = results, len(results) > 0; err != nil {
		r.setback = "The rehearsal failed: " + err.Error()
	}
}

func (r *rehearsal) stop() {
	if r.cancel != nil {
		r.cancel()
		r.cancel = nil
	}
}

func (r *rehearsal) Status(t theme.Theme, width int) []string {
	proposal := r.asked.Proposal
	requests := transcript.Count(proposal.RehearsalRuns, "recent request")
	offer := func(text string) []string {
		lead := rehearseKey + "  "
		return cells.Hang(t.Code.Render(lead), cells.Spaces(len(lead)), cells.Wrap(text, t.Muted, width-len(lead)))
	}
	switch {
	case r.cancel != nil:
		return cells.Wrap(pane.Spinner(r.now())+" Rehearsing "+requests+". No tool runs. "+pane.Elapsed(r.since, r.now()), t.Accent, width)
	case r.showing:
		return offer("Back to the change")
	case len(r.results) > 0:
		return offer("See the rehearsal again")
	case proposal.RehearsalRuns == 0:
		return cells.Wrap("There is no recent request to rehearse it on.", t.Muted, width)
	}
	lines := offer("Rehearse it on " + requests + ", in at most " + transcript.Count(proposal.RehearsalCalls, "model call"))
	if r.setback != "" {
		lines = slices.Insert(lines, 0, t.Warning.Render(theme.Line(r.setback, width)))
	}
	return lines
}

func (r *rehearsal) Escape() (key.Binding, bool) {
	if r.cancel != nil {
		return bind("esc", "cancel the rehearsal"), true
	}
	return bind("esc", "back to the change"), r.showing
}

func (r *rehearsal) Showing() bool { return r.showing }

func (r *rehearsal) Body(t theme.Theme, width int) []string {
	changed := len(slices.DeleteFunc(slices.Clone(r.results), func(one client.Rehearsal) bool { return one.Error != "" || isSame(one) }))
	summary := "Rehearsed on " + transcript.Count(len(r.results), "request") + ": " + transcript.Count(changed, "answer") + " changed"
	if failed := len(slices.DeleteFunc(slices.Clone(r.results), func(one client.Rehearsal) bool { return one.Error == "" })); failed > 0 {
		summary += ", " + strconv.Itoa(failed) + " failed"
	}
	lines := cells.Wrap(summary+". No tool ran.", t.Muted, width)
	for _, one := range r.results {
		lines = slices.Concat(lines, []string{""}, cells.Indent(t.Accent.Render("┃ "), cells.Wrap(one.Request, t.Strong, width-2)), compared(t, one, width))
	}
	return lines
}

func isSame(one client.Rehearsal) bool {
	return strings.TrimSpace(one.Before) == strings.TrimSpace(one.After)
}

// compared sets the two answers side by side, or one over the other where a column would be too narrow to read.
func compared(t theme.Theme, one client.Rehearsal, width int) []string {
	const narrowestColumn, divider = 32, 3
	column := (width - divider) / 2
	abreast := column >= narrowestColumn
	if !abreast {
		column = width
	}
	heading := func(text string) string {
		return ansi.Truncate(text+" "+t.Faint.Render(strings.Repeat("─", column)), column, "")
	}
	old := append([]string{heading(t.Muted.Render("Before"))}, answerLines(t, one.Before, column)...)
	changed := []string{heading(t.Accent.Render("With the change"))}
	switch {
	case one.Error != "":
		changed = append(changed, cells.Wrap("✗ No answer: "+one.Error, t.Error, column)...)
	case isSame(one):
		changed = append(changed, cells.Wrap("The same answer.", t.Muted, column)...)
	case strings.TrimSpace(one.After) == "":
		changed = append(changed, cells.Wrap("An empty answer.", t.Warning, column)...)
	default:
		changed = append(changed, answerLines(t, one.After, column)...)
	}
	if !abreast {
		return append(old, changed...)
	}
	rows := max(len(old), len(changed))
	old = exactly(old, rows)
	for i, line := range old {
		old[i] = cells.Fit(line, column) + t.Faint.Render(" │ ")
	}
	return beside(old, exactly(changed, rows))
}

func answerLines(t theme.Theme, text string, width int) (lines []string) {
	renderer := markdown.NewRenderer(t, width)
	for i, block := range markdown.Split(text, false) {
		if i > 0 && !block.Continues {
			lines = append(lines, "")
		}
		lines = append(lines, renderer.Lines(block)...)
	}
	return lines
}
