package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	agentTool = "Agent"
	// maxAnswersBytes is shared evenly by the children of one call.
	maxAnswersBytes = 128 << 10
)

// Runs is the part of the conversation manager that runs children.
type Runs interface {
	Delegate(event.Request) (event.Run, error)
	Release(ids []string, atOnce int)
	Join(ctx context.Context, parentID, id string) (event.Run, error)
}

// Options is what the Agent tool works with. Its functions are first called by a turn.
type Options struct {
	Config *config.Config
	Ledger *store.Ledger
	Runs   Runs
	Roster func() Roster
	// Warnings describes the files that Roster omits.
	Warnings func() []string
	Redact   func(string) string
}

// Agent is the Agent tool. It only reads: each call of a child is decided and recorded by itself,
// and running the tool again after a crash joins the children that it had.
type Agent struct {
	tool.Tool
	Options
	// warnOnce limits Warnings to the first run.
	warnOnce sync.Once
}

type arguments struct {
	job
	Jobs []job `json:"jobs,omitempty" jsonschema:"Several tasks to run side by side, instead of prompt."`
}

// NewAgent returns the Agent tool.
func NewAgent(options Options) *Agent {
	a := &Agent{Options: options}
	a.Tool = tool.New(agentTool, "Hand a self-contained task to a subagent, and wait for its answer.", tool.Read, a.run)
	return a
}

// Delegates implements turn.Delegator.
func (*Agent) Delegates() {}

func (a *Agent) run(ctx context.Context, args arguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	jobs := args.Jobs
	if len(jobs) == 0 {
		jobs = []job{args.job}
	} else if args.Prompt != "" {
		return tool.Result{}, errors.New("give either prompt or jobs, and not both")
	}
	for i := range jobs {
		jobs[i].inherit(args.job)
	}
	children, err := a.start(call, jobs)
	if err != nil {
		return tool.Result{}, err
	}
	ids := make([]string, len(children))
	for i, child := range children {
		ids[i] = child.RunID
	}
	a.Runs.Release(ids, a.Config.Subagents.MaxConcurrent)
	return a.collect(ctx, call, children)
}

// inherit makes what stands beside jobs the default of each.
func (j *job) inherit(shared job) {
	if j.Name == "" && j.Type == "" && j.SystemPrompt == "" {
		j.Name, j.Type, j.SystemPrompt = shared.Name, shared.Type, shared.SystemPrompt
	}
	if j.Effort = cmp.Or(j.Effort, shared.Effort); len(j.Tools) == 0 {
		j.Tools = shared.Tools
	}
}

// start accepts all of a call's children or none, unless an earlier host has.
func (a *Agent) start(call tool.Call, jobs []job) ([]event.SubagentStarted, error) {
	earlier, err := factsOf[event.SubagentStarted](a.Ledger, call.RunID)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(earlier, func(one event.SubagentStarted) bool { return one.CallNumber == call.Number }); at >= 0 {
		return earlier[at:], nil
	}
	if limit := a.Config.Subagents.MaxPerTurn; len(earlier)+len(jobs) > limit {
		return nil, fmt.Errorf("subagents.maxPerTurn is %d and this run has started %d; ask for fewer, or do the work yourself", limit, len(earlier))
	}
	requests := make([]event.Request, len(jobs))
	for i, asked := range jobs {
		if requests[i], err = a.request(call, asked); err != nil && len(jobs) > 1 {
			err = fmt.Errorf("no job was started, because of job %d: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
	}
	children, facts := make([]event.SubagentStarted, len(jobs)), make([]event.Fact, len(jobs))
	for i, req := range requests {
		req.ConversationID = store.ChildConversation(call.RunID, fmt.Sprintf("%d.%d", call.Number, i))
		req.DedupeKey = req.ConversationID
		run, err := a.Runs.Delegate(req)
		if err != nil {
			return nil, err
		}
		children[i] = event.SubagentStarted{RunID: run.ID, Agent: req.Source, Description: oneLine(jobs[i].Description), CallID: call.ID, CallNumber: call.Number, Job: i}
		facts[i] = children[i]
	}
	_, err = a.Ledger.Append(store.Entry{RunID: call.RunID, Facts: facts})
	return children, err
}

func (a *Agent) collect(ctx context.Context, call tool.Call, children []event.SubagentStarted) (tool.Result, error) {
	result, parts := tool.Result{IsError: true}, make([]string, len(children))
	for i, child := range children {
		if len(children) > 1 {
			call.Progress(fmt.Sprintf("waiting for subagent %d of %d", i+1, len(children)))
		}
		run, err := a.Runs.Join(ctx, call.RunID, child.RunID)
		switch {
		case errors.Is(err, channel.ErrNotFound):
			parts[i] = "The subagent has ended, and its record is past retention. Check what it did before repeating it."
		case err != nil:
			return tool.Result{}, err
		case run.Status == event.Succeeded:
			parts[i], result.IsError = cmp.Or(textutil.Middle(run.Text, maxAnswersBytes/len(children)), "The subagent ended with an empty answer."), false
		case run.ToolCalls > 0:
			parts[i] = fmt.Sprintf("The subagent did not finish: %s. Its %d tool calls were not undone.", run.Error, run.ToolCalls)
		default:
			parts[i] = fmt.Sprintf("The subagent did not finish: %s.", run.Error)
		}
		if len(children) > 1 {
			parts[i] = fmt.Sprintf("[Job %d, %s: %s]\n%s", i+1, child.Agent, cmp.Or(run.Status, "unknown"), parts[i])
		}
	}
	result.Text = strings.Join(parts, "\n\n")
	return result, nil
}

func factsOf[F event.Fact](ledger *store.Ledger, runID string) (facts []F, _ error) {
	events, err := ledger.Events(store.EventFilter{RunID: runID})
	for _, one := range events {
		if fact, ok := one.Fact.(F); ok {
			facts = append(facts, fact)
		}
	}
	return facts, err
}
