package main

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// stopGrace is how long running turns get to end before they are left for the next start.
const stopGrace = 5 * time.Second

func (a *app) startCommand() *cobra.Command {
	var foreground bool
	command := &cobra.Command{
		Use:   "start",
		Short: "Run the agent and its channels, as a service or in this terminal",
		Long: `Install the agent as a launchd or systemd user service, and return once it is ready. The service gets the
.env file and this shell's PATH, but none of its keys. Runs that were unfinished when it last stopped are continued.
On stopping, running turns get ` + stopGrace.String() + `; the rest wait for the next start.`,
		Example: "  mono-agent start\n  mono-agent start --foreground",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !foreground {
				return a.startService(command.Context(), (*service.Service).Start)
			}
			cfg, err := a.loadConfig()
			if err != nil {
				return missingIsMisuse(err)
			}
			if err := a.confirmTrustIfInteractive(command.Context(), cfg); err != nil {
				return err
			}
			return a.serve(command.Context(), cfg)
		},
	}
	command.Flags().BoolVarP(&foreground, "foreground", "f", false, "stay in this terminal until Ctrl+C or SIGTERM")
	return command
}

func missingIsMisuse(err error) error {
	if errors.Is(err, config.ErrMissing) {
		return misuse("%v", err)
	}
	return err
}

// startService reports on a start or a restart.
func (a *app) startService(ctx context.Context, start func(*service.Service, context.Context) (service.Started, error)) error {
	agent, err := service.For(a.configOptions())
	if err != nil {
		return err
	}
	// start reports a config that does not load.
	if cfg, err := config.Load(agent.ConfigOptions()); err == nil {
		if err := a.confirmTrustIfInteractive(ctx, cfg); err != nil {
			return err
		}
	}
	started, err := start(agent, ctx)
	if err != nil {
		return missingIsMisuse(err)
	}
	if started.Pending {
		a.out.line("The restart is under way. This run goes on afterwards, so do not ask for it again.")
		return nil
	}
	a.warn(slices.Concat(started.Config.Warnings, started.Config.Inert())...)
	if started.Already {
		a.out.line("The service was already running. To apply changes, run %s or %s.", a.out.Code.Render("mono-agent reload"), a.out.Code.Render("mono-agent restart"))
	}
	a.showStatus(agent, started.Status)
	a.warnFindings(started.Status, append(started.Warnings, agent.Findings(started.Status)...))
	if url := started.Status.Info.Channels["webhook"].URL; url != "" {
		a.showCurl(started.Config, url)
	}
	return nil
}

func (a *app) serve(ctx context.Context, cfg *config.Config) error {
	a.warn(slices.Concat(cfg.Warnings, cfg.Inert())...)
	// Losing the reader of the log is no reason to drop runs. signal.Ignore would pass on to every command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	lost := make(chan struct{})
	agent, err := host.Start(ctx, host.Options{
		Config: cfg, Load: a.loadConfig, Command: "mono-agent start --foreground", Log: a.err.file, OnFolderLost: func() { close(lost) },
	})
	if err != nil {
		return err
	}
	info, err := settledInfo(ctx, agent.Client())
	if err == nil {
		a.showInfo(info)
		if url := info.Channels["webhook"].URL; url != "" {
			a.showCurl(cfg, url)
		}
		a.out.line("\n%s", a.out.Muted.Render("Press Ctrl+C to stop."))
		select {
		case <-ctx.Done():
		case <-lost:
			err = errShown
		}
	}
	return errors.Join(err, stop(agent))
}

// settledInfo gives chat channels a moment to connect, so that the first report says whether they work.
func settledInfo(ctx context.Context, agent *client.Client) (client.Info, error) {
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		info, err := agent.Info(context.WithoutCancel(ctx))
		if err != nil || ctx.Err() != nil || time.Now().After(deadline) || !slices.Contains(slices.Collect(maps.Values(info.Channels)), channel.Connecting()) {
			return info, err
		}
	}
}

func stop(agent *host.Host) error {
	grace, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	return agent.Stop(grace)
}

// showCurl prints a request that works as it is pasted, and that does not hold the key.
func (a *app) showCurl(cfg *config.Config, url string) {
	const variable = "MONO_AGENT_WEBHOOK_API_KEY"
	authorization, note := "", ""
	if key := cfg.Webhook.APIKey; key != "" {
		source := "$(sed -n 's/^" + variable + "=//p' " + shellQuote(cfg.EnvFile) + ")"
		if saved, err := os.ReadFile(cfg.EnvFile); err != nil || !strings.Contains("\n"+string(saved)+"\n", "\n"+variable+"="+key+"\n") {
			source, note = "$"+variable, ", with the webhook's key in "+variable
		}
		authorization = ` -H "Authorization: Bearer ` + source + `"`
	}
	a.out.line("\nTry it%s:", note)
	a.out.line("  %s", a.out.Code.Render(theme.Plain("curl -s "+shellQuote(url)+authorization+` -H 'Content-Type: application/json' -d '{"text":"Hello"}'`)))
}
