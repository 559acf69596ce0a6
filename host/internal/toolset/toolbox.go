package toolset

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/sandbox"
	"github.com/mono-agent/mono-agent/host/internal/tools"
	"github.com/mono-agent/mono-agent/host/internal/tools/askuser"
	"github.com/mono-agent/mono-agent/host/internal/tools/history"
	"github.com/mono-agent/mono-agent/host/internal/tools/noderepl"
	"github.com/mono-agent/mono-agent/host/internal/tools/readskill"
	"github.com/mono-agent/mono-agent/host/internal/tools/recall"
	"github.com/mono-agent/mono-agent/host/internal/tools/web"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// maxSentTools is the number of tools past which MCP schemas load on demand.
const maxSentTools = 30

// Options is what a Toolbox is made from.
type Options struct {
	Config  *config.Config
	Sources Sources
	// Extra are an embedder's tools.
	Extra  []tool.Tool
	Ledger *store.Reader
	Memory *memory.Memory
	Redact func(string) string
	Log    *slog.Logger
}

// Toolbox is the prompt and the tools of one config.
type Toolbox struct {
	*Guards
	Options
	Pool *mcp.Pool
	// own are the offered tools that are not an MCP server's.
	own      []tool.Tool
	reserved []string

	mu   sync.Mutex
	last *turn.Toolset
}

// Open makes the workspace and starts the MCP servers in the background.
func Open(options Options) (*Toolbox, error) {
	if err := os.MkdirAll(options.Config.Resolve(options.Config.Runtime.Workspace), 0o750); err != nil {
		return nil, fmt.Errorf("runtime.workspace: %w", err)
	}
	t, err := New(options)
	if err == nil {
		t.Connect(options.Sources.Servers)
	}
	return t, err
}

// New starts nothing and writes nothing. Connect has to follow before the Toolbox is used or closed.
func New(options Options) (*Toolbox, error) {
	cfg := options.Config
	guards, err := NewGuards(cfg, options.Sources.Servers, options.Redact, options.Log)
	if err != nil {
		return nil, err
	}
	t := &Toolbox{Guards: guards, Options: options}
	all := append(t.builtin(artifact.Of(cfg)), options.Extra...)
	// Reserving the names of tools that are switched off too keeps an MCP tool's name the same whatever is offered.
	t.reserved = []string{mcp.SearchTool(nil).Spec().Name}
	for _, one := range all {
		name := one.Spec().Name
		if slices.Contains(t.reserved, name) {
			return nil, fmt.Errorf("two tools are named %s; rename one", name)
		}
		t.reserved = append(t.reserved, name)
		if policy.Offered(cfg.Tools.AllowedTools, cfg.Tools.DisallowedTools, name, false) {
			t.own = append(t.own, one)
		}
	}
	return t, nil
}

// Connect starts servers in the background.
func (t *Toolbox) Connect(servers []mcp.Server) {
	cfg, saved := t.Config, artifact.Of(t.Config)
	var claiming []string
	if cfg.Continuations.Enabled {
		claiming = cfg.Tools.ContinuationServers
	}
	t.Pool = mcp.Start(mcp.Options{
		Servers: servers, Env: t.Env, Dir: t.Dir,
		Confine:     func(outputDir string) mcp.Confinement { return t.Sandbox.Server(outputDir) },
		CallTimeout: millis(cfg.Tools.MCPCallTimeoutMs), MaxCallTime: millis(cfg.Tools.MCPCallMaxTotalTimeoutMs),
		RequestContextServers: cfg.Tools.MCPRequestContextServers,
		ContinuationServers:   claiming,
		OutputDir:             func(runID string) string { return filepath.Join(saved.RunDir(runID), "mcp") },
		AttachmentsRoot:       saved.Attachments(),
		Reserved:              t.reserved, Log: t.Log, Redact: t.Redact,
	})
}

func millis(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }

