package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/tools"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	defaultMonitorTime = 5 * time.Minute
	// maxListed is how many ended tasks of a kind Jobs lists.
	maxListed = 10
)

// Generation is a Manager as the turns of one config use it.
type Generation struct {
	Manager *Manager
	Config  *config.Config
	// Commands says how Bash and Exec run, and Hold keeps their sandbox open until release is called.
	Commands func() tools.Options
	Hold     func() (release func())
}

// Tools returns the tools that the config switches on.
func (g Generation) Tools() (all []tool.Tool) {
	if g.Config.ProcessJobs.Enabled {
		all = append(all,
			tool.New("Jobs", "List this conversation's background commands, or show one's output so far.", tool.Read, g.list),
			tool.New("JobStop", "Stop a background job.", tool.Execute, g.stopJob))
	}
	if g.Config.Monitors.Enabled {
		all = append(all,
			tool.New("Monitor", "Run a shell command in the background, and be sent its stdout lines as they come. Filter them, line-buffered: a flood stops it.", tool.Execute, g.monitor),
			tool.New("MonitorStop", "Stop a monitor.", tool.Execute, g.stopMonitor))
	}
	return all
}

// ExtendToolset gives Bash and Exec their background argument in a conversation that can be woken, and takes Tools from any other.
func (g Generation) ExtendToolset(req event.Request, kit turn.Toolset) turn.Toolset {
	if !g.Config.ProcessJobs.Enabled {
		return kit
	}
	unused := []string{"Jobs", "JobStop", "Monitor", "MonitorStop"}
	variant := ""
	switch {
	case !g.Manager.canWake(req):
	case kit.Find("Bash") != nil || kit.Find("Exec") != nil:
		unused, variant = nil, " background"
	case kit.Find("Monitor") != nil:
		unused, variant = []string{"JobStop"}, " monitors"
	}
	kit = kit.Exclude(variant, func(one tool.Tool) bool { return slices.Contains(unused, one.Spec().Name) })
	if unused == nil {
		able := turn.Toolset{Tools: tools.WithBackground(g.Commands(), g.startJob)}
		for i, one := range kit.Tools {
			if instead := able.Find(one.Spec().Name); instead != nil {
				kit.Tools[i] = instead
			}
		}
	}
	return kit
}

func (g Generation) startJob(ctx context.Context, call tool.Call, job tools.Job) (tool.Result, error) {
	limit := millis(g.Config.ProcessJobs.MaxRuntimeMs)
	job.Timeout = min(cmp.Or(job.Timeout, limit), limit)
	r, err := g.startCommand(ctx, event.JobKind, call, job)
	if err != nil {
		return tool.Result{}, err
	}
	return begun("job_id", r, job), nil
}

type monitorArguments struct {
	Command     string `json:"command"`
	Description string `json:"description" jsonschema:"What it watches for"`
	TimeoutMS   int    `json:"timeout_ms,omitempty" arg:"unsigned" jsonschema:"Default 300000"`
	Persistent  bool   `json:"persistent,omitempty" jsonschema:"Run for as long as is allowed"`
	Workdir     string `json:"workdir,omitempty"`
}

func (g Generation) monitor(ctx context.Context, args monitorArguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	command, err := g.Commands().For(call).Script(args.Command, args.Workdir)
	if err != nil {
		return tool.Result{}, err
	}
	job := tools.Job{Command: command, Text: args.Command, Description: args.Description, Timeout: millis(g.Config.Monitors.PersistentMaxRuntimeMs)}
	if !args.Persistent {
		job.Timeout = min(cmp.Or(millis(args.TimeoutMS), defaultMonitorTime), millis(g.Config.Monitors.MaxRuntimeMs))
	}
	r, err := g.startCommand(ctx, event.MonitorKind, call, job)
	if err != nil {
		return tool.Result{}, err
	}
	return begun("monitor_id", r, job), nil
}

func begun(idName string, r record, job tools.Job) tool.Result {
	result := map[string]any{idName: r.ID, "state": r.State, "started_at": nil, "timeout_ms": job.Timeout.Milliseconds()}
	if !r.StartedAt.IsZero() {
		result["started_at"] = r.StartedAt.Format(time.RFC3339)
	}
	return tool.Result{Text: jsonutil.Format(result)}
}

func (g Generation) stopJob(ctx context.Context, args struct {
	ID string `json:"job_id"`
}) (tool.Result, error) {
	return g.stop(ctx, tool.CallOf(ctx), args.ID)
}

func (g Generation) stopMonitor(ctx context.Context, args struct {
	ID string `json:"monitor_id"`
}) (tool.Result, error) {
	return g.stop(ctx, tool.CallOf(ctx), args.ID)
}

func (g Generation) stop(ctx context.Context, call tool.Call, id string) (tool.Result, error) {
	_, err := g.own(call, id)
	if err == nil {
		err = g.Manager.stopCommand(ctx, id, cancelledByModel)
	}
	if err != nil {
		return tool.Result{}, err
	}
	return g.show(call, id)
}

// own keeps one conversation from seeing or stopping another's commands.
func (g Generation) own(call tool.Call, id string) (store.Task, error) {
	stored, err := g.Manager.Ledger.Task(id)
	isOwn := stored.ConversationID == call.ConversationID && canReadTask(call, stored) && (stored.Kind == event.JobKind || stored.Kind == event.MonitorKind)
	if errors.Is(err, store.ErrNotFound) || (err == nil && !isOwn) {
		err = errors.New("this conversation has no job or monitor with that id; Jobs lists them")
	}
	return stored, err
}

// canReadTask is false for a task that the conversation started under an audience that it no longer has. A task from
// an earlier release has no audience, and belongs to its conversation.
func canReadTask(call tool.Call, stored store.Task) bool {
	r, err := task.Decode[record](stored)
	return err == nil && (r.Origin.Audience == "" || call.Request.Audience.CanRead(r.Origin.Audience))
}

func (g Generation) show(call tool.Call, id string) (tool.Result, error) {
	stored, err := g.own(call, id)
	if err != nil {
		return tool.Result{}, err
	}
	r, rowErr := task.Decode[record](stored)
	report, err := g.Manager.getReport(stored)
	return tool.Result{Text: r.describe(preview(report.Text, g.Config.ProcessJobs.PreviewChars))}, cmp.Or(rowErr, err)
}

func (g Generation) list(ctx context.Context, args struct {
	ID string `json:"id,omitempty"`
}) (tool.Result, error) {
	call := tool.CallOf(ctx)
	if args.ID != "" {
		return g.show(call, args.ID)
	}
	var listed []string
	for _, kind := range kinds {
		tasks, err := g.Manager.Ledger.Tasks(store.TaskFilter{Kind: kind, ConversationID: call.ConversationID})
		if err != nil {
			return tool.Result{}, err
		}
		for i, one := range tasks {
			if (i < maxListed || one.EndedAt.IsZero()) && canReadTask(call, one) {
				listed = append(listed, fmt.Sprintf("%s %s: %s", one.ID, one.State, one.Title))
			}
		}
	}
	return tool.Result{Text: cmp.Or(strings.Join(listed, "\n"), "This conversation has none.")}, nil
}
