package wizard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

func (w *wizard) memorySummary() string {
	if w.c.UsesEmbeddings() {
		return w.c.Memory + ", with " + w.embeddingSummary()
	}
	return cmp.Or(w.c.Memory, "none")
}

func (w *wizard) embeddingSummary() string {
	if !w.c.UsesEmbeddings() {
		return "none, so memory is lite"
	}
	return fmt.Sprintf("%s (%d dimensions)", w.c.Embeddings.Model, w.c.Embeddings.Dim)
}

func (w *wizard) memorySteps() []step {
	ask := func() error {
		return w.into(&w.c.Memory, question{title: "Should it remember across conversations?", options: withCurrent(w.c.Memory, w.c.Memory,
			option{"", "No", "each conversation keeps its own history"},
			option{"lite", "lite", "daily notes, searched by their words"},
			option{"journal", "journal", "searched by meaning too; needs an embedding model"},
			option{"bujo", "bujo", "journal, and facts that the model picks out"},
		)})
	}
	return []step{
		{label: "Memory", answer: func() string { return cmp.Or(w.c.Memory, "none") }, ask: ask},
		{label: "Embeddings", answer: w.embeddingSummary, when: func() bool { return w.c.UsesEmbeddings() }, ask: w.askEmbeddings},
	}
}

const withoutEmbeddings = "@lite"

// askEmbeddings ends only with a model that has given a vector, or with lite memory.
func (w *wizard) askEmbeddings() error {
	for {
		if err := w.discover(); err != nil {
			return err
		}
		row, err := w.ask(w.embeddingQuestion())
		switch {
		case err != nil:
			return err
		case row == withoutEmbeddings:
			w.c.Memory = "lite"
			return nil
		case row == lookAgain:
			w.sources = nil
		case row == w.c.Embeddings.Model && w.c.HadEmbeddings():
			return nil
		default:
			if done, err := w.aside(func() error { return w.probe(row) }); done || err != nil {
				return err
			}
		}
	}
}

func (w *wizard) probe(ref string) (err error) {
	if ref == download {
		if ref, err = w.pull(scaffold.DefaultEmbeddings); err != nil {
			return err
		}
	}
	return w.work("Measuring a vector from "+ref, func(ctx context.Context, _ reporter) (err error) {
		w.c.Embeddings, err = w.c.ProbeEmbeddings(ctx, ref)
		return err
	})
}

func (w *wizard) embeddingQuestion() question {
	var models []option
	for _, source := range w.sources {
		if scaffold.CanEmbed(source.Provider) {
			models = append(models, modelRows(source, func(m scaffold.Model) bool { return m.Embeds })...)
		}
	}
	current := w.c.Embeddings.Model
	if w.c.HadEmbeddings() && !slices.ContainsFunc(models, func(o option) bool { return o.value == current }) {
		models = slices.Insert(models, 0, option{current, current, "chosen now"})
	}
	q := question{title: "Which embedding model?", help: "It is asked for one vector, to learn its dimension.", search: true, value: current}
	if len(models) == 0 {
		q.help = "None was found in Ollama, LM Studio or OpenAI."
	}
	rows := slices.Clone(models)
	if w.source("ollama").Err == nil {
		rows = append(rows, option{download, "Download one with Ollama…", ""})
	}
	rows = append(rows, option{withoutEmbeddings, "Use lite memory instead", "it needs none"}, option{lookAgain, "Look again", ""})
	q.options = func(query string) []option {
		if query == "" {
			return rows
		}
		return matching(models, query)
	}
	return q
}
