package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui"
)

type tuiFlags struct {
	tui.Options
	agent string
	local bool
}

func (a *app) tuiCommand() *cobra.Command {
	var f tuiFlags
	command := &cobra.Command{
		Use:   "tui [--configure | --replay [RUN]]",
		Short: "Chat with the agent, and replay its runs",
		Long: `Chat with the running agent. If none is running, it runs here, with its channels, until you quit.
With --configure the agent proposes changes to itself, for you to approve.
With --replay nothing is started: the runs are read from the ledger. RUN is the start of a run's id.`,
		Example: "  mono-agent tui\n  mono-agent tui --local --conversation trip-planning\n  mono-agent tui --agent helpdesk\n  mono-agent tui --replay 3f2a",
		Args: func(command *cobra.Command, args []string) error {
			if f.Replay {
				return cobra.MaximumNArgs(1)(command, args)
			}
			return cobra.NoArgs(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			if f.SelfConfig && (f.Replay || f.ConversationID != "") {
				return misuse("--configure has a conversation of its own; leave out --replay and --conversation")
			}
			f.RunID = strings.Join(args, "")
			return a.openTUI(command.Context(), f)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.ConversationID, "conversation", "", "the conversation's `id` (default tui-<source id>)")
	flags.StringVar(&f.agent, "agent", "", "the source id or `name` of an agent on this machine")
	flags.BoolVar(&f.local, "local", false, "start no channel when the agent runs here")
	flags.BoolVar(&f.SelfConfig, "configure", false, "open SELF-CONFIG, and change the agent by talking to it")
	flags.BoolVar(&f.Replay, "replay", false, "open on the list of runs, or on RUN")
	return command
}

func (a *app) onTerminal() bool { return a.out.isTerminal() && term.IsTerminal(a.stdin.Fd()) }

// bare is mono-agent with no command.
func (a *app) bare(command *cobra.Command, _ []string) error {
	if stateDir, err := config.FindStateDir(a.configPath); err == nil && a.onTerminal() {
		// The home folder has a .mono-agent too, and is no agent for that.
		if _, err := os.Stat(filepath.Join(filepath.Dir(stateDir), config.FileName)); err == nil || a.configPath != "" {
			return a.openTUI(command.Context(), tuiFlags{})
		}
	}
	return command.Help()
}

func (a *app) openTUI(ctx context.Context, f tuiFlags) error {
	if f.agent != "" {
		if err := a.chooseAgent(ctx, f.agent); err != nil {
			return err
		}
	}
	if !a.onTerminal() {
		return errors.New("the chat needs a terminal; in a script, use `mono-agent ask \"your message\"` or `mono-agent runs`")
	}
	stateDir, err := config.FindStateDir(a.configPath)
	if err != nil {
		return err
	}
	var own ownHosts
	if !f.Replay {
		ask := func(cfg *config.Config) error { return a.askTrust(ctx, cfg) }
		if err := own.start(ctx, a, f.local, ask); err != nil {
			return err
		}
	}
	f.Client, f.Config, f.Home = client.New(stateDir), a.configOptions(), a.home()
	f.Start = func(options config.Options) error {
		other := *a
		other.configPath, other.envFile = options.Path, options.EnvFile
		return own.start(ctx, &other, true, a.requireTrust)
	}
	err = tui.Run(ctx, f.Options)
	return errors.Join(err, own.stop(context.WithoutCancel(ctx), a.err))
}

// chooseAgent points the command at a registered agent. A source id wins over a label.
func (a *app) chooseAgent(ctx context.Context, name string) error {
	if a.configPath != "" {
		return misuse("give --agent or --config, not both")
	}
	agent, err := registry.FindAgent(ctx, a.home(), name)
	a.configPath = agent.ConfigPath
	return err
}

var errUntrusted = errors.New("the folder's commands were not agreed to, so nothing was started")

func (a *app) askTrust(ctx context.Context, cfg *config.Config) error {
	folder, err := trust.Examine(cfg, a.home())
	if err != nil || len(folder.Pending) == 0 {
		return err
	}
	agreed, err := tui.ConfirmTrust(ctx, a.getPromptPrinter().file, cfg.Dir, folder.Pending)
	switch {
	case err != nil:
		return err
	case agreed:
		return folder.Trust()
	case folder.Launches:
		return errUntrusted
	}
	return nil // the host leaves out what was declined
}

// requireTrust is for a start from inside the TUI, which has asked already. The folder may have changed since.
func (a *app) requireTrust(cfg *config.Config) error {
	folder, err := trust.Examine(cfg, a.home())
	if err == nil && folder.Launches {
		return errUntrusted
	}
	return err
}

// ownHosts are those that run in this process for as long as the TUI does.
type ownHosts struct {
	mu      sync.Mutex
	hosts   []*host.Host
	stopped bool
}

func (o *ownHosts) start(ctx context.Context, a *app, local bool, before func(*config.Config) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stopped {
		return context.Canceled
	}
	agent, err := a.attach(ctx, host.Options{Local: local, Command: "mono-agent tui"}, before)
	if agent.own != nil {
		o.hosts = append(o.hosts, agent.own)
	}
	return err
}

func (o *ownHosts) stop(ctx context.Context, out printer) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopped = true
	for _, own := range o.hosts {
		if info, err := own.Client().Info(ctx); err == nil && info.Runs.Running+info.Runs.Queued > 0 {
			out.line("Stopping. A run that does not end within %v continues at the next start.", stopGrace)
		}
		err = errors.Join(err, stop(own))
	}
	return err
}
