package tui

import (
	"cmp"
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

func (l *runList) columns() []browse.Column {
	priced := slices.ContainsFunc(l.runs, func(run event.Run) bool { return run.Usage.CostUSD > 0 })
	return []browse.Column{
		{Width: 1},
		{Title: "When", Width: 6, From: 30},
		{Title: "Channel", Width: 8, From: 50},
		{Title: "Request", Share: 1},
		{Title: "Delivery", Width: 9, From: 64},
		{Title: "Model", Width: 24, From: 112},
		{Title: "Tools", Width: 5, Right: true, From: 96},
		{Title: "Time", Width: 5, Right: true, From: 60},
		{Title: "Tokens", Width: 6, Right: true, From: 84},
		{Title: "Cost", Width: 7, Right: true, From: shownFrom(70, priced)},
	}
}

func (l *runList) draw(width, height int) ([]string, *tea.Cursor) {
	return l.footed(l.panels, l.filters(), &l.search, width, height)
}

func (l *runList) panels(width, height int) []string {
	const summaryHeight = 6
	run, chosen := l.chosen()
	if !chosen || height < 3*summaryHeight {
		return l.panel(l.rows, true, width, height)
	}
	return slices.Concat(l.panel(l.rows, true, width, height-summaryHeight),
		l.panel(l.glancing(l.toned(browse.Heading, "Run "+shortID(run.ID)), l.summary(run)), false, width, summaryHeight))
}

func shortID(id string) string { return string([]rune(id)[:min(len([]rune(id)), 8)]) }

func (l *runList) rows(width, height int) (cells.Box, []string) {
	box := cells.Box{Title: l.theme.Title.Render("Runs"), BottomRight: l.table.Place(len(l.runs))}
	if l.more {
		box.BottomRight += "+"
	}
	if l.offline != nil {
		box.TopRight = l.theme.Muted.Render("the agent is not running")
	}
	switch {
	case l.err != nil:
		return box, cells.Wrap("✗ "+sentence(l.err.Error()), l.theme.Error, width)
	case len(l.runs) > 0:
		return box, l.table.Draw(l.theme, l.columns(), len(l.runs), l.row, width, height)
	case !l.loaded:
		return box, nil
	case l.filtered():
		return box, l.centred("No run matches. Esc clears the filters.", width, height)
	}
	return box, l.centred("No runs yet. Those of every channel will show here.", width, height)
}

func (l *runList) row(i int) []string {
	run := l.runs[i]
	sign, tone := timeline.Status(run.Status)
	tokens, cost := usageCells(run.Usage)
	took, tools := "", ""
	if run.Duration() > 0 {
		took = transcript.Duration(run.Duration())
	}
	if run.ToolCalls > 0 {
		tools = transcript.Tokens(run.ToolCalls)
	}
	muted := func(text string) string { return l.toned(browse.Muted, text) }
	request := l.toned(browse.Plain, run.Preview)
	if run.Channel == event.Subagent || slices.Contains(transcript.TaskKinds(), run.Source) {
		request = muted(run.Source+" › ") + request
	}
	return []string{
		l.toned(tone, sign), muted(l.when(run.ReceivedAt)), l.toned(browse.Code, run.Channel), request,
		l.toned(timeline.DeliveryTone(run.Delivery), string(run.Delivery)), muted(run.Model), muted(tools), muted(took), muted(tokens), muted(cost),
	}
}

// when is the time of day for today, and else the date.
func (s *session) when(at time.Time) string {
	now := s.now()
	if at = at.In(now.Location()); at.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return at.Format("15:04")
	}
	return at.Format("Jan _2")
}

func (l *runList) summary(run event.Run) browse.Document {
	var d browse.Document
	_, tone := timeline.Status(run.Status)
	status := timeline.Joined(string(run.Status), strings.ReplaceAll(string(run.FailureKind), "_", " "))
	if undelivered(run) {
		status, tone = status+" · not delivered", browse.Bad
	}
	if run.SteeredInto != "" {
		status += " · steered run " + shortID(run.SteeredInto)
	}
	d.Add("Status", timeline.Joined(status, run.ReceivedAt.In(l.now().Location()).Format(time.DateTime)), tone)
	d.Field("From", timeline.Joined(run.Channel, run.Source, run.ConversationID))
	d.Field("Model", cmp.Or(transcript.Route(run.Model), "none was called"))
	if run.Error != "" {
		d.Field("Error", strings.ReplaceAll(run.Error, "\n", " "))
	} else {
		d.Field("Request", run.Preview)
	}
	return d
}

func (l *runList) filters() string {
	var parts []string
	if text := l.search.Text(); text != "" {
		parts = append(parts, l.toned(browse.Accent, "/ "+text))
	}
	for _, filter := range [][2]string{{"status", l.status}, {"channel", l.channel}, {"model", l.model}, {"delivery", l.delivery}} {
		if name, value := filter[0], filter[1]; value == "" {
			parts = append(parts, l.theme.Muted.Render("any "+name))
		} else {
			parts = append(parts, l.theme.Muted.Render(name+" ")+l.toned(browse.Accent, value))
		}
	}
	return strings.Join(parts, l.theme.Faint.Render(" · "))
}
