package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/tui/theme"
	"github.com/mono-agent/mono-agent/wizard"
)

func accessibleFlag(command *cobra.Command, accessible *bool) {
	command.Flags().BoolVar(accessible, "accessible", false, "ask in plain lines, as for a screen reader (or set ACCESSIBLE=1)")
}

// wizard also drops the colours of the command's own output, if the questions are plain.
func (a *app) wizard(accessible bool) wizard.Terminal {
	terminal := wizard.Terminal{In: a.stdin, Out: a.out.file, Environ: a.environ, Accessible: accessible, SignIn: a.logIn}
	if terminal.IsPlain() {
		a.out.Theme, a.err.Theme = theme.Theme{}, theme.Theme{}
	}
	return terminal
}

// applyAgreed writes the plan that the wizard ended with.
func (a *app) applyAgreed(plan scaffold.Plan, err error) error {
	if errors.Is(err, wizard.ErrCancelled) {
		a.out.line("Cancelled. Nothing was written.")
		return errShown
	}
	if err != nil {
		return err
	}
	return plan.Apply()
}

func (a *app) guidedInit(ctx context.Context, dir string, accessible bool) error {
	terminal := a.wizard(accessible)
	plan, err := terminal.Create(ctx, scaffold.Defaults(dir, a.environ))
	if err := a.applyAgreed(plan, err); err != nil {
		return err
	}
	// The chat has to use the keys that were proven, and not older ones that the shell exports.
	a.environ = slices.DeleteFunc(slices.Clone(a.environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(plan.Secrets, name)
	})
	state := "is ready"
	if len(plan.Checks) == 0 {
		state = "is set up with the scripted demo"
	}
	a.out.line("%s %s %s\n", a.out.Success.Render("✓"), a.out.Strong.Render(theme.Plain(plan.Config.DisplayName())), state)
	a.showCommands([2]string{"tui", "chat"}, [2]string{"configure", "change the model, channels or permissions"}, [2]string{"start", "keep it running in the background"})
	a.out.line("")
	return a.offerToRun(ctx, terminal)
}

func (a *app) offerToRun(ctx context.Context, terminal wizard.Terminal) error {
	const background, neither = 1, 2
	answers := [][2]string{
		{"Chat now", "it runs until you leave the chat"},
		{"Start the background service, then chat", "it runs until mono-agent stop"},
		{"Neither", ""},
	}
	if terminal.IsPlain() { // the chat redraws the whole screen
		a.out.line(`To talk in plain lines, run: mono-agent ask "your message"`)
		answers = [][2]string{{"Finish", ""}, {"Start the background service", answers[background][1]}}
	}
	choice, err := terminal.Choose(ctx, "What next?", answers...)
	if errors.Is(err, wizard.ErrCancelled) || choice == neither {
		return nil
	}
	if err == nil && choice == background {
		err = a.startService(ctx, (*service.Service).Start)
	}
	if err != nil || terminal.IsPlain() {
		return err
	}
	return a.openTUI(ctx, tuiFlags{})
}
