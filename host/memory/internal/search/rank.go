package search

import (
	"slices"
	"sync"
)

// The weights of the ranking. docs/memory.md says how they were chosen.
const (
	// BM25's k1 and b.
	saturation, lengthEffect = 0.8, 0.5
	// unseenEntries are added to the count in every statistic, so that a memory of two entries ranks like a larger one.
	unseenEntries = 10
	// minorWeight is for a term that is not telling, and relativeStrength for a word that only starts like the term.
	minorWeight, relativeStrength = 0.6, 0.4
	// An entry lends its words to those around it, and most to the answer of a question that it asks.
	lentNear, lentFar, lentToAnswer = 0.3, 0.25, 0.8
	// A term is common if more than one entry in commonShare has it.
	commonShare = 5
	// subjectBonus is for an entry that opens with a word of the question, as one about that person or thing does.
	subjectBonus = 0.5
	// whenBonus is for an entry that tells a time, if the question asks for one.
	whenBonus     = 0.4
	salienceBonus = 0.1
	// An entry from the question's period has its score multiplied, and gets dateFit even if nothing else fits.
	dateBonus, dateFit     = 1.0, 0.15
	toldLate, toldLateDays = 0.7, 10
	// Similarity counts from that of the average entry, or leastSimilarity if that is more.
	meaningWeight, leastSimilarity, meaningLent = 0.6, 0.15, 0.2
)

// candidate is an entry that the asker may see, and what is known of its fit.
type candidate struct {
	// exact are the terms that it has itself.
	exact termSet
	// segment and index find the entry, and episode is numbered across segments.
	segment, index, episode int32
	// lengthNorm scales a match down in a long entry.
	lengthNorm float32
	// score first adds up the fit of its words, its vector and its neighbours'.
	score float32
	// similarity is 0 for unrelated text and 1 for the question itself, whatever the model.
	similarity float32
	traits     traits
	opens      bool
}

// match is a term of the question in a candidate.
type match struct {
	entry int32
	// strength counts the occurrences, a relative as less than one.
	strength float32
}

// scratch is the working memory of a search, which the next one uses again.
type scratch struct {
	candidates []candidate
	counts     []float32
	matches    []match
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// ranking is one search over the segments that its asker may see.
type ranking struct {
	*question
	*scratch
	segments []*segment
	// rarity is each term's weight, and whole their sum.
	rarity []float32
	whole  float32
}

func (r *ranking) entry(c *candidate) *entry { return &r.segments[c.segment].entries[c.index] }

// listCandidates makes a candidate of every entry.
func (r *ranking) listCandidates() {
	size, words, episodes := 0, 0, int32(0)
	for _, s := range r.segments {
		size, words = size+len(s.entries), words+s.words
	}
	r.candidates, r.counts = slices.Grow(r.candidates[:0], size)[:size], slices.Grow(r.counts[:0], size)[:size]
	clear(r.candidates)
	rest, perWord := r.candidates, lengthEffect*float32(size+1)/float32(words+1)
	for number, s := range r.segments {
		for i := range s.entries {
			e, c := &s.entries[i], &rest[i]
			c.segment, c.index, c.episode, c.traits = int32(number), int32(i), episodes+e.episode, e.traits
			c.lengthNorm = 1 / (1 - lengthEffect + perWord*float32(e.words))
		}
		rest, episodes = rest[len(s.entries):], episodes+s.entries[len(s.entries)-1].episode+1
	}
}

// matchMeaning compares vectors, and returns how many entries have none.
func (r *ranking) matchMeaning(vector []float32, baseline []byte) (missing int) {
	asked := newProbe(vector)
	unrelated := min(asked.dot(baseline), 0.95)
	var sum float32
	for i := range r.candidates {
		c := &r.candidates[i]
		if packed := r.segments[c.segment].vector(int(c.index)); scaleOf(packed) > 0 {
			c.similarity = (asked.dot(packed) - unrelated) / (1 - unrelated)
			sum += c.similarity
		} else {
			missing++
		}
	}
	usual := max(sum/float32(len(r.candidates)-missing+unseenEntries), leastSimilarity)
	for i := range r.candidates {
		c := &r.candidates[i]
		if c.similarity <= usual {
			continue
		}
		fit := r.whole * meaningWeight * (c.similarity - usual)
		c.score += fit
		for _, near := range [2]int{i - 1, i + 1} {
			if near >= 0 && near < len(r.candidates) && r.candidates[near].episode == c.episode {
				r.candidates[near].score += meaningLent * fit
			}
		}
	}
	return missing
}

// weigh turns each fit into a score, by the entry's date and kind.
func (r *ranking) weigh() {
	for i := range r.candidates {
		c := &r.candidates[i]
		e := r.entry(c)
		timely := r.timely(e.created)
		if c.score == 0 && timely < 1 {
			continue
		}
		c.score = (c.score/r.whole + dateFit*timely) * (1 + dateBonus*timely) * (1 + salienceBonus*(float32(e.salience)/255-0.5))
		if c.opens {
			c.score *= 1 + subjectBonus
		}
		if r.asksWhen && c.traits&tellsTime != 0 {
			c.score *= 1 + whenBonus
		}
	}
}
