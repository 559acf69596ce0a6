package tui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
)

var (
	workColumns = []browse.Column{
		{Title: "State", Width: 13, From: 30},
		{Title: "Kind", Width: 8, From: 48},
		{Title: "Task", Share: 1},
		{Title: "Summary", Share: 1, From: 100},
		{Title: "Age", Width: 4, Right: true, From: 40},
	}
	reportNames = map[string]string{
		event.JobKind: "Output", event.MonitorKind: "Output", transcript.GoalKind: "Checks", transcript.PlanKind: "Plan",
		transcript.TodoKind: "List", event.Subagent: "Request",
	}
)

func (v *work) draw(width, height int) ([]string, *tea.Cursor) {
	names := []string{outputPage: cmp.Or(reportNames[v.report.Kind], "Report"), taskPage: "Details"}
	return v.footed(func(width, height int) []string {
		return v.stack(v.session, v.rows, fitted(len(v.tasks), height/2), names, width, height)
	}, v.totals(), nil, width, height)
}

func (v *work) rows(width, height int) (cells.Box, []string) {
	box := cells.Box{Title: v.theme.Title.Render("Tasks"), BottomRight: v.table.Place(len(v.tasks))}
	switch {
	case v.err != nil:
		return box, cells.Wrap("✗ "+sentence(v.err.Error()), v.theme.Error, width)
	case len(v.tasks) > 0:
		columns := slices.Clone(workColumns)
		for _, task := range v.tasks {
			columns[0].Width = min(max(columns[0].Width, len(task.State)+2), 18)
			columns[1].Width = min(max(columns[1].Width, len(task.Kind)), 12)
		}
		return box, v.table.Draw(v.theme, columns, len(v.tasks), v.row, width, height)
	case !v.loaded:
		return box, nil
	case v.kind != "":
		return box, v.centred("No task is of that kind. Esc shows them all.", width, height)
	}
	return box, v.example("No tasks yet. Work that outlasts a turn shows here. Try:",
		[]string{`/goal make the tests pass --check "make test"`, "/mode plan"},
		"So do background jobs, monitors and subagents, once the\nconfig turns on processJobs, monitors or subagents.", width, height)
}

func (v *work) row(i int) []string {
	task := v.tasks[i]
	sign, tone := pane.TaskSign(task)
	title := browse.Plain
	if task.EndedAt.IsZero() {
		title = browse.Heading
	}
	return []string{
		v.toned(tone, sign+" "+transcript.TaskState(task.State)), v.toned(browse.Code, task.Kind), v.toned(title, task.Title),
		v.toned(browse.Muted, task.Summary), v.toned(browse.Muted, shortAge(v.now().Sub(task.CreatedAt))),
	}
}

func shortAge(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	}
	return strings.TrimSuffix(age(d), " ago")
}

func (v *work) totals() string {
	var parts []string
	active := len(slices.DeleteFunc(slices.Clone(v.tasks), func(task event.Task) bool { return !task.EndedAt.IsZero() }))
	if v.offline != nil && active > 0 {
		parts = append(parts, v.toned(browse.Caution, "▲ the agent is not running; states are as last recorded"))
	}
	if v.kind != "" {
		parts = append(parts, v.toned(browse.Muted, "kind ")+v.toned(browse.Accent, v.kind))
	}
	if len(v.tasks) > 0 {
		parts = append(parts, v.toned(browse.Muted, fmt.Sprintf("%d of %d active", active, len(v.tasks))))
	}
	return strings.Join(parts, v.theme.Faint.Render(" · "))
}

func (v *work) describe() [2]browse.Document {
	task := v.report.Task
	var d browse.Document
	sign, tone := pane.TaskSign(task)
	d.Add("", task.Title, browse.Heading)
	d.Add("State", timeline.Joined(sign+" "+transcript.TaskState(task.State), task.Summary), tone)
	d.Field("Began", task.CreatedAt.In(v.now().Location()).Format(time.DateTime))
	if !task.EndedAt.IsZero() && task.Kind != transcript.TodoKind {
		d.Field("Took", transcript.Duration(task.EndedAt.Sub(task.CreatedAt)))
	}
	d.Field("From", timeline.Joined(task.ConversationID, prefixed("run ", shortID(task.RunID))))
	var job event.JobDetail
	if (task.Kind == event.JobKind || task.Kind == event.MonitorKind) && json.Unmarshal(v.report.Detail, &job) == nil {
		d.Add("Command", job.Command, browse.Code)
		d.Field("Folder", job.Workdir)
		d.Field("Output", transcript.File(event.File{Name: job.OutputPath, Size: job.OutputBytes}))
		if job.DroppedLines > 0 {
			d.Add("Dropped", transcript.Count(job.DroppedLines, "line"), browse.Caution)
		}
	}
	d.Add("Id", task.ID, browse.Muted)
	return [2]browse.Document{outputPage: v.describeReport(), taskPage: d}
}

func (v *work) describeReport() (d browse.Document) {
	switch {
	case errors.Is(v.unreported, client.ErrNotRunning):
		d.Add("", "The report needs the agent to be running. Start it under F5.", browse.Muted)
	case v.unreported != nil:
		d.Add("", "✗ "+sentence(v.unreported.Error()), browse.Bad)
	case v.report.Kind == transcript.TodoKind:
		d = pane.Checklist(v.report.Detail)
	default:
		d.Add("", v.report.Text, browse.Plain)
	}
	if len(d) == 0 {
		d.Add("", cmp.Or(v.report.Summary, "Nothing to show yet."), browse.Muted)
	}
	return d
}
