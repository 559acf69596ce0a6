package store

import (
	"context"
	"strings"
	"time"
)

// Conversation sums up the runs that share an id.
type Conversation struct {
	ID string
	// Channel is where it began.
	Channel string
	// Title is the one it was given. With none it is the start of its first message or, in a search
	// by Conversations, of the newest one that matched.
	Title  string
	Runs   int
	LastAt time.Time
	// Excerpt is one line of what was said around a match of FindConversations. It is empty if only the title matched.
	Excerpt string
}

// Conversations lists conversations, the last used first. With a search, it lists those with a run that has each word
// in its conversation's id, its channel, its title or the start of its message. Only ASCII letters match in either case.
func (r *Reader) Conversations(ctx context.Context, search string, limit int) ([]Conversation, error) {
	var c conditions
	literal := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
	for word := range strings.FieldsSeq(search) {
		pattern := "%" + literal.Replace(word) + "%"
		c.addIf(true, `(preview LIKE ? ESCAPE '\' OR conversation LIKE ? ESCAPE '\' OR channel LIKE ? ESCAPE '\'
			OR conversation IN (`+titledLike+`))`, pattern, pattern, pattern, pattern)
	}
	// The index alone answers the plain list. A search reads every row, which is quicker in the table's own order.
	found := `SELECT conversation, min(key) AS titled, max(key) AS newest FROM runs GROUP BY conversation`
	if len(c.terms) > 0 {
		found = `SELECT conversation, max(key) AS titled, max(key) AS newest FROM runs NOT INDEXED` + c.where() + ` GROUP BY conversation`
	}
	rows, err := r.db.QueryContext(ctx, `SELECT conversation,
			(SELECT channel FROM runs WHERE conversation = found.conversation ORDER BY key LIMIT 1),
			coalesce(`+titleOf("found.conversation")+`, (SELECT preview FROM runs WHERE key = titled)),
			(SELECT count(*) FROM runs WHERE conversation = found.conversation),
			(SELECT received_at FROM runs WHERE conversation = found.conversation ORDER BY key DESC LIMIT 1) AS last
		FROM (`+found+` ORDER BY newest DESC LIMIT ?) AS found ORDER BY last DESC, newest DESC`, append(c.args, sqlLimit(limit))...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var list []Conversation
	for rows.Next() {
		var one Conversation
		var last int64
		if err := rows.Scan(&one.ID, &one.Channel, &one.Title, &one.Runs, &last); err != nil {
			return nil, err
		}
		one.LastAt = fromMillis(last)
		list = append(list, one)
	}
	return list, rows.Err()
}
