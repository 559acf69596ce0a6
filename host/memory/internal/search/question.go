package search

import (
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/memory/internal/dates"
	"github.com/mono-agent/mono-agent/host/textutil/terms"
)

// maxTerms is how many different terms of a question count: one for each bit of a termSet.
const maxTerms = 64

type termSet uint64

func (s termSet) has(term int) bool { return s&(1<<term) != 0 }
func (s termSet) size() int         { return bits.OnesCount64(uint64(s)) }

type question struct {
	terms []code
	// telling are the terms that say what the question is about: not a stop word, a filler, a lone character or part of a date.
	telling  termSet
	asksWhen bool
	// names are the telling terms that have a capital, and that few entries have.
	names termSet
	// inquires says that it is worded as a question or a request to recall.
	inquires bool
	periods  []dates.Period
	now      time.Time
}

func parseQuestion(text string, now time.Time) *question {
	found := terms.Split(text)
	words := spellings(found)
	q := &question{periods: dates.Find(words, now), asksWhen: asksWhen(words), now: now}
	q.inquires = len(words) == 1 || strings.ContainsAny(text, "?？") || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"what", "who", "where", "when", "which", "why", "how", "about", "remind", "remember", "recall"}, word)
	})
	onlyStops := !slices.ContainsFunc(found, func(t terms.Term) bool { return t.Kind != terms.Stop })
	for i, term := range found {
		c := codeOf(term)
		if term.Kind == terms.Stop && !term.Name && !onlyStops || len(q.terms) == maxTerms || slices.Contains(q.terms, c) {
			continue
		}
		inDate := slices.ContainsFunc(q.periods, func(p dates.Period) bool { return i >= p.First && i < p.End })
		if term.Kind == terms.Word && !inDate && !terms.Filler(term.Stem) {
			q.telling |= 1 << len(q.terms)
			if term.Name {
				q.names |= 1 << len(q.terms)
			}
		}
		q.terms = append(q.terms, c)
	}
	return q
}

func asksWhen(words []string) bool {
	for i := 1; i < len(words); i++ {
		switch words[i-1] + " " + words[i] {
		case "how long", "what day", "what date", "what month", "what year", "which day", "which month", "which year",
			"when did", "when was", "when is", "when will", "when were", "when are", "when does", "when do", "when has":
			return true
		}
	}
	return false
}

// timely is 1 for a time within a period of the question. It fades after the period, since things are often told some days later.
func (q *question) timely(created int64) (best float32) {
	const day = float32(24 * time.Hour / time.Millisecond)
	for _, p := range q.periods {
		switch from, to := p.From.UnixMilli(), p.To.UnixMilli(); {
		case created >= to:
			best = max(best, toldLate*(1-float32(created-to)/day/toldLateDays))
		case created >= from:
			return 1
		}
	}
	return best
}
