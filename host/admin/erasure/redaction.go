package erasure

import (
	"context"
	"errors"
	"slices"

	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/store"
)

// redaction finds the copies of the facts in one forgetIntent.
type redaction struct {
	intent   forgetIntent
	filter   recallFilter
	trackers []*tracker
	// unfinishedRunIDs and changedConversations describe the runs that the last call to plan read.
	unfinishedRunIDs     []string
	changedConversations stringSet
}

func newRedaction(intent forgetIntent, retainedStems stringSet) *redaction {
	r := &redaction{intent: intent, filter: newRecallFilter(intent.getEntryTexts())}
	for _, entry := range intent.Entries {
		if slices.Contains(intent.FactIDs, entry.ID) {
			r.trackers = append(r.trackers, newTracker(newMatcher(entry, retainedStems), intent.Requester.RunID))
		}
	}
	return r
}

// plan reads the runs with runIDs, or all runs if it is nil, and returns a rewriter for each one that has a fact.
func (r *redaction) plan(ctx context.Context, ledger *store.Reader, runIDs []string) (map[string]store.RewriteFunc, error) {
	rewriters := map[string]store.RewriteFunc{}
	var unfinishedRunIDs []string
	r.changedConversations = stringSet{}
	for run, err := range ledger.ScanRuns(ctx, runIDs) {
		if err != nil {
			return nil, err
		}
		if !run.Ended {
			unfinishedRunIDs = append(unfinishedRunIDs, run.ID)
		}
		if rewrite := r.planRun(run); rewrite != nil {
			rewriters[run.ID] = rewrite
			r.changedConversations[run.ConversationID] = true
		}
	}
	r.unfinishedRunIDs = unfinishedRunIDs
	return rewriters, nil
}

// planRun returns nil if run has no fact. In a run that the requester does not own, only recalled entries are removed.
func (r *redaction) planRun(run store.RawRun) store.RewriteFunc {
	var steps []store.RewriteFunc
	if changesRun(r.filter.rewrite, run) {
		steps = append(steps, r.filter.rewrite)
	}
	for _, factTracker := range r.trackers {
		// In a run that cannot have read the entry, the same words are another person's fact.
		inherited := factTracker.getInheritedExposure(run)
		isReachable := inherited > exposureNone || run.Audience.CanRead(factTracker.entry.Origin.GetAudience()) || factTracker.isRecalledIn(run)
		if !isReachable || !r.intent.Requester.owns(run.Audience) && inherited < exposureSource {
			continue
		}
		if redactor, changes := factTracker.visit(run); changes {
			steps = append(steps, redactor.rewrite)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	return func(document store.Document) []byte {
		for _, step := range steps {
			document.JSON = step(document)
		}
		return document.JSON
	}
}

// redactText replaces the sentences of text that match a fact at level.
func (r *redaction) redactText(text string, level exposure) string {
	for _, factTracker := range r.trackers {
		text = rule{matcher: factTracker.matcher, exposure: level, introduced: true}.redact(text)
	}
	return text
}

// eraseMemory removes the intent's entries, the entries that quote them, and the summaries and queued turns of their
// source runs and of redactedRunIDs. Otherwise capture would extract the facts again.
func (r *redaction) eraseMemory(ctx context.Context, agentMemory *memory.Memory, redactedRunIDs []string) error {
	if agentMemory == nil {
		return nil
	}
	selection := memory.Selection{RunIDs: redactedRunIDs, RetainedBackup: r.intent.Backup}
	runIDs := newStringSet(redactedRunIDs)
	for _, entry := range r.intent.Entries {
		selection.DocumentIDs = append(selection.DocumentIDs, entry.ID)
		if entry.Origin.RunID != "" {
			runIDs[entry.Origin.RunID] = true
		}
	}
	selection.Match = func(entry memory.Entry) bool {
		if r.filter.ids[entry.ID] || entry.IsSummary() && runIDs[entry.Origin.RunID] {
			return true
		}
		audience := entry.Origin.GetAudience()
		return r.intent.Requester.owns(audience) && slices.ContainsFunc(r.trackers, func(factTracker *tracker) bool {
			isCopy := audience == factTracker.entry.Origin.GetAudience() && entry.Text == factTracker.entry.Text
			isReachableSummary := entry.IsSummary() && audience.CanRead(factTracker.entry.Origin.GetAudience())
			return isCopy || isReachableSummary && (rule{matcher: factTracker.matcher, introduced: true}).redact(entry.Text) != entry.Text
		})
	}
	return agentMemory.Erase(ctx, selection)
}

// eraseCopies removes what was derived from the runs with redactedRunIDs: memory, saved outputs and log lines.
func (r *redaction) eraseCopies(ctx context.Context, resources Resources, redactedRunIDs []string) error {
	defer afterStep()
	runIDs := newStringSet(redactedRunIDs)
	isOwner := r.intent.Requester.owns("")
	return errors.Join(
		r.eraseMemory(ctx, resources.Memory, redactedRunIDs),
		redactSavedOutputs(resources.Config, redactedRunIDs, func(text string) string { return r.redactText(text, exposureConversation) }),
		eraseLogLines(resources.Config, func(line string) bool {
			return hasLogValue(line, runIDs) || isOwner && r.redactText(line, exposureNone) != line
		}),
	)
}
