// Package hooks runs the owner's commands, requests and prompts at fixed moments of a run.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	commandTimeout = 10 * time.Minute
	otherTimeout   = 30 * time.Second

	maxOutputBytes  = 1 << 20
	maxContextBytes = 10_000
	maxReasonBytes  = 2000
	maxLabelBytes   = 80
)

// TypeUntrusted is the Type of a placeholder for a PreToolUse hook that may not run. Its Prompt is its label.
const TypeUntrusted = "untrusted"

var errTooLong = fmt.Errorf("its output is over the limit of %d MiB", maxOutputBytes>>20)

// Options is what hooks need from the host. The functions are optional.
type Options struct {
	Config config.Hooks
	// Dir is the agent's folder: commands run there, and get it as CLAUDE_PROJECT_DIR.
	Dir string
	// Env is the environment of commands, as process.Environment returns it.
	Env []string
	// Getenv gives the values of $VAR in headers.
	Getenv func(name string) string
	// Resolve is the workspace's. Scripts expect the file_path of a tool call to be absolute.
	Resolve func(path string) (string, error)
	// Redact hides secrets in what hooks are told and in what they say.
	Redact func(string) string
}

// Runner is safe for concurrent use.
type Runner struct {
	options Options
	groups  map[Event][]group
}

type group struct {
	selects matcher
	hooks   []config.Hook
}

type eventGroups struct {
	event  Event
	groups []config.HookGroup
}

func byEvent(h config.Hooks) []eventGroups {
	return []eventGroups{
		{PreToolUse, h.PreToolUse}, {PostToolUse, h.PostToolUse}, {UserPromptSubmit, h.UserPromptSubmit},
		{Stop, h.Stop}, {PreCompact, h.PreCompact}, {PostCompact, h.PostCompact},
		{SubagentStart, h.SubagentStart}, {SubagentStop, h.SubagentStop},
	}
}

// New reports every bad matcher at once, a line each.
func New(options Options) (*Runner, error) {
	if options.Redact == nil {
		options.Redact = func(text string) string { return text }
	}
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	r := &Runner{options, map[Event][]group{}}
	var problems []error
	for _, configured := range byEvent(options.Config) {
		for i, g := range configured.groups {
			selects, err := compileMatcher(configured.event, g.Matcher)
			if err != nil {
				problems = append(problems, fmt.Errorf("hooks.%s[%d].matcher: %w", configured.event, i, err))
			}
			r.groups[configured.event] = append(r.groups[configured.event], group{selects, g.Hooks})
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return r, nil
}

// Commands lists the command lines and URLs that the hooks would launch, once each and as written.
func Commands(hooks config.Hooks) []string {
	var lines []string
	for _, configured := range byEvent(hooks) {
		for _, g := range configured.groups {
			for _, hook := range g.Hooks {
				if line := subject(hook); (hook.Type == "command" || hook.Type == "http") && !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines
}

func subject(hook config.Hook) string {
	switch hook.Type {
	case "command":
		return strings.Join(append([]string{hook.Command}, hook.Args...), " ")
	case "http":
		return hook.URL
	}
	return cmp.Or(hook.Prompt, hook.Type)
}

// job is a hook that matched, and the name by which it did.
type job struct {
	config.Hook
	name string
}

// Run runs the hooks that match, side by side, and waits for them all. Ending ctx stops them, as a failure.
func (r *Runner) Run(ctx context.Context, input Input) Outcome {
	jobs := r.matching(input)
	if len(jobs) == 0 {
		return Outcome{}
	}
	return r.runAll(ctx, input, jobs)
}

// Has reports whether any hook is set for an event.
func (r *Runner) Has(moment Event) bool { return len(r.groups[moment]) > 0 }

func (r *Runner) matching(input Input) (jobs []job) {
	for _, g := range r.groups[input.Event] {
		name, ok := g.selects.pick(input)
		if !ok {
			continue
		}
		for _, hook := range g.hooks {
			runs := hook.Type == "command" || hook.Type == "http" || hook.Type == "prompt"
			// A guard that cannot run has to fail, which blocks the call. For other events, loading has warned.
			if (runs || input.Event == PreToolUse) && !slices.ContainsFunc(jobs, func(j job) bool { return reflect.DeepEqual(j.Hook, hook) }) {
				jobs = append(jobs, job{hook, name})
			}
		}
	}
	return jobs
}

func (r *Runner) runAll(ctx context.Context, input Input, jobs []job) Outcome {
	answers := make([]answer, len(jobs))
	var running sync.WaitGroup
	for i, j := range jobs {
		running.Go(func() { answers[i] = r.runOne(ctx, input, j) })
	}
	running.Wait()
	t := tally{event: input.Event, redact: r.options.Redact}
	for i, j := range jobs {
		t.add(r.label(input.Event, j.Hook), answers[i])
	}
	return t.outcome()
}

func (r *Runner) runOne(ctx context.Context, input Input, j job) answer {
	payload, err := r.payload(input, j.name)
	if err != nil {
		return answer{failure: err}
	}
	limit := otherTimeout
	if j.Type == "command" {
		limit = commandTimeout
	}
	limit = cmp.Or(time.Duration(j.Timeout*float64(time.Second)), limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not finish in %s; raise its timeout if it needs longer", limit))
	defer cancel()

	var a answer
	switch j.Type {
	case "command":
		a, err = r.command(ctx, j.Hook, payload)
	case "http":
		a, err = r.post(ctx, j.Hook, payload)
	case "prompt":
		a, err = consult(ctx, input, j.Hook, payload)
	case TypeUntrusted:
		err = errors.New("it has changed since it was trusted; the owner has to run `mono-agent trust`")
	default:
		err = fmt.Errorf("hooks of type %q are not supported; the owner has to replace it with a command, http or prompt hook", j.Type)
	}
	if err == nil && input.Event == PreToolUse {
		err = checkUnrecognizedVerdict(a)
	}
	if err != nil {
		return answer{failure: cmp.Or(context.Cause(ctx), err)}
	}
	return a
}

// label names a hook to the owner and the model. Of a URL it keeps the host, since the rest may be a secret.
func (r *Runner) label(event Event, hook config.Hook) string {
	text := subject(hook)
	if hook.Type == "http" {
		text = hostOf(text)
	}
	text = textutil.TruncateLine(r.options.Redact(text), maxLabelBytes)
	return fmt.Sprintf("the %s hook `%s`", event, text)
}
