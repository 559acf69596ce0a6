package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// minSummaryChunkTokens is the smallest chunk of history that is sent to be summarized.
const minSummaryChunkTokens = 256

func (t *turn) getWindow(ctx context.Context) provider.Window {
	if override := t.Runtime.Compaction.ContextWindowOverride; override > 0 {
		return provider.Window{Tokens: override}
	}
	return t.chain.Window(ctx)
}

// scaleToWindow returns percent of window, clamped to [low, high], and at most twice percent of a small window.
func scaleToWindow(window, percent, low, high int) int {
	return min(max(window*percent/100, low), high, window*percent/50)
}

func (t *turn) getRecentTokenLimit(window int) int {
	return cmp.Or(t.Runtime.Compaction.KeepRecentTokens, scaleToWindow(window, 10, 4000, 20000))
}

// compactIfNearLimit compacts at runtime.compaction.triggerRatio. If that fails, the request is still sent, since it may fit.
func (t *turn) compactIfNearLimit(ctx context.Context) error {
	window := t.getWindow(ctx)
	settings := t.Runtime.Compaction
	if !window.Assumed && t.prefix.countTokens() >= window.Tokens {
		limitError := t.newContextLimitError(ctx, "the prompt and tools alone do not fit the model's context window")
		if t.prefix.systemTokens >= window.Tokens {
			return limitError
		}
		// Compaction cannot help, but a model without tool support is sent no tools, so the request may still fit.
		return t.recordWarnings(event.Warning{Code: "prompt_too_large", Text: limitError.Error()})
	}
	size := t.history.Tokens()
	if settings.FixedOverheadEnabled {
		size = t.history.RequestTokens(t.prefix.countTokens())
	}
	if !settings.Enabled || t.hasCompactionFailed || float64(size) < settings.TriggerRatio*float64(window.Tokens) {
		return nil
	}
	cut, ok := t.history.CutKeeping(t.getRecentTokenLimit(window.Tokens), t.run.ID)
	if !ok || cut.Tokens < cmp.Or(settings.MinSavingsTokens, scaleToWindow(window.Tokens, 10, 4000, 20000)) {
		return nil
	}
	err := t.compactHistory(ctx, cut)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Kind != event.BudgetExceeded {
		t.hasCompactionFailed = true
		return t.recordWarnings(event.Warning{Code: "compaction_failed", Text: "Could not shorten the history: " + failure.Message})
	}
	return err
}

// compactAfterOverflow returns nil only if the next request will be smaller.
func (t *turn) compactAfterOverflow(ctx context.Context, overflow *Failure) error {
	size := t.history.Tokens()
	savesEnough := func(cut prompt.Cut) bool { return cut.Tokens-prompt.Tokens(cut.Summary) >= max(1, size/10) }
	cut, _ := t.history.CutKeeping(min(t.getRecentTokenLimit(t.getWindow(ctx).Tokens), size/4), t.run.ID)
	if !savesEnough(cut) {
		cut, _ = t.history.CutAll(t.run.ID)
	}
	if !t.Runtime.Compaction.Enabled || !savesEnough(cut) {
		return t.newContextLimitError(ctx, overflow.Message)
	}
	err := t.compactHistory(ctx, cut)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Kind != event.BudgetExceeded {
		return t.newContextLimitError(ctx, "the history is too long and could not be shortened: "+failure.Message)
	}
	return err
}

// compactOnRequest summarizes the full history for a request with Compact set.
func (t *turn) compactOnRequest(ctx context.Context) error {
	cut, ok := t.history.CutAll(t.run.ID)
	if !ok {
		return t.recordWarnings(event.Warning{Code: "nothing_to_compact", Text: "There is no history to summarize."})
	}
	if err := t.updatePrefix(); err != nil {
		return err
	}
	cut.Focus = t.req.Text
	return t.compactHistory(ctx, cut)
}

func (t *turn) compactHistory(ctx context.Context, cut prompt.Cut) error {
	if _, err := t.executor.RunHooks(ctx, hooks.Input{Event: hooks.PreCompact, Text: cut.Focus, Manual: t.req.Compact}); err != nil {
		return err
	}
	summary, err := t.summarizePassages(ctx, cut)
	if err != nil {
		return err
	}
	if cut.Live {
		summary += "\n\nThe request being worked on:\n" + textutil.Middle(t.req.Text, 2000)
	}
	savedTokens := cut.Tokens - prompt.Tokens(summary)
	if savedTokens <= 0 {
		return NewFailure(event.ContextLimit, "the summary was no shorter than the history")
	}
	tokensBefore := t.prefix.countTokens() + t.history.Tokens()
	if err := t.RecordFacts(event.Compacted{Summary: summary, Through: cut.Through, TokensBefore: tokensBefore, TokensAfter: tokensBefore - savedTokens}); err != nil {
		return err
	}
	_, err = t.executor.RunHooks(ctx, hooks.Input{Event: hooks.PostCompact, Text: summary, Manual: t.req.Compact})
	return err
}

// summarizePassages reduces cut.Passages to one summary, in chunks that fit the context window.
func (t *turn) summarizePassages(ctx context.Context, cut prompt.Cut) (string, error) {
	window := t.getWindow(ctx).Tokens
	maxTokens := cmp.Or(t.Runtime.Compaction.SummaryMaxTokens, scaleToWindow(window, 4, 2000, 12000))
	for chunkTokens := window * 2 / 3; len(cut.Passages) > 0; {
		req, remainingPassages := cut.SummaryRequest(chunkTokens, maxTokens)
		summary, err := t.completeRequest(ctx, "compaction", t.chain, req)
		if failure, ok := errors.AsType[*Failure](err); ok && failure.Kind == event.ContextLimit {
			chunkTokens = min(chunkTokens, prompt.Tokens(req.Messages[0].Text)) / 2
			if chunkTokens >= minSummaryChunkTokens {
				continue
			}
		}
		if err != nil {
			return "", err
		}
		cut.Summary = summary
		cut.Passages = remainingPassages
		if summary == "" {
			return "", NewFailure(event.ContextLimit, "the model wrote an empty summary")
		}
	}
	return cut.Summary, nil
}

// newContextLimitError reports the size of each part of the request, and a hint for the largest.
func (t *turn) newContextLimitError(ctx context.Context, cause string) error {
	historyTokens := t.history.Tokens()
	hint := "Send a shorter message or start a new conversation"
	switch {
	case t.prefix.systemTokens >= max(t.prefix.toolTokens, historyTokens):
		hint = "Shorten the identity, soul or skills"
	case t.prefix.toolTokens >= historyTokens:
		hint = "Offer fewer tools with tools.allowedTools"
	case !t.Runtime.Compaction.Enabled:
		hint += ", turn on runtime.compaction"
	}
	sizes := fmt.Sprintf("system prompt %d, tools %d, conversation %d", t.prefix.systemTokens, t.prefix.toolTokens, historyTokens)
	if window := t.getWindow(ctx); !window.Assumed {
		sizes += fmt.Sprintf(", window %d", window.Tokens)
	}
	failure := NewFailure(event.ContextLimit, "%s (estimated tokens: %s). %s, or use a model with a larger window", strings.TrimSuffix(cause, "."), sizes, hint)
	failure.Withdrawn = t.progress.stepCount == 0
	return failure
}
