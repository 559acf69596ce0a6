package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store/memindex"
)

const (
	// maxQueryBytes is how much of a question is read.
	maxQueryBytes = 4 << 10
	defaultLimit  = 10
	maxLimit      = 1000
	// spareHits are ranked beyond the limit, since a newer one among them may move up.
	spareHits = 32
	// A newer entry comes first though it scores lower by nearTie, and by up to sameFact more as the question's words
	// make up more of the older entry.
	nearTie, sameFact = 0.03, 0.12
	// scoreScale puts an entry that has every word of the question at about 0.8.
	scoreScale = 1.5
)

// Search returns the entries that fit a question best. Trouble with the embedder is no error: see Result.Degraded.
func (x *Index) Search(ctx context.Context, query Query) (Result, error) {
	text := strings.TrimSpace(textutil.Head(query.Text, maxQueryBytes))
	if query.Now.IsZero() {
		query.Now = time.Now()
	}
	r := &ranking{question: parseQuestion(text, query.Now)}
	if len(r.terms) == 0 {
		return Result{}, nil
	}
	var result Result
	state, err := x.db.State()
	if err != nil {
		return result, err
	}
	vector, err := x.embedQuestion(ctx, text, state.Space)
	if err != nil {
		result.Degraded = "searched by text only: " + err.Error()
	}
	// A deadline that a slow embedder used up still leaves the search by text.
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		ctx = context.WithoutCancel(ctx)
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	vectorBytes := 0
	if vector != nil {
		if vectorBytes = packedBytes(len(vector)); vectorBytes != len(state.Baseline) {
			return result, fmt.Errorf("%w: its baseline vector is cut short", ErrDamaged)
		}
	}
	segments, err := x.cache.current(ctx, x.db, state.Version, vectorBytes)
	if err != nil {
		return result, err
	}
	for _, s := range segments {
		if query.sees(s.audience) {
			r.segments = append(r.segments, s)
		}
	}
	r.scratch = scratches.Get().(*scratch)
	defer scratches.Put(r.scratch)
	r.listCandidates()
	r.matchWords()
	missing := len(r.candidates)
	if vector != nil {
		missing = r.matchMeaning(vector, state.Baseline)
	}
	if x.embedder != nil && missing > 0 && result.Degraded == "" {
		result.Degraded = fmt.Sprintf("searched %d of %d entries by text only: they have no vector yet", missing, len(r.candidates))
	}
	r.weigh()
	result.Hits, err = x.hits(r, query)
	return result, err
}

func (q Query) sees(audience string) bool {
	return q.All || audience == "" || slices.Contains(q.Audiences, audience)
}

// embedQuestion returns nil and no error if there is nothing to compare a vector with.
func (x *Index) embedQuestion(ctx context.Context, text string, space memindex.Space) ([]float32, error) {
	if x.embedder == nil {
		return nil, nil
	}
	if err := x.checkSpace(space); err != nil {
		return nil, err
	}
	// It is asked even before any vector is stored: its error is the reason that none is.
	vector, err := x.embedder.Query(ctx, text)
	if err != nil || space.Dim == 0 {
		return nil, err
	}
	return unit(vector), nil
}

func (x *Index) hits(r *ranking, query Query) ([]Hit, error) {
	limit := min(cmp.Or(max(query.Limit, 0), defaultLimit), maxLimit)
	best := r.best(limit + spareHits)
	r.preferNewer(best)
	best = best[:min(len(best), limit)]
	keys := make([]int64, len(best))
	for i, c := range best {
		keys[i] = r.entry(c).key
	}
	docs, err := x.db.Load(keys)
	if err != nil {
		return nil, err
	}
	var hits []Hit
	for i, c := range best {
		// A write since the ranking may have removed the entry, or given its key to another.
		doc, s := docs[keys[i]], r.segments[c.segment]
		if doc.Live && doc.File == s.file && doc.Audience == s.audience && doc.Created.UnixMilli() == r.entry(c).created {
			hits = append(hits, Hit{doc, 1 - math.Exp(-scoreScale*float64(c.score)), r.confident(c, best[0])})
		}
	}
	return hits, nil
}

// best returns the n highest candidates in order. Of two equal ones the later is first.
func (r *ranking) best(n int) []*candidate {
	var top []*candidate
	var floor float32
	trim := func() {
		slices.SortStableFunc(top, func(a, b *candidate) int {
			if a.score != b.score {
				return cmp.Compare(b.score, a.score)
			}
			return cmp.Compare(r.entry(b).created, r.entry(a).created)
		})
		if len(top) >= n {
			top, floor = top[:n], top[n-1].score
		}
	}
	for i := len(r.candidates) - 1; i >= 0; i-- {
		c := &r.candidates[i]
		if c.score > floor || c.score == floor && floor > 0 && r.entry(c).created > r.entry(top[n-1]).created {
			if top = append(top, c); len(top) == 2*n {
				trim()
			}
		}
	}
	trim()
	return top
}

// preferNewer swaps two entries that have the same words of the question and nearly the same score, if the lower is
// the newer: it may be the correction of the other. The scores stay where they are.
func (r *ranking) preferNewer(best []*candidate) {
	for i := range best {
		share := min(float32(best[i].exact.size())/float32(max(r.entry(best[i]).words, 1)), 1)
		least := best[i].score * (1 - nearTie - sameFact*share)
		for j := i + 1; j < len(best) && best[j].score >= least; j++ {
			if a, b := best[i], best[j]; a.exact == b.exact && a.exact != 0 && r.entry(b).created > r.entry(a).created {
				a.score, b.score = b.score, a.score
				best[i], best[j] = b, a
			}
		}
	}
}
