package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	chunkBytes   = 8 << 10
	recordPrefix = "t"
)

type sessionArguments struct {
	Query      string `json:"query,omitempty"`
	Tool       string `json:"tool,omitempty"`
	State      string `json:"state,omitempty" enum:"ok,error,refused,unknown"`
	RunID      string `json:"runId,omitempty"`
	Since      string `json:"since,omitempty" jsonschema:"ISO date or time"`
	Until      string `json:"until,omitempty"`
	RecordID   string `json:"recordId,omitempty"`
	Cursor     string `json:"cursor,omitempty"`
	Action     string `json:"action,omitempty" arg:"hidden" enum:"search,get"`
	ToolCallID string `json:"toolCallId,omitempty" arg:"hidden"`
	Limit      int    `json:"limit,omitempty" arg:"hidden,unsigned"`
}

// callView is what every result says about a tool call.
type callView struct {
	RecordID   string            `json:"recordId"`
	RunID      string            `json:"runId,omitempty"`
	ToolCallID string            `json:"toolCallId"`
	At         string            `json:"at,omitempty"`
	Tool       string            `json:"tool"`
	State      event.ToolOutcome `json:"state"`
	Arguments  string            `json:"arguments,omitempty"`
	Result     string            `json:"result,omitempty"`
}

func (h history) viewCall(use store.ToolUse) callView {
	return callView{
		RecordID: recordPrefix + strconv.FormatInt(use.Seq, 10), RunID: use.RunID, ToolCallID: h.label(use.CallID),
		At: stamp(use.At), Tool: h.label(use.Name), State: use.Outcome,
	}
}

func (h history) toolCalls(ctx context.Context, args sessionArguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	named := args.RecordID != "" || args.ToolCallID != ""
	switch {
	case len(args.Query) > maxQueryBytes:
		return tool.Result{}, errLongQuery
	case args.Action == "get" && !named:
		return tool.Result{}, errors.New("get needs a recordId; search to find one")
	case named && args.Action != "search":
		return h.getCall(ctx, call, args)
	}
	return h.searchCalls(ctx, call, args)
}

func (h history) searchCalls(ctx context.Context, call tool.Call, args sessionArguments) (tool.Result, error) {
	query := termsOf(args.Query)
	bound := binding{sessionTool, call.ConversationID, query, args.Tool, args.State, args.RunID, args.ToolCallID, args.Since, args.Until}
	before, badCursor := bound.position(args.Cursor)
	since, badSince := parseTime("since", args.Since, 0)
	until, badUntil := parseTime("until", args.Until, 1)
	if err := cmp.Or(badCursor, badSince, badUntil); err != nil {
		return tool.Result{}, err
	}
	uses := h.ledger.ToolUses(ctx, store.ToolFilter{
		Past: pastOf(call), RunID: args.RunID, CallID: args.ToolCallID, Name: args.Tool, Outcome: event.ToolOutcome(args.State),
		Since: since, Until: until, Before: before,
	})
	if len(query) == 0 {
		h.cleaner = h.preview(previewBytes)
	}
	found, resume, err := search(uses, query, min(cmp.Or(args.Limit, maxPage), maxPage), h.callCandidate)
	if err != nil {
		return tool.Result{}, err
	}
	next := navigation{Guidance: searchGuidance(len(found), resume != 0, "Give a recordId to read the whole of that call.")}
	if len(found) > 0 {
		next.offer(sessionTool, "read the first call", given{"recordId": found[0].RecordID})
	}
	if resume != 0 {
		next.offer(sessionTool, "older calls", given{
			"action": args.Action, "query": args.Query, "tool": args.Tool, "state": args.State, "runId": args.RunID, "toolCallId": args.ToolCallID,
			"since": args.Since, "until": args.Until, "limit": args.Limit, "cursor": bound.cursor(resume),
		})
	}
	return respond(map[string]any{"calls": found}, next)
}

func (h history) callCandidate(use store.ToolUse) candidate[callView] {
	return candidate[callView]{use.Seq, []string{use.Name, unescaped(use.Arguments), use.Result}, func() ([]string, callView) {
		arguments, result := h.arguments(use.Arguments), h.result(use.Name, use.Result)
		view := h.viewCall(use)
		view.Arguments, view.Result = cut(arguments, previewBytes), cut(result, previewBytes)
		return []string{view.Tool, arguments, result}, view
	}}
}

// parseTime moves a bare date on by days, so that an exclusive bound can include that day.
func parseTime(name, text string, days int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s must be a date (2026-03-01) or a time (2026-03-01T09:00:00Z)", name)
}

func (h history) getCall(ctx context.Context, call tool.Call, args sessionArguments) (tool.Result, error) {
	filter := store.ToolFilter{Past: pastOf(call), RunID: args.RunID, CallID: args.ToolCallID}
	if args.RecordID != "" {
		seq, err := strconv.ParseInt(strings.TrimPrefix(args.RecordID, recordPrefix), 10, 64)
		if err != nil || seq <= 0 {
			return tool.Result{}, notFound("tool call")
		}
		filter = store.ToolFilter{Past: filter.Past, Seq: seq}
	}
	for use, err := range h.ledger.ToolUses(ctx, filter) {
		if err != nil {
			return tool.Result{}, err
		}
		return h.chunk(use, binding{sessionTool, call.ConversationID, use.Seq}, args.Cursor)
	}
	return tool.Result{}, notFound("tool call")
}

// chunk pages through the arguments and then the result, as one run of bytes.
func (h history) chunk(use store.ToolUse, bound binding, cursor string) (tool.Result, error) {
	from, err := bound.position(cursor)
	if err != nil {
		return tool.Result{}, err
	}
	arguments := h.arguments(use.Arguments)
	whole := arguments + h.result(use.Name, use.Result)
	start := int(min(from, int64(len(whole))))
	end := start + len(textutil.Head(whole[start:], chunkBytes))
	divide := min(max(len(arguments), start), end)
	view := h.viewCall(use)
	view.Arguments, view.Result = whole[start:divide], whole[divide:end]

	next := navigation{Guidance: "This is the end of the record."}
	if end < len(whole) {
		next.Guidance = fmt.Sprintf("%d more bytes follow.", len(whole)-end)
		next.offer(sessionTool, "next chunk", given{"recordId": view.RecordID, "cursor": bound.cursor(int64(end))})
	}
	return respond(view, next)
}
