package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
)

const selectEvents = `SELECT seq, id, conversation, at, type, data FROM events JOIN runs ON runs.key = events.run`

func scanEvent(rows *sql.Rows) (event.Event, error) {
	var found event.Event
	var at int64
	var name string
	var data sql.RawBytes
	err := rows.Scan(&found.Seq, &found.RunID, &found.ConversationID, &at, &name, &data)
	if err != nil {
		return found, err
	}
	found.At = fromMillis(at)
	found.Fact, err = event.DecodeFact(name, data)
	if err != nil && !json.Valid(data) {
		err = fmt.Errorf("%w in event %d", errInvalidJSON, found.Seq)
	}
	return found, err
}

// EventFilter selects events. A zero field matches everything.
type EventFilter struct {
	RunID          string
	ConversationID string
	// After is the last sequence number that the caller already has.
	After int64
	Limit int
}

// Events returns events in order.
func (r *Reader) Events(filter EventFilter) ([]event.Event, error) {
	var c conditions
	c.addIf(true, `seq > ?`, filter.After)
	c.addIf(filter.RunID != "", `id = ?`, filter.RunID)
	c.addIf(filter.ConversationID != "", `conversation = ?`, filter.ConversationID)
	// SQLite compiles a statement afresh for each value of a bare LIMIT ?.
	events, err := collect(r.db, selectEvents+c.where()+` ORDER BY seq LIMIT +?`, append(c.args, sqlLimit(filter.Limit)), scanEvent)
	return events, r.damage.mapError(err)
}

// LastSeq returns the newest sequence number, or zero.
func (r *Reader) LastSeq() (int64, error) {
	var seq int64
	err := r.db.QueryRow(`SELECT coalesce(max(seq), 0) FROM events`).Scan(&seq)
	return seq, err
}

// HistoryThrough returns what a prompt was built from just after event seq: the latest Compacted, if there is one,
// and then everything after what it replaced. It reads backwards and stops there, so its cost does not grow with age.
func (r *Reader) HistoryThrough(history string, seq int64) ([]event.Event, error) {
	return r.historyBetween(history, 0, seq)
}

func (r *Reader) historyBetween(history string, after, last int64) ([]event.Event, error) {
	rows, err := r.db.Query(selectEvents+` WHERE events.history = ? AND seq > ? AND seq <= ? ORDER BY seq DESC`, history, after, last)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var events, summary []event.Event
	var through int64
	for rows.Next() {
		found, err := scanEvent(rows)
		if err != nil {
			return nil, r.damage.mapError(err)
		}
		if found.Seq <= through {
			break
		}
		compacted, ok := found.Fact.(event.Compacted)
		if !ok {
			events = append(events, found)
		} else if summary == nil {
			summary, through = []event.Event{found}, compacted.Through
		}
	}
	events = append(events, summary...)
	slices.Reverse(events)
	return events, rows.Err()
}
