package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
)

// Preset is a starting point for a new agent.
type Preset struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Channels    []string `json:"channels"`
	Memory      string   `json:"memory,omitempty"`
	// Sandbox means that commands are confined, and refused if they cannot be.
	Sandbox bool `json:"sandbox"`
	// Local means that every model runs on this machine or its network.
	Local bool   `json:"local"`
	Role  string `json:"role"`
}

// Presets lists them all.
func Presets() []Preset {
	return []Preset{
		{ID: "starter", Description: "terminal chat and a webhook", Channels: []string{Webhook}, Role: defaultRole},
		{
			ID: "telegram-assistant", Description: "a bot that remembers you", Channels: []string{Webhook, Telegram}, Memory: "bujo",
			Role: "You are a personal assistant on Telegram. Keep your answers short enough to read on a phone.",
		},
		{
			ID: "slack-bot", Description: "a bot for a team's Slack", Channels: []string{Webhook, Slack},
			Role: "You are a team's assistant on Slack. Answer briefly, and say so when you are not sure.",
		},
		{ID: "local-private", Description: "local models only, with a journal", Channels: []string{Webhook}, Memory: "journal", Local: true, Role: defaultRole},
		{
			ID: "code-sandbox", Description: "a coding agent in a sandbox", Channels: []string{Webhook}, Sandbox: true,
			Role: "You are a careful programmer who works on the code in this folder. Make small changes, and run the tests.",
		},
	}
}

// FindPreset returns the preset with an id, or an error that lists the ids.
func FindPreset(id string) (Preset, error) {
	var ids []string
	for _, preset := range Presets() {
		if ids = append(ids, preset.ID); preset.ID == id {
			return preset, nil
		}
	}
	return Preset{}, fmt.Errorf("there is no preset %q; use one of %s", id, strings.Join(ids, ", "))
}

// Seed gives choices the preset's Role, channels, memory and sandbox.
func (p Preset) Seed(c *Choices) {
	c.Role, c.Channels, c.Memory, c.Sandbox = p.Role, slices.Clone(p.Channels), p.Memory, ""
	if p.Sandbox {
		c.Sandbox = "none"
	}
}

// Lacks lists what a config does not have of the preset, each with its fix.
func (p Preset) Lacks(cfg *config.Config) (lacks []config.Problem) {
	add := func(key, wanted, section string) {
		lacks = append(lacks, config.Problem{Key: key, Message: "the preset " + p.ID + " has " + wanted, Fix: "Run `mono-agent configure " + section + "`."})
	}
	for _, channel := range p.Channels {
		// Every new agent gets the webhook, but only the starter is about it.
		if !slices.Contains(enabledChannels(cfg), channel) && (channel != Webhook || p.ID == "starter") {
			add(channel+".enabled", "this channel on", "channels")
		}
	}
	if p.Memory != "" && memoryOf(cfg) != p.Memory {
		add("memory.mode", p.Memory+" memory", "memory")
	}
	if p.Sandbox && sandboxOf(cfg) == "" {
		add("sandbox.mode", "the sandbox on", "sandbox")
	} else if p.Sandbox && cfg.Sandbox.Fallback != "fail-closed" {
		lacks = append(lacks, config.Problem{Key: "sandbox.fallback", Message: "the preset " + p.ID + " never runs a command unconfined", Fix: `Set it to "fail-closed".`})
	}
	if !p.Local {
		return lacks
	}
	for _, check := range checksOf(cfg) {
		if !check.route.Local {
			add("runtime", "only local models, and "+check.Ref+" is not one", "model")
		}
	}
	if cfg.Memory != nil && cfg.Memory.Embeddings != nil && cfg.Memory.Embeddings.Provider == "openai" {
		add("memory.embeddings", "local embeddings", "memory")
	}
	return lacks
}
