package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/tools"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// pendingPrefix, with a rewind's run id, names the note of the files that it has yet to restore.
	pendingPrefix = "rewind.pending:"
	failedCode    = "rewind_failed"
)

// Rewinder commits a rewind first and restores its files afterwards, so that the next host can finish one that was cut short.
type Rewinder struct {
	Ledger *store.Ledger
	// Files is called for each step, since a reload can change it.
	Files        func() Files
	GetHistoryID func(conversation string) string
	Redact       func(string) string

	mu sync.Mutex
	// settled says that no rewind has files left to restore.
	settled bool
	// restoring is held from a rewind's commit until its files are back.
	restoring sync.Mutex
}

// Preview changes nothing.
func (r *Rewinder) Preview(_ context.Context, runID string) (client.RewindPreview, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.Settle(); err != nil {
		return client.RewindPreview{}, err
	}
	p, err := r.plan(runID)
	if err != nil {
		return client.RewindPreview{}, err
	}
	return p.RewindPreview, nil
}

// Rewind carries out a preview. A token that has been used gets the same result again.
func (r *Rewinder) Rewind(ctx context.Context, runID string, asked client.RewindRequest) (client.RewindResult, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.Settle(); err != nil {
		return client.RewindResult{}, err
	}
	req := event.Request{ID: uuid.New().String(), Channel: event.RewindChannel, Source: runID, DedupeKey: asked.Token}
	run, err := r.Ledger.Repeat(req)
	if errors.Is(err, store.ErrNotFound) {
		if err = r.carryOut(ctx, req, asked); err == nil {
			run, err = r.Ledger.Run(req.ID)
		}
	}
	if err != nil {
		return client.RewindResult{}, err
	}
	return r.result(run)
}

func (r *Rewinder) carryOut(ctx context.Context, req event.Request, asked client.RewindRequest) error {
	r.restoring.Lock()
	defer r.restoring.Unlock()
	return tools.Exclusively(ctx, func() error {
		p, err := r.plan(req.Source)
		if err != nil {
			return err
		}
		if err := r.commit(p, req, asked); err != nil {
			return err
		}
		err = r.restore(req.ID, p.restore)
		r.settled = err == nil
		return err
	})
}

func (r *Rewinder) commit(p *plan, req event.Request, asked client.RewindRequest) error {
	rewound := event.Rewound{Runs: p.undone, Calls: p.calls}
	for _, file := range p.Files {
		if file.Refused == "" {
			rewound.Restored = append(rewound.Restored, r.Redact(file.Path))
		} else {
			rewound.Left = append(rewound.Left, r.Redact(file.Path))
		}
	}
	switch {
	case asked.Token != p.Token:
		return fmt.Errorf("%w: the conversation or a file has changed since the preview, so nothing was rewound; look at it again", channel.ErrInvalid)
	case len(rewound.Left) > 0 && !asked.SkipRefused:
		return fmt.Errorf("%w: %s cannot go back, so nothing was rewound; you can go on without", channel.ErrInvalid, textutil.Middle(strings.Join(rewound.Left, ", "), maxNoteBytes))
	}
	history, err := r.earlierHistory(p, rewound.Left)
	if err != nil {
		return err
	}
	req.ConversationID, req.Text = p.ConversationID, "Rewind to before: "+p.Turns[0].Preview
	err = r.Ledger.AcceptRewind(req, r.GetHistoryID(p.ConversationID), p.lastRunID, store.Entry{
		Facts: slices.Concat([]event.Fact{rewound}, history, []event.Fact{event.Finished{Status: event.Succeeded, Delivery: event.DeliveryQuiet}}),
		Notes: map[string]any{pendingPrefix + req.ID: p.restore},
	})
	switch {
	case errors.Is(err, store.ErrMovedOn):
		return errActive
	case err != nil:
		return fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	return nil
}

// Settle returns once no rewind has files left to restore. A turn calls it first, so that it sees no half-restored folder.
func (r *Rewinder) Settle() error {
	r.restoring.Lock()
	defer r.restoring.Unlock()
	if r.settled {
		return nil
	}
	keys, err := r.Ledger.NoteKeys(pendingPrefix)
	for _, key := range keys {
		var records []record
		if _, err := r.Ledger.Note(key, &records); err != nil {
			return err
		}
		err = errors.Join(err, tools.Exclusively(context.Background(), func() error { return r.restore(strings.TrimPrefix(key, pendingPrefix), records) }))
	}
	r.settled = err == nil
	return err
}

const failedInfix = " was not restored: "

// restore checks each file once more, since it may have changed while no host ran.
func (r *Rewinder) restore(runID string, records []record) error {
	files := r.Files()
	var failures []event.Warning
	for _, change := range records {
		if err := files.restore(change); err != nil {
			text := files.Workspace.Shorten(change.Path) + failedInfix + err.Error()
			if change.Before != absent {
				text += ". Its earlier content was kept as " + change.copyPath(files.Saved)
			}
			failures = append(failures, event.Warning{Code: failedCode, Text: r.Redact(text)})
		}
	}
	removeEmptyFolders(records)
	return r.Ledger.EndRewind(runID, pendingPrefix+runID, failures)
}

func (r *Rewinder) result(run event.Run) (client.RewindResult, error) {
	result := client.RewindResult{RunID: run.ID, ConversationID: run.BaseConversationID}
	events, err := r.Ledger.Events(store.EventFilter{RunID: run.ID})
	for _, one := range events {
		if rewound, ok := one.Fact.(event.Rewound); ok {
			result.Rewound = rewound
		} else if failed, ok := one.Fact.(event.Warning); ok && failed.Code == failedCode {
			result.Failures = append(result.Failures, failed.Text)
			result.Restored = slices.DeleteFunc(result.Restored, func(path string) bool { return strings.HasPrefix(failed.Text, path+failedInfix) })
		}
	}
	return result, err
}
