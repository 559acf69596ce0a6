package operator

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/channels"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/generation"
	"github.com/mono-agent/mono-agent/host/internal/health"
	"github.com/mono-agent/mono-agent/host/internal/task/continuation"
	"github.com/mono-agent/mono-agent/host/internal/task/goal"
	"github.com/mono-agent/mono-agent/host/internal/traces"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

// InfoSource collects the state of a host.
type InfoSource struct {
	Version     string
	StartedAt   time.Time
	Generations *generation.Holder
	Channels    *channels.Set
	Agent       *conversation.Manager
	Broker      *approval.Broker
	Health      *health.Monitor
	Ledger      *store.Ledger
	ListNotices func() []string
	Redactor    secret.Redactor
	Now         func() time.Time
}

// GetInfo returns the response of GET /v1/info.
func (s InfoSource) GetInfo() (client.Info, error) {
	g := s.Generations.Get()
	cfg := g.Config
	info := client.Info{
		Schema: client.InfoSchema, PID: os.Getpid(), Version: s.Version, StartedAt: s.StartedAt, Goroutines: runtime.NumGoroutine(),
		Label: cmp.Or(cfg.Traceability.SourceLabel, cfg.DisplayName()), SourceID: cfg.SourceID(),
		ConfigPath: cfg.Path, Workspace: cfg.Resolve(cfg.Runtime.Workspace), Health: "ok", Routes: cfg.NamedRoutes(),
		Model: cfg.Runtime.Model, Effort: cfg.Runtime.Effort, Channels: s.Channels.GetStatuses(cfg), Waiting: s.Broker.CountPending(),
	}
	for _, fallback := range cfg.Runtime.Fallbacks {
		info.Fallbacks = append(info.Fallbacks, fallback.Model)
	}
	addToolInfo(g, &info)
	info.Notices = s.ListNotices()
	for name, status := range info.Channels {
		status.Detail = s.Redactor.Text(status.Detail)
		if info.Channels[name] = status; status.State != channel.Running && status.State != channel.Disabled {
			info.Health = "degraded"
		}
	}
	info.Runs.Running, info.Runs.Queued = s.Agent.CountRuns()
	if g.Memory != nil {
		info.Memory = new(client.MemoryHealth(g.Memory.Health()))
	}
	err := s.addLedgerCounts(g, &info)
	if errors.Is(err, store.ErrDamaged) { // reported in Problems
		err = nil
	}
	if info.Problems = s.Health.ListProblems(context.Background()); len(info.Problems) > 0 {
		info.Health = "degraded"
	}
	return info, err
}

// addLedgerCounts sets the fields of info that are read from the ledger.
func (s InfoSource) addLedgerCounts(g *generation.Generation, info *client.Info) (err error) {
	if info.Deliveries.Pending, info.Deliveries.Failed, err = s.Ledger.CountPosts(s.Now().AddDate(0, 0, -7)); err != nil {
		return err
	}
	if info.Tasks, err = s.Ledger.CountActiveTasks(event.JobKind, event.MonitorKind, continuation.Kind, goal.Kind); err != nil {
		return err
	}
	for _, exporter := range traces.Exporters(g.Config, s.Redactor) {
		backlog, err := exporter.Backlog(s.Ledger.Reader)
		if err != nil {
			return err
		}
		info.Traces = append(info.Traces, client.TraceExport{
			Endpoint: exporter.Endpoint, Project: exporter.Project, Content: exporter.SendsContent(), Waiting: len(backlog.Runs), Error: backlog.Error,
		})
	}
	today, err := g.Runner.GetSpendToday()
	if err != nil {
		return err
	}
	info.Today = client.Spend{Tokens: today.Tokens, CostUSD: today.CostUSD, BudgetTokens: g.Config.Budget.DailyTokens, BudgetUSD: g.Config.Budget.DailyUSD}
	info.LastSeq, err = s.Ledger.LastSeq()
	return err
}

func addToolInfo(g *generation.Generation, info *client.Info) {
	info.Mode, info.Sandbox = g.Config.Permissions.Mode, g.Toolbox.Sandbox.State().Effective
	info.Tools, info.Skills, info.MCP = []string{}, []client.Skill{}, g.Toolbox.ServerStatuses()
	toolset := g.Toolbox.Tools()
	for _, offered := range slices.Concat(toolset.Tools, toolset.Deferred) {
		info.Tools = append(info.Tools, offered.Spec().Name)
	}
	for _, skill := range g.Toolbox.Sources.Skills.List() {
		info.Skills = append(info.Skills, client.Skill(skill))
	}
	allowed := g.Config.TUI.RequestToolEnvironment
	info.ToolEnvironment = &client.ToolEnvironment{AllowedKeys: append([]string{}, allowed.AllowedKeys...), AllowPathPrepend: allowed.AllowPathPrepend}
}
