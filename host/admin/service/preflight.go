package service

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/secret"
)

// preflight judges the config as the service would load it, before anything is touched.
func (s *Service) preflight(r record) (*config.Config, []Finding, error) {
	for _, text := range []string{s.configPath, s.home, getenv(r.Environ, "PATH")} {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return nil, nil, fmt.Errorf("a service definition cannot hold %q, which has a control character or is not UTF-8; rename it", text)
		}
	}
	options := s.optionsOf(r)
	cfg, err := loadWhole(options)
	options.Environ = s.shell
	inShell, shellErr := loadWhole(options)
	switch {
	case shellErr != nil:
		return cfg, nil, err
	case err != nil:
		return nil, nil, errors.Join(err, refusal("the config loads only in this shell", inShell, shellOnly(inShell, s.shell, fileEnviron(s.optionsOf(r)))))
	}
	names := shellOnly(inShell, s.shell, cfg.Environ())
	if len(names) == 0 {
		return cfg, nil, nil
	}
	if loss := lostWithoutShell(cfg, inShell); loss != "" {
		return nil, nil, refusal(loss, cfg, names)
	}
	return cfg, []Finding{shellOnlyFinding(cfg, names)}, nil
}

// loadWhole also reads what the config names: the identity, the skills, mcp.json and the permission rules.
func loadWhole(options config.Options) (*config.Config, error) {
	cfg, err := config.Load(options)
	if err != nil {
		return nil, err
	}
	sources, err := toolset.ReadSources(cfg)
	if err != nil {
		return nil, err
	}
	guards, err := toolset.NewGuards(cfg, sources.Servers, secret.NewRedactor(cfg.Secrets()).Text, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return cfg, guards.Sandbox.Close()
}

// fileEnviron is the service's environment, as far as it can be known.
func fileEnviron(options config.Options) []string {
	if cfg, err := config.Load(options); err == nil {
		return cfg.Environ()
	}
	return options.Environ
}

func shellOnlyFinding(cfg *config.Config, names []string) Finding {
	return Finding{
		ID:      "shell-only",
		Message: "the service does not get this shell's " + strings.Join(names, ", "),
		Fix:     "Put what the agent needs in " + cfg.EnvFile + ".",
	}
}

// shellOnlyError refuses a service that could not work without the shell's variables.
type shellOnlyError struct{ Finding }

func (e shellOnlyError) Error() string { return e.String() }

func refusal(loss string, cfg *config.Config, names []string) error {
	finding := shellOnlyFinding(cfg, names)
	finding.Broken, finding.Message = true, loss+": "+finding.Message
	return shellOnlyError{finding}
}

// lostWithoutShell says what works in this shell and could not work in the service.
func lostWithoutShell(cfg, inShell *config.Config) string {
	if !hasModel(cfg) && hasModel(inShell) {
		return cfg.Runtime.Model + " would have no API key"
	}
	expected := channels.Expected(cfg)
	for _, name := range expectedChannels(inShell) {
		if expected[name].State == channel.WaitingForConfig {
			return "the " + name + " channel could not start"
		}
	}
	return ""
}

// keyFinding is for a config in which no model can be called.
func keyFinding(cfg *config.Config) []Finding {
	if hasModel(cfg) {
		return nil
	}
	primary := routes(cfg)[0]
	return []Finding{{ID: "no-model", Message: primary.Ref + " " + auth.Open(cfg).Status(primary).Problem, Fix: "Until then, every request fails."}}
}

func hasModel(cfg *config.Config) bool {
	credentials := auth.Open(cfg)
	return slices.ContainsFunc(routes(cfg), func(route config.Route) bool { return credentials.Status(route).Ready })
}

// expectedChannels names the channels that have all the settings they need.
func expectedChannels(cfg *config.Config) (names []string) {
	for name, expected := range channels.Expected(cfg) {
		if expected.State == channel.Running {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
