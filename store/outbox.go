package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// ErrPostChanged means that a Post is stale, and must be read again before it is sent.
var ErrPostChanged = errors.New("the post was deleted or redacted")

// Post is a message in the outbox. A new one needs only Channel, ConversationID and Text.
type Post struct {
	Channel        string
	ConversationID string
	Text           string
	Extras

	RunID     string
	CreatedAt time.Time
	Parts     []string
	// Sent counts the parts, and after them the files, that are known to have arrived.
	Sent int
	// InDoubt says that the next part may have arrived already.
	InDoubt  bool
	Attempts int
	DueAt    time.Time

	key int64
}

// Extras is what only some posts have.
type Extras struct {
	Files        []event.File `json:"files,omitempty"`
	ReplyTo      string       `json:"replyTo,omitempty"`
	Notification bool         `json:"notification,omitempty"`
	// Aside marks a notice about another post. Its own fate is not its run's.
	Aside bool `json:"aside,omitempty"`
	// RetryDelayMs is the delay from which DueAt was computed. It bounds the wait if the clock is set back.
	RetryDelayMs int64 `json:"retryDelayMs,omitempty"`
}

func (tx *transaction) insertPost(ref runRef, post Post) error {
	extras, err := json.Marshal(post.Extras)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO outbox (run, channel, conversation, text, created_at, extras, in_doubt) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		ref.key, post.Channel, post.ConversationID, post.Text, tx.now.UnixMilli(), string(extras), post.InDoubt)
	return err
}

const selectPosts = `SELECT o.key, runs.id, o.channel, o.conversation, o.text, o.created_at, o.parts, o.sent, o.in_doubt, o.attempts, o.due_at, o.extras
	FROM outbox o CROSS JOIN runs ON runs.key = o.run`

// NextPosts returns the oldest post of each destination. The others wait behind it, which keeps a chat in order.
// It skips damaged rows, which Damage reports.
func (r *Reader) NextPosts() ([]Post, error) {
	posts, err := collect(r.db, selectPosts+`
		WHERE o.key IN (SELECT min(key) FROM outbox WHERE NOT failed GROUP BY channel, conversation) ORDER BY o.key`, nil, scanPost)
	if errors.Is(r.damage.mapError(err), ErrDamaged) {
		return r.readNextIntactPosts()
	}
	return posts, err
}

// readNextIntactPosts is NextPosts with one query for each row.
func (r *Reader) readNextIntactPosts() ([]Post, error) {
	keys, err := collect(r.db, `SELECT key FROM outbox INDEXED BY outbox_by_destination WHERE NOT failed ORDER BY channel, conversation, key`,
		nil, scanValue[int64])
	if err != nil {
		return nil, err
	}
	var posts []Post
	for _, key := range keys {
		matches, err := collect(r.db, selectPosts+` WHERE o.key = ?`, []any{key}, scanPost)
		if err != nil && !isCorruption(err) {
			return nil, err
		}
		posts = append(posts, matches...)
	}
	return slices.CompactFunc(posts, func(a, b Post) bool { return a.Channel == b.Channel && a.ConversationID == b.ConversationID }), nil
}

func scanPost(rows *sql.Rows) (post Post, err error) {
	var createdAt, dueAt int64
	var parts, extras []byte
	err = rows.Scan(&post.key, &post.RunID, &post.Channel, &post.ConversationID, &post.Text, &createdAt, &parts,
		&post.Sent, &post.InDoubt, &post.Attempts, &dueAt, &extras)
	if err != nil {
		return post, err
	}
	post.CreatedAt, post.DueAt = fromMillis(createdAt), fromMillis(dueAt)
	return post, errors.Join(decodeColumn(parts, &post.Parts), decodeColumn(extras, &post.Extras))
}

