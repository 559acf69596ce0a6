package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
)

// Entry is what one commit adds to one run.
type Entry struct {
	RunID string
	Facts []event.Fact
	// Post enters the outbox in the same commit.
	Post *Post
	// Notes are set in the same commit.
	Notes map[string]any
}

// Append records all of the entries or none, and returns their events in order.
func (l *Ledger) Append(entries ...Entry) ([]event.Event, error) {
	var events []event.Event
	err := l.writer.do(func(tx *transaction) error {
		first := len(tx.events)
		for _, entry := range entries {
			if err := tx.appendEntry(entry); err != nil {
				return err
			}
		}
		events = slices.Clone(tx.events[first:])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

type runRef struct {
	key                       int64
	id, conversation, history string
	ended                     bool
}

func (tx *transaction) findRef(id string) (runRef, error) {
	ref := runRef{id: id}
	err := tx.QueryRow(`SELECT key, conversation, history, completed_at IS NOT NULL FROM runs WHERE id = ?`, id).
		Scan(&ref.key, &ref.conversation, &ref.history, &ref.ended)
	if errors.Is(err, sql.ErrNoRows) {
		return ref, ErrNotFound
	}
	return ref, err
}

func (tx *transaction) appendEntry(entry Entry) error {
	ref, err := tx.findRef(entry.RunID)
	if err != nil {
		return err
	}
	if ref.ended {
		return ErrEnded
	}
	for _, fact := range entry.Facts {
		if err := tx.append(ref, fact); err != nil {
			return err
		}
	}
	for key, value := range entry.Notes {
		if err := tx.setNote(key, value); err != nil {
			return err
		}
	}
	if entry.Post == nil {
		return nil
	}
	return tx.insertPost(ref, *entry.Post)
}

func (tx *transaction) append(ref runRef, fact event.Fact) error {
	data, err := json.Marshal(fact)
	if err != nil {
		return fmt.Errorf("encode %s: %w", fact.Type(), err)
	}
	history := sql.NullString{String: ref.history, Valid: ref.history != "" && isHistory(fact)}
	if notified, ok := fact.(event.Notified); ok {
		history = sql.NullString{String: notified.History, Valid: true}
	}
	result, err := tx.Exec(`INSERT INTO events (run, history, at, type, data) VALUES (?, ?, ?, ?, ?)`,
		ref.key, history, tx.now.UnixMilli(), fact.Type(), string(data))
	if err != nil {
		return err
	}
	seq, err := result.LastInsertId()
	if err != nil {
		return err
	}
	tx.events = append(tx.events, event.Event{Seq: seq, RunID: ref.id, ConversationID: ref.conversation, At: tx.now, Fact: fact})
	return tx.summarize(ref, fact)
}

func isHistory(fact event.Fact) bool {
	switch fact := fact.(type) {
	case event.UserSaid, event.ModelReplied, event.ToolFinished, event.Compacted, event.Inherited:
		return true
	case event.Finished:
		return fact.Status != event.Succeeded
	}
	return false
}

// summarize brings the run's row up to date with one more fact.
func (tx *transaction) summarize(ref runRef, fact event.Fact) (err error) {
	run, now := ref.key, tx.now.UnixMilli()
	switch fact := fact.(type) {
	case event.Started:
		_, err = tx.Exec(`UPDATE runs SET status = ?, started_at = ? WHERE key = ?`, event.Running, now, run)
	case event.Resumed:
		_, err = tx.Exec(`UPDATE runs SET resumes = ? WHERE key = ?`, fact.Count, run)
	case event.ModelReplied:
		err = tx.charge(run, fact.Route, true, fact.Usage)
	case event.ModelConsulted:
		err = tx.charge(run, fact.Route, false, fact.Usage)
	case event.ModelFailed:
		err = tx.charge(run, fact.Route, true, fact.Usage)
	case event.ToolFinished:
		_, err = tx.Exec(`UPDATE runs SET tool_calls = tool_calls + 1 WHERE key = ?`, run)
	case event.ApprovalSettled:
		err = tx.grant(ref, fact)
	case event.Titled:
		err = tx.keepTitle(ref.conversation, fact)
	case event.DeliveryEnded:
		// A failure notice that arrives does not turn a failed run into a delivered one.
		_, err = tx.Exec(`UPDATE runs SET delivery = ? WHERE key = ? AND status = ?`, fact.Delivery, run, event.Succeeded)
	case event.DeliveryRetried:
		_, err = tx.Exec(`UPDATE runs SET delivery = ? WHERE key = ? AND status = ?`, event.DeliveryPending, run, event.Succeeded)
	case event.Finished:
		_, err = tx.Exec(`UPDATE runs SET status = ?, failure_kind = ?, error = ?, delivery = ?, steered_into = ?, completed_at = ? WHERE key = ?`,
			fact.Status, fact.FailureKind, fact.Error, fact.Delivery, fact.SteeredInto, now, run)
		if err == nil {
			_, err = tx.Exec(`DELETE FROM inbox WHERE run = ?`, run)
		}
	}
	return err
}
