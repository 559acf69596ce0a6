package erasure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
)

// Requester is who asks to forget.
type Requester struct {
	// Audience limits the entries and the runs that may change to those that it owns. The owner owns all.
	Audience event.Audience `json:"audience"`
	// RunID is the run that called the Forget tool, if any.
	RunID string `json:"runId,omitempty"`
}

// owns is CanRead without shared data, which everyone reads and only the owner may destroy.
func (r Requester) owns(audience event.Audience) bool {
	return r.Audience == event.OwnerAudience || audience != event.SharedAudience && r.Audience.CanRead(audience)
}

// forgetIntent is the durable state of one Forget.
type forgetIntent struct {
	Requester Requester      `json:"requester"`
	Entries   []memory.Entry `json:"entries"`
	// FactIDs are the entries to redact from history. The other Entries are summaries that also hold unrelated text.
	FactIDs []string `json:"factIds"`
	// Plan is set until it has been applied, which writes the file Backup.
	Plan   *memory.Plan `json:"plan,omitempty"`
	Backup string       `json:"backup,omitempty"`
	// Redacted is set, with RedactedRunIDs, by the transaction that rewrites the runs.
	Redacted       bool     `json:"redacted,omitempty"`
	RedactedRunIDs []string `json:"redactedRunIds,omitempty"`
}

// ListForgottenEntries returns the entries that forgetting ids would remove, and changes nothing. They are the named
// entries, the earlier versions that those superseded, their duplicates, and the summaries of turns that repeat them.
func ListForgottenEntries(ctx context.Context, agentMemory *memory.Memory, ids []string) ([]memory.Entry, error) {
	_, entries, err := agentMemory.Prepare(ctx, ids, "forget")
	if err != nil {
		return nil, err
	}
	allEntries, err := agentMemory.ListEntries(ctx)
	if err != nil {
		return nil, err
	}
	var matchers []*matcher
	for _, entry := range entries {
		if !entry.IsSummary() {
			matchers = append(matchers, newMatcher(entry, nil))
		}
	}
	for _, candidate := range allEntries {
		isListed := slices.ContainsFunc(entries, func(entry memory.Entry) bool { return entry.ID == candidate.ID })
		if !isListed && slices.ContainsFunc(matchers, func(m *matcher) bool { return m.isDuplicate(candidate) }) {
			entries = append(entries, candidate)
		}
	}
	return entries, nil
}

// isDuplicate reports whether candidate restates the entry for the same audience, or is a paraphrase that the same run saved.
func (m *matcher) isDuplicate(candidate memory.Entry) bool {
	if candidate.IsSummary() || candidate.Origin.GetAudience() != m.entry.Origin.GetAudience() || !m.mayContainStem(candidate.Text) {
		return false
	}
	stems := getStems(candidate.Text)
	entryStems := getStems(m.entry.Text)
	sharedCount := countShared(entryStems, stems)
	if runID := m.entry.Origin.RunID; runID != "" && runID == candidate.Origin.RunID && sharedCount > 0 {
		return sharedCount == min(len(stems), len(entryStems))
	}
	return sharedCount == len(entryStems) && (sharedCount >= 3 || sharedCount > 0 && sharedCount == len(stems) && m.entry.Origin.Person == candidate.Origin.Person)
}

