package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) memoryCommand() *cobra.Command {
	command := a.memoryStatsCommand()
	command.Use, command.Short = "memory", "Search, check and prune long-term memory"
	command.Example = "  mono-agent memory search aisle seat\n  mono-agent memory today\n  mono-agent memory audit"
	command.AddCommand(
		a.memoryStatsCommand(), a.memoryTodayCommand(), a.memoryShowCommand(), a.memorySearchCommand(), a.memoryTopCommand(),
		a.memoryAuditCommand(), a.memoryInspectCommand(), a.memoryForgetCommand(), a.memoryRetryCommand(), a.memoryResolveCommand(),
		a.memoryRebuildCommand(), a.memoryRollbackCommand(), a.memoryAdoptCommand(),
	)
	return command
}

// onMemory makes a command that runs on the agent's memory, whether or not the agent runs too.
func (a *app) onMemory(command *cobra.Command, run func(context.Context, *memory.Memory, []string) error) *cobra.Command {
	if command.Args == nil {
		command.Args = cobra.NoArgs
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		m, err := memory.Open(cfg, memory.Options{})
		if err != nil {
			return &failure{Code: "not-configured", Message: err.Error(), exitCode: 1}
		}
		defer m.Close()
		if err = run(command.Context(), m, args); errors.Is(err, memory.ErrNotFound) {
			return &failure{Code: "not-found", Message: err.Error(), exitCode: 1}
		}
		return err
	}
	return a.jsonFlag(command)
}

// memoryProgress reports on standard error, and only once a step has proved to be long.
func (a *app) memoryProgress() memory.Progress {
	last, shown := time.Now(), false
	return func(step string, done, total int) {
		pause := 2 * time.Second
		if a.err.isTerminal() {
			pause = 200 * time.Millisecond
		}
		if finished := shown && done == total; !finished && time.Since(last) < pause {
			return
		}
		last, shown = time.Now(), done < total
		switch {
		case !a.err.isTerminal():
			a.err.line("%s: %d of %d", step, done, total)
		case shown:
			// The cursor is left at the start, so whatever is printed next takes the line.
			fmt.Fprintf(a.err, "\x1b[K%s: %d of %d\r", step, done, total)
		default:
			fmt.Fprint(a.err, "\x1b[K")
		}
	}
}

// memoryJSON prints value's members beside ok.
func (a *app) memoryJSON(ok bool, value any) {
	members := map[string]json.RawMessage{"ok": json.RawMessage(fmt.Sprint(ok))}
	data, _ := json.Marshal(value) // every value is a struct or a map of plain data
	_ = json.Unmarshal(data, &members)
	a.out.json(members)
}

// memoryDone ends a command that has changed something.
func (a *app) memoryDone(value any, format string, args ...any) {
	if a.json {
		a.memoryJSON(true, value)
	} else {
		a.out.line("%s", theme.Plain(fmt.Sprintf(format, args...)))
	}
}

func memoryLimit(command *cobra.Command, limit *int) *cobra.Command {
	command.Flags().IntVar(limit, "limit", *limit, "the most entries to show, 1 to 100")
	command.PreRunE = func(*cobra.Command, []string) error {
		if *limit < 1 || *limit > 100 {
			return misuse("--limit must be from 1 to 100, not %d", *limit)
		}
		return nil
	}
	return command
}

func (a *app) memorySearchCommand() *cobra.Command {
	limit := 8
	command := &cobra.Command{
		Use: "search QUERY...", Short: "Find entries as MemoryRecall does, private ones included", Args: cobra.MinimumNArgs(1),
		Example: `  mono-agent memory search "where does Priya sit?" --limit 3`,
	}
	return a.onMemory(memoryLimit(command, &limit), func(ctx context.Context, m *memory.Memory, words []string) error {
		query := strings.Join(words, " ")
		if strings.TrimSpace(query) == "" {
			return misuse("the query is empty; give a few words to look for")
		}
		_ = m.Refresh(ctx, a.memoryProgress()) // the search says what it has to do without
		result, err := m.Search(ctx, query, limit, event.OwnerAudience)
		if err != nil {
			return err
		}
		if result.Degraded != "" {
			a.err.warning(result.Degraded)
		}
		if a.json {
			a.memoryJSON(true, result)
			return nil
		}
		for _, hit := range result.Hits {
			a.printMemory(fmt.Sprintf("%.2f  ", hit.Score), hit.Entry)
		}
		if len(result.Hits) == 0 {
			a.out.line("Nothing in memory fits that.")
		}
		return nil
	})
}

func (a *app) memoryTopCommand() *cobra.Command {
	limit := 10
	command := memoryLimit(&cobra.Command{Use: "top", Short: "List the most salient entries"}, &limit)
	return a.onMemory(command, func(ctx context.Context, m *memory.Memory, _ []string) error {
		entries, err := m.Top(ctx, limit)
		switch {
		case err != nil:
			return err
		case a.json || len(entries) == 0:
			a.memoryDone(map[string]any{"entries": entries}, "Memory is empty.")
			return nil
		}
		for _, e := range entries {
			a.printMemory(fmt.Sprintf("%.2f  ", e.Salience), e)
		}
		return nil
	})
}

func (a *app) memoryTodayCommand() *cobra.Command {
	return a.onMemory(&cobra.Command{Use: "today", Short: "List today's entries"}, func(_ context.Context, m *memory.Memory, _ []string) error {
		return a.showMemoryDay(m, time.Now())
	})
}

func (a *app) memoryShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show DATE", Short: "List one day's entries", Example: "  mono-agent memory show 2026-03-02", Args: cobra.ExactArgs(1)}
	return a.onMemory(command, func(_ context.Context, m *memory.Memory, args []string) error {
		date, err := time.Parse(time.DateOnly, args[0])
		if err != nil {
			return misuse("%q is not a date; write it as 2026-03-02", args[0])
		}
		return a.showMemoryDay(m, date)
	})
}

func (a *app) showMemoryDay(m *memory.Memory, date time.Time) error {
	entries, problems, err := m.Day(date)
	if err != nil {
		return err
	}
	for _, problem := range problems {
		a.err.warning(problem.String())
	}
	if day := date.Format(time.DateOnly); a.json || len(entries) == 0 {
		a.memoryDone(map[string]any{"date": day, "entries": entries, "problems": problems}, "No entries for %s.", day)
		return nil
	}
	for _, e := range entries {
		a.printMemory("- ", e)
	}
	return nil
}

func (a *app) printMemory(lead string, e memory.Entry) {
	facts := []string{e.ID, e.Created.Local().Format("2006-01-02 15:04")}
	add := func(applies bool, fact string) {
		if applies {
			facts = append(facts, strings.TrimSpace(fact))
		}
	}
	add(e.Type != "note", e.Type)
	add(e.Status != "open", e.Status)
	add(e.Due != "", "due "+e.Due)
	add(e.Origin.Channel+e.Origin.Person != "", "from "+cmp.Or(e.Origin.Person, e.Origin.Channel))
	add(e.Origin.IsShared(), "shared")
	add(!e.Origin.IsShared(), "private to "+string(e.Origin.GetAudience()))
	add(e.Origin.Untrusted, "fed by web or tool text")
	add(e.Origin.RunID != "", "run "+e.Origin.RunID)
	a.out.hanging(lead, e.Text)
	a.out.line("%*s%s", len(lead), "", a.out.Muted.Render(theme.Line(strings.Join(facts, " · "), 1000)))
}