func (t *Toolbox) builtin(saved artifact.Folder) []tool.Tool {
	all := tools.Builtin(tools.Options{Workspace: t.Workspace, Env: t.Env, GetFileScope: t.GetFileScope, Spill: saved.Spill, Redact: t.Redact})
	if repl, hasNode := noderepl.Tool(noderepl.Options{Dir: t.Dir, Env: t.Env, GetFileScope: t.GetFileScope, Spill: saved.Spill, Redact: t.Redact}); hasNode {
		all = append(all, repl)
	}
	all = append(all, web.Tools(web.Options{
		Config: t.Config.Tools.Web, Getenv: t.Config.Getenv, Network: t.Sandbox.Network(), CheckHost: t.Policy.CheckHost,
		Env: t.Env, Dir: t.Dir, Wrap: t.Sandbox.Wrap, Spill: saved.Spill, Redact: t.Redact,
	})...)
	all = append(append(all, askuser.Tool()), history.Tools(t.Ledger, t.Redact)...)
	all = slices.Concat(all, recall.Tools(t.Config.Memory, t.Memory), t.chatReplyFileTools(), t.telegramTools(), t.slackTools())
	if reader, needed := readskill.Tool(t.Sources.Skills); needed {
		all = append(all, reader)
	}
	return all
}

// Kit is what an ordinary turn works with. The first turns wait, for a bounded time, until each MCP server has been tried.
func (t *Toolbox) Kit(ctx context.Context) turn.Toolset {
	t.Pool.Ready(ctx)
	kit := t.Tools()
	kit.System = t.Sources.Persona.System(t.Dir, t.Sources.Skills.Prompt())
	for _, text := range t.Sources.Skills.Warnings() {
		kit.Warnings = append(kit.Warnings, event.Warning{Code: "skill", Text: text})
	}
	for _, server := range t.Pool.Statuses() {
		if server.State == mcp.Failed || (server.State == mcp.Connecting && ctx.Err() == nil) {
			kit.Warnings = append(kit.Warnings, event.Warning{Code: "mcp_init_failed", Text: "MCP server " + server.Name + " is not available: " + cmp.Or(server.Cause, "it has not answered yet")})
		}
	}
	if state := t.Sandbox.State(); state.Effective == sandbox.Unsafe {
		kit.Warnings = append(kit.Warnings, event.Warning{Code: "sandbox_unsafe", Text: "Commands run UNCONFINED: " + state.Cause + ". " + state.Fix})
	}
	return kit
}

// Tools returns a Kit with the tools alone, as they are now.
func (t *Toolbox) Tools() turn.Toolset {
	external, version := t.Pool.Tools()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last != nil && t.last.Version == version {
		return *t.last
	}
	lists := t.Config.Tools
	knownNames := slices.Clone(t.reserved)
	for _, externalTool := range slices.Concat(external, t.Pool.Hidden()) {
		knownNames = append(knownNames, externalTool.Spec().Name)
	}
	external = slices.DeleteFunc(slices.Clone(external), func(one mcp.Tool) bool {
		return !policy.Offered(lists.AllowedTools, lists.DisallowedTools, one.Spec().Name, true, one.Aliases()...)
	})
	t.last = &turn.Toolset{Tools: slices.Clone(t.own), Version: version}
	into := &t.last.Tools
	if len(t.own)+len(external) > maxSentTools && len(external) > 0 {
		t.last.Tools, into = append(t.last.Tools, mcp.SearchTool(external)), &t.last.Deferred
	}
	for _, one := range external {
		*into = append(*into, one)
	}
	t.last.WithheldNames = slices.DeleteFunc(knownNames, func(name string) bool { return t.last.Find(name) != nil })
	return *t.last
}

// ServerStatuses describes each MCP server.
func (t *Toolbox) ServerStatuses() []client.MCPServer {
	servers := []client.MCPServer{}
	for _, server := range t.Pool.Statuses() {
		servers = append(servers, client.MCPServer{Name: server.Name, State: string(server.State), Tools: server.Tools, Cause: server.Cause})
	}
	return servers
}

// Knows reports whether a name is that of a built-in tool, offered or not, or of a connected server's tool.
func (t *Toolbox) Knows(name string) bool {
	external, _ := t.Pool.Tools()
	return slices.Contains(t.reserved, name) || slices.ContainsFunc(slices.Concat(external, t.Pool.Hidden()), func(one mcp.Tool) bool {
		return one.Spec().Name == name || slices.Contains(one.Aliases(), name)
	})
}

// EndRun releases what tools kept for a run.
func (t *Toolbox) EndRun(runID string) {
	for _, one := range t.own {
		if scoped, ok := one.(tool.RunScoped); ok {
			scoped.EndRun(runID)
		}
	}
	t.Pool.EndRun(runID)
}

// Close ends the MCP servers and the sandbox's proxy.
func (t *Toolbox) Close() error {
	t.Pool.Close()
	return t.Sandbox.Close()
}
