package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/tui/theme"
)

const maxParallelCases = 32

func (a *app) evalCommand() *cobra.Command {
	var options eval.Options
	var list bool
	command := &cobra.Command{
		Use:   "eval [CASE...]",
		Short: "Test the agent on the cases in evals/, with no side effects",
		Long: `Put each case to the model with the agent's real prompt and tool definitions, whether or not the agent is running.
Tools get the case's recorded results and do not run. The exit code is 1 if a case fails.
CASE is a name, a subfolder, a file or a glob. To make a case from a run, open it in ` + "`mono-agent tui --replay`" + ` and press e.`,
		Example: "  mono-agent eval\n  mono-agent eval 'refund-*' --model ollama:qwen3:8b\n  mono-agent eval --json",
		RunE: func(command *cobra.Command, patterns []string) error {
			if options.Parallel < 1 || options.Parallel > maxParallelCases || options.Timeout < 0 {
				return misuse("--parallel has to be from 1 to %d, and --timeout cannot be negative", maxParallelCases)
			}
			cfg, err := a.loadConfig()
			if err != nil {
				return err
			}
			cases, err := a.loadCases(cfg.Dir, patterns)
			switch {
			case err != nil:
				return err
			case list:
				a.listCases(cases)
				return nil
			}
			if err := a.requireTrustedServers(command.Context(), cfg); err != nil {
				return err
			}
			return a.evaluate(command.Context(), cfg, cases, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Model, "model", "", "try this `route` in place of the agent's model and fallbacks")
	flags.StringVar(&options.JudgeModel, "judge-model", "", "the `route` that judges (default the agent's own model)")
	flags.IntVar(&options.Parallel, "parallel", 1, "run this `many` cases at once")
	flags.DurationVar(&options.Timeout, "timeout", 10*time.Minute, "the `time` that one case may take; 0 is no limit")
	flags.BoolVar(&list, "list", false, "check the files and name the cases, and call no model")
	return a.jsonFlag(command)
}

func (a *app) loadCases(dir string, patterns []string) ([]eval.Case, error) {
	cases, strays, err := eval.Load(dir, patterns...)
	for _, file := range strays {
		a.err.warning(file + " is passed over: a case is a .json file")
	}
	if invalid, ok := errors.AsType[*eval.InvalidError](err); ok {
		return nil, &failure{Code: "case-invalid", Message: err.Error(), Problems: invalid.Problems, exitCode: 1}
	}
	switch {
	case errors.Is(err, eval.ErrNoMatch):
		return nil, misuse("%v", err)
	case err == nil && len(cases) == 0:
		return nil, fmt.Errorf("there are no cases in %s. Open a run in `mono-agent tui --replay` and press e, or write a file there such as sum.json:\n  %s",
			filepath.Join(dir, eval.Folder), `{"message": "What is 6 times 7?", "expect": {"contains": "42"}}`)
	}
	return cases, err
}

func (a *app) listCases(cases []eval.Case) {
	var rows [][]string
	var listed []map[string]string
	for _, one := range cases {
		rows = append(rows, []string{theme.Line(one.Name, 200), theme.Line(one.Message, 160)})
		listed = append(listed, map[string]string{"name": one.Name, "message": one.Message})
	}
	if a.json {
		a.out.json(map[string]any{"ok": true, "cases": listed})
	} else {
		a.out.table([]string{"CASE", "MESSAGE"}, rows)
	}
}

func (a *app) evaluate(ctx context.Context, cfg *config.Config, cases []eval.Case, options eval.Options) error {
	table, model := newEvalTable(a.out, cases), cmp.Or(options.Model, cfg.Runtime.Model)
	if !a.json {
		options.OnResult = table.add
		table.progress()
	}
	results, err := host.Evaluate(ctx, host.Options{Config: cfg}, cases, options)
	if !a.json {
		table.erase()
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	passed := countPassed(results)
	if a.json {
		a.out.json(map[string]any{
			"ok": passed == len(cases), "model": model, "passed": passed, "failed": len(results) - passed, "notRun": len(cases) - len(results),
			"cases": append([]eval.Result{}, results...),
		})
	} else {
		table.summarize(results, model)
	}
	if passed < len(cases) {
		return errShown
	}
	return nil
}
