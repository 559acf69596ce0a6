package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

type initFlags struct {
	preset, name, model, baseURL, effort, memory string
	with                                         []string
	fallbacks                                    []scaffold.Fallback
	dryRun, auth, accessible                     bool
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:     "init",
		Aliases: []string{"setup"},
		Short:   "Make this folder an agent",
		Long: `On a terminal, with no flags, a wizard finds a model, proves that it answers, and opens the chat.

With any flag but --accessible, or in a script, it asks nothing and tries nothing. It writes a short config, IDENTITY.md,
two skills, and a webhook key in .env. Files that exist are kept.
With no --model it takes one from a local server or a key in your environment, and else the scripted demo.`,
		Example: `  mono-agent init
  mono-agent init --model ollama:qwen3:8b
  mono-agent init --preset code-sandbox --model anthropic:claude-sonnet-5-5 --fallback ollama:qwen3:14b --auth
  mono-agent init --model vllm:my-model --base-url http://127.0.0.1:8000`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := a.initDir()
			if err != nil {
				return err
			}
			guided := a.onTerminal()
			command.Flags().Visit(func(flag *pflag.Flag) { guided = guided && flag.Name == "accessible" })
			if _, err := os.Lstat(filepath.Join(dir, config.FileName)); guided && err != nil {
				return a.guidedInit(command.Context(), dir, f.accessible)
			}
			return a.init(command.Context(), dir, f)
		},
	}
	f.register(command)
	return command
}

func (f *initFlags) register(command *cobra.Command) {
	flags := command.Flags()
	choiceFlag(command, &f.preset, "preset", "a starting point", presetIDs()...)
	flags.StringVar(&f.name, "name", "", "the agent's `name` (default the folder's)")
	flags.StringVar(&f.model, "model", "", "the model, as `provider:model`")
	flags.StringVar(&f.baseURL, "base-url", "", "the `address` of the model's server")
	choiceFlag(command, &f.effort, "effort", "reasoning effort", config.Efforts...)
	flags.Func("fallback", "a `model` to try when those before it fail; repeatable", func(ref string) error {
		f.fallbacks = append(f.fallbacks, scaffold.Fallback{Model: ref})
		return nil
	})
	const providerDefault = "provider-default"
	choiceFunc(command, "fallback-effort", "effort of the --fallback before it", append(slices.Clone(config.Efforts), providerDefault), func(effort string) error {
		if len(f.fallbacks) == 0 {
			return errors.New("put it after the --fallback that it is for")
		}
		if effort != providerDefault {
			f.fallbacks[len(f.fallbacks)-1].Effort = effort
		}
		return nil
	})
	flags.Func("with", "more `channels`, with commas between them: "+strings.Join(scaffold.Channels(), ", "), func(list string) error {
		for channel := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
			if f.with = append(f.with, channel); !slices.Contains(scaffold.Channels(), channel) {
				return fmt.Errorf("use one of %s", strings.Join(scaffold.Channels(), ", "))
			}
		}
		return nil
	})
	choiceFlag(command, &f.memory, "memory", "long-term memory", "none", "lite", "journal", "bujo")
	flags.BoolVar(&f.auth, "auth", false, "then sign in to, or store a key for, each provider that has no credential")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would be written")
	flags.BoolP("yes", "y", false, "ask nothing")
	accessibleFlag(command, &f.accessible)
}

// choices also returns a note on where the model came from, if no flag named it.
func (f initFlags) choices(ctx context.Context, dir string, environ []string) (c scaffold.Choices, modelNote string) {
	c = scaffold.Defaults(dir, environ)
	preset, _ := scaffold.FindPreset(cmp.Or(f.preset, "starter")) // the flag takes no other word
	preset.Seed(&c)
	c.Name, c.Model, c.Effort, c.Fallbacks = cmp.Or(strings.TrimSpace(f.name), c.Name), f.model, f.effort, f.fallbacks
	c.Channels = append(c.Channels, f.with...)
	if c.Memory = cmp.Or(f.memory, c.Memory); c.Memory == "none" {
		c.Memory = ""
	}
	if c.Model == "" {
		switch c.Model, modelNote = c.FindModel(ctx, preset.Local); {
		case c.Model != "":
			modelNote = "found through " + modelNote
		case preset.Local:
			c.Model, modelNote = scaffold.SuggestedLocalModel, "no local model was found; install Ollama, and pull this one"
		default:
			c.Model, modelNote = scaffold.DemoModel, "no local model server or API key was found"
		}
	}
	provider, _, _ := strings.Cut(c.Model, ":")
	if route, err := config.ParseRoute(c.Model, nil); err == nil {
		provider = route.Provider
	}
	c.Servers[provider] = f.baseURL
	if f.model == "" {
		c.Model = c.ConfirmDefaultModel(ctx, c.Model)
	}
	return c, modelNote
}

