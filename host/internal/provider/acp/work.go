package acp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	maxSaidBytes = 4 << 20
	// longestCall is the silence allowed while a call runs, which may be a build.
	longestCall = time.Hour
	// settling is how long a pending call waits to be announced, because agents fill in its arguments in later updates.
	settling = 300 * time.Millisecond
)

// work follows the agent through one prompt.
type work struct {
	Agent
	conn       *connection
	supervisor external.Supervisor
	stream     func(event.Delta)

	// text and reasoning are what has been said since the last call. saidBytes counts from the start.
	text, reasoning strings.Builder
	saidBytes       int
	calls           map[sdk.ToolCallId]*call
	// open is the calls that have no result yet, oldest first.
	open      []*call
	callCount int
	answered  bool
	reply     model.Reply
}

func (w *work) run(ctx context.Context, request sdk.PromptRequest) (model.Reply, error) {
	w.conn.send(sdk.AgentMethodSessionPrompt, request)
	response, err := w.follow(ctx)
	if err == nil {
		err = w.conclude(response)
	}
	if err != nil && !w.answered && !errors.Is(err, errGone) {
		w.windUp(ctx, request.SessionId)
	}
	if err == nil {
		// The last words are the answer, even if a call that is still open comes before them in the record.
		w.reply.Message = w.takeSaid()
		return w.reply, w.closeOpenCalls(ctx)
	}
	_ = w.closeOpenCalls(ctx) // the run has its cause of failure
	err = w.explain(ctx, w.conn, err)
	failed, isFailure := errors.AsType[*model.Error](err)
	if !isFailure {
		return model.Reply{}, err
	}
	// Only an agent that has ended its turn in good order, with no call reported, is known to have done nothing.
	if failed.Usage = w.reply.Usage; w.answered && w.callCount == 0 {
		return model.Reply{}, failed
	}
	failed.Message += ". It may have acted already, so the request was not sent again; check what it did before repeating it"
	return model.Reply{}, &external.Unrepeatable{Failure: failed}
}

func (w *work) follow(ctx context.Context) (sdk.PromptResponse, error) {
	limit, advice := w.patience()
	silence := time.NewTimer(limit)
	defer silence.Stop()
	exited := w.conn.alive.Done()
	for {
		var settled <-chan time.Time
		if slices.ContainsFunc(w.open, (*call).isReady) {
			settled = time.After(settling)
		}
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-settled:
			err = w.announceReady()
		case <-exited: // a descendant that has left its group could hold the output open
			exited = nil
			silence.Reset(grace)
		case <-silence.C:
			if err = w.failure(model.Silent, "sent nothing for %v%s", limit, advice); exited == nil {
				err = errGone
			}
		case one := <-w.conn.inbox:
			if one.update == nil && one.permission == nil {
				return w.response(one)
			}
			err = w.take(ctx, one)
			if limit, advice = w.patience(); exited == nil {
				limit = grace
			}
			silence.Reset(limit)
		}
		if err != nil {
			return sdk.PromptResponse{}, err
		}
	}
}

func (w *work) patience() (limit time.Duration, advice string) {
	switch {
	case len(w.open) > 0:
		return longestCall, " during a call"
	case w.saidBytes == 0 && w.callCount == 0:
		return w.FirstToken, "; raise runtime.timeouts.firstTokenMs if it needs longer"
	}
	return w.Idle, "; raise runtime.timeouts.idleMs if it needs longer"
}

func (w *work) response(one arrival) (sdk.PromptResponse, error) {
	if _, refused := errors.AsType[*sdk.RequestError](one.err); one.err != nil {
		w.answered = refused
		return sdk.PromptResponse{}, one.err
	}
	w.answered = true
	return decodeResult[sdk.PromptResponse](sdk.AgentMethodSessionPrompt, one.result)
}

