package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Open starts the agent in dir with its channels, as `mono-agent start` would. tools are added to those of its config,
// under its policy. For more, see [LoadConfig] and [Start].
func Open(ctx context.Context, dir string, tools ...tool.Tool) (*Host, error) {
	cfg, err := LoadConfig(config.Options{Path: dir, Environ: os.Environ()})
	if err != nil {
		return nil, err
	}
	return Start(ctx, Options{Config: cfg, Tools: tools})
}

// Definition is an agent with no config file. Only Model is required.
type Definition struct {
	// Name is what people see the agent called.
	Name string
	// Instructions give the agent its role, as IDENTITY.md does in an agent directory.
	Instructions string
	// Model is provider:model, such as "ollama:qwen3:8b", or a key of Models.
	Model string
	// Models are the program's own, under references such as "mine:small". They work wherever a model is named.
	Models map[string]model.Model

	// Tools are added to the built-in ones. Giving the agent a tool does not let it call the tool.
	Tools []tool.Tool
	// Allow and Ask are permission rules, such as "weather" or "Bash(git *)": for calls that run unasked,
	// and for calls that need approval. The model is offered the tools that they name. With neither, it can call nothing.
	// Once a tool is offered, a call of it that only reads needs no rule.
	Allow, Ask []string

	// Channels are added to those of the settings.
	Channels []channel.Channel

	// Settings is any other part of a config, in the syntax of the file: `{"budget": {"dailyUsd": 5}}`.
	// The fields above replace its name and model, and add to its rules.
	Settings string
	// Dir is the agent's directory and workspace, where its conversations outlast the program.
	// The default is a temporary one, which is deleted when the host stops.
	Dir string
	// Environ has the keys of providers. The default is this process's variables, less the MONO_AGENT_ ones that override a config.
	Environ []string
	// Log receives one line for each notable event, with secrets redacted.
	Log io.Writer
}

// New starts an agent that is defined in code. Invalid settings give a *config.InvalidError.
func New(ctx context.Context, d Definition) (*Host, error) {
	text, err := d.buildConfigText()
	if err != nil {
		return nil, err
	}
	if d.Environ == nil {
		d.Environ = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "MONO_AGENT_") })
	}
	options := Options{Identity: d.Instructions, Tools: d.Tools, Channels: d.Channels, Log: d.Log}
	if d.Dir == "" {
		if d.Dir, err = os.MkdirTemp("", "mono-agent-"); err != nil {
			return nil, err
		}
		options.temporaryDirectory = d.Dir
	}
	var h *Host
	if options.Config, err = LoadConfig(config.Options{Path: d.Dir, Text: text, Environ: d.Environ, Models: d.Models}); err == nil {
		h, err = Start(ctx, options)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(options.temporaryDirectory))
	}
	return h, nil
}

// buildConfigText merges the fields of d into d.Settings.
func (d Definition) buildConfigText() (string, error) {
	settingsText := cmp.Or(strings.TrimSpace(d.Settings), "{}")
	if _, syntaxErrors := jsonc.Parse(jsonc.Source{Text: settingsText}); len(syntaxErrors) > 0 {
		first := syntaxErrors[0]
		return "", &config.InvalidError{Problems: []config.Problem{{File: "Settings", Line: first.Line, Key: first.Key, Message: first.Message, Fix: first.Fix}}}
	}
	var settings map[string]any
	if jsonc.Unmarshal(settingsText, &settings) != nil || settings == nil {
		return "", &config.InvalidError{Problems: []config.Problem{{File: "Settings", Message: "this is not a JSON object", Fix: "Start it with { and end it with }."}}}
	}
	// A block or list of the wrong type is left unchanged, for the loader to report.
	getBlock := func(name string) map[string]any {
		if settings[name] == nil {
			settings[name] = map[string]any{}
		}
		if block, ok := settings[name].(map[string]any); ok {
			return block
		}
		return map[string]any{}
	}
	if d.Model != "" {
		getBlock("runtime")["model"] = d.Model
	}
	if d.Name != "" || (d.Dir == "" && getBlock("agent")["name"] == nil) { // the default would be the name of the temporary directory
		getBlock("agent")["name"] = cmp.Or(d.Name, "Agent")
	}
	for key, rules := range map[string][]string{"allow": d.Allow, "ask": d.Ask} {
		for _, rule := range rules {
			permissions := getBlock("permissions")
			if list, ok := permissions[key].([]any); ok || permissions[key] == nil {
				permissions[key] = append(list, rule)
			}
		}
	}
	text, err := json.Marshal(settings)
	return string(text), err
}
