package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/frontend/console"
)

// consoleCommand is the web console's files and its service.
type consoleCommand struct {
	*app
	web     console.Console
	service service.Console
}

func (a *app) webCommand() *cobra.Command {
	command := a.consoleCommand("web", "Open every agent on this machine in a browser", consoleCommand.status)
	command.Long = "The web console has chat, approvals, replay, cron and jobs for every agent that has run on this machine.\nIt listens on loopback, and a browser signs in with a link that these commands print."
	command.Example = "  mono-agent web start\n  mono-agent web run --port 8080 --theme ocean,dark\n  mono-agent web status"
	command.AddCommand(
		a.listeningCommand("run", "Serve the console in this terminal until Ctrl+C", consoleCommand.run),
		a.listeningCommand("start", "Keep the console running as a service, and remember its flags", consoleCommand.start),
		a.listeningCommand("restart", "Replace the console's service with one that has this binary and these flags", consoleCommand.restart),
		a.consoleCommand("stop", "Stop the console's service, and keep it stopped", consoleCommand.stop),
		a.consoleCommand("status", "Say whether the console runs, and print a new login link", consoleCommand.status),
		a.webLogsCommand(),
		a.webResetCommand(),
		a.consoleCommand(service.RunCommand, "", consoleCommand.runAsService),
		a.consoleCommand(service.SuperviseCommand, "", func(c consoleCommand, ctx context.Context) error { return c.service.Supervise(ctx) }),
	)
	return command
}

// consoleCommand hides a command with no description, which only a service manager runs.
func (a *app) consoleCommand(name, short string, run func(consoleCommand, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Hidden: short == "", Args: cobra.NoArgs, Example: "  mono-agent web " + name,
		RunE: func(command *cobra.Command, _ []string) error {
			managed, err := service.ForConsole(a.environ)
			if err != nil {
				return err
			}
			return run(consoleCommand{a, console.Console{Home: a.home(), Environ: a.environ}, managed}, command.Context())
		},
	}
}

// listeningCommand lays the flags that were given over the saved settings.
func (a *app) listeningCommand(name, short string, run func(consoleCommand, context.Context, console.Settings) error) *cobra.Command {
	var given console.Settings
	var loopback bool
	var command *cobra.Command
	command = a.consoleCommand(name, short, func(c consoleCommand, ctx context.Context) error {
		settings, err := c.web.Settings()
		if err != nil {
			return err
		}
		if command.Flags().Changed("host") && loopback {
			return misuse("give --host or --loopback, and not both")
		}
		if command.Flags().Changed("host") || loopback {
			settings.Host = strings.Trim(given.Host, "[]")
		}
		if command.Flags().Changed("port") {
			settings.Port = given.Port
		}
		if command.Flags().Changed("theme") {
			settings.Theme = given.Theme
		}
		if command.Flags().Changed("allow-host") {
			settings.AllowedHosts = given.AllowedHosts
		}
		if err := settings.Check(); err != nil {
			return misuse("%v", err)
		}
		return run(c, ctx, settings)
	})
	command.Flags().StringVar(&given.Host, "host", "127.0.0.1", "the `address` to listen on; 0.0.0.0 lets other machines in")
	command.Flags().IntVar(&given.Port, "port", 5050, "the port's `number`")
	command.Flags().BoolVar(&loopback, "loopback", false, "listen on 127.0.0.1, whatever was remembered")
	command.Flags().StringSliceVar(&given.Theme, "theme", nil, "the `words` for an accent and a scheme: "+strings.Join(console.Themes(), ", "))
	command.Flags().StringSliceVar(&given.AllowedHosts, "allow-host", nil, "further `names` under which browsers reach it, as through a proxy")
	return command
}

func (a *app) webLogsCommand() *cobra.Command {
	var view logView
	return view.flags(a.consoleCommand("logs", "Show the log of the console's service", func(c consoleCommand, ctx context.Context) error {
		if err := view.check(); err != nil {
			return err
		}
		if lines, _ := c.service.Tail(1); len(lines) == 0 {
			a.err.line("There is no log yet. The service writes one from %s on.", a.err.Code.Render("mono-agent web start"))
		}
		return view.show(ctx, a.out, c.service)
	}))
}

func (a *app) webResetCommand() *cobra.Command {
	var all, yes bool
	command := a.consoleCommand("reset", "Sign every browser out, and forget the remembered flags", func(c consoleCommand, _ context.Context) error {
		if !all || !yes {
			return misuse("this signs every browser out and forgets the remembered flags; to go ahead, run `mono-agent web reset --all --yes`")
		}
		if err := c.web.Reset(); err != nil {
			return err
		}
		a.out.line("Every browser is signed out, and the next start has the default flags.\nConversations are kept by the agents, and are untouched.")
		return nil
	})
	command.Example += " --all --yes"
	command.Flags().BoolVar(&all, "all", false, "reset all that the console keeps")
	command.Flags().BoolVar(&yes, "yes", false, "go ahead")
	return command
}

func (c consoleCommand) run(ctx context.Context, settings console.Settings) error {
	return c.web.Serve(ctx, settings, slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelWarn})), func(address console.Address) {
		c.out.line("The web console is %s.", c.out.Success.Render("running"))
		if err := c.showLinks(address); err != nil {
			c.err.warning(err.Error())
		}
		c.out.line("\n%s", c.out.Muted.Render("Press Ctrl+C to stop."))
	})
}

func (c consoleCommand) runAsService(ctx context.Context) error {
	return c.service.Run(ctx, func(ctx context.Context, log *slog.Logger, listening func()) error {
		settings, err := c.web.Settings()
		if err != nil {
			return err
		}
		return c.web.Serve(ctx, settings, log, func(console.Address) { listening() })
	})
}

func (c consoleCommand) start(ctx context.Context, settings console.Settings) error {
	if err := c.web.StartService(ctx, c.service, settings); err != nil {
		return err
	}
	return c.status(ctx)
}

func (c consoleCommand) restart(ctx context.Context, settings console.Settings) error {
	if err := c.web.RestartService(ctx, c.service, settings); err != nil {
		return err
	}
	return c.status(ctx)
}

func (c consoleCommand) stop(ctx context.Context) error {
	stopped, err := c.service.Stop(ctx)
	if err != nil {
		return err
	}
	if stopped {
		c.out.line("The web console is stopped, and stays so until %s.", c.out.Code.Render("mono-agent web start"))
		return nil
	}
	if others := c.web.Running(ctx); len(others) > 0 {
		return fmt.Errorf("the web console is running outside the service, as pid %d; end it with Ctrl+C in its terminal", others[0].PID)
	}
	c.out.line("The web console was not running.")
	return nil
}
