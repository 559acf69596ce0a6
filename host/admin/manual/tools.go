package manual

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/tool"
)

// maxReadBytes keeps a page within what a model's tool result may hold.
const maxReadBytes = 24 << 10

// Tools returns SearchManual and ReadManual.
func Tools() []tool.Tool {
	return []tool.Tool{
		tool.New("SearchManual", "Search the manual of this version of mono-agent, by a question or by the exact name of a config key, flag or command.", tool.Read, searchTool),
		tool.New("ReadManual", "Read a page or a section of mono-agent's manual. With no ref, list the pages.", tool.Read, readTool),
	}
}

func searchTool(_ context.Context, args struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty" arg:"unsigned" jsonschema:"How many sections, up to 20. Default 5."`
}) (tool.Result, error) {
	results, err := Search(args.Query, cmp.Or(args.Limit, DefaultLimit))
	var text strings.Builder
	for _, found := range results {
		fmt.Fprintf(&text, "## %s (ref: %s)\n\n%s\n\n", found.Title(), found.Ref, found.Excerpt)
	}
	return tool.Result{Text: cmp.Or(strings.TrimSpace(text.String()), "Nothing matches. Try other words, or list the pages with ReadManual.")}, err
}

func readTool(_ context.Context, args struct {
	Ref string `json:"ref,omitempty" jsonschema:"A page, such as cron, or a section from a search, such as cron#expressions."`
}) (tool.Result, error) {
	if args.Ref == "" {
		var list strings.Builder
		for _, page := range pages() {
			fmt.Fprintf(&list, "%s: %s\n", page.Name, page.Title)
		}
		return tool.Result{Text: list.String()}, nil
	}
	text, err := Read(args.Ref)
	if sections := parse("", text).sections; len(text) > maxReadBytes && len(sections) > 1 {
		name, _, _ := strings.Cut(args.Ref, "#")
		text = text[:sections[1].start] + "This is too long to read at once. Read one of its sections:\n"
		for _, section := range sections[1:] {
			text += "\n" + name + "#" + section.anchor
		}
	}
	return tool.Result{Text: text}, err
}
