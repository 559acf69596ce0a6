package main

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// authApp is one run of an auth command.
type authApp struct {
	*app
	path  string
	cfg   *config.Config
	store *auth.Store
}

func (a *app) authCommand() *cobra.Command {
	x := &authApp{app: a}
	command := &cobra.Command{
		Use:   "auth",
		Short: "Store API keys and sign in to model providers",
		Example: `  mono-agent auth login anthropic
  mono-agent auth login openai-codex
  mono-agent auth status`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().StringVar(&x.path, "pi-auth-path", "", "the `file` of credentials (default providers.piAuthPath)")
	status := a.jsonFlag(&cobra.Command{
		Use:   "status [PROVIDER]",
		Short: "Show where each provider's credential comes from",
		Long:  "Show where each provider's credential comes from. Nothing is tried, and no secret is shown.\nWith a provider, the exit code says whether it can be called.",
		Args:  cobra.MaximumNArgs(1),
	})
	logout := &cobra.Command{Use: "logout PROVIDER", Short: "Remove a provider's stored credential", Args: cobra.ExactArgs(1)}
	status.RunE, logout.RunE = x.opened(x.status), x.opened(x.logout)
	command.AddCommand(x.loginCommand(), status, logout)
	return command
}

// opened works outside an agent's folder too, since the credentials belong to the user.
func (x *authApp) opened(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		if x.cfg, err = x.loadConfig(); errors.Is(err, config.ErrMissing) && x.configPath == "" && x.envFile == "" {
			x.cfg, err = config.WithoutFile(x.environ), nil
		}
		if err != nil {
			return err
		}
		if x.path != "" && !strings.HasPrefix(x.path, "~/") {
			if x.path, err = filepath.Abs(x.path); err != nil {
				return err
			}
		}
		if x.path != "" {
			x.cfg.Providers.PiAuthPath = x.path
		}
		x.store = auth.Open(x.cfg)
		return run(command, args)
	}
}

func (x *authApp) status(_ *cobra.Command, args []string) error {
	statuses, err := x.statuses(args)
	if err != nil {
		return err
	}
	warning, err := x.store.Check()
	if err != nil {
		return err
	}
	if warning != "" {
		x.err.warning(warning)
	}
	ok := len(args) == 0 || statuses[0].Ready
	if x.json {
		x.out.json(map[string]any{"ok": ok, "path": x.store.Path(), "providers": statuses})
	} else {
		x.showStatuses(statuses, len(args) > 0)
	}
	if !ok {
		return errShown
	}
	return nil
}

func (x *authApp) statuses(named []string) ([]auth.Status, error) {
	if len(named) > 0 {
		route, err := x.store.Provider(named[0])
		if err != nil {
			return nil, misuse("%v", err)
		}
		return []auth.Status{x.store.Status(route)}, nil
	}
	var statuses []auth.Status
	for _, id := range x.cfg.ProviderIDs() {
		route, err := x.store.Provider(id)
		if err != nil { // it is disabled
			continue
		}
		if status := x.store.Status(route); !route.Local || status.Source != auth.None {
			statuses = append(statuses, status)
		}
	}
	return statuses, nil
}

func (x *authApp) showStatuses(statuses []auth.Status, named bool) {
	var rows [][]string
	for _, status := range statuses {
		text := theme.Line(status.Origin(), 100)
		switch {
		case status.Source == auth.None:
			text = x.out.Muted.Render(text)
		case status.Problem != "":
			text = x.out.Warning.Render(text + ", unusable")
		case !status.Expires.IsZero():
			text += ", until " + status.Expires.Local().Format(time.DateTime)
		}
		rows = append(rows, []string{status.Provider, text})
	}
	x.out.table([]string{"PROVIDER", "CREDENTIAL"}, rows)
	x.out.line("\nStored in %s", theme.Plain(x.store.Path()))
	for _, status := range statuses {
		if status.Problem != "" && (named || status.Source != auth.None) {
			x.err.warning(status.Provider + " " + status.Problem)
		}
	}
}

func (x *authApp) logout(command *cobra.Command, args []string) error {
	provider := args[0]
	route, unknown := x.store.Provider(provider)
	if unknown == nil {
		provider = route.Provider
	}
	left, err := x.store.Logout(command.Context(), provider)
	switch path := theme.Plain(x.store.Path()); {
	case err != nil:
		return err
	case left.Revoked:
		x.out.line("Signed out of %s, and removed it from %s.", provider, path)
	case left.Removed:
		x.out.line("Removed %s from %s. The credential stays valid until you revoke it with the provider.", theme.Line(provider, 100), path)
	case unknown != nil:
		return misuse("%v", unknown)
	default:
		x.out.line("Nothing is stored for %s in %s.", provider, path)
	}
	if route.APIKey != "" {
		x.err.warning(provider + " still has " + x.store.Status(route).Origin())
	}
	return nil
}
