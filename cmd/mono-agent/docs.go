package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/manual"
	"github.com/mono-agent/mono-agent/tui"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// proseWidth keeps a paragraph readable in a wide terminal.
const proseWidth = 120

// columnWidth is the least that a table needs for each column, or it breaks the names of keys in two.
const columnWidth = 24

type docsFlags struct {
	page  string
	limit int
	mcp   bool
}

func (a *app) docsCommand() *cobra.Command {
	var f docsFlags
	command := &cobra.Command{
		Use:   "docs [QUERY...]",
		Short: "Search and read the manual",
		Long:  "Search the manual that is built into this program. It needs no agent and no network. With no query, list its pages.",
		Example: `  mono-agent docs limit daily spending
  mono-agent docs --page cron
  mono-agent docs -- --dry-run
  mono-agent docs --mcp`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, words []string) error { return a.docs(command.Context(), f, words) },
	}
	flags := command.Flags()
	flags.StringVar(&f.page, "page", "", "show a page or a section, by a `name` such as cron or cron#expressions")
	flags.IntVar(&f.limit, "limit", manual.DefaultLimit, "show at most this `number` of sections")
	flags.BoolVar(&f.mcp, "mcp", false, "serve the manual over MCP, on standard input and output")
	_ = command.RegisterFlagCompletionFunc("page", func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) { // the flag was just added
		for _, page := range manual.Pages() {
			names = append(names, cobra.CompletionWithDesc(page.Name, page.Title))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
	return a.jsonFlag(command)
}

func (a *app) docs(ctx context.Context, f docsFlags, words []string) error {
	switch {
	case f.mcp && (len(words) > 0 || f.page != "" || a.json):
		return misuse("--mcp takes no query, --page or --json")
	case f.page != "" && len(words) > 0:
		return misuse("give either a query or --page")
	case f.mcp:
		return manual.Serve(ctx, host.Version, a.stdin, a.out)
	case f.page != "":
		return a.showPage(f.page)
	case len(words) > 0:
		return a.searchManual(strings.Join(words, " "), f.limit)
	case a.json:
		a.out.json(map[string]any{"ok": true, "pages": manual.Pages()})
		return nil
	}
	var rows [][]string
	for _, page := range manual.Pages() {
		rows = append(rows, []string{page.Name, page.Title})
	}
	a.out.table([]string{"PAGE", "TITLE"}, rows)
	a.out.line("\n%s", a.out.Muted.Render("Read one with `mono-agent docs --page NAME`, or search: `mono-agent docs WORDS`."))
	return nil
}

func (a *app) showPage(ref string) error {
	text, err := manual.Read(ref)
	switch {
	case err != nil:
		return &failure{Code: "page-not-found", Message: err.Error(), exitCode: 1}
	case a.json:
		a.out.json(map[string]any{"ok": true, "ref": ref, "text": text})
	default:
		a.out.markdown("", text)
	}
	return nil
}

func (a *app) searchManual(query string, limit int) error {
	results, err := manual.Search(query, limit)
	switch {
	case err != nil:
		return misuse("%v", err)
	case a.json:
		a.out.json(map[string]any{"ok": true, "results": results})
		return nil
	case len(results) == 0:
		a.out.hanging("", "Nothing in the manual matches \""+theme.Line(query, 60)+"\". Try other words, or list the pages with `mono-agent docs`.")
		return nil
	}
	for _, found := range results {
		a.out.line("%s  %s", a.out.Title.Render(found.Title()), a.out.Muted.Render(found.Ref))
		a.out.markdown("  ", found.Excerpt)
		a.out.line("")
	}
	a.out.line("%s", a.out.Muted.Render("Read more with `mono-agent docs --page '"+results[0].Ref+"'`."))
	return nil
}

// markdown draws the manual's own text on a terminal, and leaves it as it is written in a pipe.
func (p printer) markdown(indent, text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if p.isTerminal() {
		width := min(p.width, proseWidth)
		lines = tui.Markdown(p.Theme, listWideTables(text, width), width-len(indent))
	}
	for _, line := range lines {
		p.line("%s", strings.TrimRight(indent+line, " "))
	}
}

// listWideTables turns each row of a table that has too many columns into an item that names them.
func listWideTables(text string, width int) string {
	var out strings.Builder
	var names []string
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), `\|`, "\x00"), "|")
		switch {
		case line[0] != '|' || len(cells) < 4 || (len(cells)-2)*columnWidth <= width:
			names = nil
			out.WriteString(line)
		case names == nil:
			names = cells
		case !strings.HasPrefix(line, "|--"):
			out.WriteString("- " + strings.ReplaceAll(listedRow(names, cells), "\x00", "|") + "\n")
		}
	}
	return out.String()
}

func listedRow(names, cells []string) string {
	parts := []string{strings.TrimSpace(cells[1])}
	for i := 2; i < min(len(names), len(cells)); i++ {
		if cell := strings.TrimSpace(cells[i]); cell != "" {
			parts = append(parts, strings.TrimSpace(names[i])+": "+cell)
		}
	}
	return strings.Join(parts, " · ")
}
