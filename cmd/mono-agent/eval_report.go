package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

const (
	// evalFigures lays out the columns between the name and the tools.
	evalFigures = "  %6s  %6s  %6s  %7s  "
	// From evalWide columns on, and in a pipe, a row has room for the answer.
	evalWide, evalToolsWidth = 120, 24
	maxShownAnswer           = 180
	maxShownDetail           = 800
	maxShownCalls            = 3
)

// evalTable prints each case as it ends, so its columns are fixed beforehand.
type evalTable struct {
	out       printer
	cases     []eval.Case
	nameWidth int
	shown     int
}

func newEvalTable(out printer, cases []eval.Case) *evalTable {
	t := &evalTable{out: out, cases: cases, nameWidth: len("CASE")}
	for _, one := range cases {
		t.nameWidth = max(t.nameWidth, ansi.StringWidth(theme.Plain(one.Name)))
	}
	if out.isTerminal() {
		t.nameWidth = min(t.nameWidth, max(out.width-46, 12), 48)
	}
	return t
}

func (t *evalTable) cells(name, checks, took, tokens, cost, tools, answer string) string {
	padded := func(text string, width int) string {
		text = theme.Line(text, width)
		return text + strings.Repeat(" ", width-ansi.StringWidth(text))
	}
	line := padded(name, t.nameWidth) + fmt.Sprintf(evalFigures, checks, took, tokens, cost)
	if t.out.isTerminal() && t.out.width < evalWide {
		line += theme.Line(tools, evalWide)
	} else {
		line += padded(tools, evalToolsWidth) + "  " + excerpt(answer, 80)
	}
	return t.clip(strings.TrimRight(line, " "), 2)
}

func excerpt(text string, width int) string {
	return theme.Line(strings.Join(strings.Fields(text), " "), width)
}

// clip fits text that starts at a column to the terminal.
func (t *evalTable) clip(text string, column int) string {
	if !t.out.isTerminal() {
		return text
	}
	return ansi.Truncate(text, t.out.width-column, "…")
}

// progress says which case is next, on a line that erase takes back.
func (t *evalTable) progress() {
	if t.out.isTerminal() && t.shown < len(t.cases) {
		text := fmt.Sprintf("● %d of %d: %s", t.shown+1, len(t.cases), theme.Line(t.cases[t.shown].Name, evalWide))
		fmt.Fprint(t.out, t.out.Muted.Render(t.clip(text, 1)))
	}
}

func (t *evalTable) erase() {
	if t.out.isTerminal() {
		fmt.Fprint(t.out, "\r"+ansi.EraseEntireLine)
	}
}

func (t *evalTable) add(result eval.Result) {
	t.erase()
	if t.shown == 0 {
		t.out.line("  %s", t.out.Muted.Render(t.cells("CASE", "CHECKS", "TIME", "TOKENS", "COST", "TOOLS", "ANSWER")))
	}
	mark, checks := t.out.Success.Render("✓"), "-"
	if !result.Passed {
		mark = t.out.Error.Render("✗")
	}
	if all := len(result.Checks); all > 0 {
		checks = fmt.Sprintf("%d/%d", all-len(failedChecks(result)), all)
	}
	cost := fmt.Sprintf("$%.4f", result.Usage.CostUSD)
	if len(result.Unpriced) > 0 {
		cost = "?"
	}
	took := transcript.Duration(time.Duration(result.DurationMs) * time.Millisecond)
	t.out.line("%s %s", mark, t.cells(result.Name, checks, took, fmt.Sprint(result.Usage.Tokens()), cost, toolsUsed(result.Calls), result.Answer))
	t.explain(result)
	t.shown++
	t.progress()
}

func failedChecks(result eval.Result) []eval.Check {
	return slices.DeleteFunc(slices.Clone(result.Checks), func(check eval.Check) bool { return check.Passed })
}

func unrecordedCalls(result eval.Result) []eval.Made {
	return slices.DeleteFunc(slices.Clone(result.Calls), func(call eval.Made) bool { return call.Outcome != eval.Unrecorded })
}

func toolsUsed(calls []eval.Made) string {
	var names []string
	times := map[string]int{}
	for _, call := range calls {
		if times[call.Tool]++; times[call.Tool] == 1 {
			names = append(names, call.Tool)
		}
	}
	for i, name := range names {
		if times[name] > 1 {
			names[i] += fmt.Sprintf(" ×%d", times[name])
		}
	}
	return strings.Join(names, ", ")
}

// explain goes under a row: why the case failed, and what may have bent it.
func (t *evalTable) explain(result eval.Result) {
	out := t.out
	label := func(text string) string { return fmt.Sprintf("    %-12s ", text) }
	if result.Error != "" {
		out.hanging(out.Error.Render(label("no answer")), result.Error)
	}
	failed := failedChecks(result)
	for _, check := range failed {
		out.hanging(out.Error.Render(label(check.Key)), theme.Line(check.Detail, maxShownDetail))
	}
	calls := unrecordedCalls(result)
	for i, call := range calls[:min(len(calls), maxShownCalls+1)] {
		lead, text := label("▲ unrecorded"), theme.Line(call.Tool+" "+string(call.Arguments), maxShownAnswer)
		if i == maxShownCalls {
			text = fmt.Sprintf("and %d more", len(calls)-i)
		}
		out.line("%s%s", out.Warning.Render(lead), t.clip(text, ansi.StringWidth(lead)))
	}
	for _, warning := range result.Warnings {
		out.hanging(out.Warning.Render(label("▲ warning")), warning)
	}
	if slices.ContainsFunc(failed, func(check eval.Check) bool { return check.Key == "like" }) {
		out.hanging(out.Muted.Render(label("expected")), excerpt(t.cases[t.shown].Expect.Like, maxShownAnswer))
	}
	if len(failed) > 0 && result.Answer != "" {
		out.hanging(out.Muted.Render(label("answer")), excerpt(result.Answer, maxShownAnswer))
	}
}

func (t *evalTable) summarize(results []eval.Result, model string) {
	var used, judged event.Usage
	var unpriced []string
	unrecorded := 0
	for _, result := range results {
		used, judged, unpriced = used.Plus(result.Usage), judged.Plus(result.JudgeUsage), append(unpriced, result.Unpriced...)
		unrecorded += len(unrecordedCalls(result))
	}
	out, passed := t.out, countPassed(results)
	verdict := out.Success.Render(fmt.Sprintf("%d passed", passed))
	if passed < len(results) {
		verdict = out.Error.Render(fmt.Sprintf("%d failed", len(results)-passed)) + fmt.Sprintf(", %d passed", passed)
	}
	if left := len(t.cases) - len(results); left > 0 {
		verdict += ", " + out.Warning.Render(fmt.Sprintf("%d not run", left))
	}
	out.line("\n%s on %s", verdict, theme.Line(transcript.Route(model), 200))
	spent := usageText(used)
	if slices.Sort(unpriced); len(unpriced) > 0 {
		spent += "; no price is known for " + strings.Join(slices.Compact(unpriced), ", ")
	}
	out.field("Agent", spent)
	if judged.Tokens() > 0 {
		out.field("Judge", usageText(judged))
	}
	if unrecorded > 0 {
		out.field("Unrecorded", fmt.Sprintf(`%d of the calls got no result; add one to the case's "results"`, unrecorded))
	}
}

func countPassed(results []eval.Result) (passed int) {
	for _, result := range results {
		if result.Passed {
			passed++
		}
	}
	return passed
}
