package catalog

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
)

// Bounds on a valid record.
const (
	maxNameBytes = 200
	maxTokens    = 1 << 30
	maxPrice     = 1e6
)

// providerRecord and modelRecord are the parts of models.dev's api.json that we read.
// Its schema is packages/core/src/schema.ts in anomalyco/models.dev.
type providerRecord struct {
	NPM    string                    `json:"npm"`
	API    string                    `json:"api"`
	Models map[string]jsontext.Value `json:"models"`
}

type modelRecord struct {
	Type        string `json:"type"`
	Status      string `json:"status"`
	Reasoning   *bool  `json:"reasoning"`
	Temperature *bool  `json:"temperature"`
	ToolCall    *bool  `json:"tool_call"`
	Options     []struct {
		Type   string   `json:"type"`
		Values []string `json:"values"`
	} `json:"reasoning_options"`
	Modalities struct {
		Input  []string `json:"input"`
		Output []string `json:"output"`
	} `json:"modalities"`
	Limit *struct {
		Context int `json:"context"`
		Input   int `json:"input"`
		Output  int `json:"output"`
	} `json:"limit"`
	Cost     *costRecord `json:"cost"`
	Provider struct {
		NPM   string `json:"npm"`
		Shape string `json:"shape"`
	} `json:"provider"`
}

type costRecord struct {
	Input      *float64 `json:"input"`
	Output     *float64 `json:"output"`
	CacheRead  float64  `json:"cache_read"`
	CacheWrite float64  `json:"cache_write"`
	// Over200K is the older form of Tiers.
	Over200K *costRecord  `json:"context_over_200k"`
	Tiers    []costRecord `json:"tiers"`
	Tier     struct {
		Size int `json:"size"`
	} `json:"tier"`
}

// convertDocument skips invalid records, and fails if they are the majority, which means that the schema has changed.
func convertDocument(data []byte) (catalog.Snapshot, UpdateResult, error) {
	var records map[string]providerRecord
	var result UpdateResult
	snapshot := catalog.Snapshot{Providers: map[string]*catalog.Provider{}}
	if json.Unmarshal(data, &records) != nil {
		return snapshot, result, errors.New("it is not a complete JSON object of providers")
	}
	for id, record := range records {
		models, skippedCount := convertModels(id, record)
		result.SkippedCount += skippedCount
		if len(models) == 0 {
			continue
		}
		result.ModelCount += len(models)
		ownID := cmp.Or(map[string]string{"google": "gemini", "moonshotai": "moonshot"}[id], id)
		snapshot.Providers[ownID] = &catalog.Provider{URL: record.API, Models: models}
	}
	result.ProviderCount = len(snapshot.Providers)
	if result.ModelCount == 0 || result.SkippedCount > result.ModelCount {
		return snapshot, result, fmt.Errorf("it has %d valid models and %d invalid ones", result.ModelCount, result.SkippedCount)
	}
	return snapshot, result, nil
}

func convertModels(providerID string, provider providerRecord) (models map[string]catalog.Model, skippedCount int) {
	models = map[string]catalog.Model{}
	for name, raw := range provider.Models {
		var record modelRecord
		if json.Unmarshal(raw, &record) != nil || !isValidName(name) {
			skippedCount++
			continue
		}
		model, isValid := record.convertModel()
		if !isValid {
			skippedCount++
			continue
		}
		model.API = record.getAPI(provider.NPM)
		if providerID == "github-copilot" && record.Provider.NPM+record.Provider.Shape == "" {
			model.API = "" // many of its Responses-only models state no API, so the built-in rule decides
		}
		if record.isChatModel() {
			models[name] = model
		}
	}
	return models, skippedCount
}

func isValidName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

func (r modelRecord) isChatModel() bool {
	return cmp.Or(r.Type, "chat") == "chat" && (len(r.Modalities.Output) == 0 || slices.Contains(r.Modalities.Output, "text"))
}

func (r modelRecord) convertModel() (model catalog.Model, isValid bool) {
	if r.Limit == nil || min(r.Limit.Context, r.Limit.Input, r.Limit.Output) < 0 || max(r.Limit.Context, r.Limit.Input, r.Limit.Output) > maxTokens {
		return model, false
	}
	model = catalog.Model{
		ContextWindow: r.Limit.Context, OutputLimit: r.Limit.Output, Efforts: r.listEfforts(),
		Reasoning: r.Reasoning, Temperature: r.Temperature, Tools: r.ToolCall, Deprecated: r.Status == "deprecated",
	}
	if r.Limit.Input < r.Limit.Context {
		model.InputLimit = r.Limit.Input
	}
	for _, input := range []string{"text", "image", "pdf", "audio", "video"} {
		if slices.Contains(r.Modalities.Input, input) {
			model.Inputs = append(model.Inputs, input)
		}
	}
	if r.Cost == nil {
		return model, true
	}
	model.Price = r.Cost.convertTieredPrice()
	return model, model.Price != nil
}

// listEfforts returns nil for a model that has no graded effort.
func (r modelRecord) listEfforts() []string {
	var stated []string
	for _, option := range r.Options {
		switch option.Type {
		case "toggle":
			stated = append(stated, "none")
		case "effort":
			stated = append(stated, option.Values...)
		}
	}
	efforts := slices.DeleteFunc(slices.Clone(config.Efforts), func(effort string) bool { return !slices.Contains(stated, effort) })
	if len(efforts) == 0 || slices.Equal(efforts, []string{"none"}) {
		return nil
	}
	return efforts
}

// getAPI derives the API from the name of the AI SDK package, as models.dev itself does.
func (r modelRecord) getAPI(providerNPM string) string {
	npm, shape := cmp.Or(r.Provider.NPM, providerNPM), r.Provider.Shape
	switch {
	case npm == "@ai-sdk/anthropic":
		return catalog.APIMessages
	case shape == "responses", npm == "@ai-sdk/openai" && shape != "completions":
		return catalog.APIResponses
	}
	return catalog.APIChat
}

// convertTieredPrice returns nil if the base price or a tier is invalid.
func (c costRecord) convertTieredPrice() *catalog.Price {
	price, tiers := c.convertPrice(), c.Tiers
	if len(tiers) == 0 && c.Over200K != nil {
		c.Over200K.Tier.Size = 200_000
		tiers = []costRecord{*c.Over200K}
	}
	slices.SortFunc(tiers, func(a, b costRecord) int { return cmp.Compare(a.Tier.Size, b.Tier.Size) })
	for _, tier := range tiers {
		tierPrice := tier.convertPrice()
		if price == nil || tierPrice == nil {
			return nil
		}
		if tier.Tier.Size > 0 {
			price.Tiers = append(price.Tiers, catalog.PriceTier{AboveTokens: tier.Tier.Size, Price: *tierPrice})
		}
	}
	return price
}

func (c costRecord) convertPrice() *catalog.Price {
	if c.Input == nil || c.Output == nil || min(*c.Input, *c.Output, c.CacheRead, c.CacheWrite) < 0 || max(*c.Input, *c.Output, c.CacheRead, c.CacheWrite) > maxPrice {
		return nil
	}
	return &catalog.Price{Input: *c.Input, Output: *c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite}
}
