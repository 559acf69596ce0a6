package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/term"

	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// ConfirmTrust shows what an agent folder would launch or load, on the terminal out, and asks whether it may. It records nothing.
// Esc, Ctrl+C and a signal count as no.
func ConfirmTrust(ctx context.Context, out *os.File, dir string, pending []string) (bool, error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	return confirmTrust(ctx, dir, pending, os.Stdin, out, os.Environ())
}

func confirmTrust(ctx context.Context, dir string, pending []string, in, out *os.File, environ []string) (bool, error) {
	width, _, err := term.GetSize(out.Fd())
	if err != nil || !term.IsTerminal(in.Fd()) {
		return false, errors.New("a terminal is needed to ask whether this folder can be trusted")
	}
	if width == 0 {
		width = 80
	}
	question := newTrustQuestion(theme.For(out, environ))
	// The list goes to the scrollback, where a long one stays whole.
	if _, err := io.WriteString(out, trustListing(question.theme, dir, pending, width-1)); err != nil {
		return false, err
	}
	_, err = tea.NewProgram(question, tea.WithContext(ctx), tea.WithEnvironment(environ), tea.WithInput(in), tea.WithOutput(out)).Run()
	if errors.Is(err, tea.ErrInterrupted) || errors.Is(err, context.Canceled) {
		return false, nil
	}
	return question.trusted && err == nil, err
}

func trustListing(t theme.Theme, dir string, pending []string, width int) string {
	lines := cells.Wrap("This folder brings commands or instructions that you have not agreed to yet.", t.Strong, width)
	lines = append(append(lines, cells.Break(cells.Reveal(dir, t.Muted), width)...), "")
	for _, launch := range pending {
		lines = append(lines, cells.RevealBlock(t.Warning.Render("• "), launch, t.Code, t.Faint, width)...)
	}
	return "\n" + strings.Join(lines, "\n") + "\n\n"
}

// trustQuestion is an inline program with one card.
type trustQuestion struct {
	theme         theme.Theme
	queue         *prompt.Queue
	card          prompt.Card
	width, height int
	trusted       bool
}

func newTrustQuestion(t theme.Theme) *trustQuestion {
	q := &trustQuestion{theme: t, queue: prompt.NewQueue(time.Now)}
	q.card = prompt.Card{
		Title: "Trust this folder?",
		Body: func(_ theme.Theme, width int) []string {
			const caution = "A command above would run on this machine, as you, and the model would follow any instructions. Agree only if you know where the folder came from."
			return cells.Wrap(caution, lipgloss.Style{}, width)
		},
		Buttons: []prompt.Button{
			{Label: "No", Effect: "None of it is launched or loaded."},
			{Label: "Yes, trust it", Effect: "You are asked again only about what is new or changed."},
		},
		Choose: func(button int, _ string) tea.Cmd {
			q.trusted = button > 0
			return tea.Quit
		},
	}
	return q
}

func (q *trustQuestion) Init() tea.Cmd {
	return q.queue.Add(prompt.Item{Prompt: prompt.NewCard(q.card)})
}

func (q *trustQuestion) Update(msg tea.Msg) (_ tea.Model, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		q.width, q.height = msg.Width, msg.Height
	case prompt.Tick:
		cmd = q.queue.Tick(msg)
	case tea.KeyPressMsg, tea.PasteMsg:
		if key, _ := msg.(tea.KeyPressMsg); key.String() == "ctrl+c" {
			q.queue.Clear()
			return q, tea.Quit
		}
		cmd, _ = q.queue.Input(msg, prompt.Behind{})
	}
	return q, cmd
}

func (q *trustQuestion) View() tea.View {
	switch {
	case q.trusted:
		return tea.NewView(q.theme.Success.Render("✓ ") + "Trusted.\n")
	case q.queue.Len() == 0:
		return tea.NewView(q.theme.Warning.Render("⊘ ") + "Not trusted.\n")
	}
	width := min(cmp.Or(q.width, 80), 100)
	lines := q.queue.Draw(q.theme, width, max(cmp.Or(q.height, 24)-1, 1))
	return tea.NewView(strings.Join(lines, "\n") + "\n  " + hintLine(q.theme, q.queue.Hints()[:3], width-2))
}
