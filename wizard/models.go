package wizard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/config"
)

const modelLabel = "Model"

func (w *wizard) modelSteps() []step {
	isReal := func() bool { return w.c.Model != scaffold.DemoModel }
	return []step{
		{label: modelLabel, answer: func() string { return routeText(w.c.Model, "") }, ask: w.askModel},
		{label: "Effort", answer: func() string { return cmp.Or(w.c.Effort, "provider's default") }, when: isReal, ask: func() error { return w.askEffort(w.c.Model, &w.c.Effort) }},
		{label: "Fallbacks", answer: w.fallbackSummary, when: isReal, ask: w.askFallbacks},
	}
}

func routeText(ref, effort string) string {
	switch {
	case ref == scaffold.DemoModel:
		return ref + " (scripted demo, not an AI)"
	case effort != "":
		return ref + " (effort " + effort + ")"
	}
	return ref
}

func (w *wizard) fallbackSummary() string {
	var routes []string
	for _, fallback := range w.c.Fallbacks {
		routes = append(routes, routeText(fallback.Model, fallback.Effort))
	}
	return cmp.Or(strings.Join(routes, ", then "), "none")
}

func (w *wizard) modelSummary() string {
	if len(w.c.Fallbacks) == 0 {
		return routeText(w.c.Model, w.c.Effort)
	}
	return routeText(w.c.Model, w.c.Effort) + ", then " + w.fallbackSummary()
}

func (w *wizard) askModel() error {
	ref, err := w.pick(picker{title: "Which model should it use?", current: w.c.Model, offerDemo: true})
	if err != nil {
		return err
	}
	w.c.Model = ref
	w.c.Fallbacks = slices.DeleteFunc(w.c.Fallbacks, func(f scaffold.Fallback) bool { return f.Model == ref || ref == scaffold.DemoModel })
	return nil
}

func (w *wizard) askEffort(ref string, effort *string) error {
	hints := map[string]string{"none": "no reasoning", "low": "faster and cheaper", "high": "slower and more careful"}
	options := []option{{"", "Provider's default", "a good place to start"}}
	for _, level := range config.Efforts {
		options = append(options, option{level, level, hints[level]})
	}
	return w.into(effort, question{title: "How hard should " + ref + " think?", help: "A model that lacks a level gets the nearest that it has.", options: fixed(options...)})
}

func (w *wizard) askFallbacks() error {
	const done, add = "@done", "@add"
	for {
		options, taken := []option{{done, "No fallback", ""}, {add, "Add a fallback…", ""}}, []string{w.c.Model}
		for _, fallback := range w.c.Fallbacks {
			options[0] = option{done, "Done", w.fallbackSummary()}
			options, taken = append(options, option{fallback.Model, "Remove " + fallback.Model, ""}), append(taken, fallback.Model)
		}
		answer, err := w.ask(question{title: "Should another model take over when it fails?", help: "Fallbacks are tried in order.", options: fixed(options...)})
		switch {
		case err != nil || answer == done:
			return err
		case answer != add:
			w.c.Fallbacks = slices.DeleteFunc(w.c.Fallbacks, func(f scaffold.Fallback) bool { return f.Model == answer })
		default:
			if _, err := w.aside(func() error { return w.addFallback(taken) }); err != nil {
				return err
			}
		}
	}
}

func (w *wizard) addFallback(taken []string) error {
	var fallback scaffold.Fallback
	err := w.run(
		step{ask: func() (err error) {
			fallback.Model, err = w.pick(picker{title: "Which model should take over?", current: fallback.Model, taken: append(taken, scaffold.DemoModel)})
			return err
		}},
		step{ask: func() error { return w.askEffort(fallback.Model, &fallback.Effort) }},
	)
	if err == nil {
		w.c.Fallbacks = append(w.c.Fallbacks, fallback)
	}
	return err
}

// pull has Ollama download a model, and returns its reference.
func (w *wizard) pull(suggested string) (ref string, err error) {
	const prefix = "ollama:"
	name, err := w.ask(question{
		title: "Which model should Ollama download?", help: "They are listed at https://ollama.com/library",
		suggested: strings.TrimPrefix(suggested, prefix), check: func(name string) error { return w.c.CheckModel(prefix + name) },
	})
	if err != nil {
		return "", err
	}
	ref, w.sources = prefix+strings.TrimPrefix(name, prefix), nil
	err = w.work("Downloading "+name, func(ctx context.Context, report reporter) error {
		return w.c.Pull(ctx, ref, func(done, total int64) {
			report(sizeText(done)+" of "+sizeText(total), float64(done)/float64(max(total, 1)))
		})
	})
	if errors.Is(err, errInterrupted) {
		err = errors.New("the download was interrupted; Ollama continues from there next time")
	}
	return ref, err
}

func sizeText(bytes int64) string {
	if bytes < 1e9 {
		return fmt.Sprintf("%d MB", bytes/1e6)
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/1e9)
}
