package toolset

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/tools/recall"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
)

// ForGroup keeps the tools that only read, Remember, Forget, and those in tools.allowedInGroups, because anyone in a group can ask.
func (t *Toolbox) ForGroup(kit turn.Toolset) turn.Toolset {
	allowed := append([]string{recall.RememberTool, "Forget"}, t.Config.Tools.AllowedInGroups...)
	withheld := func(one tool.Tool) bool {
		listed := func(name string) bool { return slices.Contains(allowed, name) }
		return one.Spec().Effect != tool.Read && !listed("*") && !listed(one.Spec().Name) && !slices.ContainsFunc(executor.GetAliases(one), listed)
	}
	return kit.Exclude(" group", withheld)
}
