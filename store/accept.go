package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/mattn/go-sqlite3"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const previewRunes = 160

// Accept records a request as a queued run on the named history.
// If its dedupe key is known, the first run is returned instead. Any facts are appended in the same commit.
func (l *Ledger) Accept(req event.Request, history string, facts ...event.Fact) (event.Run, error) {
	return l.AcceptWith(req, history, Entry{Facts: facts})
}

// AcceptWith is Accept with a whole entry, whose RunID is that of the new run.
func (l *Ledger) AcceptWith(req event.Request, history string, entry Entry) (event.Run, error) {
	entry.RunID = req.ID
	whole, err := json.Marshal(req)
	if err != nil {
		return event.Run{}, fmt.Errorf("encode the request: %w", err)
	}
	var run event.Run
	err = l.writer.do(func(tx *transaction) (err error) {
		if run, err = findRepeat(tx, req); !errors.Is(err, ErrNotFound) {
			return err
		}
		if run, err = insertRun(tx, req, history, whole); err != nil || len(entry.Facts) == 0 {
			return err
		}
		return tx.appendEntry(entry)
	})
	return run, err
}

func insertRun(tx *transaction, req event.Request, history string, whole []byte) (event.Run, error) {
	if !tx.files.areLinked() {
		return event.Run{}, ErrUnlinked
	}
	run := event.Run{
		ID: req.ID, ConversationID: history, BaseConversationID: req.ConversationID, Channel: req.Channel, Source: req.Source,
		Status: event.Queued, Delivery: event.DeliveryPending, Preview: preview(req.Text), ReceivedAt: tx.now,
	}
	var err error
	if run.Audience, err = tx.resolveRunAudience(req); err != nil {
		return run, err
	}
	result, err := tx.Exec(`INSERT INTO runs (id, conversation, history, channel, source, dedupe_key, preview, status, delivery, received_at, audience)
		VALUES (?, ?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?)`,
		run.ID, req.ConversationID, history, run.Channel, run.Source, req.DedupeKey, run.Preview, run.Status, run.Delivery, tx.now.UnixMilli(), run.Audience)
	if failure, ok := errors.AsType[sqlite3.Error](err); ok && failure.ExtendedCode == sqlite3.ErrConstraintUnique {
		return run, ErrIDTaken
	}
	if err != nil {
		return run, err
	}
	key, err := result.LastInsertId()
	if err != nil {
		return run, err
	}
	if _, err := tx.Exec(`INSERT INTO inbox (run, request) VALUES (?, ?)`, key, string(whole)); err != nil {
		return run, err
	}
	if err := tx.insertAttachments(key, req.Background); err != nil {
		return run, err
	}
	req.Images, req.Env = nil, namesOnly(req.Env)
	ref := runRef{key: key, id: run.ID, conversation: req.ConversationID, history: history}
	return run, tx.append(ref, event.Accepted{Request: req})
}

// namesOnly keeps a request's values out of the events. The inbox has them for as long as the run needs them.
func namesOnly(variables map[string]string) map[string]string {
	names := maps.Clone(variables)
	for name := range names {
		names[name] = "[redacted]"
	}
	return names
}

func preview(text string) string {
	text = text[:min(len(text), previewRunes*8)]
	return textutil.TruncateRunes(textutil.CollapseSpace(strings.ToValidUTF8(text, "")), previewRunes)
}

// Repeat returns the run that already has the request's dedupe key, or ErrNotFound.
func (r *Reader) Repeat(req event.Request) (event.Run, error) { return findRepeat(r.db, req) }

func findRepeat(db querier, req event.Request) (event.Run, error) {
	if req.DedupeKey == "" {
		return event.Run{}, ErrNotFound
	}
	run, err := findRun(db, `channel = ? AND source = ? AND dedupe_key = ?`, req.Channel, req.Source, req.DedupeKey)
	if errors.Is(err, ErrNotFound) {
		return findDeletedRun(db, req)
	}
	return run, err
}

// Request returns what a run was asked, without images, or ErrNotFound. It has its Env only until the run ends.
func (r *Reader) Request(runID string) (event.Request, error) {
	first, err := r.Events(EventFilter{RunID: runID, Limit: 1})
	if err != nil || len(first) == 0 || runID == "" {
		return event.Request{}, cmp.Or(err, ErrNotFound)
	}
	accepted, _ := first[0].Fact.(event.Accepted)
	if len(accepted.Request.Env) > 0 {
		accepted.Request.Env, err = r.variablesOf(runID)
	}
	return accepted.Request, err
}

func (r *Reader) variablesOf(runID string) (map[string]string, error) {
	found, err := collect(r.db, `SELECT request FROM inbox JOIN runs ON runs.key = inbox.run WHERE id = ?`, []any{runID}, scanValue[[]byte])
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var request struct{ Env map[string]string }
	err = json.Unmarshal(found[0], &request)
	return request.Env, err
}

// Unfinished is a run that has no outcome yet, with the request that it has to answer.
type Unfinished struct {
	Run     event.Run
	Request event.Request
}

// Unfinished returns what a starting host has to recover, oldest first. It skips damaged rows, which Damage reports.
func (r *Reader) Unfinished() ([]Unfinished, error) {
	keys, err := collect(r.db, `SELECT run FROM inbox ORDER BY run`, nil, scanValue[int64])
	if err != nil {
		return nil, err
	}
	const query = `SELECT ` + runColumns + `, request FROM inbox CROSS JOIN runs ON runs.key = inbox.run WHERE inbox.run = ? AND request != ?`
	runs := []Unfinished{}
	for _, key := range keys {
		matches, err := collect(r.db, query, []any{key, noRequest}, scanUnfinished)
		if err = r.damage.mapError(err); err != nil && !errors.Is(err, ErrDamaged) {
			return nil, err
		}
		runs = append(runs, matches...)
	}
	return runs, nil
}

func scanUnfinished(rows *sql.Rows) (unfinished Unfinished, err error) {
	var request []byte
	if unfinished.Run, err = scanRun(rows, &request); err != nil {
		return unfinished, err
	}
	return unfinished, decodeColumn(request, &unfinished.Request)
}
