package subagent

import (
	"log/slog"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Extension adds the Agent and Advisor tools to a generation.
type Extension struct {
	Ledger *store.Ledger
	Runs   Runs
	Redact func(string) string
	Log    *slog.Logger
}

// BuildTools implements generation.Extension.Tools.
func (e Extension) BuildTools(g *generation.Generation) (tools []tool.Tool, _ error) {
	if g.Config.Advisor.Model != "" {
		tools = append(tools, Advisor(g.Config, func() *turn.Runner { return g.Runner }))
	}
	if !g.Config.Subagents.Enabled {
		return tools, nil
	}
	roster, err := Load(g.Config)
	warnings := e.logWarnings(roster.AddLocalFiles(g.Config))
	// g.Toolbox, which lists the files of bundles, is set only after this function returns.
	addBundledFiles := sync.OnceFunc(func() {
		warnings = append(warnings, e.logWarnings(roster.AddBundledFiles(g.Config, g.Toolbox.Sources.AgentFiles))...)
	})
	return append(tools, NewAgent(Options{
		Config: g.Config, Ledger: e.Ledger, Redact: e.Redact, Runs: e.Runs,
		Roster: func() Roster {
			addBundledFiles()
			return roster
		},
		Warnings: func() []string {
			addBundledFiles()
			return warnings
		},
	})), err
}

// AdaptToolset implements generation.Extension.Toolset. It must apply last, because a child's toolset is a subset of toolset.
func AdaptToolset(g *generation.Generation, req event.Request, toolset turn.Toolset) turn.Toolset {
	switch {
	case req.Parent != nil:
		return ChildKit(req, toolset, g.Toolbox)
	case g.Config.Subagents.Enabled:
		return ParentKit(req, toolset)
	}
	return toolset
}

func (e Extension) logWarnings(warnings []string) []string {
	for _, warning := range warnings {
		e.Log.Warn("invalid subagent file", "error", warning)
	}
	return warnings
}
