package acp

import (
	"fmt"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/client"
)

// Discovery lists the agents that an editor could be pointed at.
type Discovery struct {
	Schema          string   `json:"schema"`
	BridgeVersion   int      `json:"bridgeVersion"`
	ProtocolVersion int      `json:"protocolVersion"`
	Sources         []Source `json:"sources"`
}

// Source is one agent.
type Source struct {
	SourceID string `json:"sourceId"`
	Label    string `json:"label"`
	// Health is ok, degraded or stopped.
	Health string `json:"health"`
	// Compatible says that --source-id reaches it now. Warnings says why not.
	Compatible bool   `json:"compatible"`
	ConfigPath string `json:"configPath"`
	Workspace  struct {
		// Path is empty while the agent is stopped.
		Path string `json:"path"`
	} `json:"workspace"`
	Constraints struct {
		PromptContent         []string                `json:"promptContent"`
		ClientMCP             bool                    `json:"clientMcp"`
		AdditionalDirectories bool                    `json:"additionalDirectories"`
		ToolEnvironment       *client.ToolEnvironment `json:"toolEnvironment,omitempty"`
	} `json:"constraints"`
	Warnings []string `json:"warnings"`
}

// Discover describes registered agents.
func Discover(agents []registry.Agent) Discovery {
	found := Discovery{Schema: "mono-agent.acp-discovery.v1", BridgeVersion: 1, ProtocolVersion: acp.ProtocolVersionNumber, Sources: []Source{}}
	for _, agent := range agents {
		source := Source{SourceID: agent.SourceID, Label: agent.Label, Health: "stopped", ConfigPath: agent.ConfigPath, Warnings: []string{}}
		source.Constraints.PromptContent = []string{"text", "image", "resource", "resource_link"}
		if info := agent.Info; info != nil {
			source.Health, source.Workspace.Path, source.Constraints.ToolEnvironment = info.Health, info.Workspace, info.ToolEnvironment
		}
		switch {
		case agent.Info == nil:
			source.Warnings = append(source.Warnings, fmt.Sprintf("%v; %s", client.ErrNotRunning, startAdvice))
		case len(Named(agents, agent.SourceID)) > 1:
			source.Warnings = append(source.Warnings, "another running agent has this source id; use --config, or set traceability.sourceId")
		default:
			source.Compatible = true
		}
		found.Sources = append(found.Sources, source)
	}
	return found
}

// Named returns the running agents that have a source id, or with none running, the stopped ones.
func Named(agents []registry.Agent, sourceID string) []registry.Agent {
	var running, stopped []registry.Agent
	for _, agent := range agents {
		switch {
		case agent.SourceID != sourceID:
		case agent.Info != nil:
			running = append(running, agent)
		default:
			stopped = append(stopped, agent)
		}
	}
	if len(running) > 0 {
		return running
	}
	return stopped
}