func (a *app) init(ctx context.Context, dir string, f initFlags) error {
	choices, modelNote := f.choices(ctx, dir, a.environ)
	plan, err := scaffold.NewPlan(choices)
	if invalid, ok := errors.AsType[*config.InvalidError](err); ok {
		return misuse("%v\nNothing was written.", invalid)
	}
	if err == nil && !f.dryRun {
		err = plan.Apply()
	}
	if err != nil {
		return err
	}
	a.showPlan(plan, f.dryRun)
	if f.auth && !f.dryRun {
		if err := a.authorize(ctx); err != nil {
			return errors.New("the files are written, but `mono-agent auth login` still has to be run: " + err.Error())
		}
	}
	if plan.Changes[0].Action == scaffold.Keep {
		a.out.line("\nThis folder already has a config, so no setting was changed. To change one, run mono-agent configure.")
	} else {
		a.showChoices(modelNote, plan)
	}
	a.out.line("\nNothing has been tried yet. Next:")
	a.showCommands([2]string{"validate", "check the setup"}, [2]string{"tui", "chat"}, [2]string{"start", "run it in the background"})
	return nil
}

func (a *app) initDir() (string, error) {
	if filepath.Base(a.configPath) == config.FileName && a.envFile == "" {
		return filepath.Abs(filepath.Dir(a.configPath))
	}
	if filepath.Ext(a.configPath) == ".json" || a.envFile != "" {
		return "", misuse("init writes %s and .env; give --config a folder, and no --env-file", config.FileName)
	}
	return filepath.Abs(a.configPath)
}

// authorize gets a credential for each of the agent's routes that lacks one.
func (a *app) authorize(ctx context.Context) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	for _, entry := range append([]config.Fallback{{Model: cfg.Runtime.Model}}, cfg.Runtime.Fallbacks...) {
		if route, err := cfg.Route(entry.Model); err == nil && !auth.Open(cfg).Status(route).Ready {
			if err := a.logIn(ctx, cfg, route.Provider); err != nil {
				return err
			}
		}
	}
	return nil
}

// logIn is `auth login` under a config that may not be written yet.
func (a *app) logIn(ctx context.Context, cfg *config.Config, provider string) error {
	return (&authApp{app: a, cfg: cfg, store: auth.Open(cfg)}).login(ctx, provider, loginFlags{})
}

func (a *app) showPlan(plan scaffold.Plan, dryRun bool) {
	verbs := map[scaffold.Action]string{scaffold.Create: "created", scaffold.Update: "added to", scaffold.Keep: "kept"}
	if dryRun {
		verbs = map[scaffold.Action]string{scaffold.Create: "would create", scaffold.Update: "would add to", scaffold.Keep: "would keep"}
	}
	a.out.line("%s", a.out.Title.Render(theme.Plain(plan.Dir)))
	for _, change := range plan.Changes {
		a.out.field(verbs[change.Action], change.Path)
	}
}

func (a *app) showChoices(modelNote string, plan scaffold.Plan) {
	a.out.line("")
	a.out.field("model", transcript.Route(plan.Config.Runtime.Model))
	if modelNote != "" {
		a.out.field("", modelNote)
	}
	for _, note := range plan.Notes() {
		a.out.field("note", note)
	}
}

func (a *app) showCommands(commands ...[2]string) {
	for _, next := range commands {
		a.out.line("  %s%*s%s", a.out.Code.Render("mono-agent "+next[0]), 12-len(next[0]), "", a.out.Muted.Render(next[1]))
	}
}
