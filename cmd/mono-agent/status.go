package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) statusCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:     "status",
		Short:   "Show whether the agent is running, and how it is doing",
		Long:    "Show the running agent's model, channels, runs and spending, or why its service cannot start. The exit code is 1 unless it is running.",
		Example: "  mono-agent status --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.status(command.Context()) },
	})
}

func (a *app) status(ctx context.Context) error {
	agent, err := service.For(a.configOptions())
	if err != nil {
		return err
	}
	status := agent.Status(ctx)
	stateDir, err := config.FindStateDir(a.configPath)
	if err != nil && status.Manager == "" { // a service outlives its folder
		return err
	}
	if a.json {
		a.out.json(statusJSON(agent, status, a.otherAgents(ctx, stateDir)))
	} else {
		a.showStatus(agent, status)
	}
	a.warnFindings(status, agent.Findings(status))
	if status.Info == nil {
		return errShown
	}
	return nil
}

// instance is a running agent in JSON. Logs and Service are null for one in the foreground.
type instance struct {
	*client.Info
	Logs    map[string]string `json:"logs"`
	Service *service.Status   `json:"service"`
}

func statusJSON(agent *service.Service, status service.Status, others []client.Info) map[string]any {
	result := map[string]any{"ok": status.Info != nil, "instance": nil, "others": others}
	switch status.State {
	case service.Running:
		result["instance"] = instance{status.Info, map[string]string{"stdout": agent.LogPath(), "stderr": agent.LogPath()}, &status}
	case service.Foreground:
		result["instance"] = instance{Info: status.Info}
	case service.Starting:
		result["error"] = failure{Code: "service-starting", Message: "the service is starting"}
	case service.Failing:
		result["error"] = failure{Code: "service-failing", Message: status.Error}
	}
	return result
}

func (a *app) showStatus(agent *service.Service, status service.Status) {
	switch status.State {
	case service.Stopped:
		a.out.line("The agent is not running. Start it with %s.", a.out.Code.Render("mono-agent start"))
		return
	case service.Foreground:
		a.showInfo(*status.Info)
		a.out.field("service", "none: the agent is running in the foreground")
		return
	case service.Running:
		a.showInfo(*status.Info)
	case service.Starting:
		a.out.line("The agent is %s.", a.out.Warning.Render("starting"))
	case service.Failing:
		a.out.line("The agent is %s.", a.out.Error.Render("not answering"))
		a.out.field("error", status.Error)
	}
	switch status.Manager {
	case "":
		return
	case service.Detached:
		a.out.field("service", "a detached process, which does not survive a reboot")
	default:
		a.out.field("service", string(status.Manager)+", "+status.Name)
	}
	a.out.field("log", agent.LogPath())
}

// warnFindings leaves out what the status has said already.
func (a *app) warnFindings(status service.Status, findings []service.Finding) {
	for _, finding := range findings {
		if !finding.Broken && (status.Info == nil || !slices.Contains(status.Info.Notices, finding.String())) {
			a.err.warning(finding.String())
		}
	}
}

// otherAgents returns the other agents that are running on this machine.
func (a *app) otherAgents(ctx context.Context, stateDir string) []client.Info {
	others := []client.Info{}
	for _, agent := range registry.List(ctx, a.home()) {
		if agent.Info != nil && agent.StateDir != stateDir {
			others = append(others, *agent.Info)
		}
	}
	return others
}

func (a *app) showInfo(info client.Info) {
	out := a.out
	health := out.Success.Render("running")
	if info.Health != "ok" {
		health = out.Warning.Render("running, " + info.Health)
	}
	out.line("%s is %s %s", out.Title.Render(theme.Plain(info.Label)), health,
		out.Muted.Render(fmt.Sprintf("(pid %d, since %s)", info.PID, info.StartedAt.Local().Format(time.DateTime))))
	for _, problem := range info.Problems {
		out.hanging(out.Warning.Render(fmt.Sprintf("  %-14s", "problem")), problem.Cause)
		out.field("fix", problem.Fix)
	}
	out.field("model", strings.Join(append([]string{transcript.Route(info.Model)}, info.Fallbacks...), ", then "))
	for _, name := range slices.Sorted(maps.Keys(info.Channels)) {
		if status := info.Channels[name]; status.State != channel.Disabled || status.Detail != "" {
			out.field(theme.Line(name, 32), strings.TrimSpace(fmt.Sprintf("%s  %s\n%s", status.State, status.URL, status.Detail)))
		}
	}
	for _, server := range info.MCP {
		out.field("mcp", strings.TrimSpace(fmt.Sprintf("%s: %s, %d tools\n%s", server.Name, server.State, server.Tools, server.Cause)))
	}
	if health := info.Memory; health != nil {
		out.field("memory", strings.TrimSpace(fmt.Sprintf("%s, %s\n%s", cmp.Or(health.Mode, health.Backend), health.Status, strings.Join(health.Issues, ", "))))
	}
	for _, export := range info.Traces {
		out.field("traces", tracesText(export))
	}
	out.field("permissions", info.Mode+", sandbox "+info.Sandbox)
	out.field("runs", fmt.Sprintf("%d running, %d queued, %d waiting for a person", info.Runs.Running, info.Runs.Queued, info.Waiting))
	if len(info.Tasks) > 0 {
		out.field("tasks", tasksText(info.Tasks))
	}
	if posts := info.Deliveries; posts.Failed > 0 {
		out.field("delivery", fmt.Sprintf("%d pending, %d failed; see `mono-agent runs list --delivery failed` and `runs retry`", posts.Pending, posts.Failed))
	} else {
		out.field("delivery", fmt.Sprintf("%d pending, none failed", posts.Pending))
	}
	out.field("today", spendText(info.Today))
	for _, notice := range info.Notices {
		out.hanging(out.Warning.Render(fmt.Sprintf("  %-14s", "notice")), notice)
	}
}

func tracesText(export client.TraceExport) string {
	text := export.Endpoint + ", project " + export.Project
	if export.Content {
		text += ", with content"
	}
	if export.Error != "" {
		text += fmt.Sprintf("\n%s waiting: %s", transcript.Count(export.Waiting, "run"), export.Error)
	}
	return text
}

func tasksText(counts map[string]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, transcript.Count(counts[kind], kind))
	}
	return strings.Join(parts, ", ")
}

func spendText(today client.Spend) string {
	tokens, cost := fmt.Sprint(today.Tokens), fmt.Sprintf("$%.2f", today.CostUSD)
	if today.BudgetTokens > 0 {
		tokens += fmt.Sprintf(" of %d", today.BudgetTokens)
	}
	if today.BudgetUSD > 0 {
		cost += fmt.Sprintf(" of $%.2f", today.BudgetUSD)
	}
	return tokens + " tokens, " + cost
}
