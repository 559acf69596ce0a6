// Package scaffold turns an owner's choices into an agent's folder, or into changes to one. Nothing is written until a Plan is applied.
package scaffold

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig/role"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// The channels, by the names of their blocks in the config.
const (
	Webhook   = "webhook"
	Telegram  = "telegram"
	Slack     = "slack"
	OpenAIAPI = "openaiApi"
	Cron      = "cron"
)

// Channels lists the channels that can be chosen.
func Channels() []string { return []string{Webhook, Telegram, Slack, OpenAIAPI, Cron} }

// Choices is what the owner decided. Start from Defaults or Current.
type Choices struct {
	// Dir is absolute, and need not exist.
	Dir        string
	Name, Role string

	Model, Effort string
	Fallbacks     []Fallback
	// Servers holds the address of each provider that is not at its usual one.
	Servers map[string]string

	Channels                     []string
	TelegramChats, SlackChannels []string
	Schedule                     Schedule
	// Owners is agent.owners.
	Owners []string

	// Memory is empty, lite, journal or bujo. An existing folder may also have supermemory.
	Memory     string
	Embeddings Embeddings

	// Tools is tools.allowedTools, and Permissions is permissions.mode.
	Tools       []string
	Permissions string
	// Sandbox is empty for none, and else what the sandbox may reach: sandbox.network.mode.
	Sandbox string
	Budget  config.Budget

	// Secrets holds variables to put in .env.
	Secrets map[string]string

	options config.Options
	// existing is nil for a new agent.
	existing *existing
}

