package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// commit is set by the linker in `make install` and `make dist`.
var commit string

func version() string {
	if commit == "" {
		return host.Version
	}
	return host.Version + " (" + commit + ")"
}

// app is one run of the command line.
type app struct {
	stdin    *os.File
	out, err printer
	environ  []string

	configPath, envFile string
	json                bool
}

func newApp(stdin, stdout, stderr *os.File, environ []string) *app {
	return &app{stdin: stdin, out: newPrinter(stdout, environ), err: newPrinter(stderr, environ), environ: environ}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mono-agent",
		Short: "Turn a folder into an AI agent that you can leave running",
		Example: `  mono-agent init --model ollama:qwen3:8b
  mono-agent validate
  mono-agent ask "What is in this folder?"
  mono-agent start`,
		Version:       version(),
		RunE:          a.bare,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("mono-agent {{.Version}}\n")
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "the config `file` or its folder (default ./"+config.FileName+")")
	root.PersistentFlags().StringVar(&a.envFile, "env-file", "", "the `file` of variables (default .env beside the config)")
	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	addGroup("Set up:", a.initCommand(), a.configureCommand(), a.presetsCommand(), a.authCommand(), a.modelsCommand(), a.validateCommand(), a.configCommand(), a.installSkillCommand(), a.docsCommand())
	addGroup("Talk:", a.tuiCommand(), a.askCommand(), a.webCommand(), a.bridgeCommand())
	addGroup("Run:", a.startCommand(), a.stopCommand(), a.restartCommand(), a.statusCommand(), a.logsCommand(), a.reloadCommand(), a.backupCommand(), a.serviceRunCommand(), a.superviseCommand())
	addGroup("Work:", a.conversationsCommand(), a.runsCommand(), a.memoryCommand(), a.cronCommand(), a.tasksCommand(), a.jobsCommand(), a.monitorsCommand(), a.continuationsCommand(), a.rewindCommand(), a.evalCommand(), a.backfillCommand())
	addGroup("Guard:", a.permissionsCommand(), a.trustCommand(), a.sandboxCommand())
	root.AddCommand(oldName(a.reportCommand(), "metrics"), oldName(a.auditCommand(), "audit-runs"))
	return root
}

func oldName(command *cobra.Command, name string) *cobra.Command {
	command.Use, command.Hidden = name, true
	return command
}

// execute is the one place where errors become output and an exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	cobra.EnableCommandSorting = false
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.out.file)
	root.SetErr(a.err.file)
	// Cobra calls this after it has accepted the flags and arguments, so an error before it is misuse.
	accepted := false
	root.PersistentPreRun = func(*cobra.Command, []string) { accepted = true }
	command, err := root.ExecuteContextC(ctx)
	if lost := a.out.lost.Load(); err == nil && lost != nil && ctx.Err() == nil {
		a.json, err = false, fmt.Errorf("the output was not written: %w", *lost)
	}
	if err == nil {
		return 0
	}
	failed := classify(err)
	if !accepted {
		failed = misuse("%v\nRun `%s --help` for usage.", err, command.CommandPath())
		a.json = command.Flags().Lookup("json") != nil && slices.Contains(args, "--json")
	}
	switch {
	case failed.Message == "": // the command has already shown why
	case a.json:
		a.out.json(map[string]any{"ok": false, "error": failed})
	default:
		a.err.line("%s %s", a.err.Error.Render("Error:"), theme.Plain(failed.Message))
	}
	return failed.exitCode
}

func (a *app) jsonFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
	return command
}

func (a *app) configOptions() config.Options {
	return config.Options{Path: a.configPath, EnvFile: a.envFile, Environ: a.environ}
}

func (a *app) loadConfig() (*config.Config, error) { return host.LoadConfig(a.configOptions()) }

func (a *app) home() string { return a.getEnv("HOME") }

// getEnv returns the value of name in the process's environment, ignoring .env.
func (a *app) getEnv(name string) string {
	for _, entry := range slices.Backward(a.environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (a *app) warn(problems ...config.Problem) {
	for _, problem := range problems {
		a.err.warning(problem.String())
	}
}

// failure is an error with its exit code and its name in JSON.
type failure struct {
	Code     string           `json:"code"`
	Message  string           `json:"message"`
	Problems []config.Problem `json:"problems,omitempty"`
	exitCode int
}

func (f *failure) Error() string { return f.Message }

// errShown ends a command that has printed its own bad news.
var errShown = &failure{exitCode: 1}

func misuse(format string, args ...any) *failure {
	return &failure{Code: "usage", Message: fmt.Sprintf(format, args...), exitCode: 2}
}

func classify(err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	failed := &failure{Code: "failed", Message: err.Error(), exitCode: 1}
	if invalid, ok := errors.AsType[*config.InvalidError](err); ok {
		failed.Code, failed.Problems = "config-invalid", invalid.Problems
	} else if errors.Is(err, config.ErrMissing) {
		failed.Code = "config-missing"
	} else if _, ok := errors.AsType[replay.NotFoundError](err); ok {
		failed.Code = "not-found"
	} else if _, ok := errors.AsType[replay.AmbiguousIDError](err); ok {
		return misuse("%v", err)
	}
	return failed
}
