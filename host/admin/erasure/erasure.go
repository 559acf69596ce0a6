// Package erasure deletes conversations and forgets facts, in the ledger, in memory, and in every file derived from them.
//
// Each operation first commits an intent to the ledger. Its steps are idempotent, and it deletes the intent last,
// so that Recover can finish it after a crash.
package erasure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/store"
)

// The keys of the notes that record unfinished work.
const (
	notePrefix     = "erasure/"
	deletionPrefix = notePrefix + "delete/"
	forgetPrefix   = notePrefix + "forget/"
	compactionKey  = notePrefix + "compact"
)

// afterStep is a hook for tests that kill the process between two steps.
var afterStep = func() {}

// Resources are the parts of an agent that a reload replaces.
type Resources struct {
	Config *config.Config
	// Memory is nil if Config has no memory block.
	Memory *memory.Memory
}

// Options are the dependencies of an Eraser.
type Options struct {
	Ledger *store.Ledger
	// Acquire returns the current resources, which stay open until release is called.
	Acquire func() (resources Resources, release func())
	// WhileStopped cancels the runs and tasks of a conversation, and calls action while none can start.
	// It is nil if no host is running.
	WhileStopped func(ctx context.Context, conversationID string, action func() error) error
	// Publish receives a transient event.Erased for each changed conversation. It may be nil.
	Publish func(...event.Event)
	Now     func() time.Time
}

// Eraser is safe for concurrent use. Only the process that holds the ledger's lock can have one.
type Eraser struct {
	options Options
	// mu serializes the steps that follow an intent, and guards followUps.
	mu sync.Mutex
	// followUps are the redactions that have unfinished runs. hasFollowUps is true while there are any, and during a Forget.
	followUps    []*redaction
	hasFollowUps atomic.Bool
}

// New returns an Eraser, and reads nothing.
func New(options Options) *Eraser { return &Eraser{options: options} }

// deletePendingRows runs deleteRows for each deletion that was interrupted before that step.
func (e *Eraser) deletePendingRows() error {
	keys, err := e.options.Ledger.NoteKeys(deletionPrefix)
	for _, key := range keys {
		var intent deletionIntent
		_, readErr := e.options.Ledger.Note(key, &intent)
		if readErr == nil && !intent.RowsDeleted {
			readErr = e.deleteRows(key, &intent)
		}
		err = errors.Join(err, readErr)
	}
	return err
}

// Retry continues the operations in which a step failed, for example because the disk was full or Supermemory was down.
func (e *Eraser) Retry(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.updateHasFollowUps()
	keys, err := e.options.Ledger.NoteKeys(notePrefix)
	if len(keys) == 0 {
		return err
	}
	resources, release := e.options.Acquire()
	defer release()
	for _, key := range keys {
		switch {
		case strings.HasPrefix(key, deletionPrefix):
			err = errors.Join(err, e.finishDeletion(ctx, resources, key))
		case strings.HasPrefix(key, forgetPrefix):
			_, forgetErr := e.finishForget(ctx, resources, key)
			err = errors.Join(err, forgetErr)
		}
	}
	return errors.Join(err, e.compact(ctx))
}

// saveIntent commits intent under key, or deletes the key if intent is nil. Either leaves stale text for compact to erase.
func (e *Eraser) saveIntent(key string, intent any) error {
	defer afterStep()
	return e.options.Ledger.SetNotes(map[string]any{key: intent, compactionKey: true})
}

// compact erases deleted rows from the ledger's files, if a step has asked for that.
func (e *Eraser) compact(ctx context.Context) error {
	if pending, err := e.options.Ledger.Note(compactionKey, new(bool)); !pending || err != nil {
		return err
	}
	if err := e.options.Ledger.Compact(ctx); err != nil {
		return err
	}
	afterStep()
	return e.options.Ledger.SetNote(compactionKey, nil)
}

func (e *Eraser) publish(conversationID string) {
	if e.options.Publish != nil {
		e.options.Publish(event.Event{ConversationID: conversationID, At: e.options.Now().UTC(), Fact: event.Erased{}})
	}
}

func wrapUnfinished(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("not every copy is erased yet: %w; the agent retries every 10 minutes and at each start", err)
}

// stringSet is a set of ids or terms.
type stringSet map[string]bool

func newStringSet(values []string) stringSet {
	set := make(stringSet, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}
