package generation

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/tools/title"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
)

func (g *Generation) collectAddedTools() (addedTools []tool.Tool, _ error) {
	for _, extension := range g.dependencies.Extensions {
		if extension.Tools != nil {
			tools, err := extension.Tools(g)
			if err != nil {
				return nil, err
			}
			addedTools = append(addedTools, tools...)
		}
	}
	return append(addedTools, g.dependencies.Tools...), nil
}

// validateAllowedTools rejects an unknown tool name in a config that is defined in code, which `validate` never sees.
// It accepts any name if there are MCP servers, whose tools are not known yet.
func (g *Generation) validateAllowedTools() error {
	if !g.Config.InCode() || len(g.Toolbox.Sources.Servers) > 0 {
		return nil
	}
	for _, name := range g.Config.Tools.AllowedTools {
		if name != "*" && !g.Toolbox.Knows(name) && !config.IsBuiltinTool(name) {
			return fmt.Errorf("the policy names %q, and there is no such tool; correct the name, or add the tool to Tools", name)
		}
	}
	return nil
}

// toolsets implements turn.ToolsetProvider.
type toolsets struct {
	*toolset.Toolbox
	generation *Generation
}

// GetToolset is the only source of the tool that proposes config changes.
func (t toolsets) GetToolset(ctx context.Context, req event.Request) turn.Toolset {
	dependencies := t.generation.dependencies
	if req.Channel == event.SelfConfig {
		return dependencies.Editor.Kit(t.Toolbox)
	}
	result := t.Kit(ctx)
	if req.Group {
		result = t.ForGroup(result)
	}
	for _, extension := range dependencies.Extensions {
		if extension.Toolset != nil {
			result = extension.Toolset(t.generation, req, result)
		}
	}
	return result
}

// AddConsoleTools is an Extension.Toolset that adds the title and reply file tools to the runs of the web console.
func AddConsoleTools(g *Generation, req event.Request, result turn.Toolset) turn.Toolset {
	var candidates []tool.Tool
	if req.Channel == event.WebChannel {
		candidates = append(candidates, title.Tool(g.dependencies.Ledger, g.dependencies.Redactor.Text))
	}
	if req.AnswersOnWeb() {
		candidates = append(candidates, g.Toolbox.ReplyFileTools()...)
	}
	lists := g.Config.Tools
	for _, candidate := range candidates {
		if name := candidate.Spec().Name; result.Find(name) == nil && policy.Offered(lists.AllowedTools, lists.DisallowedTools, name, false) {
			result = result.Include(candidate)
		}
	}
	return result
}

// ProjectInstructions adds the workspace's trusted instructions to each turn. The zero value is ready to use.
type ProjectInstructions struct {
	// reportedWarnings is the set of warning texts that a run has already received.
	reportedWarnings sync.Map
}

// AddToToolset is an Extension.Toolset. It warns once about each instruction file that is withheld.
func (p *ProjectInstructions) AddToToolset(g *Generation, req event.Request, result turn.Toolset) turn.Toolset {
	sources := g.Toolbox.Sources
	if sources.Project != "" {
		result.System += "\n\n" + sources.Project
	}
	if req.Parent != nil {
		return result
	}
	for _, text := range sources.Withheld {
		if _, isReported := p.reportedWarnings.LoadOrStore(text, true); !isReported {
			result.Warnings = append(slices.Clip(result.Warnings), event.Warning{Code: "project_context", Text: text})
		}
	}
	return result
}
