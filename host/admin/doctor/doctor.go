// Package doctor says whether an agent's folder is fit to run, and how to fix what is not.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/secret"
)

// Status is a section's verdict.
type Status string

// Only Error fails a report. Waiting is a sound setting that lacks something outside the config, such as a key or a server.
const (
	OK       Status = "ok"
	Disabled Status = "disabled"
	Waiting  Status = "waiting"
	Error    Status = "error"
)

var bySeverity = []Status{Disabled, OK, Waiting, Error}

// Section is one area of a report.
type Section struct {
	ID      string   `json:"id"`
	Label   string   `json:"label"`
	Status  Status   `json:"status"`
	Details []string `json:"details"`
	// Warnings are things to fix that stop nothing.
	Warnings []string `json:"warnings,omitempty"`
}

func newSection(id, label string) Section {
	return Section{ID: id, Label: label, Status: Disabled, Details: []string{}}
}

// add keeps the section at its worst status.
func (s *Section) add(status Status, format string, args ...any) {
	s.Details = append(s.Details, fmt.Sprintf(format, args...))
	if slices.Index(bySeverity, status) > slices.Index(bySeverity, s.Status) {
		s.Status = status
	}
}

func (s *Section) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Report is the verdict on a folder.
type Report struct {
	OK       bool      `json:"ok"`
	Sections []Section `json:"sections"`
	Preset   string    `json:"preset,omitempty"`
}

// Options says what to examine.
type Options struct {
	Config config.Options
	// Offline skips every probe of a server or a port.
	Offline bool
	// Launch lets the examination start the config's MCP servers, unless it is Offline or a host already runs them.
	Launch bool
	// Preset adds a section on what the config lacks of that preset.
	Preset string
}

type examination struct {
	// cfg is the config as the service would load it, if it can. shell is the config with the caller's environment.
	cfg, shell *config.Config
	offline    bool
	service    *service.Service
	status     service.Status
	redactor   secret.Redactor
}

// Examine loads the config and checks each area in parallel. It calls no model, and changes no setting.
func Examine(ctx context.Context, options Options) Report {
	shell, err := config.Load(options.Config)
	if err != nil {
		return Report{Sections: []Section{unloadable(err)}}
	}
	e := examination{cfg: shell, shell: shell, offline: options.Offline, redactor: secret.NewRedactor(shell.Secrets())}
	if e.service, err = service.For(options.Config); err == nil {
		e.status = e.service.Status(ctx)
		if cfg, err := config.Load(e.service.ConfigOptions()); err == nil {
			e.cfg = cfg
		}
	}
	var settings, routes, channels, store, background, logs, secrets Section
	var jobs, kit, remembered, traces []Section
	var checks sync.WaitGroup
	checks.Go(func() { jobs = e.cron() })
	checks.Go(func() { remembered = e.memory(ctx) })
	checks.Go(func() { traces = e.traces(ctx) })
	checks.Go(func() { routes = e.routes(ctx) })
	checks.Go(func() { kit = e.kit(ctx, options.Launch) })
	checks.Go(func() { background, logs = e.background(err), e.logs() })
	checks.Go(func() { settings, channels, store, secrets = e.config(), e.channels(), e.store(ctx), e.secrets(ctx) })
	checks.Wait()
	e.suggestOwners(&settings)

	report := Report{OK: true, Preset: options.Preset}
	for _, section := range slices.Concat([]Section{settings, routes, channels}, jobs, kit, remembered, traces, []Section{store, background, logs, secrets}) {
		report.add(section.redacted(e.redactor))
	}
	if options.Preset != "" {
		report.add(e.preset(options.Preset))
	}
	return report
}

// add appends a section, and fails the report if it is an error.
func (r *Report) add(section Section) {
	r.Sections, r.OK = append(r.Sections, section), r.OK && section.Status != Error
}

func (s Section) redacted(redactor secret.Redactor) Section {
	for _, lines := range [][]string{s.Details, s.Warnings} {
		for i := range lines {
			lines[i] = redactor.Text(lines[i])
		}
	}
	return s
}

func unloadable(err error) Section {
	section := newSection("config", "Config")
	section.fail(err)
	return section
}

// fail gives each of an error's problems its own line.
func (s *Section) fail(err error) {
	if invalid, ok := errors.AsType[*config.InvalidError](err); ok {
		for _, problem := range invalid.Problems {
			s.add(Error, "%s", problem)
		}
		return
	}
	for line := range strings.Lines(err.Error()) {
		s.add(Error, "%s", strings.TrimSpace(line))
	}
}