func (w *work) take(ctx context.Context, one arrival) error {
	if one.permission != nil {
		outcome, err := w.decide(ctx, one.permission.RequestPermissionRequest)
		one.permission.answer <- outcome
		return err
	}
	switch update := one.update; {
	case update.AgentMessageChunk != nil:
		return w.say(event.Delta{Text: textOf(update.AgentMessageChunk.Content)})
	case update.AgentThoughtChunk != nil:
		return w.say(event.Delta{Reasoning: textOf(update.AgentThoughtChunk.Content)})
	case update.ToolCall != nil:
		return w.track(ctx, reportOfStart(update.ToolCall), true)
	case update.ToolCallUpdate != nil:
		return w.track(ctx, reportOfUpdate(update.ToolCallUpdate), false)
	case update.UsageUpdate != nil:
		if cost := update.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" {
			w.reply.Usage.CostUSD = max(0, cost.Amount)
		}
	}
	return nil
}

func (w *work) say(piece event.Delta) error {
	if w.saidBytes += len(piece.Text) + len(piece.Reasoning); w.saidBytes > maxSaidBytes {
		return w.failure(model.Unavailable, "wrote more than the limit of %d MiB in one turn", maxSaidBytes>>20)
	}
	if err := w.announceReady(); err != nil {
		return err
	}
	w.text.WriteString(piece.Text)
	w.reasoning.WriteString(piece.Reasoning)
	w.stream(piece)
	return nil
}

func (w *work) takeSaid() event.Message {
	said := event.Message{Role: event.Assistant, Text: strings.TrimSpace(w.text.String()), Reasoning: w.reasoning.String()}
	w.text.Reset()
	w.reasoning.Reset()
	return said
}

func (w *work) conclude(response sdk.PromptResponse) error {
	if used := response.Usage; used != nil {
		usage := &w.reply.Usage
		usage.OutputTokens, usage.CacheReadTokens, usage.CacheWriteTokens = count(&used.OutputTokens), count(used.CachedReadTokens), count(used.CachedWriteTokens)
		// Agents differ on whether inputTokens has the cache in it.
		usage.InputTokens = max(count(&used.InputTokens), count(&used.TotalTokens)-usage.OutputTokens)
	}
	switch response.StopReason {
	case sdk.StopReasonRefusal:
		return w.failure(model.Rejected, "refused the request")
	case sdk.StopReasonCancelled:
		return w.failure(model.Unavailable, "gave up its turn, though the run was not cancelled")
	case sdk.StopReasonMaxTokens, sdk.StopReasonMaxTurnRequests:
		w.warn("output_limit", "stopped at a limit of its own ("+string(response.StopReason)+"), so the answer may be incomplete.")
	}
	if w.callCount == 0 && strings.TrimSpace(w.text.String()) == "" {
		return w.failure(model.Unavailable, "gave an empty reply")
	}
	return nil
}

func count(tokens *int64) int {
	const most = 1 << 40
	if tokens == nil {
		return 0
	}
	return int(min(max(0, *tokens), most))
}

func (w *work) warn(code, text string) {
	w.reply.Warnings = append(w.reply.Warnings, event.Warning{Code: code, Text: w.Route + " " + text})
}

// windUp asks the agent to stop, and for a moment still records how its calls end.
func (w *work) windUp(ctx context.Context, session sdk.SessionId) {
	w.conn.notify(sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: session})
	for timeUp := time.After(grace); ; {
		select {
		case <-timeUp:
			return
		case one := <-w.conn.inbox:
			_, broken := errors.AsType[protocolError](one.err)
			switch {
			case one.permission != nil:
				one.permission.answer <- cancelled()
			case one.update == nil && !broken:
				return
			case one.update != nil && (one.update.ToolCall != nil || one.update.ToolCallUpdate != nil):
				_ = w.take(ctx, one) // the run has its cause of failure
			}
		}
	}
}

func textOf(block sdk.ContentBlock) string {
	switch {
	case block.Text != nil:
		return block.Text.Text
	case block.ResourceLink != nil:
		return block.ResourceLink.Uri
	case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
		return block.Resource.Resource.TextResourceContents.Text
	}
	return "[content that is not text]"
}
