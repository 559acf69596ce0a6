package tui

import (
	"slices"
	"uuid"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// ask queues a card of the TUI's own, behind the same guard as an approval.
func (s *session) ask(card prompt.Card) tea.Cmd {
	id, choose := uuid.New().String(), card.Choose
	card.Choose = func(button int, reason string) tea.Cmd {
		return tea.Batch(choose(button, reason), func() tea.Msg { return resumeMsg{s, func() tea.Cmd { return s.prompts.Remove(id) }} })
	}
	return s.prompts.Add(prompt.Item{ID: id, Prompt: prompt.NewCard(card)})
}

// confirmCard asks before an action, with Cancel preselected.
func (s *session) confirmCard(title string, body func(theme.Theme, int) []string, agree prompt.Button, agreed func() tea.Cmd) tea.Cmd {
	buttons := []prompt.Button{{Label: "Cancel", Effect: "Nothing changes."}, agree}
	return s.ask(prompt.Card{Title: title, Body: body, Buttons: buttons, Choose: func(button int, _ string) tea.Cmd {
		if button == 0 {
			return nil
		}
		return agreed()
	}})
}

// ifTrusted goes on to start an agent once the owner has agreed to all that its folder would launch.
func (s *session) ifTrusted(options config.Options, start func() tea.Cmd) tea.Cmd {
	var dir string
	return task(s, func() (trust.Folder, error) {
		cfg, err := config.Load(options)
		if err != nil {
			return trust.Folder{}, err
		}
		dir = cfg.Dir
		return trust.Examine(cfg, s.home)
	}, func(folder trust.Folder, err error) tea.Cmd {
		switch {
		case err != nil:
			s.fail("The agent cannot start.", err)
			return nil
		case len(folder.Pending) == 0:
			return start()
		}
		return s.ask(s.trustCard(dir, folder, start))
	})
}

func (s *session) trustCard(dir string, folder trust.Folder, start func() tea.Cmd) prompt.Card {
	card := newTrustQuestion(s.theme).card
	caution := card.Body
	card.Body = func(t theme.Theme, width int) []string {
		lines := cells.Break(cells.Reveal(dir, t.Muted), width)
		for _, launch := range folder.Pending {
			lines = append(lines, cells.RevealBlock(t.Warning.Render("• "), launch, t.Code, t.Faint, width)...)
		}
		if folder.Diff != "" {
			lines = slices.Concat(lines, []string{""}, pane.Unified(t, "Instructions", "not yet trusted", folder.Diff, width))
		}
		return slices.Concat(lines, []string{""}, caution(t, width))
	}
	card.Choose = func(button int, _ string) tea.Cmd {
		if button == 0 && !folder.Launches {
			return start() // the host leaves out what was declined
		} else if button == 0 {
			s.say("Nothing was started.")
			return nil
		}
		return task(s, func() (struct{}, error) { return struct{}{}, folder.Trust() }, func(_ struct{}, err error) tea.Cmd {
			if err != nil {
				s.fail("Nothing was started.", err)
				return nil
			}
			return start()
		})
	}
	return card
}
