package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// Ledger is the read-only API of front ends to an agent's ledger. It works whether or not a host is running.
type Ledger struct{ *store.Reader }

// The parameter and result types of Ledger's queries.
type (
	// RunFilter selects runs by field.
	RunFilter = store.RunFilter
	// RunSearch selects runs by field, model and text.
	RunSearch = store.RunSearch
	// EventFilter selects events.
	EventFilter = store.EventFilter
	// TaskFilter selects tasks.
	TaskFilter = store.TaskFilter
	// ConversationFilter selects conversations.
	ConversationFilter = store.ConversationFilter
	// Conversation is the summary of a conversation.
	Conversation = store.Conversation
	// Task is a task with its persisted state.
	Task = store.Task
	// Totals aggregates a group of runs.
	Totals = store.Totals
	// Finding is one result of an audit.
	Finding = store.Finding
)

// The errors of Ledger's queries, for errors.Is.
var (
	ErrNotFound   = store.ErrNotFound
	ErrLongSearch = store.ErrLongSearch
)

// NotFoundError is the message of a failed lookup. It matches ErrNotFound.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

// Unwrap returns ErrNotFound.
func (NotFoundError) Unwrap() error { return ErrNotFound }

// AmbiguousIDError is the message of a lookup by prefix that has several matches.
type AmbiguousIDError string

func (e AmbiguousIDError) Error() string { return string(e) }

// Open opens the ledger in stateDir. The ledger of an agent that has never run is empty.
func Open(stateDir string) (Ledger, error) {
	reader, err := store.OpenReader(stateDir)
	if errors.Is(err, store.ErrNoLedger) {
		reader, err = store.EmptyReader()
	}
	return Ledger{reader}, err
}

// OpenAt opens the ledger in directory or in its parent, and fails if neither has one.
func OpenAt(directory string) (Ledger, error) {
	for _, stateDir := range []string{directory, filepath.Join(directory, "..")} {
		if _, err := os.Stat(filepath.Join(stateDir, store.FileName)); err == nil {
			return Open(stateDir)
		}
	}
	return Ledger{}, fmt.Errorf("there is no %s in or beside %s; runs are read from the ledger, not from run files", store.FileName, directory)
}

// Read calls query with the ledger of the agent at configPath, and closes the ledger.
// Long-lived callers use it for each query, because the file may be created or replaced at any time.
func Read[T any](configPath string, query func(Ledger) (T, error)) (zero T, err error) {
	stateDir, err := config.FindStateDir(configPath)
	if err != nil {
		return zero, err
	}
	ledger, err := Open(stateDir)
	if err != nil {
		return zero, err
	}
	defer ledger.Close()
	return query(ledger)
}

// FindRun returns the only run whose id starts with prefix.
func (l Ledger) FindRun(prefix string) (event.Run, error) {
	run, err := l.RunByPrefix(prefix)
	if errors.Is(err, ErrNotFound) {
		err = NotFoundError(fmt.Sprintf("no run's id starts with %q; see `mono-agent runs list`", prefix))
	}
	return run, err
}

// ReadRun returns the result of FindRun with all of its events.
func (l Ledger) ReadRun(prefix string) (event.Run, []event.Event, error) {
	run, err := l.FindRun(prefix)
	if err != nil {
		return run, nil, err
	}
	events, err := l.Events(EventFilter{RunID: run.ID})
	return run, events, err
}

// FindTask returns the only task of kind whose id starts with prefix. An empty kind matches all tasks.
func (l Ledger) FindTask(kind, prefix string) (Task, error) {
	matches, err := l.Tasks(TaskFilter{Kind: kind, IDPrefix: prefix, Limit: 2})
	noun := cmp.Or(kind, "task")
	switch {
	case err != nil:
		return Task{}, err
	case len(matches) == 0 || prefix == "":
		return Task{}, NotFoundError(fmt.Sprintf("no %s's id starts with %q; see `mono-agent %[1]ss list`", noun, prefix))
	case len(matches) > 1:
		return Task{}, AmbiguousIDError(fmt.Sprintf("more than one %s's id starts with %q; give more of it", noun, prefix))
	}
	return matches[0], nil
}

// ListTasks returns the tasks that match filter, newest first, without their persisted state.
func (l Ledger) ListTasks(filter TaskFilter) ([]event.Task, error) {
	records, err := l.Tasks(filter)
	tasks := make([]event.Task, len(records))
	for i, record := range records {
		tasks[i] = record.Task
	}
	return tasks, err
}

// ListResumableConversations returns at most limit conversations that match search, except those of memory and subagents.
func (l Ledger) ListResumableConversations(ctx context.Context, search string, limit int) ([]Conversation, error) {
	for queryLimit := limit; ; queryLimit *= 4 {
		matches, err := l.Conversations(ctx, search, queryLimit)
		exhausted := len(matches) < queryLimit
		matches = slices.DeleteFunc(matches, func(conversation Conversation) bool {
			return conversation.Channel == event.MemoryChannel || conversation.Channel == event.Subagent
		})
		if err != nil || exhausted || len(matches) >= limit {
			return matches[:min(len(matches), limit)], err
		}
	}
}