// Forget removes the entries that request names from memory, and redacts them from the ledger and from saved outputs.
// The error matches channel.ErrNotFound if an id is unknown or requester does not own it.
// Once the intent is committed, ctx no longer cancels it.
func (e *Eraser) Forget(ctx context.Context, request client.ForgetRequest, requester Requester) (client.ForgetResult, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// A turn that starts during the scan is not among its unfinished runs, so it must wait in FollowUp.
	e.hasFollowUps.Store(true)
	defer e.updateHasFollowUps()
	resources, release := e.options.Acquire()
	defer release()
	intent, err := newForgetIntent(ctx, resources.Memory, request, requester)
	if errors.Is(err, memory.ErrNotFound) {
		return client.ForgetResult{}, notFoundError{err}
	}
	if err != nil {
		return client.ForgetResult{}, err
	}
	key := forgetPrefix + uuid.New().String()
	if err := e.saveIntent(key, intent); err != nil {
		return client.ForgetResult{}, fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	ctx = context.WithoutCancel(ctx)
	result, err := e.finishForget(ctx, resources, key)
	result.RemainingCopies = listRemainingCopies(resources.Config)
	return result, errors.Join(err, wrapUnfinished(e.compact(ctx)))
}

// notFoundError makes an error match channel.ErrNotFound without changing its message.
type notFoundError struct{ error }

func (notFoundError) Is(target error) bool { return target == channel.ErrNotFound }

func newForgetIntent(ctx context.Context, agentMemory *memory.Memory, request client.ForgetRequest, requester Requester) (intent forgetIntent, err error) {
	intent.Requester = requester
	switch {
	case agentMemory == nil:
		return intent, memory.ErrNotConfigured
	case request.Plan == nil:
		intent.Entries, err = ListForgottenEntries(ctx, agentMemory, request.IDs)
	case json.Unmarshal(request.Plan, &intent.Plan) != nil || intent.Plan == nil:
		return intent, fmt.Errorf("%w: plan is not the output of `mono-agent memory forget prepare`", channel.ErrInvalid)
	default:
		intent.Entries, err = agentMemory.GetPlanEntries(ctx, *intent.Plan)
	}
	if err != nil {
		return intent, err
	}
	intent.Entries = slices.DeleteFunc(intent.Entries, func(entry memory.Entry) bool { return !requester.owns(entry.Origin.GetAudience()) })
	hasFact := slices.ContainsFunc(intent.Entries, func(entry memory.Entry) bool { return !entry.IsSummary() })
	for _, entry := range intent.Entries {
		if !entry.IsSummary() || !hasFact || slices.Contains(request.IDs, entry.ID) {
			intent.FactIDs = append(intent.FactIDs, entry.ID)
		}
	}
	for _, id := range request.IDs {
		if !slices.Contains(intent.FactIDs, id) && request.Plan == nil {
			return intent, fmt.Errorf("the memory %q was %w among those that this conversation owns", id, memory.ErrNotFound)
		}
	}
	return intent, nil
}

// finishForget runs the steps of the intent under key.
func (e *Eraser) finishForget(ctx context.Context, resources Resources, key string) (result client.ForgetResult, err error) {
	var intent forgetIntent
	if _, err := e.options.Ledger.Note(key, &intent); err != nil {
		return result, err
	}
	if intent.Plan != nil && resources.Memory != nil {
		applied, err := resources.Memory.Apply(ctx, *intent.Plan)
		if err != nil {
			// A stale plan must change nothing, now or at a retry.
			return result, errors.Join(err, e.saveIntent(key, nil))
		}
		result.IDs = applied.IDs
		intent.Plan = nil
		intent.Backup = applied.Backup
	} else {
		result.IDs = slices.Sorted(maps.Keys(intent.getEntryTexts()))
	}
	err = e.eraseFact(ctx, resources, key, &intent)
	result.RedactedRunCount = len(intent.RedactedRunIDs)
	result.Backup = intent.Backup
	if err == nil {
		err = e.saveIntent(key, nil)
	}
	return result, wrapUnfinished(err)
}

// eraseFact erases memory before history, so that no turn can recall an entry into a history that is already redacted.
func (e *Eraser) eraseFact(ctx context.Context, resources Resources, key string, intent *forgetIntent) error {
	redaction := newRedaction(*intent, nil)
	memoryErr := redaction.eraseMemory(ctx, resources.Memory, nil)
	afterStep()
	if !intent.Redacted {
		redaction = newRedaction(*intent, getRetainedStems(ctx, resources.Memory, *intent))
		rewriters, err := redaction.plan(ctx, e.options.Ledger.Reader, nil)
		if err != nil {
			return err
		}
		intent.Redacted = true
		intent.RedactedRunIDs = slices.Sorted(maps.Keys(rewriters))
		if err := e.options.Ledger.RewriteRuns(rewriters, map[string]any{key: intent, compactionKey: true}); err != nil {
			return err
		}
		afterStep()
		e.publishRedaction(redaction)
		if len(redaction.unfinishedRunIDs) > 0 {
			e.followUps = append(e.followUps, redaction)
		}
	}
	return errors.Join(memoryErr, redaction.eraseCopies(ctx, resources, intent.RedactedRunIDs))
}

func (e *Eraser) publishRedaction(redaction *redaction) {
	for conversationID := range redaction.changedConversations {
		e.publish(conversationID)
	}
}

func (i forgetIntent) getEntryTexts() map[string]string {
	texts := map[string]string{}
	for _, entry := range i.Entries {
		texts[entry.ID] = entry.Text
	}
	return texts
}

// getRetainedStems returns the stems of the facts that stay in memory. If they cannot be listed, more is redacted.
func getRetainedStems(ctx context.Context, agentMemory *memory.Memory, intent forgetIntent) stringSet {
	stems := stringSet{}
	if agentMemory == nil {
		return stems
	}
	entries, _ := agentMemory.ListEntries(ctx)
	forgotten := intent.getEntryTexts()
	for _, entry := range entries {
		if forgotten[entry.ID] == "" && !entry.IsSummary() {
			maps.Copy(stems, getStems(entry.Text))
		}
	}
	return stems
}

// FollowUp redacts what was recorded by the runs that were unfinished during a Forget, whose model calls may have seen the fact.
// Call it after a run ends and before a turn starts.
func (e *Eraser) FollowUp(ctx context.Context) (err error) {
	if !e.hasFollowUps.Load() {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	resources, release := e.options.Acquire()
	defer release()
	for _, redaction := range e.followUps {
		err = errors.Join(err, e.redactUnfinishedRuns(ctx, resources, redaction))
	}
	e.followUps = slices.DeleteFunc(e.followUps, func(redaction *redaction) bool { return len(redaction.unfinishedRunIDs) == 0 })
	defer e.updateHasFollowUps()
	return errors.Join(err, e.compact(ctx))
}

// updateHasFollowUps needs e.mu.
func (e *Eraser) updateHasFollowUps() { e.hasFollowUps.Store(len(e.followUps) > 0) }

func (e *Eraser) redactUnfinishedRuns(ctx context.Context, resources Resources, redaction *redaction) error {
	rewriters, err := redaction.plan(ctx, e.options.Ledger.Reader, redaction.unfinishedRunIDs)
	if err != nil || len(rewriters) == 0 {
		return err
	}
	key := forgetPrefix + uuid.New().String()
	intent := redaction.intent
	intent.Redacted = true
	intent.RedactedRunIDs = slices.Sorted(maps.Keys(rewriters))
	if err := e.options.Ledger.RewriteRuns(rewriters, map[string]any{key: intent, compactionKey: true}); err != nil {
		return err
	}
	e.publishRedaction(redaction)
	if err := redaction.eraseCopies(ctx, resources, intent.RedactedRunIDs); err != nil {
		return err
	}
	return e.saveIntent(key, nil)
}
