package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (c *chat) pickRewind() {
	var items []dialog.Item
	for _, turn := range slices.Backward(c.transcript.Turns()) {
		items = append(items, dialog.Item{Value: turn.RunID, Label: theme.Line(turn.Text[:min(len(turn.Text), 400)], 56), Hint: age(c.now().Sub(turn.At))})
	}
	switch {
	case c.busy():
		c.warn("A run is in progress. Wait for it, or cancel it with esc, and then rewind.")
	case len(items) == 0:
		c.say("There is no turn to go back to.")
	default:
		c.dialogs.Push(dialog.NewPicker(dialog.Choice{Title: "Rewind to before which turn?", Placeholder: "You see the changes before anything is undone", Items: items, Choose: c.offerRewind}))
	}
}

func (c *chat) offerRewind(runID string) tea.Cmd {
	return task(c.session, func() (client.RewindPreview, error) { return c.host.RewindPreview(c.ctx, runID) }, func(preview client.RewindPreview, err error) tea.Cmd {
		if err != nil {
			c.fail("Nothing was rewound.", err)
			return nil
		}
		refused := len(slices.DeleteFunc(slices.Clone(preview.Files), func(file client.RewindFile) bool { return file.Refused == "" }))
		agree := prompt.Button{Label: "Rewind", Effect: "Restores the conversation and " + transcript.Count(len(preview.Files)-refused, "file") + ". Replay keeps the turns."}
		if refused > 0 {
			agree.Label = "Rewind without " + transcript.Count(refused, "refused file")
		}
		body := func(t theme.Theme, width int) []string { return rewindBody(t, preview, width) }
		return c.confirmCard("Rewind "+transcript.Count(len(preview.Turns), "turn")+"?", body, agree, func() tea.Cmd {
			return c.rewind(runID, preview, client.RewindOptions{SkipRefused: refused > 0})
		})
	})
}

// rewindBody has the diffs last, so that they cannot push what is not undone out of sight.
func rewindBody(t theme.Theme, preview client.RewindPreview, width int) []string {
	const column, shownCalls = 9, 5
	var lines, diffs []string
	add := func(name string, text []string) {
		lines = append(lines, cells.Hang(t.Muted.Render(cells.Fit(name, column)), cells.Spaces(column), text)...)
	}
	add("Before", []string{t.Strong.Render(theme.Line(preview.Message[:min(len(preview.Message), 4*width)], width-column))})
	stays := cells.Wrap("▲ What shell commands and other tools did is not undone.", t.Warning, width-column)
	for _, call := range preview.NotUndone[:min(len(preview.NotUndone), shownCalls)] {
		stays = append(stays, cells.Clip(theme.Line(call.Tool, 40)+" "+t.Code.Render(theme.Line(call.Summary, width)), width-column))
	}
	if more := len(preview.NotUndone) - shownCalls; more > 0 {
		stays = append(stays, t.Muted.Render("and "+transcript.Count(more, "more call")))
	}
	add("Stays", stays)
	for _, file := range preview.Files {
		if file.Refused != "" {
			add("Refused", cells.RevealProse("⊘ "+file.Path+": "+file.Refused, t.Error, width-column))
			continue
		}
		fate := "restored"
		if file.Delete {
			fate = "deleted"
		}
		diffs = slices.Concat(diffs, []string{""}, pane.Unified(t, file.Path, fate, file.Diff, width))
	}
	if len(preview.Files) == 0 {
		add("Files", cells.Wrap("Write and Edit left nothing to restore.", lipgloss.Style{}, width-column))
	}
	return append(lines, diffs...)
}

func (c *chat) rewind(runID string, preview client.RewindPreview, options client.RewindOptions) tea.Cmd {
	return task(c.session, func() (client.RewindResult, error) { return c.host.Rewind(c.ctx, runID, preview.Token, options) }, func(done client.RewindResult, err error) tea.Cmd {
		if err != nil {
			c.fail("The rewind did not finish.", err)
			return nil
		}
		c.pane.Follow()
		c.editor.Restore(preview.Message)
		if len(done.Failures) > 0 {
			c.notice = &transcript.Entry{Kind: transcript.Failure, Text: "Not every file went back.", Detail: strings.Join(done.Failures, "\n")}
		}
		return nil
	})
}
