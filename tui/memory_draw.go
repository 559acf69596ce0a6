package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
)

var (
	memoryPages   = []string{entryPage: "Entry", healthPage: "Health"}
	memoryColumns = []browse.Column{
		{Title: "When", Width: 8, From: 30},
		{Title: "Entry", Share: 1},
		{Title: "From", Width: 8, From: 60},
		{Title: "Person", Width: 18, From: 110},
		{Title: "Marks", Width: 9, From: 48},
	}
)

func (v *memories) draw(width, height int) ([]string, *tea.Cursor) {
	var editing *tea.Cursor
	lines, cursor := v.footed(func(width, height int) (lines []string) {
		if v.correction != nil {
			lines, editing = v.correcting(width, height)
			return lines
		}
		listHeight := v.listHeight(height)
		if v.health.Status == "" { // there is no memory to describe
			listHeight = 0
		}
		return v.stack(v.session, v.rows, listHeight, memoryPages, width, height)
	}, v.foot(), &v.search, width, height)
	return lines, cmp.Or(editing, cursor)
}

// listHeight does not follow the matches, so that the screen holds still while one types.
func (v *memories) listHeight(height int) int { return height - min(max(height/3, 9), height/2) }

// correcting puts the editor in the place of the pages.
func (v *memories) correcting(width, height int) (lines []string, cursor *tea.Cursor) {
	const roomForNotice = 2
	top := 0
	if height >= 10 {
		top = v.listHeight(height)
		lines = v.panel(v.rows, false, width, top)
	}
	lines = append(lines, v.panel(func(width, room int) (cells.Box, []string) {
		var text []string
		v.correction.SetTheme(v.theme)
		text, cursor = v.correction.Draw("What is true now", width, max(room-roomForNotice, 1))
		cursor.X, cursor.Y = cursor.X+1+cells.BoxInset, cursor.Y+top+1
		was := cells.Wrap("It replaces: "+v.correction.entry.Text, v.theme.Muted, width)
		return cells.Box{Title: v.theme.Title.Render("Correct the entry")}, slices.Concat(text, []string{""}, was)
	}, true, width, height-top)...)
	return lines, cursor
}

func (v *memories) rows(width, height int) (cells.Box, []string) {
	box := cells.Box{Title: v.theme.Title.Render("Recent memories"), BottomRight: v.table.Place(len(v.Hits))}
	if v.query != "" {
		box.Title = v.theme.Title.Render("Best matches")
	} else if len(v.Hits) == recentMemories {
		box.BottomRight += "+"
	}
	if v.Degraded != "" {
		box.TopRight = v.toned(browse.Caution, "▲ by text only: "+v.Degraded)
	}
	switch {
	case errors.Is(v.err, memory.ErrNotConfigured):
		box.Title = v.theme.Title.Render("Memory")
		return box, v.example("This agent has no memory. To give it one, add to its config:",
			[]string{`"memory": {`, `  "mode": "lite",`, `  "writeMode": "append-host-summary"`, `}`},
			"A running agent takes it up after: mono-agent reload\nFor search by meaning, run: mono-agent configure", width, height)
	case v.err != nil:
		return box, cells.Wrap("✗ "+sentence(v.err.Error()), v.theme.Error, width)
	case len(v.Hits) > 0:
		return box, v.table.Draw(v.theme, memoryColumns, len(v.Hits), v.row, width, height)
	case !v.loaded:
		return box, v.centred("Reading memory…", width, height)
	case v.query != "":
		return box, v.centred("Nothing fits. The search goes by whole words.", width, height)
	}
	return box, v.centred("Nothing is remembered yet. Ask the agent to remember something.", width, height)
}

