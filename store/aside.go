package store

import (
	"errors"

	"github.com/mono-agent/mono-agent/host/event"
)

// An aside is a run that no model takes part in. It adds nothing to a history, and Unfinished leaves it out:
// its place in the inbox holds no request.
const noRequest = "null"

// AcceptAside is Accept for a run that is no turn, and that no host will resume.
func (l *Ledger) AcceptAside(req event.Request, history string, facts ...event.Fact) (run event.Run, err error) {
	err = l.writer.do(func(tx *transaction) (err error) {
		if run, err = findRepeat(tx, req); !errors.Is(err, ErrNotFound) {
			return err
		}
		if run, err = insertRun(tx, req, history, []byte(noRequest)); err != nil {
			return err
		}
		return tx.appendAside(req.ID, facts...)
	})
	return run, err
}

// AppendAside records facts of a run that AcceptAside made.
func (l *Ledger) AppendAside(runID string, facts ...event.Fact) error {
	return l.writer.do(func(tx *transaction) error { return tx.appendAside(runID, facts...) })
}

func (tx *transaction) appendAside(runID string, facts ...event.Fact) error {
	ref, err := tx.findRef(runID)
	if err == nil && ref.ended {
		err = ErrEnded
	}
	ref.history = ""
	for _, fact := range facts {
		if err == nil {
			err = tx.append(ref, fact)
		}
	}
	return err
}

// UnfinishedAsides returns the ids of the runs that AcceptAside made and that have no outcome yet.
func (r *Reader) UnfinishedAsides() ([]string, error) {
	return collect(r.db, `SELECT id FROM inbox CROSS JOIN runs ON runs.key = inbox.run WHERE request = ?`, []any{noRequest}, scanValue[string])
}
