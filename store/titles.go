package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/mono-agent/mono-agent/host/event"
)

// A conversation's latest Titled is also a note, so that the title lasts while any of its runs does.
const titlePrefix = "title/"

// titleOf is the SQL for the title of the conversation that an expression names, or NULL.
func titleOf(conversation string) string {
	return `(SELECT value ->> 'title' FROM notes WHERE notes.key = '` + titlePrefix + `' || ` + conversation + `)`
}

// titledLike selects the conversations whose title fits a pattern.
const titledLike = `SELECT substr(key, length('` + titlePrefix + `') + 1) FROM notes
	WHERE key >= '` + titlePrefix + `' AND key < '` + titlePrefix + `' || char(0x10FFFF) AND value ->> 'title' LIKE ? ESCAPE '\'`

// ErrTitleKept refuses to replace a person's title with the agent's.
var ErrTitleKept = errors.New("a person has named this conversation")

// Title returns the title that a conversation was given, which is empty if it has none.
func (r *Reader) Title(ctx context.Context, conversationID string) (title string, err error) {
	err = r.db.QueryRowContext(ctx, `SELECT coalesce(`+titleOf("?")+`, '')`, conversationID).Scan(&title)
	return title, err
}

// SetTitle records a change of title on the conversation's newest run. With no run, the error is ErrNotFound.
func (l *Ledger) SetTitle(conversationID string, titled event.Titled) error {
	return l.writer.do(func(tx *transaction) error {
		var runID string
		var before event.Titled
		err := tx.QueryRow(`SELECT id, coalesce(value ->> 'title', ''), coalesce(value ->> 'byPerson', 0)
			FROM runs LEFT JOIN notes ON notes.key = ? WHERE conversation = ? ORDER BY runs.key DESC LIMIT 1`,
			titlePrefix+conversationID, conversationID).Scan(&runID, &before.Title, &before.ByPerson)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return ErrNotFound
		case err != nil, before == titled, before.Title == "" && titled.Title == "":
			return err
		case before.ByPerson && !titled.ByPerson:
			return ErrTitleKept
		}
		ref, err := tx.findRef(runID)
		if err != nil {
			return err
		}
		return tx.append(ref, titled)
	})
}

func (tx *transaction) keepTitle(conversationID string, titled event.Titled) error {
	if titled.Title == "" {
		return tx.setNote(titlePrefix+conversationID, nil)
	}
	return tx.setNote(titlePrefix+conversationID, titled)
}

// dropTitles forgets the titles of those conversations that have no run left.
func (tx *transaction) dropTitles(conversations []string) error {
	for _, id := range conversations {
		if _, err := tx.Exec(`DELETE FROM notes WHERE key = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE conversation = ?)`, titlePrefix+id, id); err != nil {
			return err
		}
	}
	return nil
}
