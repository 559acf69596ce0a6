package wizard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

func (w *wizard) unproven() []scaffold.Check {
	return slices.DeleteFunc(slices.Clone(w.plan.Checks), func(check scaffold.Check) bool { return slices.ContainsFunc(w.proven, check.SameAs) })
}

// prove returns proceed once every route has answered. Otherwise it returns edit, cancel, or nothing for the review again.
func (w *wizard) prove() (string, error) {
	const retry = "retry"
	trail := w.trail
	w.trail = nil
	defer func() { w.trail = trail }()
	for {
		failures, err := w.runChecks()
		if err != nil || len(failures) == 0 {
			return proceed, err
		}
		w.problem = strings.Join(failures, "\n✗ ")
		options := []option{{retry, "Try again", ""}}
		if len(w.unproven()) < len(w.plan.Checks) {
			options[0].label = "Try again, without the routes that answered"
		}
		provider, _, _ := strings.Cut(w.unproven()[0].Ref, ":")
		if w.c.KeyVariable(provider) != "" {
			options = append(options, option{cloud, "Use another key for " + provider + "…", ""})
		}
		options = append(options, option{edit, "Edit choices", ""}, option{cancel, "Cancel without writing", ""})
		switch answer, err := w.ask(question{title: "Not ready, so nothing has been written", options: fixed(options...)}); {
		case errors.Is(err, errBack):
			return "", nil
		case answer == cloud:
			_, err := w.aside(func() error { return w.askCredential(provider) })
			return "", err
		case answer != retry:
			return answer, err
		}
	}
}

// runChecks calls each route that has not answered yet. An interruption leaves the rest uncalled.
func (w *wizard) runChecks() (failures []string, err error) {
	for _, check := range w.unproven() {
		began := time.Now()
		title := fmt.Sprintf("Waiting up to %.0f s for %s", check.Patience.Seconds(), check.Ref)
		switch err := w.work(title, func(ctx context.Context, _ reporter) error { return check.Run(ctx) }); {
		case errors.Is(err, ErrCancelled):
			return nil, err
		case errors.Is(err, errInterrupted):
			return append(failures, "the check of "+check.Ref+" was interrupted"), nil
		case err != nil:
			failures = append(failures, err.Error())
		default:
			w.proven = append(w.proven, check)
			w.ui.say(fmt.Sprintf("%s %s answered in %.1f s", w.theme.Success.Render("✓"), check.Ref, time.Since(began).Seconds()))
		}
	}
	return failures, nil
}