// SavePost records the progress of a post that NextPosts returned.
// It returns ErrPostChanged if that post has since been deleted or redacted; its key may belong to another post by then.
func (l *Ledger) SavePost(post Post) error {
	parts, err := json.Marshal(post.Parts)
	if err != nil {
		return err
	}
	return l.writer.do(func(tx *transaction) error {
		result, err := tx.Exec(`UPDATE outbox SET parts = ?, sent = ?, in_doubt = ?, attempts = ?, due_at = ?,
			extras = json_set(extras, '$.retryDelayMs', ?) WHERE key = ? AND text = ? AND run = (SELECT key FROM runs WHERE id = ?)`,
			string(parts), post.Sent, post.InDoubt, post.Attempts, post.DueAt.UnixMilli(), post.RetryDelayMs, post.key, post.Text, post.RunID)
		if err != nil {
			return err
		}
		if rowCount, _ := result.RowsAffected(); rowCount == 0 {
			return ErrPostChanged
		}
		return nil
	})
}

// PostEnd is how a post ended, and what follows from it in the same commit.
type PostEnd struct {
	event.DeliveryEnded
	// Notified adds the post to its destination's history.
	Notified *event.Notified
	// Notice tells someone else that the post failed.
	Notice *Post
	// Arrival goes with Notified, for a destination whose reader has only the ledger.
	Arrival *Arrival
}

// Arrival records a post as a finished run of the conversation that gets it.
type Arrival struct {
	Request event.Request
	// Title is given to a conversation that begins with this run.
	Title string
}

func (tx *transaction) arrive(post Post, arrival Arrival, history string) error {
	req := arrival.Request
	var known bool
	if err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM runs WHERE conversation = ?)`, req.ConversationID).Scan(&known); err != nil {
		return err
	}
	if _, err := insertRun(tx, req, history, []byte(noRequest)); err != nil {
		return err
	}
	var facts []event.Fact
	if !known {
		facts = append(facts, event.Titled{Title: arrival.Title})
	}
	return tx.appendAside(req.ID, append(facts, event.Finished{Status: event.Succeeded, Delivery: event.Delivered, Text: post.Text, Files: post.Files})...)
}

// EndPost takes a post out of the outbox and records how it ended.
func (l *Ledger) EndPost(post Post, end PostEnd) error {
	return l.writer.do(func(tx *transaction) error {
		ref, err := tx.findRef(post.RunID)
		if err != nil {
			return err
		}
		if end.Delivery == event.DeliveryFailed && !post.Aside {
			_, err = tx.Exec(`UPDATE outbox SET failed = 1, in_doubt = ? WHERE key = ?`, post.InDoubt, post.key)
		} else {
			_, err = tx.Exec(`DELETE FROM outbox WHERE key = ?`, post.key)
		}
		if err == nil && end.Notice != nil {
			err = tx.insertPost(ref, *end.Notice)
		}
		if err == nil && end.Notified != nil && end.Notified.ConversationID != ref.conversation {
			err = tx.append(ref, *end.Notified)
		}
		if err == nil && end.Notified != nil && end.Arrival != nil {
			err = tx.arrive(post, *end.Arrival, end.Notified.History)
		}
		if err != nil || post.Aside {
			return err
		}
		return tx.append(ref, end.DeliveryEnded)
	})
}

// RetryPost puts a run's failed post at the back of the outbox. A run that has none gives ErrNotFound.
func (l *Ledger) RetryPost(runID string) error {
	return l.writer.do(func(tx *transaction) error {
		ref, err := tx.findRef(runID)
		if err != nil {
			return err
		}
		result, err := tx.Exec(`UPDATE outbox SET key = (SELECT max(key) + 1 FROM outbox), failed = 0, attempts = 0, due_at = 0, created_at = ?
			WHERE run = ? AND failed`, tx.now.UnixMilli(), ref.key)
		if err != nil {
			return err
		}
		if changed, _ := result.RowsAffected(); changed == 0 {
			return ErrNotFound
		}
		return tx.append(ref, event.DeliveryRetried{})
	})
}

// CountPosts returns the number of posts that are on their way, and of those made since a time that failed.
func (r *Reader) CountPosts(since time.Time) (pending, failed int, err error) {
	err = r.db.QueryRow(`SELECT count(*) FILTER (WHERE NOT failed), count(*) FILTER (WHERE failed AND created_at >= ?) FROM outbox`, since.UnixMilli()).Scan(&pending, &failed)
	return pending, failed, err
}
