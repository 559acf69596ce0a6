package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/erasure"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/memory"
)

func (a *app) memoryForgetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "forget ID...",
		Short:   "Remove entries from memory and from the history of every conversation",
		Example: "  mono-agent memory search aisle seat\n  mono-agent memory forget m3fa9c1d2e07b4",
		Args:    cobra.ArbitraryArgs,
	}
	confirmed := command.Flags().BoolP("yes", "y", false, "do not ask for confirmation")
	withBackup := command.Flags().Bool("backup", false, "keep the entries in a backup file, for forget restore")
	command.AddCommand(a.forgetPrepareCommand(), a.forgetApplyCommand(), a.forgetRestoreCommand())
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, ids []string) error {
		if len(ids) == 0 {
			return misuse("give the ids of the entries to forget, for example:\n%s", command.Example)
		}
		if !*confirmed {
			if err := a.confirmForget(ctx, m, ids); err != nil {
				return err
			}
		}
		if !*withBackup {
			return a.forget(ctx, client.ForgetRequest{IDs: ids})
		}
		entries, err := erasure.ListForgottenEntries(ctx, m, ids)
		if err != nil {
			return err
		}
		return a.applyForgetPlan(ctx, m.NewPlan(entries, "owner"))
	})
}

func (a *app) confirmForget(ctx context.Context, m *memory.Memory, ids []string) error {
	entries, err := erasure.ListForgottenEntries(ctx, m, ids)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !a.json {
			a.printMemory("- ", entry)
		}
	}
	return a.confirmDeletion(ctx, "Forget these entries, and redact them from every conversation?")
}

func (a *app) applyForgetPlan(ctx context.Context, plan memory.Plan) error {
	encodedPlan, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	return a.forget(ctx, client.ForgetRequest{Plan: encodedPlan})
}

func (a *app) forget(ctx context.Context, request client.ForgetRequest) error {
	result, err := erasure.Forget(ctx, a.configOptions(), request)
	if err != nil {
		return classifyNotFound(err)
	}
	message := fmt.Sprintf("Entries forgotten: %d. Runs redacted: %d.", len(result.IDs), result.RedactedRunCount)
	if result.Backup != "" {
		message += " The entries stay in the backup until you delete it. To restore them:\n  mono-agent memory forget restore --backup " + shellQuote(result.Backup)
	}
	a.memoryDone(result, "%s", message)
	a.warnOfRemainingCopies(result.RemainingCopies)
	return nil
}

// neededFlag is a flag that a command cannot do without.
func neededFlag(command *cobra.Command, name, usage string) *string {
	value, earlier := command.Flags().String(name, "", usage), command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if *value == "" {
			return misuse("--%s is needed: %s", name, strings.ReplaceAll(usage, "`", ""))
		}
		if earlier == nil {
			return nil
		}
		return earlier(command, args)
	}
	return value
}

func (a *app) forgetPrepareCommand() *cobra.Command {
	command := &cobra.Command{Use: "prepare [ID...]", Short: "Show what would be forgotten, and write a plan", Args: cobra.ArbitraryArgs}
	idsFile := command.Flags().String("ids-file", "", "a `file` of up to 32 ids, one to a line")
	reason := neededFlag(command, "reason", "a short `label`, such as outdated")
	planFile := neededFlag(command, "plan", "the `file` to write the plan to")
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, ids []string) error {
		if *idsFile == "" && len(ids) == 0 {
			return misuse("name the memories by id, or give --ids-file")
		}
		listed, err := erasure.ReadIDFile(*idsFile)
		if err != nil {
			return err
		}
		plan, entries, err := m.Prepare(ctx, append(ids, listed...), *reason)
		if err == nil {
			err = erasure.WritePlanFile(*planFile, plan)
		}
		if err != nil {
			return err
		}
		for _, e := range entries {
			if !a.json {
				a.printMemory("- ", e)
			}
		}
		a.memoryDone(map[string]any{"plan": *planFile, "ids": plan.IDs, "count": len(plan.IDs)},
			"Nothing is forgotten yet. To go ahead:\n  mono-agent memory forget apply --plan %s", shellQuote(*planFile))
		return nil
	})
}

func (a *app) forgetApplyCommand() *cobra.Command {
	command := &cobra.Command{Use: "apply", Short: "Forget the entries of a plan, and keep a backup of them"}
	planFile := neededFlag(command, "plan", "the `file` that prepare wrote")
	return a.onMemory(command, func(ctx context.Context, _ *memory.Memory, _ []string) error {
		plan, err := erasure.ReadPlanFile(*planFile)
		if err != nil {
			return err
		}
		return a.applyForgetPlan(ctx, plan)
	})
}

func (a *app) forgetRestoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore", Short: "Put forgotten entries back, and delete their backup"}
	backup := neededFlag(command, "backup", "the `file` that apply named")
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, _ []string) error {
		ids, err := m.Restore(ctx, *backup)
		if err == nil {
			a.memoryDone(map[string]any{"ids": ids}, "Entries restored: %d.", len(ids))
		}
		return err
	})
}
