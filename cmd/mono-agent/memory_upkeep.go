package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) memoryStatsCommand() *cobra.Command {
	return a.onMemory(&cobra.Command{Use: "stats", Short: "Count what memory holds"}, func(ctx context.Context, m *memory.Memory, _ []string) error {
		r, err := m.Stats(ctx, a.memoryProgress())
		if err != nil {
			return err
		}
		if a.json {
			a.memoryJSON(true, r)
			return nil
		}
		a.printMemoryHealth(r.Health)
		a.out.field("Folder", r.Folder)
		if r.Backend == "supermemory" {
			a.out.field("Documents", strconv.Itoa(r.Counts.Entries))
		} else {
			a.printMemorySizes(r)
		}
		a.out.field("Queued turns", fmt.Sprintf("%d waiting, %d dead", r.Counts.Pending, r.Counts.Dead))
		a.out.field("Backups", strconv.Itoa(r.Counts.Backups))
		return nil
	})
}

func (a *app) printMemorySizes(r memory.Report) {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(r.ByType)) {
		kinds = append(kinds, fmt.Sprintf("%s %d", kind, r.ByType[kind]))
	}
	a.out.field("Files", strconv.Itoa(r.Counts.Files))
	a.out.field("Entries", fmt.Sprintf("%d live, %d superseded or dropped", r.Counts.Live, r.Counts.Entries-r.Counts.Live))
	a.out.field("Of the live", strings.Join(append(kinds, fmt.Sprintf("private %d, untrusted %d, duplicate %d", r.Private, r.Untrusted, r.Duplicates)), ", "))
	if r.Mode != "lite" {
		a.out.field("With vectors", strconv.Itoa(r.Counts.Embedded))
	}
	if r.Mode == "bujo" {
		a.out.field("Entities", strconv.Itoa(r.Entities))
	}
}

func (a *app) printMemoryHealth(h memory.Health) {
	style := a.out.Success
	if !h.OK() {
		style = a.out.Error
	}
	a.out.line("Memory (%s): %s", cmp.Or(h.Mode, h.Backend), style.Render(strings.ReplaceAll(h.Status, "_", " ")))
	for _, advice := range h.Advice() {
		a.out.hanging("  ", advice)
	}
}

func (a *app) memoryAuditCommand() *cobra.Command {
	var strict bool
	command := &cobra.Command{Use: "audit", Short: "Check every file and the index, and list what is malformed"}
	command.Flags().BoolVar(&strict, "strict", false, "print no path or text, and exit 1 unless healthy, in progress or not configured")
	a.onMemory(command, func(ctx context.Context, m *memory.Memory, _ []string) error {
		report, err := m.Audit(ctx, a.memoryProgress())
		if err != nil && !strict {
			return err
		}
		return a.printAudit(report, strict)
	})
	audit := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		err := audit(command, args)
		if failed, ok := errors.AsType[*failure](err); ok && failed.Code == "not-configured" {
			return a.printAudit(memory.Report{Health: memory.NotConfigured(time.Now())}, true)
		}
		return err
	}
	return command
}

func (a *app) printAudit(report memory.Report, strict bool) error {
	switch {
	case a.json && strict:
		a.memoryJSON(report.OK(), report.Snapshot)
	case a.json:
		a.memoryJSON(true, report)
	case strict:
		a.printMemoryHealth(report.Health)
	default:
		// The problems themselves follow, in the place of the advice to look for them.
		report.Issues = slices.DeleteFunc(report.Issues, func(issue string) bool { return issue == "malformed_entries" })
		a.printMemoryHealth(report.Health)
		for _, problem := range report.Problems {
			a.out.hanging("  ", problem.String())
		}
	}
	if strict && !report.OK() {
		return errShown
	}
	return nil
}

func (a *app) memoryInspectCommand() *cobra.Command {
	command := &cobra.Command{Use: "inspect [ID]", Short: "List the turns that wait to be captured, without their text", Args: cobra.MaximumNArgs(1)}
	return a.onMemory(command, func(_ context.Context, m *memory.Memory, id []string) error {
		items, err := m.Inspect(strings.Join(id, ""))
		switch {
		case err != nil:
			return err
		case a.json || len(items) == 0:
			a.memoryDone(map[string]any{"items": items}, "No turn is waiting.")
			return nil
		}
		var rows [][]string
		for _, it := range items {
			if it.State == "delayed" {
				it.State = "at " + it.Next.Local().Format("15:04")
			}
			rows = append(rows, []string{theme.Line(it.ID[:min(12, len(it.ID))], 12), theme.Line(it.RunID, 40), it.State, strconv.Itoa(it.Attempts), theme.Line(it.Error, 400)})
		}
		a.out.table([]string{"ID", "RUN", "STATE", "FAILURES", "LAST ERROR"}, rows)
		if len(id) > 0 && a.out.isTerminal() {
			a.out.hanging("", items[0].Error)
		}
		return nil
	})
}

func (a *app) memoryRetryCommand() *cobra.Command {
	command := &cobra.Command{Use: "retry [ID]", Short: "Make one dead or delayed turn due again, or all of them", Args: cobra.MaximumNArgs(1)}
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, id []string) error {
		retried, err := m.Retry(ctx, strings.Join(id, ""))
		if err == nil {
			a.memoryDone(map[string]any{"retried": retried}, "Turns made due again: %d. The agent captures them while it runs.", len(retried))
		}
		return err
	})
}

func (a *app) memoryResolveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "resolve ID REASON", Short: "Give up capturing one turn", Args: cobra.ExactArgs(2), Example: "  mono-agent memory resolve 3fa9c1d2 not_needed",
	}
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, args []string) error {
		id, err := m.Resolve(ctx, args[0], args[1])
		if err == nil {
			a.memoryDone(map[string]any{"resolved": id}, "The turn was given up, and will not be captured.")
		}
		return err
	})
}

func (a *app) memoryRebuildCommand() *cobra.Command {
	command := &cobra.Command{Use: "rebuild", Short: "Make a new index and new vectors from the files"}
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, _ []string) error {
		return a.afterIndexing(m, "Rebuilt the index", m.Rebuild(ctx, a.memoryProgress()))
	})
}

func (a *app) memoryRollbackCommand() *cobra.Command {
	command := &cobra.Command{Use: "rollback", Short: "Return to the index from before the last rebuild"}
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, _ []string) error {
		return a.afterIndexing(m, "Returned to the earlier index", m.Rollback(ctx, a.memoryProgress()))
	})
}

func (a *app) afterIndexing(m *memory.Memory, did string, err error) error {
	if err != nil {
		return err
	}
	health := m.Snapshot()
	a.memoryDone(health, "%s. Files: %d, entries: %d, vectors: %d.", did, health.Counts.Files, health.Counts.Entries, health.Counts.Embedded)
	for _, advice := range health.Advice() {
		a.err.warning(advice)
	}
	return nil
}

func (a *app) memoryAdoptCommand() *cobra.Command {
	command := &cobra.Command{Use: "adopt-replay", Short: "Finish interrupted writes and stored decisions, with no model"}
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, _ []string) error {
		adopted, err := m.AdoptReplay(ctx, a.memoryProgress())
		if err == nil {
			a.memoryDone(map[string]any{"adopted": adopted}, "Turns written from stored decisions: %d. The index matches the files.", len(adopted))
		}
		return err
	})
}
