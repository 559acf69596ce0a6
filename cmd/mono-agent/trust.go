package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui"
)

func (a *app) trustCommand() *cobra.Command {
	var yes, revoke bool
	command := &cobra.Command{
		Use:   "trust",
		Short: "Agree to the commands and instructions of an agent's directory",
		Long: `Show what this folder would launch or tell the model and you have not agreed to, and ask.
AGENTS.md, CLAUDE.md, and the hooks and MCP servers of bundles are left out until you do. A running agent is reloaded.
With no terminal and no --yes, it only lists, and exits with 1 if anything is waiting.`,
		Example: "  mono-agent trust\n  mono-agent trust --yes\n  mono-agent trust --revoke",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if yes && revoke {
				return misuse("give --yes or --revoke, not both")
			}
			cfg, err := a.loadConfig()
			if err != nil {
				return err
			}
			if !revoke {
				return a.grantTrust(command.Context(), cfg, yes)
			}
			if err := trust.Revoke(cfg, a.home()); err != nil {
				return err
			}
			return a.applyTrust(command.Context(), cfg, "Nothing of this folder is trusted now.", []string{})
		},
	}
	command.Flags().BoolVar(&yes, "yes", false, "agree without being asked")
	command.Flags().BoolVar(&revoke, "revoke", false, "take back all that you have agreed to for this agent")
	return a.jsonFlag(command)
}

func (a *app) grantTrust(ctx context.Context, cfg *config.Config, agreed bool) error {
	folder, err := trust.Examine(cfg, a.home())
	if err != nil {
		return err
	}
	if folder.Unreadable != nil {
		a.err.warning("the workspace's instructions cannot be trusted as they are: " + folder.Unreadable.Error())
	}
	asks := !agreed && !a.json && a.onTerminal()
	switch {
	case a.json && (!agreed || len(folder.Pending) == 0):
		a.out.json(map[string]any{"ok": len(folder.Pending) == 0, "pending": append([]string{}, folder.Pending...), "diff": folder.Diff})
	case len(folder.Pending) == 0:
		a.out.line("Nothing is waiting to be trusted.")
	case !a.json:
		a.showPending(folder, !asks)
	}
	if len(folder.Pending) == 0 {
		return nil
	}
	if asks {
		if agreed, err = tui.ConfirmTrust(ctx, a.out.file, cfg.Dir, folder.Pending); err != nil {
			return err
		}
	} else if !agreed && !a.json {
		a.out.line("To agree to this, run `mono-agent trust --yes`.")
	}
	if !agreed {
		return errShown
	}
	if err := folder.Trust(); err != nil {
		return err
	}
	return a.applyTrust(ctx, cfg, "That is in force from now on.", folder.Pending)
}

// confirmTrustIfInteractive asks about what the directory would launch, if a person is at the terminal.
// A script or a service manager that starts the agent has chosen to run the config's commands.
func (a *app) confirmTrustIfInteractive(ctx context.Context, cfg *config.Config) error {
	if !term.IsTerminal(a.stdin.Fd()) || !a.getPromptPrinter().isTerminal() {
		return nil
	}
	return a.askTrust(ctx, cfg)
}

// getPromptPrinter returns standard error if standard output is redirected.
func (a *app) getPromptPrinter() printer {
	if a.out.isTerminal() {
		return a.out
	}
	return a.err
}

// requireTrustedServers is for a command that only examines an agent, and so launches no untrusted MCP server even in a script.
func (a *app) requireTrustedServers(ctx context.Context, cfg *config.Config) error {
	if len(trust.ListUntrustedServers(cfg)) == 0 {
		return nil
	}
	if err := a.confirmTrustIfInteractive(ctx, cfg); err != nil {
		return err
	}
	if names := trust.ListUntrustedServers(cfg); len(names) > 0 {
		return fmt.Errorf("these MCP servers are not trusted, so nothing was started: %s; review them with `mono-agent trust`, or run `mono-agent trust --yes` in a script", strings.Join(names, ", "))
	}
	return nil
}

func (a *app) showPending(folder trust.Folder, withList bool) {
	if folder.Diff != "" {
		a.out.diff(folder.Diff)
	}
	for _, pending := range folder.Pending {
		if withList {
			a.out.hanging("• ", pending)
		}
	}
}

func (a *app) applyTrust(ctx context.Context, cfg *config.Config, done string, trusted []string) error {
	_, err := client.New(cfg.StateDir()).Reload(ctx)
	switch {
	case err != nil && !errors.Is(err, client.ErrNotRunning):
		return fmt.Errorf("your answer is recorded, but the running agent did not take it up: %w", err)
	case a.json:
		a.out.json(map[string]any{"ok": true, "trusted": trusted, "reloaded": err == nil})
	default:
		a.out.line("%s", a.out.Success.Render(done))
	}
	return nil
}
