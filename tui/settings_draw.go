package tui

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
	"github.com/mono-agent/mono-agent/tui/theme"
)

var (
	settingsPages  = []string{valuesPage: "Settings", reportPage: "Validation"}
	settingColumns = []browse.Column{{Title: "Key", Share: 3}, {Title: "Value", Share: 2, From: 24}, {Title: "Source", Width: 7, From: 50}}
)

func (v *settings) draw(width, height int) ([]string, *tea.Cursor) {
	room := width - 2 - 2*cells.BoxInset
	verdict := v.verdict()
	about := v.toned(browse.Muted, tail(v.homely(v.info.ConfigPath), room-lipgloss.Width(verdict)-2))
	if text := v.search.Text(); text != "" {
		about = v.toned(browse.Accent, "/ "+text)
	}
	return v.footed(v.panels, cells.Spread(verdict, about, room), &v.search, width, height)
}

// homely shortens a path under the home folder.
func (s *session) homely(path string) string {
	if rest, under := strings.CutPrefix(path, s.home+string(filepath.Separator)); under && s.home != "" {
		return filepath.Join("~", rest)
	}
	return path
}

func (v *settings) panels(width, height int) []string {
	strip := v.pageStrip(settingsPages, v.page)
	switch {
	case width >= twoAbreast:
		v.reportLeft = width * 3 / 5
		title := func(page int) string { return v.pageTitle(settingsPages, page, v.page) }
		return beside(v.values(title(valuesPage), v.reportLeft, height),
			v.panel(v.validation(title(reportPage)), v.page == reportPage, width-v.reportLeft, height))
	case v.page == reportPage:
		v.reportLeft = 0
		return v.panel(v.validation(strip), true, width, height)
	}
	v.reportLeft = math.MaxInt
	return v.values(strip, width, height)
}

func (v *settings) validation(title string) content {
	if v.report != nil {
		return v.reading(title, &v.findings)
	}
	return func(width, height int) (cells.Box, []string) {
		return cells.Box{Title: title}, v.centred("Checking the folder and its models.", width, height)
	}
}

func (v *settings) values(title string, width, height int) []string {
	const valueHeight = 5
	focused := v.page == valuesPage
	if v.broken {
		return v.panel(v.reading(title, &v.problems), focused, width, height)
	}
	rows := func(width, height int) (cells.Box, []string) {
		box := cells.Box{Title: title, BottomRight: v.table.Place(len(v.shown))}
		if len(v.shown) == 0 && len(v.all) > 0 {
			return box, v.centred("No setting matches.", width, height)
		}
		return box, v.table.Draw(v.theme, settingColumns, len(v.shown), v.row, width, height)
	}
	if len(v.shown) == 0 || height < 3*valueHeight {
		return v.panel(rows, focused, width, height)
	}
	chosen := v.shown[v.table.Cursor]
	about := browse.Document{{Label: "Source", Text: chosen.source}, {Label: "Value", Text: chosen.text, Tone: browse.Code}}
	return slices.Concat(v.panel(rows, focused, width, height-valueHeight),
		v.panel(v.glancing(v.toned(browse.Heading, chosen.key), about), false, width, valueHeight))
}

func (v *settings) row(i int) []string {
	s := v.shown[i]
	source, _, _ := strings.Cut(s.source, " ")
	if !s.set {
		return []string{v.toned(browse.Plain, s.key), v.toned(browse.Muted, s.text), v.toned(browse.Muted, source)}
	}
	return []string{v.toned(browse.Heading, s.key), v.toned(browse.Code, s.text), v.toned(browse.Accent, source)}
}

func (v *settings) showWhole() {
	if v.page != valuesPage || len(v.shown) == 0 {
		return
	}
	chosen := v.shown[v.table.Cursor]
	v.dialogs.Push(dialog.NewSheet(theme.Line(chosen.key, longestCell), func(t theme.Theme, width int) []string {
		return slices.Concat(cells.Wrap(chosen.source, t.Muted, width), []string{""}, cells.Wrap(valueText(chosen.value, "  "), t.Code, width))
	}))
}

func sectionLook(status doctor.Status) (string, browse.Tone) {
	switch status {
	case doctor.OK:
		return "✓", browse.Good
	case doctor.Waiting:
		return "▲", browse.Caution
	case doctor.Error:
		return "✗", browse.Bad
	}
	return "○", browse.Muted
}

func (v *settings) describeReport(report doctor.Report) browse.Document {
	var d browse.Document
	for _, section := range report.Sections {
		sign, tone := sectionLook(section.Status)
		d.Head(sign+" "+section.Label+" · "+string(section.Status), tone)
		for _, detail := range section.Details {
			d.Field(" ", v.local(detail))
		}
		for _, warning := range section.Warnings {
			d.Add(" ", "▲ "+v.local(warning), browse.Caution)
		}
	}
	return d
}

func (v *settings) verdict() string {
	if v.examining || v.report == nil {
		return v.toned(browse.Muted, "○ checking")
	}
	worst, warnings, notes := doctor.OK, 0, []string{"valid"}
	for _, section := range v.report.Sections {
		if warnings += len(section.Warnings); section.Status == doctor.Waiting {
			worst, notes = doctor.Waiting, append(notes, strings.ToLower(section.Label)+" waiting")
		}
	}
	if !v.report.OK {
		worst, notes[0] = doctor.Error, "not valid"
	}
	if warnings > 0 {
		notes = append(notes, transcript.Count(warnings, "warning"))
	}
	sign, tone := sectionLook(worst)
	return v.toned(tone, sign+" "+timeline.Joined(notes...))
}
