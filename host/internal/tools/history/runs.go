package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const defaultRuns = 5

type runArguments struct {
	Query    string `json:"query,omitempty"`
	RunID    string `json:"runId,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
	Limit    int    `json:"limit,omitempty" arg:"unsigned"`
	Action   string `json:"action,omitempty" arg:"hidden" enum:"list,search,inspect"`
	OldRunID string `json:"run_id,omitempty" arg:"hidden"`
}

// runView is what every result says about a run.
type runView struct {
	RunID       string            `json:"runId"`
	At          string            `json:"at"`
	Status      event.Status      `json:"status"`
	FailureKind event.FailureKind `json:"failureKind,omitempty"`
	Channel     string            `json:"channel"`
	Source      string            `json:"source,omitempty"`
	Model       string            `json:"model,omitempty"`
	Effort      string            `json:"effort,omitempty"`
	ToolCalls   int               `json:"toolCalls,omitempty"`
	AnsweredIn  string            `json:"answeredInRun,omitempty"`
	Request     string            `json:"request"`
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func (h history) viewRun(run event.Run, effort, request string) runView {
	return runView{
		RunID: run.ID, At: stamp(run.ReceivedAt), Status: run.Status, FailureKind: run.FailureKind,
		Channel: run.Channel, Source: h.label(run.Source), Model: h.label(run.Model), Effort: effort,
		ToolCalls: run.ToolCalls, AnsweredIn: run.SteeredInto, Request: request,
	}
}

func (h history) runs(ctx context.Context, args runArguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	args.RunID = cmp.Or(args.RunID, args.OldRunID)
	switch {
	case len(args.Query) > maxQueryBytes:
		return tool.Result{}, errLongQuery
	case args.Action == "inspect" && args.RunID == "":
		return tool.Result{}, errors.New("inspect needs a runId; call with no arguments to list runs")
	case args.Action == "search" && args.Query == "":
		return tool.Result{}, errors.New("search needs a query; call with no arguments to list runs")
	case args.RunID != "" && (args.Action == "" || args.Action == "inspect"):
		return h.inspect(call, args)
	}
	return h.searchRuns(ctx, call, args)
}

func (h history) searchRuns(ctx context.Context, call tool.Call, args runArguments) (tool.Result, error) {
	query := termsOf(args.Query)
	bound := binding{runTool, call.ConversationID, query}
	before, err := bound.position(args.Cursor)
	if err != nil {
		return tool.Result{}, err
	}
	limit := min(cmp.Or(args.Limit, defaultRuns), maxPage)
	found, resume, err := search(h.ledger.PastRuns(ctx, pastOf(call), before), query, limit, h.runCandidate)
	if err != nil {
		return tool.Result{}, err
	}
	next := navigation{Guidance: searchGuidance(len(found), resume != 0, "Give a runId to see that run's answer.")}
	if len(found) > 0 {
		next.offer(runTool, "open the first run", given{"runId": found[0].RunID})
	}
	if resume != 0 {
		next.offer(runTool, "older runs", given{"query": args.Query, "limit": args.Limit, "cursor": bound.cursor(resume)})
	}
	return respond(map[string]any{"runs": found}, next)
}

func (h history) runCandidate(run store.PastRun) candidate[runView] {
	fields := func(source, model, request string) []string {
		return []string{run.ID, stamp(run.ReceivedAt), string(run.Status), string(run.FailureKind), run.Channel, run.Effort, source, model, request}
	}
	return candidate[runView]{run.Position, fields(run.Source, run.Model, run.Request), func() ([]string, runView) {
		request := h.text(run.Request)
		view := h.viewRun(run.Run, run.Effort, cut(request, previewBytes))
		return fields(view.Source, view.Model, request), view
	}}
}
