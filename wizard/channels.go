package wizard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

func (w *wizard) channelSummary() string {
	return strings.Join(append([]string{"terminal"}, w.c.Channels...), ", ")
}

func (w *wizard) channelSteps() []step {
	on := func(channel string, steps ...step) []step {
		for i := range steps {
			steps[i].when = func() bool { return w.c.Has(channel) }
		}
		return steps
	}
	return slices.Concat(
		[]step{{label: "Channels", answer: w.channelSummary, ask: w.askChannels}},
		on(scaffold.Telegram, w.telegramSteps()...),
		on(scaffold.Slack, w.slackSteps()...),
		on(scaffold.Cron, w.scheduleSteps()...),
	)
}

func (w *wizard) askChannels() error {
	options := []option{
		{scaffold.Webhook, "Webhook", "HTTP calls from your scripts"}, {scaffold.Telegram, "Telegram", "a bot"}, {scaffold.Slack, "Slack", "mentions and direct messages"},
		{scaffold.OpenAIAPI, "OpenAI API", "for Open WebUI and its like"}, {scaffold.Cron, "Schedule", "a prompt that runs by itself"},
	}
	answer, err := w.ask(question{
		title: "Where else should it answer?", help: "The terminal chat is always there.",
		several: true, value: strings.Join(w.c.Channels, ","), options: fixed(options...),
	})
	if err == nil {
		w.c.Channels = slices.DeleteFunc(scaffold.Channels(), func(channel string) bool { return !slices.Contains(strings.Split(answer, ","), channel) })
	}
	return err
}

// tokenStep asks until the service has accepted the token, or none is given.
func (w *wizard) tokenStep(label, title, variable, help string) step {
	owner := ""
	ask := func() error {
		blank, state := " Leave it empty to add it later.", "to be added later"
		if w.c.HasToken(variable) {
			blank, state = " Leave it empty to keep the one that is set.", cmp.Or(owner, "kept")
		}
		for {
			token, err := w.ask(question{title: title, help: help + blank, secret: true, check: scaffold.CheckSecret})
			if owner = state; err != nil || token == "" {
				return err
			}
			err = w.work("Checking the token", func(ctx context.Context, _ reporter) (err error) {
				owner, err = w.c.CheckToken(ctx, variable, token)
				return err
			})
			if err == nil {
				w.c.Secrets[variable] = token
			}
			if err == nil || errors.Is(err, ErrCancelled) {
				return err
			}
			w.problem = err.Error()
		}
	}
	return step{label: label, answer: func() string { return owner }, ask: ask}
}

func (w *wizard) idStep(label, title, help, pattern string, ids *[]string) step {
	split := func(answer string) []string { return strings.Fields(strings.ReplaceAll(answer, ",", " ")) }
	check := func(answer string) error {
		valid := regexp.MustCompile(pattern)
		for _, id := range split(answer) {
			if !valid.MatchString(id) && !slices.Contains(*ids, id) {
				return fmt.Errorf("%q is not an id; a name does not work here", id)
			}
		}
		return nil
	}
	return step{label: label, answer: func() string { return cmp.Or(strings.Join(*ids, ", "), "none yet") }, ask: func() error {
		answer, err := w.ask(question{title: title, help: help, value: strings.Join(*ids, ", "), check: check})
		if err == nil {
			*ids = split(answer)
		}
		return err
	}}
}

func (w *wizard) scheduleSteps() []step {
	schedule := &w.c.Schedule
	// A blank answer keeps what was there.
	ask := func(target *string, q question) func() error {
		return func() error {
			q.suggested = *target
			answer, err := w.ask(q)
			*target = cmp.Or(answer, *target)
			return err
		}
	}
	return []step{
		{label: "Schedule", answer: func() string { return schedule.Expression }, ask: ask(&schedule.Expression, question{
			title: "When should it run?", help: "Minute, hour, day, month and weekday. 0 8 * * 1-5 is 08:00 from Monday to Friday.",
			check: w.loads(func(c *scaffold.Choices, expression string) { c.Schedule.Expression = expression }),
		})},
		{label: "Time zone", answer: func() string { return schedule.Timezone }, ask: ask(&schedule.Timezone, question{
			title: "In which time zone?", check: w.loads(func(c *scaffold.Choices, zone string) { c.Schedule.Timezone = zone }),
		})},
		{label: "Task", answer: func() string { return schedule.Prompt }, ask: ask(&schedule.Prompt, question{title: "What should it do then?", multiline: true})},
	}
}
