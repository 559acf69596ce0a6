package wizard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

// The picker's rows that are not models. A model reference cannot start with @.
const (
	showAll   = "@all"
	download  = "@download"
	cloud     = "@cloud"
	ownServer = "@server"
	lookAgain = "@again"

	shortList = 6
)

const noModelHelp = `There are two ways to get one:
- Free and private: install Ollama from https://ollama.com, then look again.
- In the cloud: get an API key from Anthropic, OpenAI, OpenRouter or Gemini.`

// picker is a searchable list of the models that were found, with the ways to get more.
type picker struct {
	title, current string
	taken          []string
	offerDemo      bool

	expanded bool
	// lead is a provider that was just added, whose models go first.
	lead string
}

func (w *wizard) discover() error {
	if w.sources != nil {
		return nil
	}
	err := w.work("Looking for models", func(ctx context.Context, _ reporter) error {
		w.sources = w.c.Discover(ctx, w.localOnly)
		return nil
	})
	if errors.Is(err, errInterrupted) {
		return nil // what was found by then will do
	}
	return err
}

func (w *wizard) source(provider string) scaffold.Source {
	if i := slices.IndexFunc(w.sources, func(s scaffold.Source) bool { return s.Provider == provider }); i >= 0 {
		return w.sources[i]
	}
	return scaffold.Source{Err: errors.New("it is not known")}
}

func (w *wizard) pick(p picker) (string, error) {
	for {
		if err := w.discover(); err != nil {
			return "", err
		}
		ref, err := w.ask(w.pickerQuestion(p))
		if err != nil {
			return "", err
		}
		done, err := w.aside(func() (err error) {
			ref, err = w.follow(&p, ref)
			return err
		})
		if err != nil || done && ref != "" {
			return ref, err
		}
	}
}

// follow acts on a row, and returns the model that it leads to, if any.
func (w *wizard) follow(p *picker, row string) (ref string, err error) {
	switch row {
	case showAll:
		p.expanded = true
	case lookAgain:
		w.sources = nil
	case download:
		return w.pull(scaffold.SuggestedLocalModel)
	case cloud:
		p.lead, err = w.addCloud()
	case ownServer:
		p.lead, err = w.addServer()
	default:
		if err := w.c.CheckModel(row); err != nil {
			return "", err
		}
		provider, _, _ := strings.Cut(row, ":")
		if source := w.source(provider); source.Provider != "" && !source.Local && source.Credential == "" {
			err = w.askCredential(provider)
		}
		return row, err
	}
	return "", err
}

func (w *wizard) pickerQuestion(p picker) question {
	var groups [][]option
	var found, trouble []string
	for _, source := range w.sources {
		rows := modelRows(source, func(m scaffold.Model) bool { return m.Chats && !slices.Contains(p.taken, m.Ref) })
		switch {
		case w.localOnly && !source.Local:
			continue
		case source.Err != nil && (source.Provider == p.lead || source.Credential != ""):
			trouble = append(trouble, fmt.Sprintf("%s gave no list of models at %s: %v.", source.Provider, source.Address, source.Err))
		case len(rows) > 0:
			found = append(found, strings.TrimSuffix(fmt.Sprintf("%d from %s with %s", len(rows), source.Provider, source.Credential), " with "))
		}
		if len(rows) > 0 && source.Provider == p.lead {
			groups, p.current = slices.Insert(groups, 0, rows), rows[0].value
		} else if len(rows) > 0 {
			groups = append(groups, rows)
		}
	}
	all := slices.Concat(groups...)
	q := question{title: p.title, value: p.current, search: true}
	switch {
	case len(found) > 0:
		q.help = "Found " + strings.Join(found, ", ") + "."
	case len(all) == 0 && w.source("ollama").Err == nil:
		q.help = "Ollama is running, and has no model to offer yet."
	case len(all) == 0 && len(trouble) == 0:
		q.help = "No model was found. " + noModelHelp
	}
	if slices.ContainsFunc(all, func(o option) bool { return strings.Contains(o.hint, "$") }) {
		q.help = strings.TrimSpace(q.help + " Prices are for a million tokens in/out.")
	}
	if len(trouble) > 0 {
		q.help = strings.TrimSpace(q.help + "\n" + strings.Join(trouble, "\n") + " You can type provider:model.")
	}
	first := append(p.firstRows(groups), w.waysToGetMore(p.offerDemo && len(all) == 0)...)
	q.options = func(query string) []option {
		if query == "" {
			return first
		}
		return slices.DeleteFunc(matching(all, query), func(o option) bool { return slices.Contains(p.taken, o.value) })
	}
	return q
}

// firstRows is a few models of each provider, so that the rows below them stay in sight.
func (p picker) firstRows(groups [][]option) (rows []option) {
	all := slices.Concat(groups...)
	for _, group := range groups {
		if !p.expanded && len(all) > shortList+1 {
			group = group[:min(len(group), max(1, shortList/len(groups)))]
		}
		rows = append(rows, group...)
	}
	isCurrent := func(o option) bool { return o.value == p.current }
	if len(rows) < len(all) {
		rows = append(rows, option{showAll, fmt.Sprintf("Show all %d…", len(all)), ""})
	}
	if p.current != "" && p.current != scaffold.DemoModel && !slices.ContainsFunc(rows, isCurrent) {
		rows = slices.Insert(rows, 0, option{p.current, p.current, "chosen now"})
	}
	return rows
}

func (w *wizard) waysToGetMore(offerDemo bool) (rows []option) {
	if w.source("ollama").Err == nil {
		rows = append(rows, option{download, "Download a model with Ollama…", ""})
	}
	if !w.localOnly {
		rows = append(rows, option{cloud, "Add an API key, or sign in…", ""})
	}
	rows = append(rows, option{ownServer, "Use a server at another address…", ""}, option{lookAgain, "Look again", ""})
	if offerDemo {
		rows = append(rows, option{scaffold.DemoModel, "Try the demo for now", "a scripted tour, not an AI"})
	}
	return rows
}

func modelRows(source scaffold.Source, wanted func(scaffold.Model) bool) (rows []option) {
	for _, m := range source.Models {
		hint := "cloud"
		if source.Local {
			hint = "local"
		}
		if m.Price != "" && m.Chats {
			hint += ", " + m.Price
		}
		if m.Deprecated {
			hint += ", deprecated"
		}
		if m.Bytes > 0 {
			hint += ", " + sizeText(m.Bytes)
		}
		if m.NoTools && m.Chats {
			hint += ", cannot use tools"
		}
		if wanted(m) {
			rows = append(rows, option{m.Ref, m.Ref, hint})
		}
	}
	return rows
}

// matching keeps the rows that hold every word. A query that reads as provider:model can also be taken as it is.
func matching(rows []option, query string) []option {
	words := strings.Fields(strings.ToLower(query))
	rows = slices.DeleteFunc(slices.Clone(rows), func(o option) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(o.value), word) })
	})
	query = strings.TrimSpace(query)
	if exact := slices.IndexFunc(rows, func(o option) bool { return o.value == query }); exact >= 0 {
		return slices.Concat(rows[exact:exact+1], rows[:exact], rows[exact+1:])
	}
	if _, name, _ := strings.Cut(query, ":"); name != "" {
		rows = append(rows, option{query, "Use " + query, "not listed"})
	}
	return rows
}
