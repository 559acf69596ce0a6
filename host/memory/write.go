package memory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/memory/internal/search"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// rememberedSalience is above the default, since someone asked for the entry.
	rememberedSalience = 0.8
	summarySalience    = 0.3

	summaryQuestionBytes, summaryAnswerBytes = 600, 1200
)

// Remember saves one fact, and refuses one that holds a credential. For a fact that the same people can already
// recall, it returns the entry that is there.
func (m *Memory) Remember(ctx context.Context, text string, origin Origin) (Entry, error) {
	text, err := m.acceptable(text)
	if err = errors.Join(m.localOnly("Remember"), err); err != nil {
		return Entry{}, err
	}
	e := Entry{ID: entryID(rand.Text()), Text: text, Type: "note", Status: "open", Created: m.now(), Salience: rememberedSalience, Origin: origin}
	err = m.withIndex(ctx, nil, func(index *search.Index) error {
		same, found, err := duplicate(index, e)
		if found || err != nil {
			e = same
			return err
		}
		e, err = m.commitEntry(ctx, change{Add: []Entry{e}})
		return err
	})
	return e, err
}

// commitEntry returns the added entry as the index then has it.
func (m *Memory) commitEntry(ctx context.Context, c change) (Entry, error) {
	if err := m.commit(ctx, c); err != nil {
		return Entry{}, err
	}
	if m.syncCurrent(ctx, nil) == nil {
		if saved, err := get(m.index, c.Add[0].ID); err == nil {
			return saved, nil
		}
	}
	// It is saved all the same, and the next search brings the index up to date.
	return c.Add[0], nil
}

// duplicate finds a live entry that says the same to the same people, and is no less trusted.
func duplicate(index *search.Index, e Entry) (Entry, bool, error) {
	bare := strings.TrimSuffix(e.Text, ".")
	for _, text := range []string{bare, bare + "."} {
		docs, err := index.WithText(text)
		if err != nil {
			return Entry{}, false, err
		}
		for _, doc := range docs {
			if other := toEntry(doc); other.live() && doc.Audience == e.Origin.getIndexAudience() && (e.Origin.Untrusted || !other.Origin.Untrusted) {
				return other, true, nil
			}
		}
	}
	return Entry{}, false, nil
}

// Correct supersedes an entry with new text. The new entry keeps the origin, and with it who may recall it.
func (m *Memory) Correct(ctx context.Context, id, text string) (e Entry, err error) {
	if text, err = m.acceptable(text); err != nil {
		return Entry{}, err
	}
	if m.remote != nil {
		return m.correctRemote(ctx, id, text)
	}
	err = m.withIndex(ctx, nil, func(index *search.Index) error {
		if e, err = get(index, id); err != nil {
			return err
		}
		if !e.live() {
			return fmt.Errorf("the memory %q is already %s; correct the one that replaced it", id, e.Status)
		}
		retire, err := copiesOf(index, e)
		if err != nil || e.Text == text {
			return err
		}
		e.ID, e.Text, e.Created, e.Supersedes = entryID(rand.Text()), text, m.now(), id
		c := change{Add: []Entry{e}, Retire: retire}
		if g, err := m.loadGraph(); err == nil {
			c.Graph = associations(e, "correction", g.Mentions(id))
		}
		e, err = m.commitEntry(ctx, c)
		return err
	})
	return e, err
}

// copiesOf finds an entry in every file that has it, since a file may have been copied.
func copiesOf(index *search.Index, e Entry) ([]reference, error) {
	docs, err := index.WithText(e.Text)
	var copies []reference
	for _, doc := range docs {
		if doc.ID == e.ID {
			copies = append(copies, reference{doc.ID, doc.File})
		}
	}
	return copies, err
}

func summaryID(runID string) string { return entryID("turn", digest(runID)) }

// Keep saves a turn as memory.writeMode says, durably, and calls no service. A second call for a run does nothing.
func (m *Memory) Keep(ctx context.Context, turn Turn) error {
	if m.settings.WriteMode == "disabled" || !worthKeeping(turn) {
		return nil
	}
	if turn.Origin.RunID == "" {
		return errors.New("a turn needs its run's id to be kept")
	}
	if turn.At = turn.At.UTC().Truncate(time.Millisecond); turn.At.IsZero() {
		turn.At = m.now()
	}
	if turn.Origin.Channel == "cron" || turn.Origin.Channel == "webhook" {
		turn.Question = ""
	}
	turn.Question, turn.Answer = m.withoutCredentials(turn.Question, maxTurnBytes), m.withoutCredentials(turn.Answer, maxTurnBytes)
	id := digest(turn.Origin.RunID)
	summary := Entry{
		ID: summaryID(turn.Origin.RunID), Text: turn.text(summaryQuestionBytes, summaryAnswerBytes), Type: "note", Status: "open",
		Created: turn.At, Salience: summarySalience, Origin: turn.Origin,
	}
	return m.locked(ctx, func() error {
		if m.exists(itemFile(id)) || m.exists(receiptFile(id)) {
			return nil
		}
		c := change{Settle: map[string]string{id: kept}}
		if m.remote != nil || m.settings.WriteMode == "capture" {
			c = change{Queue: []item{{ID: id, Turn: turn}}}
		}
		switch {
		case m.settings.Mode == "bujo":
			c.Audit = []Entry{summary}
		case m.settings.Mode == "lite", m.settings.Mode == "journal" && !m.isRepeat(ctx, summary):
			c.Add = []Entry{summary}
		}
		return m.commit(ctx, c)
	})
}

// isRepeat is false when the index cannot tell: a repeat is better than a loss.
func (m *Memory) isRepeat(ctx context.Context, e Entry) (found bool) {
	err := m.onIndex(ctx, nil, func(index *search.Index) (err error) {
		_, found, err = duplicate(index, e)
		return err
	})
	return found && err == nil
}

func worthKeeping(turn Turn) bool {
	const marks = " \t\r\n.!?*_`\""
	answer := strings.Trim(turn.Answer, marks)
	isPing := slices.Contains([]string{"ping", "test", "testing", "test ping", "test message"}, strings.ToLower(strings.Trim(turn.Question, marks)))
	return answer != "" && !strings.EqualFold(answer, "NOTHING_TO_REPORT") && !isPing
}

func (t Turn) text(questionBytes, answerBytes int) string {
	answer := "Assistant: " + textutil.Truncate(t.Answer, answerBytes)
	if t.Question == "" {
		return answer
	}
	return "User: " + textutil.Truncate(t.Question, questionBytes) + " — " + answer
}
