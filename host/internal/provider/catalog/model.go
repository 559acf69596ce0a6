package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/mono-agent/mono-agent/host/config"
)

// The APIs that a Model can name.
const (
	APIChat      = "chat"
	APIResponses = "responses"
	APIMessages  = "messages"
)

// The sources of an Entry's fields, from the highest precedence to the lowest.
const (
	SourceConfig    = "config"
	SourceModelsDev = "models.dev"
	SourceBuiltIn   = "built-in"
	SourceCatwalk   = "catwalk"
)

// Billing says how the calls to a model are paid for.
type Billing string

// The kinds of billing. Only Metered needs a price for a dollar budget to hold.
const (
	// Metered is paid by the token, at a price that we have to know.
	Metered Billing = "metered"
	// Reported is paid by the token, and each reply states its cost.
	Reported Billing = "reported"
	// Subscription is a flat plan, or an external agent with its own account.
	Subscription Billing = "subscription"
	// Local is a model on this machine or a private network.
	Local Billing = "local"
)

// Price is in US dollars for a million tokens. A zero cache price means the input price.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitzero"`
	CacheWrite float64 `json:"cacheWrite,omitzero"`
	// Tiers are in ascending order of AboveTokens.
	Tiers []PriceTier `json:"tiers,omitempty"`
}

// PriceTier is the price of a whole request whose input exceeds AboveTokens.
type PriceTier struct {
	AboveTokens int `json:"aboveTokens"`
	Price
}

// Model holds the facts about one model. A zero field is unknown.
type Model struct {
	Price         *Price `json:"price,omitempty"`
	ContextWindow int    `json:"contextWindow,omitzero"`
	// InputLimit is set where the input cannot fill ContextWindow.
	InputLimit  int `json:"inputLimit,omitzero"`
	OutputLimit int `json:"outputLimit,omitzero"`
	// Inputs lists input types: text, image, pdf, audio and video.
	Inputs  []string `json:"inputs,omitempty"`
	Efforts []string `json:"efforts,omitempty"`
	API     string   `json:"api,omitempty"`
	// Reasoning, Temperature and Tools say whether the model accepts those settings.
	Reasoning   *bool `json:"reasoning,omitempty"`
	Temperature *bool `json:"temperature,omitempty"`
	Tools       *bool `json:"tools,omitempty"`
	// Deprecated means that the provider has retired the model, or has announced that it will.
	Deprecated bool `json:"deprecated,omitzero"`
}

// Entry is the merged facts about one route.
type Entry struct {
	Ref     string  `json:"ref"`
	Billing Billing `json:"billing"`
	// Default marks the provider's default model in a list.
	Default bool `json:"default,omitzero"`
	Model
	// Sources maps the JSON name of each known field of Model to its source.
	Sources map[string]string `json:"sources"`
}

// IsUnpriced reports whether calls cost money that a dollar budget could not count.
func (e Entry) IsUnpriced() bool { return e.Billing == Metered && e.Price == nil }

// IsFlatRate reports whether a call adds no cost, because the model is local or paid for by a subscription.
func (e Entry) IsFlatRate() bool {
	return e.Price == nil && (e.Billing == Local || e.Billing == Subscription)
}

// FormatPrice renders the input and output prices, such as "$2/$10", or says why there are none.
func (e Entry) FormatPrice() string {
	switch {
	case e.Price == nil && e.Billing == Metered:
		return "no price"
	case e.Price == nil && e.Billing == Reported:
		return "price varies"
	case e.Price == nil:
		return string(e.Billing)
	case e.Price.Input == 0 && e.Price.Output == 0:
		return "free"
	}
	return FormatDollars(e.Price.Input) + "/" + FormatDollars(e.Price.Output)
}

// FormatDollars renders amount with at most four decimal places.
func FormatDollars(amount float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'f', 4, 64), 64)
	return "$" + strconv.FormatFloat(rounded, 'f', -1, 64)
}

// ListSources returns the distinct values of e.Sources, sorted.
func (e Entry) ListSources() []string {
	return slices.Compact(slices.Sorted(maps.Values(e.Sources)))
}

// fillFrom copies into e each field of model that e lacks, and records source for it.
func (e *Entry) fillFrom(model Model, source string) {
	fillField(e, "price", &e.Price, model.Price, source)
	if e.ContextWindow == 0 { // an input limit belongs to the window that it was stated with
		fillField(e, "inputLimit", &e.InputLimit, model.InputLimit, source)
	}
	fillField(e, "contextWindow", &e.ContextWindow, model.ContextWindow, source)
	fillField(e, "outputLimit", &e.OutputLimit, model.OutputLimit, source)
	fillField(e, "api", &e.API, model.API, source)
	fillField(e, "reasoning", &e.Reasoning, model.Reasoning, source)
	fillField(e, "temperature", &e.Temperature, model.Temperature, source)
	fillField(e, "tools", &e.Tools, model.Tools, source)
	fillField(e, "deprecated", &e.Deprecated, model.Deprecated, source)
	if len(e.Inputs) == 0 && len(model.Inputs) > 0 {
		e.Inputs, e.Sources["inputs"] = model.Inputs, source
	}
	if len(e.Efforts) == 0 && len(model.Efforts) > 0 {
		e.Efforts, e.Sources["efforts"] = model.Efforts, source
	}
}

func fillField[T comparable](e *Entry, name string, field *T, value T, source string) {
	var zero T
	if *field == zero && value != zero {
		*field, e.Sources[name] = value, source
	}
}

// readConfiguredModel returns what the config states about route.
func readConfiguredModel(route config.Route) Model {
	stated := route.Capabilities
	model := Model{
		ContextWindow: cmp.Or(stated.NumCtx, stated.ContextWindow), OutputLimit: stated.MaxTokens, Efforts: stated.ReasoningLevels,
		API: route.API, Reasoning: stated.Reasoning, Temperature: stated.Temperature, Tools: stated.ToolUse,
	}
	if p := route.Pricing; p != nil {
		model.Price = &Price{Input: p.InputPerMillion, Output: p.OutputPerMillion, CacheRead: p.CachedInputPerMillion, CacheWrite: p.CacheWritePerMillion}
	}
	if stated.Vision != nil {
		model.Inputs = listInputs(*stated.Vision)
	}
	return model
}

func listInputs(acceptsImages bool) []string {
	if acceptsImages {
		return []string{"text", "image"}
	}
	return []string{"text"}
}
