package tui

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/registry"
	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

const logLines = 500

// neighbour is an agent on this machine, as last surveyed.
type neighbour struct {
	registry.Agent
	config config.Options
	// info is the host's own, or else what the folder tells.
	info   client.Info
	status service.Status
	// log is read only for the agent under the cursor.
	log browse.Document
}

// up reports whether there is anything to stop.
func (n neighbour) up() bool { return n.Info != nil || n.status.Manager != "" }

// survey runs in the background. The agent that is open is listed even if it keeps out of the registry.
func (v *agents) survey(own client.Info, logOf string) []neighbour {
	listed := registry.List(v.ctx, v.home)
	if !slices.ContainsFunc(listed, func(agent registry.Agent) bool { return agent.ConfigPath == own.ConfigPath }) {
		agent := registry.Agent{Label: own.Label, SourceID: own.SourceID, ConfigPath: own.ConfigPath}
		if info, err := v.host.Info(v.ctx); err == nil {
			agent.Info = &info
		}
		listed = slices.Insert(listed, 0, agent)
	}
	all := make([]neighbour, len(listed))
	var probes sync.WaitGroup
	for i, agent := range listed {
		all[i] = neighbour{Agent: agent, config: config.Options{Path: agent.ConfigPath, Environ: v.config.Environ}}
		if agent.ConfigPath == own.ConfigPath {
			all[i].config = v.config
		}
		probes.Go(func() { v.probe(&all[i], agent.ConfigPath == logOf) })
	}
	probes.Wait()
	return all
}

func (v *agents) probe(n *neighbour, withLog bool) {
	if n.Info != nil {
		n.info = *n.Info
	} else {
		n.info = stoppedInfo(n.config, client.Info{Label: n.Label, SourceID: n.SourceID, ConfigPath: n.ConfigPath}, v.now())
	}
	managed, err := service.For(n.config)
	if err != nil {
		n.log.Add("", sentence(err.Error()), browse.Bad)
		return
	}
	if n.Info == nil {
		n.status = managed.Status(v.ctx)
	}
	if withLog {
		n.log = readLog(managed)
	}
}

func readLog(managed *service.Service) browse.Document {
	var d browse.Document
	lines, err := managed.Tail(logLines)
	switch {
	case err != nil:
		d.Add("", sentence(err.Error()), browse.Bad)
	case len(lines) == 0:
		d.Add("", "There is no log. One is kept while the agent runs in the background.", browse.Muted)
	}
	for _, line := range lines {
		d.Add("", line, logTone(line))
	}
	return d
}

// stoppedInfo is what the config and the ledger tell of an agent that no host speaks for. Either may be unreadable.
func stoppedInfo(options config.Options, info client.Info, now time.Time) client.Info {
	stateDir, err := config.FindStateDir(options.Path)
	if err != nil {
		return info
	}
	cfg, err := config.Load(options)
	if err != nil {
		cfg = &config.Config{Dir: filepath.Dir(stateDir), Path: filepath.Join(filepath.Dir(stateDir), config.FileName)}
		if path, err := filepath.Abs(options.Path); err == nil && path != cfg.Dir {
			cfg.Path = path
		}
	}
	info.Label, info.SourceID = cmp.Or(info.Label, cfg.Traceability.SourceLabel, cfg.DisplayName()), cmp.Or(info.SourceID, cfg.SourceID())
	info.ConfigPath, info.Workspace, info.Model, info.Mode = cfg.Path, cfg.Resolve(cfg.Runtime.Workspace), cfg.Runtime.Model, cfg.Permissions.Mode
	for _, fallback := range cfg.Runtime.Fallbacks {
		info.Routes = append(info.Routes, fallback.Model)
	}
	info.Today = client.Spend{BudgetTokens: cfg.Budget.DailyTokens, BudgetUSD: cfg.Budget.DailyUSD}
	if name := cfg.Runtime.Session.RolloverTimezone; name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			now = now.In(zone)
		}
	}
	if ledger, err := hostreplay.Open(stateDir); err == nil {
		defer ledger.Close()
		today, _ := ledger.SpendSince(time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location()))
		info.Today.Tokens, info.Today.CostUSD = today.Tokens, today.CostUSD
		info.LastSeq, _ = ledger.LastSeq()
	}
	return info
}
