package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
)

var runPages = []string{stepPage: "Step", conversationPage: "Conversation", sentPage: "Sent"}

func (r *runScreen) draw(width, height int) ([]string, *tea.Cursor) {
	return r.footed(r.panels, r.totals(width-2-2*cells.BoxInset), &r.search, width, height)
}

func (r *runScreen) panels(width, height int) []string {
	const frameAndHeading = 3
	r.pageTop, r.conversationLeft = min(len(r.timeline.Steps)+frameAndHeading, height/2), math.MaxInt
	switch roomy := height >= 12; {
	case r.inspecting && roomy:
		r.pageTop = frameAndHeading
	case r.inspecting:
		r.pageTop = 0
	case !roomy:
		r.pageTop = height
	}
	top, rest := r.panel(r.steps, !r.inspecting, width, r.pageTop), height-r.pageTop
	if rest == 0 {
		return top
	}
	strip := r.pageStrip(runPages, r.page)
	switch {
	case r.page == conversationPage:
		return slices.Concat(top, r.panel(r.chatSoFar(strip), r.inspecting, width, rest))
	case r.inspecting || width < twoAbreast:
		return slices.Concat(top, r.panel(r.reading(strip, r.pager()), r.inspecting, width, rest))
	}
	r.conversationLeft = width / 2
	return slices.Concat(top, beside(r.panel(r.reading(strip, r.pager()), false, width/2, rest),
		r.panel(r.chatSoFar(r.theme.Muted.Render("Conversation so far")), false, width-width/2, rest)))
}

func (r *runScreen) chatSoFar(title string) content {
	return func(width, height int) (cells.Box, []string) {
		box, pane := cells.Box{Title: title}, r.retold().pane
		lines := pane.Draw(width, height)
		if !pane.Following() {
			box.BottomRight = "↓ more below"
		}
		return box, lines
	}
}

// clock stands still at the last event of a run that no host is carrying on.
func (r *runScreen) clock() time.Time {
	if r.live() {
		return r.now()
	}
	return r.timeline.Steps[r.lastStep()].End
}

// stepColumns leaves out the figures that the whole run lacks.
func (r *runScreen) stepColumns(width int) []browse.Column {
	usage, labelShare := r.timeline.Usage, 3
	if width < 100 {
		labelShare = 4
	}
	return []browse.Column{
		{Title: "Step", Share: labelShare},
		{Share: 2, From: 40},
		{Title: "Time", Width: 5, Right: true, From: 30},
		{Title: "Tokens", Width: 6, Right: true, From: shownFrom(56, usage.Tokens() > 0)},
		{Title: "Cache", Width: 5, Right: true, From: shownFrom(70, usage.CacheReadTokens > 0)},
		{Title: "Cost", Width: 7, Right: true, From: shownFrom(64, usage.CostUSD > 0)},
	}
}

func (r *runScreen) steps(width, height int) (cells.Box, []string) {
	t, now, columns := r.theme, r.clock(), r.stepColumns(width)
	start, length := r.timeline.Span(now)
	axis := browse.Widths(columns, width)[1]
	columns[1].Title = cells.Spread("0s", transcript.Duration(length), axis)
	row := func(i int) []string {
		step := r.timeline.Steps[i].At(now)
		label, took := timeline.FormatLabel(&step), ""
		if step.End.After(step.Start) {
			took = transcript.Duration(step.End.Sub(step.Start))
		}
		tokens, cost := usageCells(step.Usage)
		text, tone := browse.Plain, label.Tone
		if r.player.on && i > r.table.Cursor {
			text, tone = browse.Muted, browse.Muted
		}
		return []string{
			r.toned(tone, fmt.Sprintf("%s %-7s ", label.Sign, label.Name)) + r.toned(text, label.Text), timeline.RenderBar(&step, t, tone, start, length, axis),
			t.Muted.Render(took), t.Muted.Render(tokens), t.Muted.Render(timeline.Cached(step.Usage)), t.Muted.Render(cost),
		}
	}
	box := cells.Box{Title: t.Title.Render("Timeline"), TopRight: r.transport(), BottomRight: "step " + r.table.Place(len(r.timeline.Steps))}
	return box, r.table.Draw(t, columns, len(r.timeline.Steps), row, width, height)
}

// transport says what moves the cursor.
func (r *runScreen) transport() string {
	switch t := r.theme; {
	case r.player.on:
		return t.Accent.Render(fmt.Sprintf("► playing at %dx", r.speed))
	case r.live() && r.following():
		return t.Accent.Render("● following live")
	case r.live():
		return t.Accent.Render("● live")
	case !r.timeline.Status.Ended() && r.offline != nil:
		return t.Warning.Render("▲ the agent is not running")
	case r.speed > 1:
		return t.Muted.Render(fmt.Sprintf("paused at %dx", r.speed))
	}
	return r.theme.Muted.Render(r.run.ReceivedAt.In(r.now().Location()).Format(time.DateTime))
}

func (r *runScreen) totals(width int) string {
	run := &r.timeline
	sign, tone := timeline.Status(run.Status)
	_, length := run.Span(r.clock())
	tokens, cost := usageCells(run.Usage)
	left := []string{r.toned(tone, sign+" "+string(run.Status)), r.toned(browse.Muted, timeline.Joined(run.Channel, run.Route))}
	if text := r.search.Text(); text != "" {
		left[1] = r.toned(browse.Accent, "/ "+text)
	}
	if run.Status == event.Succeeded {
		words := map[event.Delivery]string{event.DeliveryFailed: "not delivered", event.DeliveryPending: "being delivered"}
		left = slices.Insert(left, 1, r.toned(timeline.DeliveryTone(run.Delivery), cmp.Or(words[run.Delivery], string(run.Delivery))))
	}
	right := timeline.Joined(transcript.Duration(length), suffixed(tokens, " tokens"), suffixed(timeline.Cached(run.Usage), " cached"), cost)
	if room := width - len([]rune(right)) - 2; room >= 14 {
		return cells.Spread(cells.Clip(strings.Join(left, r.theme.Faint.Render(" · ")), room), r.theme.Muted.Render(right), width)
	}
	return strings.Join(left, r.theme.Faint.Render(" · "))
}
