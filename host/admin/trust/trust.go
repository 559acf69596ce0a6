// Package trust remembers which commands the owner has agreed to let each agent folder launch, and which instructions it may load.
// The record is under the home folder, because a folder that came from elsewhere could vouch for itself.
package trust

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/toolset/bundle"
	"github.com/mono-agent/mono-agent/host/internal/toolset/project"
	"github.com/mono-agent/mono-agent/host/secret"
)

// Folder is one agent folder, as seen from one home folder.
type Folder struct {
	// Pending describes what the folder would launch or load and the owner has not yet agreed to. It is untrusted text.
	Pending []string
	// Launches says that some of it is the config's own, which a host launches whether or not it is trusted.
	// Bundles' commands and the workspace's instructions a host leaves out.
	Launches bool
	// Diff shows pending instructions against those that were last trusted.
	Diff string
	// Unreadable says why the workspace's instructions cannot be trusted as they are. That stops nothing else.
	Unreadable error

	record       project.Record
	commands     []string
	instructions string
}

// Examine lists the MCP servers, hooks, cron checks, channel plugins, outside agents and browser command of a config and its bundles,
// and the workspace's instructions. home must not come from the folder's own .env.
func Examine(cfg *config.Config, home string) (Folder, error) {
	folder := Folder{record: project.OpenRecord(cfg, home)}
	own, err := ownLaunches(cfg)
	if err != nil {
		return Folder{}, err
	}
	bundles, err := bundle.Load(cfg, folder.record.Trusts)
	if err != nil {
		return Folder{}, err
	}
	own = slices.DeleteFunc(own, folder.record.Trusts)
	folder.Launches, folder.commands = len(own) > 0, slices.Concat(own, bundles.Untrusted)
	folder.Pending = slices.Clone(folder.commands)
	found, err := project.Read(cfg)
	if folder.Unreadable = err; found.Text != "" && found.Text != folder.record.Instructions {
		folder.instructions, folder.Diff = found.Text, udiff.Unified("trusted", "now", folder.record.Instructions, found.Text)
		what := "new"
		if folder.record.Instructions != "" {
			what = "changed"
		}
		folder.Pending = append(folder.Pending, fmt.Sprintf("%s instructions for the model: %s (`mono-agent trust` shows the text)", what, strings.Join(found.Files, ", ")))
	}
	return folder, nil
}

func ownLaunches(cfg *config.Config) (launches []string, _ error) {
	servers, err := mcp.Load(cfg)
	for _, server := range servers {
		if !server.Disabled {
			launches = append(launches, describeServer(server))
		}
	}
	for _, command := range hooks.Commands(cfg.Hooks) {
		launches = append(launches, "hook: "+command)
	}
	for _, job := range cfg.CronJobs() {
		if job.When != "" {
			launches = append(launches, "cron job "+job.ID+": "+job.When)
		}
	}
	if cfg.IsSet("tools.web.fetch.browserCommand") {
		launches = append(launches, "browser: "+cfg.Tools.Web.Fetch.BrowserCommand)
	}
	redactor := secret.NewRedactor(cfg.Secrets())
	for _, plugin := range cfg.Channels.Plugins {
		if plugin.Enabled {
			launches = append(launches, redactor.Text("channel plugin "+plugin.ID+": "+commandLine(plugin.Env, plugin.Command, plugin.Args, plugin.PassEnv)))
		}
	}
	agents := cfg.Providers.Entries["acp"].Agents
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		launches = append(launches, describeAgent(redactor, name, agents[name]))
	}
	return launches, err
}

func describeServer(server mcp.Server) string {
	return "MCP server " + server.Name + ": " + server.Display
}

func describeAgent(redactor secret.Redactor, name string, agent config.ACPAgent) string {
	return redactor.Text("outside agent " + name + ": " + commandLine(nil, agent.Command, agent.Args, agent.PassEnv))
}

// ListUntrustedServers returns the names of the enabled MCP servers of cfg that the owner has not agreed to.
// It omits those of bundles, which are never loaded without trust.
func ListUntrustedServers(cfg *config.Config) (names []string) {
	record := project.RecordOf(cfg)
	servers, _ := mcp.Load(cfg) // The caller reports a broken file when it loads the servers.
	for _, server := range servers {
		if !server.Disabled && !record.Trusts(describeServer(server)) {
			names = append(names, server.Name)
		}
	}
	return names
}

// CheckRoute returns an error if route launches an outside agent that the owner has not agreed to.
func CheckRoute(cfg *config.Config, route config.Route) error {
	name := strings.TrimPrefix(route.Ref, "acp:")
	if route.Wire != config.WireACP || project.RecordOf(cfg).Trusts(describeAgent(secret.NewRedactor(cfg.Secrets()), name, route.Agent)) {
		return nil
	}
	return fmt.Errorf("%s was not started, because its command is not trusted; review it with `mono-agent trust`", route.Ref)
}

// commandLine has the variables too, since one such as NODE_OPTIONS decides what runs.
func commandLine(env map[string]string, command string, args, passEnv []string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, name+"="+env[name])
	}
	words = slices.Concat(words, []string{command}, args)
	for i, word := range words {
		if strings.ContainsAny(word, " \"") {
			words[i] = strconv.Quote(word)
		}
	}
	if len(passEnv) > 0 {
		words = append(words, "(given "+strings.Join(passEnv, ", ")+")")
	}
	return strings.Join(words, " ")
}

// Trust records the owner's agreement to what is pending, as it was when it was examined.
func (f Folder) Trust() error {
	return f.record.Add(slices.Concat(f.commands, bundle.ListGuardKeys(f.commands)), f.instructions)
}

// Revoke takes back all that the owner has agreed to for an agent.
func Revoke(cfg *config.Config, home string) error { return project.OpenRecord(cfg, home).Forget() }
