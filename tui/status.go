package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// segment is a part of the status line, in its full form and in the one for a narrow screen.
type segment struct{ full, brief string }

func styledSegment(style lipgloss.Style, full, brief string) segment {
	return segment{style.Render(full), style.Render(brief)}
}

// statusLine shortens its segments from the right until they fit beside the route.
func (c *chat) statusLine(width int) string {
	t := c.theme
	route := sandboxAlarm(t, c.info.Sandbox) + t.Accent.Render(theme.Line(transcript.Route(c.route()), width))
	if effort := cmp.Or(c.effort, c.info.Effort); effort != "" {
		route += t.Muted.Render(" " + theme.Line(effort, 10))
	}
	if fallback := c.transcript.Fallback; fallback.From == c.route() {
		route += t.Warning.Render(theme.Line(" → "+transcript.Route(fallback.To), width))
	}
	segments := []segment{contextUse(t, c.transcript.Context), spend(t, c.info.Today), modeSegment(t, c.permissionMode())}
	if c.offline != nil {
		segments = append(segments, styledSegment(t.Warning, "▲ offline", "▲ offline"))
	} else {
		segments = append(segments, taskCount(t, c.activeTasks), channelHealth(t, c.info.Channels))
	}
	segments = append(segments, deliveries(t, c.info.Deliveries))
	segments = slices.DeleteFunc(segments, func(s segment) bool { return s.full == "" })
	parts := make([]string, len(segments))
	for i, s := range segments {
		parts[i] = s.full
	}
	joined := func() string { return strings.Join(parts, t.Faint.Render(" · ")) }
	tooWide := func() bool { return ansi.StringWidth(route)+2+ansi.StringWidth(joined()) > width }
	for i := len(parts) - 1; i >= 0 && tooWide(); i-- {
		parts[i] = segments[i].brief
	}
	// Health and deliveries go last, because they can need attention.
	for len(parts) > 0 && tooWide() {
		parts = parts[1:]
	}
	return cells.Spread(route, joined(), width)
}

// pressure marks a share of a limit that is nearly or wholly used.
func pressure(t theme.Theme, share float64, full, brief string) segment {
	switch {
	case share >= 1:
		return styledSegment(t.Error, "✗ "+full, "✗ "+brief)
	case share >= 0.8:
		return styledSegment(t.Warning, "▲ "+full, "▲ "+brief)
	}
	return styledSegment(t.Muted, full, brief)
}

func contextUse(t theme.Theme, context transcript.Context) segment {
	used := transcript.Tokens(context.Used)
	switch {
	case context.Used == 0:
		return segment{}
	case context.Window == 0:
		return styledSegment(t.Muted, "context "+used, "ctx "+used)
	}
	share := float64(context.Used) / float64(context.Window)
	percent := fmt.Sprintf("%.0f%%", max(100*share, 1))
	return pressure(t, share, fmt.Sprintf("context %s of %s", percent, transcript.Tokens(context.Window)), "ctx "+percent)
}

// spend shows the budget that is nearer its end.
func spend(t theme.Theme, today client.Spend) segment {
	dollars, tokens := transcript.Dollars(today.CostUSD), transcript.Tokens(today.Tokens)
	dollarShare, tokenShare := -1.0, -1.0
	if today.BudgetUSD > 0 {
		dollarShare = today.CostUSD / today.BudgetUSD
	}
	if today.BudgetTokens > 0 {
		tokenShare = float64(today.Tokens) / float64(today.BudgetTokens)
	}
	switch {
	case tokenShare > dollarShare:
		budget := transcript.Tokens(today.BudgetTokens)
		return pressure(t, tokenShare, tokens+" of "+budget+" tokens today", tokens+"/"+budget)
	case dollarShare >= 0:
		budget := strings.TrimSuffix(transcript.Dollars(today.BudgetUSD), ".00")
		return pressure(t, dollarShare, dollars+" of "+budget+" today", dollars+"/"+budget)
	case today.CostUSD > 0:
		return styledSegment(t.Muted, dollars+" today", dollars)
	case today.Tokens > 0:
		return styledSegment(t.Muted, tokens+" tokens today", tokens+" today")
	}
	return segment{}
}

func taskCount(t theme.Theme, active int) segment {
	if active == 0 {
		return segment{}
	}
	count := "● " + transcript.Count(active, "task")
	return styledSegment(t.Accent, count+" (F8)", count)
}

func deliveries(t theme.Theme, counts client.Deliveries) segment {
	if counts.Failed == 0 {
		return segment{}
	}
	return styledSegment(t.Error, fmt.Sprintf("✗ %d not delivered (F3)", counts.Failed), fmt.Sprintf("✗ %d unsent", counts.Failed))
}

func channelHealth(t theme.Theme, channels map[string]channel.Status) segment {
	var up, down []string
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		switch state := channels[name].State; state {
		case channel.Disabled:
		case channel.Running:
			up = append(up, theme.Line(name, 20))
		default:
			down = append(down, theme.Line(name+" "+strings.ReplaceAll(string(state), "_", " "), 40))
		}
	}
	switch {
	case len(down) > 0:
		return styledSegment(t.Warning, "▲ "+strings.Join(down, ", "), fmt.Sprintf("▲ %d down", len(down)))
	case len(up) > 0:
		sign := t.Success.Render("✓ ")
		return segment{sign + t.Muted.Render(strings.Join(up, ", ")), sign + t.Muted.Render(fmt.Sprintf("%d up", len(up)))}
	}
	return segment{}
}
