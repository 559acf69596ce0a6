package wizard

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

// The answers to the review, and to a failed check.
const (
	proceed = "proceed"
	edit    = "edit"
	cancel  = "cancel"
)

// review ends once w.plan is agreed to and every route of it has answered.
func (w *wizard) review() error {
	for {
		var err error
		w.plan, err = scaffold.NewPlan(w.c)
		if err == nil && w.plan.IsEmpty() {
			return nil
		}
		answer, err := w.ask(w.reviewQuestion(err))
		if answer == proceed {
			answer, err = w.prove()
		}
		switch {
		case err != nil || answer == proceed:
			return err
		case answer == cancel:
			return ErrCancelled
		case answer == edit:
			if err := w.editChoices(); err != nil {
				return err
			}
		}
	}
}

// editChoices keeps the sections that were finished, even if the menu is left with Esc.
func (w *wizard) editChoices() error {
	trail := w.trail
	w.trail, w.depth = nil, w.depth+1
	err := w.run(step{ask: w.menu}, w.copyStep())
	w.trail, w.depth = trail, w.depth-1
	if errors.Is(err, errBack) {
		return nil
	}
	return err
}

func (w *wizard) reviewQuestion(planErr error) question {
	options := []option{{edit, "Edit choices", ""}, {cancel, "Cancel without writing", ""}}
	if planErr != nil {
		w.problem = planErr.Error()
		return question{title: "These choices cannot be saved", options: fixed(options...)}
	}
	q, action := question{title: "Save these changes?", lead: w.changeReview()}, "save"
	if w.c.IsNew() {
		q, action = question{title: "Create " + w.c.Name + "?", lead: w.creationReview()}, "create the agent"
	}
	label := "Yes, " + action
	if len(w.unproven()) > 0 {
		label = "Check that it answers, then " + action
	}
	q.options = fixed(append([]option{{proceed, label, ""}}, options...)...)
	return q
}

// sheet is rows of a label and a text, wrapped to the terminal.
type sheet struct {
	width int
	label lipgloss.Style
	lines []string
}

func (w *wizard) newSheet(title string) *sheet {
	width, _ := sizeOf(w.terminal.Out)
	return &sheet{width, w.theme.Muted, []string{w.theme.Title.Render(title)}}
}

func (s *sheet) row(label, text string, style lipgloss.Style) {
	for _, line := range wrap(text, s.width-labelWidth) {
		s.lines, label = append(s.lines, s.label.Render(fmt.Sprintf("  %-*s", labelWidth-2, label))+style.Render(line)), ""
	}
}

func (s *sheet) String() string { return strings.Join(s.lines, "\n") }

func (w *wizard) creationReview() string {
	s, normal := w.newSheet("Creation review"), lipgloss.NewStyle()
	s.row("Name", w.c.Name, normal)
	s.row("Model", w.modelSummary(), normal)
	s.row("Channels", w.channelSummary(), normal)
	if w.c.Memory != "" {
		s.row("Memory", w.memorySummary(), normal)
	}
	if w.c.Unguarded() {
		s.row("Safety", w.safetySummary(), w.theme.Warning)
	} else {
		s.row("Safety", w.safetySummary(), normal)
	}
	s.row("Budget", w.budgetSummary(), normal)
	w.planRows(s)
	return s.String()
}

func (w *wizard) changeReview() string {
	s := w.newSheet("Changes")
	styles := map[byte]lipgloss.Style{'+': w.theme.Added, '-': w.theme.Removed, '@': w.theme.Faint}
	for line := range strings.Lines(w.plan.Diff) {
		style := styles[line[0]]
		switch {
		case strings.HasPrefix(line, "--- "):
			continue
		case strings.HasPrefix(line, "+++ "):
			line, style = line[len("+++ "):], w.theme.Strong
		}
		for _, part := range wrap(strings.TrimRight(line, "\r\n"), s.width-2) {
			s.lines = append(s.lines, "  "+style.Render(part))
		}
	}
	s.lines = append(s.lines, "")
	w.planRows(s)
	return s.String()
}

// planRows names every file, where each secret goes, and the calls that follow.
func (w *wizard) planRows(s *sheet) {
	normal := lipgloss.NewStyle()
	for _, group := range []struct {
		label  string
		action scaffold.Action
	}{{"Creates", scaffold.Create}, {"Updates", scaffold.Update}, {"Keeps", scaffold.Keep}} {
		var paths []string
		for _, change := range w.plan.Changes {
			if change.Action == group.action {
				paths = append(paths, change.Path)
			}
		}
		if len(paths) > 0 && (w.c.IsNew() || group.action != scaffold.Keep) {
			s.row(group.label, strings.Join(paths, ", "), w.theme.Code)
		}
	}
	if secrets := w.plan.Secrets; len(secrets) > 0 {
		s.row("Secrets", "in "+filepath.Base(w.plan.Config.EnvFile)+", which only you can read: "+strings.Join(secrets, ", "), normal)
	}
	s.row("Model calls", w.callSummary(), normal)
	if w.c.IsNew() && !w.c.CanSetRole() {
		s.row("Note", "IDENTITY.md is kept as it is, so the Role will not be written.", w.theme.Warning)
	}
	for _, note := range w.plan.Notes() {
		s.row("Note", note, w.theme.Warning)
	}
}

func (w *wizard) callSummary() string {
	switch calls := len(w.unproven()); {
	case calls == 1:
		return "1 real call, with no tools, before anything is written"
	case calls > 1:
		return fmt.Sprintf("%d real calls, with no tools, before anything is written", calls)
	case len(w.plan.Checks) > 0:
		return "none; every route has answered already"
	}
	return "none"
}
