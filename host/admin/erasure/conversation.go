package erasure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

// deletionIntent is the durable state of one DeleteConversation.
type deletionIntent struct {
	ConversationID string `json:"conversationId"`
	// RowsDeleted is set, with the next four fields, by the transaction that deletes the conversation's rows.
	RowsDeleted           bool      `json:"rowsDeleted,omitempty"`
	DeletedAt             time.Time `json:"deletedAt,omitzero"`
	RunIDs                []string  `json:"runIds,omitempty"`
	TaskIDs               []string  `json:"taskIds,omitempty"`
	AttachmentDirectories []string  `json:"attachmentDirectories,omitempty"`
	// Entries maps the id of each derived memory entry to its text, which other conversations may have recalled.
	Entries map[string]string `json:"entries,omitempty"`
}

// DeleteConversation cancels a conversation's runs and tasks, and deletes it with everything derived from it.
// The error matches channel.ErrNotFound if no run has conversationID. Once the rows are deleted, ctx no longer cancels it.
func (e *Eraser) DeleteConversation(ctx context.Context, conversationID string) (result client.DeletedConversation, err error) {
	ledger := e.options.Ledger
	result.ConversationID = conversationID
	if result.RunCount, err = ledger.CountRuns(conversationID); err != nil {
		return result, err
	}
	if result.RunCount == 0 {
		return result, fmt.Errorf("%w: no conversation has the id %q; `mono-agent conversations list` shows the ids",
			channel.ErrNotFound, textutil.Head(conversationID, 100))
	}
	if result.ForkIDs, err = ledger.ListForks(conversationID); err != nil {
		return result, err
	}
	key := deletionPrefix + uuid.New().String()
	intent := deletionIntent{ConversationID: conversationID}
	if err := e.saveIntent(key, intent); err != nil {
		return result, fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	deleteRows := func() error { return e.deleteRows(key, &intent) }
	if e.options.WhileStopped == nil {
		err = deleteRows()
	} else {
		err = e.options.WhileStopped(ctx, conversationID, deleteRows)
	}
	if err != nil {
		// A leftover intent would later delete messages that arrive after this error.
		return result, errors.Join(fmt.Errorf("nothing was deleted: %w", err), e.saveIntent(key, nil))
	}
	e.publish(conversationID)

	ctx = context.WithoutCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	resources, release := e.options.Acquire()
	defer release()
	result.RemainingCopies = listRemainingCopies(resources.Config)
	return result, wrapUnfinished(errors.Join(e.finishDeletion(ctx, resources, key), e.compact(ctx)))
}

func (e *Eraser) deleteRows(key string, intent *deletionIntent) error {
	defer afterStep()
	return e.options.Ledger.DeleteConversation(intent.ConversationID, func(deleted store.DeletedRows) map[string]any {
		intent.RowsDeleted = true
		intent.DeletedAt = e.options.Now()
		intent.RunIDs = deleted.RunIDs
		intent.TaskIDs = deleted.TaskIDs
		intent.AttachmentDirectories = deleted.AttachmentDirectories
		return map[string]any{key: intent, compactionKey: true}
	})
}

// finishDeletion runs the steps after deleteRows. A step that fails does not stop the others, and keeps the intent.
func (e *Eraser) finishDeletion(ctx context.Context, resources Resources, key string) error {
	var intent deletionIntent
	if _, err := e.options.Ledger.Note(key, &intent); err != nil || !intent.RowsDeleted {
		return err
	}
	identifiers := newStringSet(slices.Concat(intent.RunIDs, intent.TaskIDs, []string{intent.ConversationID}))
	err := errors.Join(
		withMemoryFiles(resources, func(agentMemory *memory.Memory) error { return e.deleteDerivedMemory(ctx, agentMemory, key, &intent) }),
		removeFiles(resources.Config, intent),
		slack.DeleteThreadOpening(e.options.Ledger, intent.ConversationID),
		eraseLogLines(resources.Config, func(line string) bool { return hasLogValue(line, identifiers) }),
	)
	afterStep()
	if err != nil {
		return err
	}
	return e.saveIntent(key, nil)
}

// withMemoryFiles calls action with resources.Memory. If the config has no memory block, it opens the default directory,
// which keeps its entries after the block is removed. It does nothing if that directory does not exist.
func withMemoryFiles(resources Resources, action func(*memory.Memory) error) error {
	if resources.Memory != nil {
		return action(resources.Memory)
	}
	cfg := *resources.Config
	cfg.Memory = &config.Memory{Path: filepath.Join(cfg.StateDir(), "memory"), Mode: "lite"}
	if _, err := os.Stat(cfg.Memory.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	agentMemory, err := memory.Open(&cfg, memory.Options{})
	if err != nil {
		return err
	}
	defer agentMemory.Close()
	return action(agentMemory)
}

func (e *Eraser) deleteDerivedMemory(ctx context.Context, agentMemory *memory.Memory, key string, intent *deletionIntent) error {
	runIDs := newStringSet(intent.RunIDs)
	// A chat keeps its conversation id, so a late retry must skip the entries of the chat's newer turns.
	isDerived := func(entry memory.Entry) bool {
		return runIDs[entry.Origin.RunID] || entry.Origin.Conversation == intent.ConversationID && !entry.Created.After(intent.DeletedAt)
	}
	entries, listErr := agentMemory.ListEntries(ctx)
	if entries = slices.DeleteFunc(entries, func(entry memory.Entry) bool { return !isDerived(entry) }); len(entries) > 0 {
		if intent.Entries == nil {
			intent.Entries = map[string]string{}
		}
		for _, entry := range entries {
			intent.Entries[entry.ID] = entry.Text
		}
		if err := e.saveIntent(key, intent); err != nil {
			return err
		}
	}
	err := errors.Join(listErr, agentMemory.Erase(ctx, memory.Selection{Match: isDerived, RunIDs: intent.RunIDs}))
	afterStep()
	if len(intent.Entries) == 0 {
		return err
	}
	if recallErr := e.removeRecalledEntries(ctx, intent.Entries); recallErr != nil {
		return errors.Join(err, recallErr)
	}
	intent.Entries = nil
	return errors.Join(err, e.saveIntent(key, intent))
}

// removeRecalledEntries removes entries, given as id to text, from the recall blocks and MemoryRecall results of all runs.
func (e *Eraser) removeRecalledEntries(ctx context.Context, entries map[string]string) error {
	filter := newRecallFilter(entries)
	rewriters := map[string]store.RewriteFunc{}
	for run, err := range e.options.Ledger.ScanRuns(ctx, nil, recalledType, toolFinishedType) {
		if err != nil {
			return err
		}
		if changesRun(filter.rewrite, run) {
			rewriters[run.ID] = filter.rewrite
		}
	}
	return e.options.Ledger.RewriteRuns(rewriters, nil)
}

// hasLogValue reports whether a log line has a key=value attribute whose value is in values.
func hasLogValue(line string, values stringSet) bool {
	for field := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(field, "=")
		if values[strings.Trim(value, `"`)] && slices.Contains([]string{"run", "id", "goal", "plan", "conversation", "to"}, key) {
			return true
		}
	}
	return false
}
