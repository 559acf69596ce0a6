package tui

import (
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/admin/erasure"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/editor"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// correction is the text that will supersede an entry.
type correction struct {
	*editor.Editor
	entry  memory.Entry
	saving bool
}

// changeMemory opens memory for one write, so that leaving the view does not cut it short.
func changeMemory[T any](v *memories, write func(*memory.Memory) (T, error), done func(T, error)) tea.Cmd {
	return task(v.session, func() (none T, err error) {
		m, err := openMemory(v.config)
		if err != nil {
			return none, err
		}
		defer m.Close()
		return write(m)
	}, func(result T, err error) tea.Cmd {
		if done(result, err); v.shelf == nil {
			return nil
		}
		return v.reload()
	})
}

func (v *memories) beginCorrection(hit memory.Hit) tea.Cmd {
	v.correction = &correction{Editor: editor.New(key.Binding{}), entry: hit.Entry}
	v.correction.SetText(hit.Text)
	return nil
}

func (v *memories) edit(msg tea.Msg) tea.Cmd {
	c := v.correction
	if c.saving {
		return nil
	}
	switch msg := msg.(type) {
	case tea.PasteMsg:
		if err := c.Paste(msg.Content); err != nil {
			v.fail("Nothing was pasted.", err)
		}
	case tea.KeyPressMsg:
		switch {
		case key.Matches(msg, v.keys.browse.back, v.keys.interrupt):
			v.correction = nil
		case key.Matches(msg, v.keys.browse.open):
			return v.saveCorrection(c)
		default:
			return c.Key(msg)
		}
	}
	return nil
}

func (v *memories) saveCorrection(c *correction) tea.Cmd {
	text := strings.TrimSpace(c.Text())
	if text == "" {
		v.warn("An entry cannot be empty. To remove it, press esc and then x.")
		return nil
	}
	c.saving = true
	return changeMemory(v, func(m *memory.Memory) (memory.Entry, error) { return m.Correct(v.ctx, c.entry.ID, text) }, func(saved memory.Entry, err error) {
		if c.saving = false; err != nil {
			v.fail("Nothing was changed.", err)
			return
		}
		if v.correction = nil; saved.ID == c.entry.ID {
			v.say("The text is the same, so nothing was changed.")
		} else {
			v.say("Corrected. The earlier wording is no longer recalled.")
		}
	})
}

// offerForget shows the entries that forgetting hit would remove, and asks for confirmation.
func (v *memories) offerForget(hit memory.Hit) tea.Cmd {
	return task(v.session, func() ([]memory.Entry, error) {
		m, err := openMemory(v.config)
		if err != nil {
			return nil, err
		}
		defer m.Close()
		return erasure.ListForgottenEntries(v.ctx, m, []string{hit.ID})
	}, func(entries []memory.Entry, err error) tea.Cmd {
		if err != nil {
			v.fail("Nothing was forgotten.", err)
			return nil
		}
		title := "Forget this entry?"
		if relatedCount := len(entries) - 1; relatedCount > 0 {
			title = "Forget this entry and " + transcript.Count(relatedCount, "other version") + "?"
		}
		renderBody := func(t theme.Theme, width int) []string { return v.renderForgetBody(entries, t, width) }
		button := prompt.Button{Label: "Forget", Effect: "No backup is kept. This cannot be undone."}
		return v.confirmCard(title, renderBody, button, func() tea.Cmd { return v.forget(hit.ID) })
	})
}

func (v *memories) renderForgetBody(entries []memory.Entry, t theme.Theme, width int) (lines []string) {
	const dateWidth = 12
	for _, entry := range entries {
		date := t.Muted.Render(cells.Fit(entry.Created.In(v.now().Location()).Format(time.DateOnly), dateWidth))
		lines = append(lines, cells.Hang(date, cells.Spaces(dateWidth), cells.Wrap(entry.Text, lipgloss.Style{}, width-dateWidth))...)
	}
	return slices.Concat(lines, []string{""}, cells.Wrap("Sentences that state it are also redacted from past conversations.", t.Muted, width))
}

func (v *memories) forget(entryID string) tea.Cmd {
	request := func(*memory.Memory) (client.ForgetResult, error) {
		return erasure.Forget(v.ctx, v.config, client.ForgetRequest{IDs: []string{entryID}})
	}
	return changeMemory(v, request, func(result client.ForgetResult, err error) {
		if err != nil {
			v.fail("Forgetting did not finish.", err)
			return
		}
		if len(result.RemainingCopies) > 0 {
			v.warn("Forgotten. " + erasure.FormatCopyWarning(result.RemainingCopies))
			return
		}
		v.say("Forgotten, and redacted from " + transcript.Count(result.RedactedRunCount, "run") + ".")
	})
}
