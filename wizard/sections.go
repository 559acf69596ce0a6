package wizard

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

// The ways to start, besides the presets.
const (
	quick  = "quick"
	custom = "custom"
)

// section is steps that are changed together.
type section struct {
	// names are the words that open it.
	names   []string
	title   string
	summary func() string
	steps   []step
}

func (w *wizard) sections() []section {
	return []section{
		{[]string{"name", "role"}, "Name and Role", func() string { return w.c.Name }, w.identitySteps()},
		{[]string{"model"}, "Models", w.modelSummary, w.modelSteps()},
		{[]string{"channels"}, "Channels", w.channelSummary, w.channelSteps()},
		{[]string{"memory"}, "Memory", w.memorySummary, w.memorySteps()},
		{[]string{"tools", "permissions", "sandbox"}, "Tools and safety", w.safetySummary, w.safetySteps()},
		{[]string{"budget"}, "Budget", w.budgetSummary, []step{{label: "Budget", answer: w.budgetSummary, ask: w.askBudget}}},
	}
}

// menu opens sections until the person is done.
func (w *wizard) menu() error {
	const done = "done"
	for at := ""; ; {
		var options []option
		for _, s := range w.sections() {
			options = append(options, option{s.title, s.title, s.summary()})
		}
		err := w.into(&at, question{title: "What would you like to change?", options: fixed(append(options, option{done, "Done", "go to the review"})...)})
		if err != nil || at == done {
			return err
		}
		steps := w.sections()[slices.IndexFunc(options, func(o option) bool { return o.value == at })].steps
		changed, err := w.aside(func() error { return w.run(steps...) })
		if err != nil {
			return err
		}
		if changed {
			at = done
		}
	}
}

func (w *wizard) startStep() step {
	return step{label: "Setup", answer: func() string { return w.start }, ask: func() error {
		options := []option{{quick, "Quick start", "pick a model and chat; change the rest later"}, {custom, "Custom", "every choice, one at a time"}}
		for _, preset := range scaffold.Presets() {
			options = append(options, option{preset.ID, preset.ID, preset.Description})
		}
		before := w.start
		err := w.into(&w.start, question{title: "How would you like to start?", help: "A preset asks the same questions as Custom, with its answers filled in.", options: fixed(options...)})
		if err != nil || w.start == before {
			return err
		}
		// The quick path asks little, so it must not inherit answers from another.
		fresh := scaffold.Defaults(w.c.Dir, w.terminal.Environ)
		fresh.Servers, fresh.Secrets = w.c.Servers, w.c.Secrets
		preset, err := scaffold.FindPreset(w.start)
		if err == nil {
			preset.Seed(&fresh)
		}
		w.c, w.localOnly, w.sources = fresh, preset.Local, nil
		return nil
	}}
}

func (w *wizard) identitySteps() []step {
	role := func() string {
		if !w.c.CanSetRole() {
			return "will not be written"
		}
		return w.c.Role
	}
	return []step{{label: "Name", answer: func() string { return w.c.Name }, ask: w.askName}, {label: "Role", answer: role, ask: w.askRole}}
}

func (w *wizard) askName() error {
	name, err := w.ask(question{title: "What is its name?", suggested: w.c.Name, check: w.loads(func(c *scaffold.Choices, name string) { c.Name = name })})
	w.c.Name = cmp.Or(name, w.c.Name)
	return err
}

func (w *wizard) askRole() error {
	q := question{title: "What is its Role?", help: "Say what it is for, in your own words. This goes into IDENTITY.md.", multiline: true}
	switch isPresets := slices.ContainsFunc(scaffold.Presets(), func(p scaffold.Preset) bool { return p.Role == w.c.Role }); {
	case !w.c.CanSetRole():
		q.help = "IDENTITY.md is there already and is kept as it is, so no Role will be written. Edit that file to change it."
		q.options = fixed(option{label: "Continue"})
		_, err := w.ask(q)
		return err
	case isPresets:
		q.suggested = w.c.Role
	default:
		q.value = w.c.Role
	}
	q.check = func(role string) error {
		return cmp.Or(required("say what the agent is for")(role), w.c.CheckRole(role))
	}
	role, err := w.ask(q)
	w.c.Role = cmp.Or(role, w.c.Role)
	return err
}

// loads checks an answer by loading the config that it would give.
func (w *wizard) loads(set func(*scaffold.Choices, string)) func(string) error {
	return func(answer string) error {
		trial := w.c.Clone()
		set(&trial, answer)
		_, err := trial.Config()
		return err
	}
}

func required(complaint string) func(string) error {
	return func(answer string) error {
		if answer == "" {
			return errors.New(complaint)
		}
		return nil
	}
}
