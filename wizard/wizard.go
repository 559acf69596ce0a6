// Package wizard asks the questions that set up an agent, or change one. It produces a scaffold plan whose routes
// have answered, and writes nothing in the folder.
package wizard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// ErrCancelled means that the person chose to stop, or that ctx ended.
var ErrCancelled = errors.New("cancelled")

// Terminal is where the questions are asked.
type Terminal struct {
	In, Out *os.File
	Environ []string
	// Accessible asks in plain lines, with no colour and no redrawing. ACCESSIBLE and TERM=dumb turn it on too.
	Accessible bool
	// SignIn has the terminal to itself while it signs in to a provider.
	SignIn func(ctx context.Context, cfg *config.Config, provider string) error
}

// wizard is one pass through the questions.
type wizard struct {
	ctx      context.Context
	terminal Terminal
	ui       ui
	theme    theme.Theme

	c scaffold.Choices
	// start is quick, custom or the id of a preset.
	start     string
	localOnly bool
	// sources is nil until the providers have been asked, and again once that is out of date.
	sources []scaffold.Source
	// copied holds the secrets that came from the shell.
	copied map[string]string
	proven []scaffold.Check
	plan   scaffold.Plan

	// trail is the answers so far, and problem is shown with the next question.
	trail   []string
	problem string
	// depth counts the questions that Esc can go back to.
	depth int
}

func (t Terminal) converse(ctx context.Context, c scaffold.Choices, talk func(*wizard) error) (scaffold.Plan, error) {
	w := &wizard{ctx: ctx, terminal: t, c: c}
	if err := w.open(); err != nil {
		return scaffold.Plan{}, err
	}
	defer func() { w.ui.close() }()
	err := talk(w)
	return w.plan, err
}

// IsPlain reports whether the questions are asked in plain lines.
func (t Terminal) IsPlain() bool {
	getenv := config.WithoutFile(t.Environ).Getenv
	return t.Accessible || getenv("TERM") == "dumb" || !slices.Contains([]string{"", "0", "false"}, getenv("ACCESSIBLE"))
}

func (w *wizard) open() error {
	t := w.terminal
	if t.IsPlain() {
		plain, err := openPlain(w.ctx, t)
		if err == nil {
			w.ui = plain
		}
		return err
	}
	w.theme = theme.For(t.Out, t.Environ)
	w.ui = openScreen(w.ctx, t, w.theme)
	return nil
}

// Create asks how to set up a new agent, starting from scaffold.Defaults.
func (t Terminal) Create(ctx context.Context, c scaffold.Choices) (scaffold.Plan, error) {
	// What would stop the plan at the end is better known before the first question.
	trial := c.Clone()
	trial.Model = scaffold.DemoModel
	if _, err := scaffold.NewPlan(trial); err != nil {
		return scaffold.Plan{}, err
	}
	return t.converse(ctx, c, func(w *wizard) error {
		w.greet("Let's make this folder an agent. Nothing is written until the end.")
		steps := []step{w.startStep()}
		for _, section := range w.sections() {
			steps = append(steps, section.steps...)
		}
		for i := 1; i < len(steps); i++ {
			if full := steps[i]; full.label != modelLabel {
				steps[i].when = func() bool { return w.start != quick && full.applies() }
			}
		}
		return w.run(append(steps, w.copyStep(), step{ask: w.review})...)
	})
}

// Sections lists what Configure can open directly.
func Sections() (names []string) {
	for _, section := range new(wizard).sections() {
		names = append(names, section.names...)
	}
	return names
}

// Configure asks what to change, starting from scaffold.Current. With no section it offers them all.
func (t Terminal) Configure(ctx context.Context, c scaffold.Choices, name string) (scaffold.Plan, error) {
	return t.converse(ctx, c, func(w *wizard) error {
		w.greet("You will see the changes before they are saved.")
		steps := []step{{ask: w.menu}}
		for _, section := range w.sections() {
			if slices.Contains(section.names, name) {
				steps = section.steps
			}
		}
		return w.run(append(steps, w.copyStep(), step{ask: w.review})...)
	})
}

// Choose asks one question, and returns the index of the answer. Each answer is a label and a hint.
func (t Terminal) Choose(ctx context.Context, title string, answers ...[2]string) (index int, err error) {
	var options []option
	for _, answer := range answers {
		options = append(options, option{answer[0], answer[0], answer[1]})
	}
	_, err = t.converse(ctx, scaffold.Choices{}, func(w *wizard) error {
		value, err := w.ask(question{title: title, options: fixed(options...)})
		index = slices.IndexFunc(options, func(o option) bool { return o.value == value })
		return err
	})
	return index, err
}

func (w *wizard) greet(text string) {
	w.ui.say(fmt.Sprintf("%s  %s\n%s\n", w.theme.Title.Render("mono-agent"), w.theme.Code.Render(theme.Line(w.c.Dir, 4096)), w.theme.Muted.Render(text)))
}

// step is one question, or a few that belong together.
type step struct {
	// label and answer make its line in the trail.
	label  string
	answer func() string
	// when is nil for a step that is always asked.
	when func() bool
	ask  func() error
}

func (s step) applies() bool { return s.when == nil || s.when() }

// run asks the steps in order. Esc returns to the last one that was asked, and from the first it returns errBack.
func (w *wizard) run(steps ...step) error {
	type mark struct{ index, trail int }
	var asked []mark
	trail, depth := len(w.trail), w.depth
	defer func() { w.trail, w.depth = w.trail[:trail], depth }()
	for i := 0; i < len(steps); i++ {
		s, here := steps[i], mark{i, len(w.trail)}
		if !s.applies() {
			continue
		}
		w.depth = depth + len(asked)
		err := s.ask()
		// An answer may have made its own question moot.
		for errors.Is(err, errBack) && len(asked) > 0 && !steps[asked[len(asked)-1].index].applies() {
			asked = asked[:len(asked)-1]
		}
		switch {
		case errors.Is(err, errBack) && len(asked) > 0:
			last := asked[len(asked)-1]
			i, w.trail, asked = last.index-1, w.trail[:last.trail], asked[:len(asked)-1]
		case err != nil:
			return err
		default:
			if asked = append(asked, here); s.answer != nil {
				w.trail = append(w.trail, w.theme.Success.Render("✓ ")+w.theme.Muted.Render(fmt.Sprintf("%-*s", labelWidth-2, s.label))+theme.Line(s.answer(), 200))
			}
		}
	}
	return nil
}

// aside runs a detour from a question. Esc or an interruption undoes it, and gives false so that the question is asked again.
// So does a failure, which is then shown.
func (w *wizard) aside(detour func() error) (done bool, err error) {
	before := w.c.Clone()
	w.depth++
	err = detour()
	if w.depth--; err == nil || errors.Is(err, ErrCancelled) {
		return err == nil, err
	}
	if w.c = before; !errors.Is(err, errBack) {
		w.problem = err.Error()
	}
	return false, nil
}

func (w *wizard) ask(q question) (string, error) {
	q.trail, q.canGoBack = slices.Clone(w.trail), w.depth > 0
	q.problem, w.problem = w.problem, ""
	return w.ui.ask(q)
}

// into asks, and keeps the answer in target, which also holds the one to start from.
func (w *wizard) into(target *string, q question) error {
	q.value = *target
	answer, err := w.ask(q)
	if err == nil {
		*target = answer
	}
	return err
}

func (w *wizard) work(title string, do func(context.Context, reporter) error) error {
	return w.ui.work(job{title, slices.Clone(w.trail), do})
}
