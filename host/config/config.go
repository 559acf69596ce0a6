// Package config loads, checks and explains an agent's configuration.
//
// The tags on Config and its blocks are the one source of decoding, defaults, limits, variable names and the
// JSON Schema. The field type lists what each tag means.
package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/model"
)

// FileName is the file that makes a folder an agent.
const FileName = "mono-agent.config.json"

// Config is a loaded configuration with its defaults applied. Paths are as written: pass them to Resolve.
// It is safe for concurrent reads.
type Config struct {
	_             string        `key:"$schema" doc:"Where an editor finds the JSON Schema of this file."`
	Agent         Agent         `json:"agent" doc:"Who the agent is."`
	Runtime       Runtime       `json:"runtime" doc:"The model, and how turns run."`
	Concurrency   Concurrency   `json:"concurrency" env:"CONCURRENCY_*" doc:"Limits on runs, for each channel."`
	Context       Context       `json:"context" env:"*" doc:"The files that make the prompt."`
	Providers     Providers     `json:"providers" env:"PROVIDERS_JSON" doc:"Model servers, by provider id."`
	Tools         Tools         `json:"tools" env:"*" doc:"What the model can call."`
	Permissions   Permissions   `json:"permissions" env:"PERMISSIONS_*" doc:"Which tool calls need approval."`
	Hooks         Hooks         `json:"hooks" doc:"Checks and actions that run at points in a turn."`
	Sandbox       *Sandbox      `json:"sandbox" env:"SANDBOX_*" doc:"Confinement of commands. Without this block nothing is confined."`
	Budget        Budget        `json:"budget" env:"BUDGET_*" doc:"Spending limits, checked before every model call."`
	Subagents     Subagents     `json:"subagents" env:"SUBAGENTS_JSON" doc:"Child agents that the Agent tool starts."`
	Advisor       Advisor       `json:"advisor" env:"ADVISOR_*" doc:"A second model that the Advisor tool consults."`
	Interaction   Interaction   `json:"interaction" doc:"Questions and progress reports during a run."`
	Memory        *Memory       `json:"memory" env:"MEMORY_*" doc:"Long-term memory. Without this block there is none."`
	Webhook       Webhook       `json:"webhook" env:"WEBHOOK_*" doc:"The HTTP webhook channel."`
	OpenAIAPI     OpenAIAPI     `json:"openaiApi" env:"OPENAI_API_*" doc:"The OpenAI-compatible API channel."`
	Cron          Cron          `json:"cron" env:"CRON_*" doc:"Scheduled prompts."`
	Slack         Slack         `json:"slack" env:"SLACK_*" doc:"The Slack channel."`
	Telegram      Telegram      `json:"telegram" env:"TELEGRAM_*" doc:"The Telegram channel."`
	Channels      Channels      `json:"channels" doc:"Further channels."`
	TUI           TUI           `json:"tui" env:"TUI_*" doc:"The operator API over HTTP."`
	ProcessJobs   ProcessJobs   `json:"processJobs" doc:"Commands that run in the background."`
	Monitors      Monitors      `json:"monitors" doc:"Commands whose output starts turns."`
	Continuations Continuations `json:"continuations" doc:"Results that MCP servers deliver after a run has ended."`
	Work          Work          `json:"work" doc:"To-do lists and goals."`
	Artifacts     Artifacts     `json:"artifacts" env:"ARTIFACT_*" doc:"What is kept of past runs."`
	Traceability  Traceability  `json:"traceability" env:"TRACE_*" doc:"How the agent is named and found."`
	Observability Observability `json:"observability" doc:"Export of traces."`
	_             any           `key:"live" is:"retired" doc:"Use \"mono-agent tui\" to watch runs."`

	// Path is the config file, Dir its folder and EnvFile the .env file, which may not exist. All are absolute.
	// A config in code has no EnvFile unless it was given one.
	Path, Dir, EnvFile string
	// Warnings are things to fix that did not stop the load.
	Warnings []Problem

	text      string
	env       map[string]variable
	origins   map[string]origin
	secrets   []string
	endpoints []WebhookEndpoint
	cronJobs  []CronJob
	modelRefs []string
	inCode    bool
	// givenModels is Options.Models, and models the same ones ready to be called.
	givenModels, models map[string]model.Model
}

// StateDir is the folder that holds the agent's own state.
func (c *Config) StateDir() string { return filepath.Join(c.Dir, ".mono-agent") }

// Resolve makes a configured path absolute: "~" is the home folder, and a relative path starts at Dir.
// An empty path stays empty.
func (c *Config) Resolve(path string) string {
	home := c.Getenv("HOME")
	switch {
	case path == "":
		return ""
	case home != "" && (path == "~" || strings.HasPrefix(path, "~/")):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(c.Dir, path)
}

// Getenv returns an exported variable, or else the one in the .env file.
func (c *Config) Getenv(name string) string { return c.env[name].value }

// Environ returns the exported variables and those of the .env file as sorted NAME=value pairs.
func (c *Config) Environ() []string {
	pairs := slices.Sorted(maps.Keys(c.env))
	for i, name := range pairs {
		pairs[i] = name + "=" + c.env[name].value
	}
	return pairs
}

// IsSet reports whether the file or a variable sets a key such as "tui.port". A block is set if it is
// written, even empty, or if anything in it is set.
func (c *Config) IsSet(key string) bool {
	_, ok := c.origins[key]
	return ok
}

// Secrets returns every secret value that the configuration knows of, longest first. Some may be very short.
func (c *Config) Secrets() []string { return slices.Clone(c.secrets) }

// WebhookEndpoints returns the enabled endpoints of the config and, if the webhook is enabled, of its folder.
func (c *Config) WebhookEndpoints() []WebhookEndpoint { return slices.Clone(c.endpoints) }

// DisplayName is agent.name, or else the name of the folder.
func (c *Config) DisplayName() string {
	if c.Agent.Name != "" {
		return c.Agent.Name
	}
	return filepath.Base(c.Dir)
}

// SourceID is traceability.sourceId, or else the name of the folder in lower case with dashes between words.
// It does not follow agent.name, so renaming an agent keeps its conversations.
func (c *Config) SourceID() string {
	if c.Traceability.SourceID != "" {
		return c.Traceability.SourceID
	}
	if parts := words(filepath.Base(c.Dir)); len(parts) > 0 {
		return strings.Join(parts, "-")
	}
	return "agent"
}
