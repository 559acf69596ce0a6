package tui

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
)

var (
	agentPages   = []string{aboutPage: "Details", logPage: "Log"}
	agentColumns = []browse.Column{
		{Title: "Agent", Share: 2},
		{Title: "Health", Width: 12, From: 24},
		{Title: "Waiting", Width: 7, Right: true, From: 40},
		{Title: "Runs", Width: 4, Right: true, From: 66},
		{Title: "Today", Width: 16, Right: true, From: 56},
		{Title: "Model", Share: 2, From: 110},
		{Title: "Folder", Share: 3, From: 90},
	}
)

func (v *agents) draw(width, height int) ([]string, *tea.Cursor) {
	return v.footed(v.panels, v.totals(), nil, width, height)
}

func (v *agents) panels(width, height int) []string {
	if v.pageTop = min(len(v.all)+3, height/2); height < 10 || len(v.all) == 0 {
		v.pageTop = height
		return v.panel(v.rows, true, width, height)
	}
	top, rest := v.panel(v.rows, true, width, v.pageTop), height-v.pageTop
	if v.logLeft = 0; width < twoAbreast {
		return slices.Concat(top, v.panel(v.reading(v.pageStrip(agentPages, v.page), v.pager()), false, width, rest))
	}
	v.logLeft = width * 2 / 5
	return slices.Concat(top, beside(v.panel(v.reading(v.pageTitle(agentPages, aboutPage, v.page), &v.about), false, v.logLeft, rest),
		v.panel(v.reading(v.pageTitle(agentPages, logPage, v.page), &v.log), false, width-v.logLeft, rest)))
}

func (v *agents) rows(width, height int) (cells.Box, []string) {
	folderWidth := browse.Widths(agentColumns, width)[len(agentColumns)-1]
	row := func(i int) []string {
		n := v.all[i]
		name, waiting, runs := v.toned(browse.Heading, n.info.Label), "", ""
		if n.ConfigPath == v.info.ConfigPath {
			name += v.theme.Muted.Render(" (open)")
		}
		if n.info.Waiting > 0 {
			waiting = fmt.Sprint("▲ ", n.info.Waiting)
		}
		if count := n.info.Runs.Running + n.info.Runs.Queued; count > 0 {
			runs = fmt.Sprint(count)
		}
		health, tone := v.health(n)
		return []string{
			name, v.toned(tone, health), v.toned(browse.Caution, waiting), runs, strings.Replace(spend(v.theme, n.info.Today).full, " today", "", 1),
			v.toned(browse.Muted, n.info.Model), v.toned(browse.Muted, tail(v.homely(filepath.Dir(n.ConfigPath)), folderWidth)),
		}
	}
	box := cells.Box{Title: v.theme.Title.Render("Agents on this machine"), BottomRight: v.table.Place(len(v.all))}
	return box, v.table.Draw(v.theme, agentColumns, len(v.all), row, width, height)
}

func (v *agents) health(n neighbour) (string, browse.Tone) {
	switch {
	case v.doing[n.ConfigPath] != "":
		return "● " + v.doing[n.ConfigPath], browse.Accent
	case n.Info != nil && n.info.Health == "ok":
		return "✓ running", browse.Good
	case n.Info != nil:
		return "▲ " + n.info.Health, browse.Caution
	case n.status.State == service.Failing:
		return "✗ failing", browse.Bad
	case n.status.State == service.Starting:
		return "● starting", browse.Accent
	}
	return "○ stopped", browse.Muted
}

func (v *agents) totals() string {
	running, waiting, cost := 0, 0, 0.0
	for _, n := range v.all {
		if waiting, cost = waiting+n.info.Waiting, cost+n.info.Today.CostUSD; n.Info != nil {
			running++
		}
	}
	line := v.theme.Muted.Render(fmt.Sprintf("%d of %d running · %s today", running, len(v.all), transcript.Dollars(cost)))
	if waiting > 0 {
		line += v.theme.Faint.Render(" · ") + v.theme.Warning.Render(fmt.Sprintf("▲ %d waiting for you", waiting))
	}
	return line
}

func (v *agents) describe(n neighbour) browse.Document {
	var d browse.Document
	info, sandbox := n.info, ""
	if n.Info != nil {
		sandbox = "sandbox " + info.Sandbox
	}
	d.Add("Failing", n.status.Error, browse.Bad)
	for _, problem := range info.Problems {
		d.Add("Problem", problem.Cause, browse.Caution)
		d.Field("Fix", problem.Fix)
	}
	for _, notice := range info.Notices {
		d.Add("Notice", notice, browse.Caution)
	}
	d.Field("Folder", v.homely(filepath.Dir(n.ConfigPath)))
	d.Field("Source id", info.SourceID)
	d.Field("Model", cmp.Or(transcript.Route(info.Model), "unknown: the config does not load"))
	d.Field("Permissions", timeline.Joined(info.Mode, sandbox))
	d.Field("Today", transcript.Tokens(info.Today.Tokens)+" tokens · "+transcript.Dollars(info.Today.CostUSD))
	if n.Info == nil {
		return d
	}
	process := fmt.Sprint("pid ", info.PID)
	if info.PID == os.Getpid() {
		process = "in this window"
	}
	d.Field("Process", timeline.Joined(process, "since "+info.StartedAt.In(v.now().Location()).Format(time.DateTime), info.Version))
	d.Field("Runs", fmt.Sprintf("%d running · %d queued · %d waiting", info.Runs.Running, info.Runs.Queued, info.Waiting))
	for _, name := range slices.Sorted(maps.Keys(info.Channels)) {
		switch status := info.Channels[name]; status.State {
		case channel.Disabled:
		case channel.Running:
			d.Field(name, timeline.Joined(string(status.State), status.URL))
		default:
			d.Add(name, timeline.Joined(string(status.State), status.Detail), browse.Caution)
		}
	}
	for _, server := range info.MCP {
		d.Field("MCP", timeline.Joined(server.Name, server.State, transcript.Count(server.Tools, "tool"), server.Cause))
	}
	return d
}

func logTone(line string) browse.Tone {
	switch {
	case strings.Contains(line, " level=ERROR "):
		return browse.Bad
	case strings.Contains(line, " level=WARN "):
		return browse.Caution
	}
	return browse.Plain
}
