package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxSearchBytes = 1000
	maxSearchWords = 16
	// searchBatch is how many conversations are searched at a time, so that a search can stop at its limit.
	searchBatch = 100
	// An excerpt has this many characters before its match, and after it.
	excerptLead, excerptTail = 40, 100
)

// ErrLongSearch is in the error for a search that is out of bounds.
var ErrLongSearch = errors.New("the search is too long")

// ConversationFilter selects conversations. A zero field matches everything.
type ConversationFilter struct {
	// Search holds words that each have to occur, in any case, in a conversation's title or in something said in it.
	Search string
	// Without leaves out the runs of these channels, and so the conversations that have no others.
	Without []string
	Limit   int
}

// saidText is NULL for all but what a person wrote or the agent replied.
const saidText = `CASE type
	WHEN 'user.said' THEN iif(data ->> 'host', NULL, data ->> 'text')
	WHEN 'run.finished' THEN data ->> 'text'
	WHEN 'model.replied' THEN data ->> '$.message.text'
	WHEN 'history.inherited' THEN iif(data ->> '$.message.role' = 'tool', NULL, data ->> '$.message.text') END`

// FindConversations lists conversations, the last used first. A search may read the whole ledger, so it stops when ctx ends.
func (r *Reader) FindConversations(ctx context.Context, f ConversationFilter) ([]Conversation, error) {
	words := strings.FieldsFunc(strings.ToValidUTF8(f.Search, "\uFFFD"), isGap)
	if len(f.Search) > maxSearchBytes || len(words) > maxSearchWords {
		return nil, fmt.Errorf("%w; use at most %d words and %d bytes", ErrLongSearch, maxSearchWords, maxSearchBytes)
	}
	c := RunFilter{ExceptChannels: f.Without}.conditions()
	query := `SELECT found.conversation, first.channel, coalesce(` + titleOf("found.conversation") + `, first.preview), runs, last.received_at
		FROM (SELECT conversation, min(key) AS oldest, max(key) AS newest, count(*) AS runs FROM runs` + c.where() + ` GROUP BY conversation ORDER BY newest DESC) AS found
		CROSS JOIN runs AS first ON first.key = oldest CROSS JOIN runs AS last ON last.key = newest ORDER BY newest DESC`
	if len(words) == 0 {
		query, c.args = query+` LIMIT ?`, append(c.args, sqlLimit(f.Limit))
	}
	// The listing holds a connection, and there may be no other, so it is read before anything is searched.
	var all []Conversation
	for one, err := range stream(ctx, r.db, query, c.args, scanConversation) {
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	found := []Conversation{}
	for batch := range slices.Chunk(all, searchBatch) {
		for _, word := range words {
			var err error
			if batch, err = r.having(ctx, batch, word, f.Without); err != nil {
				return nil, err
			}
		}
		if found = append(found, batch...); f.Limit > 0 && len(found) >= f.Limit {
			return found[:f.Limit], nil
		}
	}
	return found, nil
}

func isGap(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

func scanConversation(rows *sql.Rows) (one Conversation, err error) {
	var last int64
	err = rows.Scan(&one.ID, &one.Channel, &one.Title, &one.Runs, &last)
	one.LastAt = fromMillis(last)
	return one, err
}

// having keeps the conversations that have a word. One with no excerpt gets it from the newest thing said with that word.
func (r *Reader) having(ctx context.Context, batch []Conversation, word string, without []string) (kept []Conversation, _ error) {
	ids := make([]string, len(batch))
	for i, one := range batch {
		ids[i] = one.ID
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	c := RunFilter{ExceptChannels: without}.conditions()
	operator, pattern := containing(word)
	c.addIf(true, `conversation = listed.value AND said `+operator, pattern)
	query := `SELECT coalesce((SELECT ` + saidText + ` AS said FROM runs CROSS JOIN events ON run = runs.key` + c.where() + `
		ORDER BY runs.key DESC, seq DESC LIMIT 1), '') FROM json_each(?) AS listed`
	sought := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(word))
	for said, err := range stream(ctx, r.db, query, append(c.args, string(list)), scanValue[string]) {
		if err != nil {
			return nil, err
		}
		one := batch[0]
		if batch = batch[1:]; said != "" && one.Excerpt == "" {
			one.Excerpt = excerpt(said, sought)
		}
		if said != "" || sought.MatchString(one.Title) {
			kept = append(kept, one)
		}
	}
	return kept, nil
}

func excerpt(said string, sought *regexp.Regexp) string {
	said = strings.Join(strings.FieldsFunc(said, isGap), " ")
	at := sought.FindStringIndex(said)
	if at == nil {
		return preview(said)
	}
	before, match, after := []rune(said[:at[0]]), said[at[0]:at[1]], []rune(said[at[1]:])
	if len(before) > excerptLead {
		before = append([]rune("…"), before[len(before)-excerptLead:]...)
	}
	if len(after) > excerptTail {
		after = append(after[:excerptTail], '…')
	}
	return string(before) + match + string(after)
}
