package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/catalog"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/transcript"
)

func (a *app) modelsCommand() *cobra.Command {
	command := &cobra.Command{Use: "models", Short: "Show or update the catalog of model prices and limits", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }

	var filter catalog.Filter
	list := a.jsonFlag(&cobra.Command{
		Use:   "list [WORD... | PROVIDER:MODEL]",
		Short: "List models, or show one with the source of each figure",
		Example: `  mono-agent models list claude sonnet
  mono-agent models list --provider openai --input image
  mono-agent models list anthropic:claude-sonnet-5-5`,
		RunE: func(_ *cobra.Command, words []string) error {
			filter.Words = words
			return a.listModels(filter)
		},
	})
	list.Flags().StringSliceVar(&filter.Providers, "provider", nil, "only the models of the provider with this `id`")
	choiceFlag(list, &filter.Input, "input", "only models that accept this input type", "text", "image", "pdf", "audio", "video")
	list.Flags().BoolVar(&filter.IncludeDeprecated, "all", false, "include deprecated models")

	var url string
	update := a.jsonFlag(&cobra.Command{
		Use:   "update",
		Short: "Download the current catalog from models.dev",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := catalog.Update(command.Context(), config.WithoutFile(a.environ), url)
			if err == nil {
				a.printCatalogUpdate(result)
			}
			return err
		},
	})
	update.Flags().StringVar(&url, "url", catalog.DefaultURL, "the `address` of api.json")
	command.AddCommand(list, update)
	return command
}

func (a *app) printCatalogUpdate(result catalog.UpdateResult) {
	if a.json {
		a.out.json(map[string]any{"ok": true, "update": result})
		return
	}
	a.out.line("Saved %s of %s in %s.", transcript.Count(result.ModelCount, "model"), transcript.Count(result.ProviderCount, "provider"), result.Path)
	if result.SkippedCount > 0 {
		a.err.warning("Left out " + transcript.Count(result.SkippedCount, "invalid record") + ".")
	}
	a.out.line("A running agent uses them after `mono-agent reload`.")
}

// listModels works outside an agent's directory too, where it knows only the built-in providers.
func (a *app) listModels(filter catalog.Filter) error {
	cfg, err := a.loadConfig()
	if errors.Is(err, config.ErrMissing) && a.configPath == "" {
		cfg, err = config.WithoutFile(a.environ), nil
	}
	if err != nil {
		return err
	}
	models := catalog.New(cfg)
	updatedAt, err := models.GetUpdateTime()
	if err != nil {
		a.err.warning(err.Error())
	}
	entries, err := models.List(filter)
	if err != nil {
		return misuse("%v", err)
	}
	isReference := false
	if len(filter.Words) == 1 {
		// A reference that is only the start of other names, such as openai:gpt-6, is a search word.
		if entry, err := models.Describe(filter.Words[0]); err == nil && (len(entries) == 0 || entry.ContextWindow > 0) {
			entries, isReference = []catalog.Entry{entry}, true
		}
	}
	switch {
	case a.json:
		output := map[string]any{"ok": true, "models": entries}
		if !updatedAt.IsZero() {
			output["updatedAt"] = updatedAt
		}
		a.out.json(output)
		return nil
	case isReference:
		a.printModelDetails(entries[0])
	case len(entries) == 0:
		a.out.line("No model matches.")
	default:
		a.printModelTable(entries)
	}
	origin := "This is the embedded catalog."
	if !updatedAt.IsZero() {
		origin = "Updated from models.dev on " + updatedAt.Local().Format(time.DateOnly) + "."
	}
	a.out.line("\nPrices are US dollars for a million tokens. %s\n`mono-agent models update` downloads the current one.", origin)
	return nil
}

func (a *app) printModelTable(entries []catalog.Entry) {
	var rows [][]string
	for _, entry := range entries {
		name := entry.Ref
		if entry.Default {
			name += " (default)"
		} else if entry.Deprecated {
			name += " (deprecated)"
		}
		rows = append(rows, []string{
			name, entry.FormatPrice(), formatTokenLimit(entry.ContextWindow), formatTokenLimit(entry.OutputLimit),
			entry.API, formatList(entry.Inputs), formatList(entry.Efforts), formatList(entry.ListSources()),
		})
	}
	a.out.table([]string{"MODEL", "IN/OUT", "WINDOW", "OUTPUT", "API", "INPUTS", "EFFORTS", "SOURCES"}, rows)
}

func (a *app) printModelDetails(entry catalog.Entry) {
	var rows [][]string
	addRow := func(label, value, field string) { rows = append(rows, []string{label, value, entry.Sources[field]}) }
	addRow("Billing", string(entry.Billing), "")
	if entry.Price == nil {
		addRow("Price", entry.FormatPrice(), "")
	} else {
		addRow("Price", formatFullPrice(*entry.Price), "price")
		for _, tier := range entry.Price.Tiers {
			addRow("  above "+strconv.Itoa(tier.AboveTokens), formatFullPrice(tier.Price), "price")
		}
	}
	addRow("Context window", formatTokenLimit(entry.ContextWindow), "contextWindow")
	if entry.InputLimit > 0 {
		addRow("Input limit", formatTokenLimit(entry.InputLimit), "inputLimit")
	}
	addRow("Output limit", formatTokenLimit(entry.OutputLimit), "outputLimit")
	addRow("Input types", formatList(entry.Inputs), "inputs")
	addRow("Efforts", formatList(entry.Efforts), "efforts")
	addRow("API", entry.API, "api")
	if entry.Temperature != nil {
		addRow("Temperature", strconv.FormatBool(*entry.Temperature), "temperature")
	}
	if entry.Deprecated {
		addRow("Deprecated", "true", "deprecated")
	}
	a.out.line("%s\n", entry.Ref)
	a.out.table([]string{"FIELD", "VALUE", "SOURCE"}, rows)
}

func formatFullPrice(price catalog.Price) string {
	return fmt.Sprintf("%s in, %s out; cache %s read, %s write", catalog.FormatDollars(price.Input), catalog.FormatDollars(price.Output),
		catalog.FormatDollars(cmp.Or(price.CacheRead, price.Input)), catalog.FormatDollars(cmp.Or(price.CacheWrite, price.Input)))
}

func formatTokenLimit(tokens int) string {
	if tokens == 0 {
		return "-"
	}
	return strconv.Itoa(tokens)
}

func formatList(values []string) string { return cmp.Or(strings.Join(values, ","), "-") }
