package tui

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

// The pages of the Config view.
const (
	valuesPage = iota
	reportPage
)

// settings is the view of the config on disk: the values in effect, and the validation report.
type settings struct {
	*session
	page int

	// all has those that are set first, and shown those of them that match the search.
	all, shown []setting
	table      browse.Table
	search     browse.Field
	// problems stands in for the values while the config does not load.
	problems browse.Pager
	broken   bool

	report    *doctor.Report
	findings  browse.Pager
	examining bool
	// serial tells the latest reload from those that it overtook.
	serial int
	// reportLeft is where the last frame had the report.
	reportLeft int
}

// setting is a config.Setting ready to show.
type setting struct {
	key, source string
	value       any
	// text is the value on one line.
	text string
	set  bool
}

func (v *settings) start() tea.Cmd { return nil }

func (v *settings) update(msg tea.Msg) tea.Cmd {
	if front, ok := msg.(frontMsg); ok && front.view == v {
		return v.reload()
	}
	return nil
}

func (v *settings) reload() tea.Cmd {
	v.serial++
	serial := v.serial
	v.examining = true
	return tea.Batch(
		task(v.session, func() ([]setting, error) { return readSettings(v.config) }, func(all []setting, err error) tea.Cmd {
			if serial == v.serial {
				v.all, v.broken = all, err != nil
				v.problems.Replace(v.describeProblems(err))
				v.filter()
			}
			return nil
		}),
		task(v.session, func() (doctor.Report, error) {
			return doctor.Examine(v.ctx, doctor.Options{Config: v.config}), nil
		}, func(report doctor.Report, _ error) tea.Cmd {
			if serial == v.serial {
				v.report, v.examining = &report, false
				v.findings.Replace(v.describeReport(report))
			}
			return nil
		}))
}

func readSettings(options config.Options) ([]setting, error) {
	cfg, err := config.Load(options)
	if err != nil {
		return nil, err
	}
	var set, unset []setting
	for _, s := range cfg.Settings() {
		origin := strings.TrimPrefix(s.Origin, cfg.Dir+string(filepath.Separator))
		one := setting{key: s.Key, source: strings.TrimSpace(string(s.Source) + " " + origin), value: s.Value, text: valueText(s.Value, "")}
		if one.set = s.Source != config.SourceDefault; one.set {
			set = append(set, one)
		} else {
			unset = append(unset, one)
		}
	}
	return append(set, unset...), nil
}

// valueText is JSON, except that a string that is not empty has no quotes.
func valueText(value any, indent string) string {
	if text, _ := value.(string); text != "" || value == nil {
		return cmp.Or(text, "not set")
	}
	return jsonutil.Format(value, jsonutil.WithIndent(indent))
}

func (v *settings) describeProblems(err error) browse.Document {
	var d browse.Document
	if err == nil {
		return d
	}
	problems := []config.Problem{{Message: err.Error()}}
	if invalid, ok := errors.AsType[*config.InvalidError](err); ok {
		problems = invalid.Problems
	}
	for _, problem := range problems {
		fix := problem.Fix
		problem.Fix = ""
		d.Head("✗ "+v.local(problem.String()), browse.Bad)
		d.Field("", fix)
	}
	return d
}

// local names the files in the agent's folder without it.
func (v *settings) local(text string) string {
	return strings.ReplaceAll(text, filepath.Dir(v.info.ConfigPath)+string(filepath.Separator), "")
}

func (v *settings) filter() {
	words := strings.Fields(strings.ToLower(v.search.Text()))
	v.shown = slices.DeleteFunc(slices.Clone(v.all), func(s setting) bool {
		text := strings.ToLower(s.key + " " + s.text + " " + s.source)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	v.table.Move(nil, len(v.shown))
}

func (v *settings) subject() string { return "" }

func (v *settings) typing() bool { return v.search.Typing() }

func (v *settings) input(msg tea.Msg) tea.Cmd {
	if v.typing() {
		if v.search.Input(msg) {
			v.table.Cursor = 0
			v.filter()
		}
		return nil
	}
	page := v.page
	if mouse, ok := msg.(tea.MouseMsg); ok {
		if page = valuesPage; mouse.Mouse().X >= v.reportLeft {
			page = reportPage
		}
	}
	switch click, clicked := msg.(tea.MouseClickMsg); {
	case clicked:
		if v.page = page; page == valuesPage {
			v.table.Click(click.Y-1, len(v.shown))
		}
	case page == reportPage:
		v.findings.Move(msg)
	case v.broken:
		v.problems.Move(msg)
	default:
		v.table.Move(msg, len(v.shown))
	}
	return nil
}

func (v *settings) commands() commandTable {
	if v.typing() {
		return nil
	}
	k := v.keys.browse
	return commandTable{
		{summary: "Show the settings", key: bind("1", "", "1", "left"), run: plain(func() { v.page = valuesPage })},
		{summary: "Show the validation report", key: bind("2", "", "2", "right"), run: plain(func() { v.page = reportPage })},
		{summary: "Search the settings", key: k.search, run: plain(func() {
			v.page = valuesPage
			v.search.Open("Words in a key, a value or a source")
			v.filter()
		})},
		{summary: "Show the whole value", key: k.open, run: plain(v.showWhole)},
		{summary: "Copy the setting or the report", key: k.copy, run: acting(v.copyPage)},
		{summary: "Read and check the config again", key: k.reload, run: acting(v.reload)},
		{summary: "Clear the search, or go back", key: k.back, run: acting(v.back)},
	}
}

func (v *settings) back() tea.Cmd {
	if v.search.Text() == "" {
		return v.toChat()
	}
	v.search.Clear()
	v.table.Cursor = 0
	v.filter()
	return nil
}

func (v *settings) copyPage() tea.Cmd {
	switch {
	case v.page == reportPage:
		return v.copyText("the report", v.findings.Document().String())
	case v.broken:
		return v.copyText("the problems", v.problems.Document().String())
	case len(v.shown) == 0:
		return nil
	}
	chosen := v.shown[v.table.Cursor]
	return v.copyText("the setting", chosen.key+" = "+chosen.text)
}

func (v *settings) bindings() (hints, all []key.Binding) {
	k := v.keys.browse
	switch {
	case v.typing():
		hints = k.searching()
	case v.page == reportPage:
		hints = []key.Binding{worded(k.move, "scroll"), bind("1", "settings"), worded(k.reload, "check again"), k.copy, k.back, v.keys.help}
	case v.broken:
		hints = []key.Binding{worded(k.move, "scroll"), k.reload, k.copy, k.back, v.keys.help}
	case v.search.Text() != "":
		hints = []key.Binding{k.move, worded(k.open, "whole value"), k.copy, worded(k.back, "clear"), k.search}
	default:
		hints = []key.Binding{k.search, bind("2", "validation"), k.reload, k.copy, k.back, v.keys.help, worded(k.open, "whole value")}
	}
	return hints, []key.Binding{k.move, k.page, k.ends, bind("1 2", "turn the page"), k.search, worded(k.open, "show the whole value"), k.copy, k.reload, k.back}
}
