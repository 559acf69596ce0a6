package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
)

type rewindFlags struct {
	client.RewindOptions
	token string
}

func (a *app) rewindCommand() *cobra.Command {
	var f rewindFlags
	command := &cobra.Command{
		Use:   "rewind RUN",
		Short: "Take files and a conversation back to just before a run",
		Long: `Show what would be undone, and ask. RUN is the start of a run's id, as ` + "`mono-agent runs list`" + ` lists it.
Only what Write and Edit did to files is undone. What commands and other tools did stays.
With no terminal it only shows, and prints the token with which to go on.`,
		Example: "  mono-agent rewind 3f2a\n  mono-agent rewind 3f2a --token 9c1d0e7b5a3f48c2b6e1d09a7f5c3e81 --skip-refused",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeRuns,
	}
	command.RunE = a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, args []string) error {
		run, err := ledger.FindRun(args[0])
		if err != nil {
			return err
		}
		ctx := command.Context()
		return a.withHost(ctx, command.CommandPath(), func(agent attachment) error { return a.rewind(ctx, agent.Client, run.ID, f) })
	})
	command.Flags().StringVar(&f.token, "token", "", "do what the preview with this `token` showed")
	command.Flags().BoolVar(&f.SkipRefused, "skip-refused", false, "go on without the files that cannot go back")
	return a.jsonFlag(command)
}

func (a *app) rewind(ctx context.Context, agent *client.Client, runID string, f rewindFlags) error {
	if f.token == "" {
		preview, err := agent.RewindPreview(ctx, runID)
		if err != nil {
			return err
		}
		if f.SkipRefused = a.previewRewind(ctx, runID, preview); !f.SkipRefused {
			return nil
		}
		f.token = preview.Token
	}
	result, err := agent.Rewind(ctx, runID, f.token, f.RewindOptions)
	if err != nil {
		return err
	}
	if a.json {
		a.out.json(map[string]any{"ok": len(result.Failures) == 0, "rewind": result})
	} else {
		a.out.hanging(a.out.Success.Render("Rewound. "), fmt.Sprintf("Files restored: %d. The conversation %s goes on from before that run.", len(result.Restored), result.ConversationID))
	}
	for _, failure := range result.Failures {
		a.err.warning(failure)
	}
	if len(result.Failures) > 0 {
		return errShown
	}
	return nil
}

// previewRewind reports whether a person has agreed to the rewind, without the files that are refused.
func (a *app) previewRewind(ctx context.Context, runID string, preview client.RewindPreview) bool {
	if a.json {
		a.out.json(map[string]any{"ok": true, "preview": preview})
		return false
	}
	a.out.line("%s", a.out.Strong.Render("Turns to undo"))
	for _, run := range preview.Turns {
		a.out.hanging(fmt.Sprintf("  %.8s  ", run.ID), run.Preview)
	}
	for _, file := range preview.Files {
		if a.out.line(""); file.Refused != "" {
			a.out.hanging(a.out.Warning.Render("Cannot go back: "), file.Path+": "+file.Refused)
			continue
		}
		a.out.hanging(a.out.Strong.Render(map[bool]string{true: "Delete ", false: "Restore "}[file.Delete]), file.Path)
		a.out.diff(file.Diff)
	}
	a.out.line("\n%s", a.out.Warning.Render("What shell commands and other tools did is not undone."))
	for _, call := range preview.NotUndone {
		a.out.hanging("  ", call.Tool+": "+call.Summary)
	}
	question, flag := "Rewind?", ""
	if slices.ContainsFunc(preview.Files, func(file client.RewindFile) bool { return file.Refused != "" }) {
		question, flag = "Rewind without the files that cannot go back?", " --skip-refused"
	}
	if !a.onTerminal() {
		a.out.line("\nNothing has changed. To go on: mono-agent rewind %s --token %s%s", runID, preview.Token, flag)
		return false
	}
	return a.readConfirmation(ctx, question)
}
