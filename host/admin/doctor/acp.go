package doctor

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/provider"
)

func (e examination) agent(route config.Route) (Status, string) {
	command := provider.AgentCommand(e.cfg, route.Agent)
	program, err := process.LookPath(command.Argv[0], command.Dir, command.Env)
	if err != nil {
		return Waiting, "cannot be started: " + err.Error()
	}
	return OK, "is the outside agent " + program + ", and was not started"
}

// outsideAgents says what runtime.routeSafety gives up. Any request can name an agent, so those outside the chain count too.
func (e examination) outsideAgents(section *Section, chain []string) {
	var admitted []string
	for _, ref := range e.cfg.NamedRoutes() {
		switch route, _ := e.cfg.Route(ref); {
		case route.Wire != config.WireACP:
		case route.Refusal == "":
			admitted = append(admitted, ref)
		case !slices.Contains(chain, ref):
			section.warn("%s %s", ref, route.Refusal)
		}
	}
	if len(admitted) == 0 {
		return
	}
	section.warn("runtime.routeSafety is per-route-native, so %s can act with your user's rights", strings.Join(admitted, " and "))
	section.warn("enforced only on calls that an outside agent asks about: permissions, tool lists, PreToolUse hooks, and the protection of the config, .env and paths outside the workspace")
	section.warn("not enforced on an outside agent: the sandbox and its network rules, PostToolUse hooks, runtime.maxTurns and effort, and the budget once its turn has begun; rewind cannot undo its edits")
}