// Fallback is a model to try when those before it fail.
type Fallback struct {
	Model    string `json:"model"`
	Effort   string `json:"effort,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
}

// Schedule is the job in the cron block.
type Schedule struct{ Expression, Timezone, Prompt string }

// Embeddings is the model that makes memory searchable by meaning.
type Embeddings struct {
	// Model is a reference to a model of ollama, lmstudio or openai.
	Model string
	Dim   int
}

// existing is a folder as it was read.
type existing struct {
	choices  Choices
	cfg      *config.Config
	edit     config.Edit
	identity file
}

// The embedding model that Ollama users get unless they choose another.
const (
	DefaultEmbeddings = "ollama:nomic-embed-text:v1.5"
	defaultDim        = 768
)

// Defaults is the choices for a new agent in dir, which is absolute. They name no model yet.
func Defaults(dir string, environ []string) Choices {
	c := Choices{
		Dir: dir, Name: defaultName(dir), Role: defaultRole,
		Servers: map[string]string{}, Secrets: map[string]string{},
		Channels: []string{Webhook}, Tools: []string{"*"}, Permissions: "default",
		Embeddings: Embeddings{DefaultEmbeddings, defaultDim},
		options:    config.Options{Path: filepath.Join(dir, config.FileName), Environ: environ},
	}
	c.Schedule = Schedule{"0 8 * * *", ownTimezone(c.shell("TZ")), "Summarise what changed in this folder since yesterday."}
	return c
}

// Current is the choices that an existing agent has now.
func Current(options config.Options) (Choices, error) {
	edit, err := config.OpenEdit(options)
	if err != nil {
		return Choices{}, err
	}
	cfg, err := edit.Load()
	if err != nil {
		return Choices{}, err
	}
	c := Defaults(cfg.Dir, options.Environ)
	c.options = options
	c.Name, c.Model, c.Effort, c.Budget = cfg.DisplayName(), cfg.Runtime.Model, cfg.Runtime.Effort, cfg.Budget
	for _, fallback := range cfg.Runtime.Fallbacks {
		if fallback.Attempts == 1 {
			fallback.Attempts = 0
		}
		c.Fallbacks = append(c.Fallbacks, Fallback(fallback))
	}
	c.Channels, c.TelegramChats, c.SlackChannels = enabledChannels(cfg), cfg.Telegram.AllowedChatIDs, cfg.Slack.AllowedChannelIDs
	c.Owners = cfg.Agent.Owners
	if cfg.Cron.Expression != "" {
		c.Schedule = Schedule{cfg.Cron.Expression, cfg.Cron.Timezone, cfg.Cron.Prompt}
	}
	if c.Memory = memoryOf(cfg); cfg.Memory != nil && cfg.Memory.Embeddings != nil {
		e := cfg.Memory.Embeddings
		c.Embeddings = Embeddings{e.Provider + ":" + e.Model, e.Dim}
	}
	c.Tools, c.Permissions, c.Sandbox = append([]string{}, cfg.Tools.AllowedTools...), cfg.Permissions.Mode, sandboxOf(cfg)
	identity, _ := readFile(cfg.Resolve(cfg.Context.IdentityPath)) // one that cannot be read has no Role to offer
	c.Role = role.Of([]byte(identity.raw))
	c.existing = &existing{c.Clone(), cfg, edit, identity}
	return c, nil
}

// Clone returns choices that can be changed without changing these.
func (c Choices) Clone() Choices {
	c.Fallbacks, c.Channels = slices.Clone(c.Fallbacks), slices.Clone(c.Channels)
	c.Servers, c.Secrets = maps.Clone(c.Servers), maps.Clone(c.Secrets)
	return c
}

// IsNew reports whether the choices are for a new agent.
func (c Choices) IsNew() bool { return c.existing == nil }

// Has reports whether a channel is chosen.
func (c Choices) Has(channel string) bool { return slices.Contains(c.Channels, channel) }

// UsesEmbeddings reports whether the chosen memory needs an embedding model.
func (c Choices) UsesEmbeddings() bool { return c.Memory == "journal" || c.Memory == "bujo" }

// HadEmbeddings reports whether the chosen embedding model is the one that the existing agent uses.
func (c Choices) HadEmbeddings() bool {
	return !c.IsNew() && c.existing.choices.UsesEmbeddings() && c.existing.choices.Embeddings == c.Embeddings
}

// Unguarded reports whether the agent could run any command, unasked and unconfined.
func (c Choices) Unguarded() bool {
	return c.Permissions == "bypassPermissions" && c.Sandbox == "" && len(c.Tools) > 0
}

// refs lists the primary model and the fallbacks.
func (c Choices) refs() []string {
	refs := []string{c.Model}
	for _, fallback := range c.Fallbacks {
		refs = append(refs, fallback.Model)
	}
	return refs
}

// shell returns an exported variable.
func (c Choices) shell(name string) string {
	return strings.TrimSpace(config.WithoutFile(c.options.Environ).Getenv(name))
}

func enabledChannels(cfg *config.Config) []string {
	enabled := map[string]bool{Webhook: cfg.Webhook.Enabled, Telegram: cfg.Telegram.Enabled, Slack: cfg.Slack.Enabled, OpenAIAPI: cfg.OpenAIAPI.Enabled, Cron: cfg.Cron.Enabled}
	return slices.DeleteFunc(Channels(), func(channel string) bool { return !enabled[channel] })
}

func memoryOf(cfg *config.Config) string {
	switch {
	case cfg.Memory == nil:
		return ""
	case cfg.Memory.Backend == "supermemory":
		return cfg.Memory.Backend
	}
	return cfg.Memory.Mode
}

func sandboxOf(cfg *config.Config) string {
	if cfg.Sandbox == nil || cfg.Sandbox.Mode == "off" {
		return ""
	}
	return cfg.Sandbox.Network.Mode
}

func defaultName(dir string) string {
	name := []rune(strings.TrimLeft(textutil.CollapseSpace(filepath.Base(dir)), "./"))
	return cmp.Or(string(name[:min(len(name), 80)]), "agent")
}

// ownTimezone names the machine's time zone, which the time package knows only as Local.
func ownTimezone(tz string) string {
	link, _ := os.Readlink("/etc/localtime")
	named, _ := os.ReadFile("/etc/timezone")
	for _, name := range []string{strings.TrimPrefix(tz, ":"), link, strings.TrimSpace(string(named))} {
		if _, zone, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = zone
		}
		if _, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
			return name
		}
	}
	return "UTC"
}
