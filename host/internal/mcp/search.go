package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	searchName        = "ToolSearch"
	searchIntro       = "Finds tools that are not loaded yet, and loads them so that you can call them. Servers and some of their tools:"
	maxSearchOverview = 1500
	defaultMatches    = 5
	maxMatches        = 20
	maxQuery          = 2000
)

type searchArguments struct {
	Query string `json:"query" jsonschema:"Keywords, or exact tool names separated by commas"`
	Limit int    `json:"limit,omitempty" arg:"unsigned" jsonschema:"Most keyword matches; default 5"`
}

// SearchTool returns ToolSearch, which finds tools whose schemas are held back and names them in Result.Loads.
func SearchTool(deferred []Tool) tool.Tool {
	return tool.New(searchName, overview(deferred), tool.Read, func(_ context.Context, arguments searchArguments) (tool.Result, error) {
		if strings.TrimSpace(arguments.Query) == "" || len(arguments.Query) > maxQuery {
			return tool.Result{}, errors.New("give a few keywords or tool names in query")
		}
		found := byName(deferred, arguments.Query)
		limit := maxMatches
		if len(found) == 0 {
			found, limit = byKeywords(deferred, arguments.Query), min(cmp.Or(arguments.Limit, defaultMatches), maxMatches)
		}
		return searchResult(found, limit), nil
	})
}

// overview shares its room evenly among the servers.
func overview(deferred []Tool) string {
	var servers []string
	names := map[string][]string{}
	for _, t := range deferred {
		if names[t.Server()] == nil {
			servers = append(servers, t.Server())
		}
		names[t.Server()] = append(names[t.Server()], t.spec.Name)
	}
	text := searchIntro
	for i, server := range servers {
		room := (maxSearchOverview - len(text)) / (len(servers) - i)
		line := fmt.Sprintf("\n%s (%d)", server, len(names[server]))
		if len(text)+len(line) > maxSearchOverview-len("\nand 100 more") && i < len(servers)-1 || len(text)+len(line) > maxSearchOverview {
			return text + fmt.Sprintf("\nand %d more", len(servers)-i)
		}
		if examples := sample(names[server], room-len(line)-len(": ")-len("\nand 100 more")); examples != "" {
			line += ": " + examples
		}
		text += line
	}
	return text
}

// sample lists as many names as fit, spread over the list: its start alone would be all "add" and "create".
func sample(names []string, room int) string {
	for count := min(len(names), room/3); count > 0; count-- {
		picked := make([]string, count)
		for i := range picked {
			picked[i] = names[i*len(names)/count]
		}
		if text := strings.Join(picked, ", "); len(text) <= room {
			return text
		}
	}
	return ""
}

// byName returns the tools that a query names. Words between spaces count only if all of them are names.
func byName(deferred []Tool, query string) (found []Tool) {
	for part := range strings.SplitSeq(strings.TrimPrefix(strings.TrimSpace(query), "select:"), ",") {
		var named []Tool
		for name := range strings.FieldsSeq(part) {
			before := len(named)
			for _, t := range deferred {
				if strings.EqualFold(name, t.spec.Name) || name == t.id.name || name == t.id.qualified() {
					named = append(named, t)
				}
			}
			if len(named) == before {
				named = nil
				break
			}
		}
		for _, t := range named {
			if !slices.ContainsFunc(found, func(f Tool) bool { return f.id == t.id }) {
				found = append(found, t)
			}
		}
	}
	return found
}

// byKeywords ranks tools. A word counts for more in a name than in a description, and more if it is rare.
func byKeywords(deferred []Tool, query string) []Tool {
	type candidate struct {
		Tool
		name, server, description []string
		score                     float64
	}
	candidates := make([]candidate, len(deferred))
	for i, t := range deferred {
		candidates[i] = candidate{Tool: t, name: secret.Words(t.id.name), server: secret.Words(t.id.server), description: secret.Words(t.spec.Description)}
	}
	for _, term := range secret.Words(query) {
		weights, holders := make([]float64, len(candidates)), 0.0
		for i, c := range candidates {
			if weights[i] = 3*match(c.name, term) + 2*match(c.server, term) + match(c.description, term); weights[i] > 0 {
				holders++
			}
		}
		for i, weight := range weights {
			candidates[i].score += weight * math.Log(1+float64(len(candidates))/max(holders, 1))
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(len(a.name), len(b.name)))
	})
	var found []Tool
	for _, c := range candidates {
		if c.score > 0 {
			found = append(found, c.Tool)
		}
	}
	return found
}

// match is 1 for the term itself, and less for a word that shares its stem, as "issue" and "issues" do.
func match(text []string, term string) (best float64) {
	for _, word := range text {
		switch {
		case word == term:
			return 1
		case len(term) >= 3 && strings.HasPrefix(word, term), len(word) >= 4 && strings.HasPrefix(term, word):
			best = 0.7
		}
	}
	return best
}

func searchResult(found []Tool, limit int) tool.Result {
	if len(found) == 0 {
		return tool.Result{Text: "No tool matches. Try other keywords, or the name of a server."}
	}
	result := tool.Result{Text: "These tools are loaded and can be called now:"}
	for _, t := range found[:min(len(found), limit)] {
		result.Loads = append(result.Loads, t.spec.Name)
		result.Text += fmt.Sprintf("\n- %s (%s): %s", t.spec.Name, t.Server(), textutil.Truncate(textutil.CollapseSpace(t.spec.Description), 160))
	}
	if len(found) > limit {
		result.Text += fmt.Sprintf("\n%d more match. Narrow the query, or raise limit.", len(found)-limit)
	}
	return result
}