func (v *memories) row(i int) []string {
	hit := v.Hits[i]
	when := v.when(hit.Created)
	if created := hit.Created.In(v.now().Location()); created.Year() != v.now().Year() {
		when = created.Format("Jan 2006")
	}
	var marks []string
	if !hit.Origin.IsShared() {
		marks = append(marks, v.toned(browse.Accent, "private"))
	}
	if hit.Origin.Untrusted && !hit.Origin.IsShared() {
		marks = append(marks, v.toned(browse.Caution, "▲"))
	} else if hit.Origin.Untrusted {
		marks = append(marks, v.toned(browse.Caution, "▲ outside"))
	}
	return []string{
		v.toned(browse.Muted, when), v.toned(browse.Plain, hit.Text), v.toned(browse.Code, hit.Origin.Channel),
		v.toned(browse.Muted, hit.Origin.Person), strings.Join(marks, " "),
	}
}

func (v *memories) describe() (d browse.Document) {
	hit, chosen := v.chosen()
	if !chosen {
		return nil
	}
	origin, score := hit.Origin, ""
	if v.query != "" {
		score = fmt.Sprintf("score %.2f", hit.Score)
	}
	d.Add("", hit.Text, browse.Heading)
	d.Field("Saved", timeline.Joined(hit.Created.In(v.now().Location()).Format("Mon Jan 2 2006 15:04"), hit.Type, score))
	d.Field("From", cmp.Or(timeline.Joined(origin.Channel, origin.Person, prefixed("run ", shortID(origin.RunID))), "no origin is on record"))
	if origin.Untrusted {
		d.Add("Fed by", "▲ web or tool text, which may be wrong or hostile", browse.Caution)
	}
	switch audience := origin.GetAudience(); audience {
	case event.SharedAudience:
		d.Field("Shown to", "everyone who talks to the agent")
	case event.OwnerAudience:
		d.Add("Shown to", "private: only you", browse.Accent)
	default:
		d.Add("Shown to", "private: "+strings.TrimPrefix(string(audience), "user:")+" and you", browse.Accent)
	}
	d.Field("Due", hit.Due)
	d.Add("Entry", timeline.Joined(hit.ID, hit.File, prefixed("replaced ", hit.Supersedes)), browse.Muted)
	return d
}

func (v *memories) healthMark() (string, browse.Tone) {
	words := strings.ReplaceAll(v.health.Status, "_", " ")
	switch v.health.Status {
	case "healthy":
		return "✓ " + words, browse.Good
	case "in_progress":
		return "● " + words, browse.Accent
	case "degraded":
		return "▲ " + words, browse.Caution
	}
	return "✗ " + words, browse.Bad
}

func (v *memories) describeHealth() (d browse.Document) {
	status, tone := v.healthMark()
	d.Add("Status", timeline.Joined(status, cmp.Or(v.health.Mode, v.health.Backend)), tone)
	d.Add("Search", prefixed("by text only: ", v.Degraded), browse.Caution)
	for _, advice := range v.health.Advice() {
		d.Add("Advice", advice, tone)
	}
	counts := v.health.Counts
	for _, count := range []struct {
		name, words string
		n           int
	}{
		{"Entries", "can be recalled", counts.Live}, {"Retired", "superseded or dropped", counts.Entries - counts.Live},
		{"Vectors", "embedded", counts.Embedded}, {"Malformed", "left unread", counts.Malformed},
		{"Capture", "waiting", counts.Pending}, {"Dead", "not captured", counts.Dead}, {"Backups", "of forgotten entries", counts.Backups},
	} {
		if count.n > 0 {
			d.Field(count.name, fmt.Sprint(count.n, " ", count.words))
		}
	}
	return d
}

func (v *memories) foot() string {
	if v.health.Status == "" {
		return ""
	}
	status, tone := v.healthMark()
	parts := []string{v.toned(tone, status), v.toned(browse.Muted, cmp.Or(v.health.Mode, v.health.Backend))}
	if live := v.health.Counts.Live; live > 0 {
		parts = append(parts, v.toned(browse.Muted, fmt.Sprint(live, " remembered")))
	}
	if text := v.search.Text(); text != "" {
		parts = slices.Insert(parts, 0, v.toned(browse.Accent, "/ "+text))
	}
	return strings.Join(parts, v.theme.Faint.Render(" · "))
}
