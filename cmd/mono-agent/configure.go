package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/wizard"
)

func (a *app) configureCommand() *cobra.Command {
	var accessible bool
	sections := strings.Join(wizard.Sections(), ", ")
	command := &cobra.Command{
		Use:   "configure [SECTION]",
		Short: "Change the agent's setup, step by step",
		Long: `Reopen the questions of init with the agent's present answers. The changes are shown before they are saved,
and a model that is new has to answer first. Comments and every other key in the config stay as they are.

Sections: ` + sections,
		Example:   "  mono-agent configure\n  mono-agent configure model",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: wizard.Sections(),
		RunE: func(command *cobra.Command, args []string) error {
			section := strings.Join(args, "")
			if section != "" && !slices.Contains(wizard.Sections(), section) {
				return misuse("there is no section %q; use one of %s", section, sections)
			}
			if !a.onTerminal() {
				return fmt.Errorf("configure needs a terminal; in a script, edit %s and run `mono-agent validate`", config.FileName)
			}
			return a.configure(command.Context(), a.wizard(accessible), section)
		},
	}
	accessibleFlag(command, &accessible)
	return command
}

func (a *app) configure(ctx context.Context, terminal wizard.Terminal, section string) error {
	choices, err := scaffold.Current(a.configOptions())
	if err != nil {
		return err
	}
	plan, err := terminal.Configure(ctx, choices, section)
	if err == nil {
		a.noteVersion(confighistory.ByHand)
	}
	if err := a.applyAgreed(plan, err); err != nil {
		return err
	}
	a.noteVersion("configure")
	if plan.IsEmpty() {
		a.out.line("Nothing has changed.")
		return nil
	}
	a.out.line("%s Saved.", a.out.Success.Render("✓"))
	running := client.New(plan.Config.StateDir())
	defer running.Close()
	if _, notRunning := running.Info(ctx); notRunning != nil {
		return nil // an agent reads its config when it starts
	}
	choice, err := terminal.Choose(ctx, "The agent is running. Reload it now?", [2]string{"Reload", "no run is dropped"}, [2]string{"Later", "with mono-agent reload"})
	if errors.Is(err, wizard.ErrCancelled) || choice != 0 {
		return nil
	}
	if err == nil {
		_, err = running.Reload(ctx)
	}
	if err != nil {
		return fmt.Errorf("the change is saved, but the running agent did not take it: %w", err)
	}
	a.out.line("%s Reloaded.", a.out.Success.Render("✓"))
	return nil
}
