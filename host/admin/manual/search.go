package manual

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/textutil/terms"
)

// How many sections a search returns by default, and at most.
const (
	DefaultLimit = 5
	MaxLimit     = 20
)

const (
	maxQueryBytes = 1000
	// headingWeight is how many words of the text one word of a heading counts for.
	headingWeight = 3
	// An excerpt is its best passage, and others that come near it while there is room.
	excerptBytes, excerptPassages = 700, 3
	// lookupPages mention every subject and explain none, so a subject's own page goes before them.
	lookupPages = "architecture cli config-reference crash-campaign limits live-tests"
)

// Result is a section that matches.
type Result struct {
	// Ref is what Read takes.
	Ref     string  `json:"ref"`
	Page    string  `json:"page"`
	Heading string  `json:"heading"`
	Score   float64 `json:"score"`
	// Excerpt is the Markdown of the passages that match best.
	Excerpt string `json:"excerpt"`
}

// corpus scores texts of one size class by BM25.
type corpus struct {
	lengths  []int
	total    int
	postings map[string][]posting
}

type posting struct{ text, count int }

func (c *corpus) add(tokens []string) {
	if c.postings == nil {
		c.postings = map[string][]posting{}
	}
	text := len(c.lengths)
	for _, token := range tokens {
		if list := c.postings[token]; len(list) > 0 && list[len(list)-1].text == text {
			list[len(list)-1].count++
		} else {
			c.postings[token] = append(list, posting{text, 1})
		}
	}
	c.lengths, c.total = append(c.lengths, len(tokens)), c.total+len(tokens)
}

func (c *corpus) scores(query []weighted) []float64 {
	const saturation, lengthPenalty = 1.2, 0.75
	scores, texts := make([]float64, len(c.lengths)), float64(len(c.lengths))
	for _, one := range query {
		having := float64(len(c.postings[one.token]))
		weight := one.weight * math.Log(1+(texts-having+0.5)/(having+0.5))
		for _, p := range c.postings[one.token] {
			count, length := float64(p.count), float64(c.lengths[p.text])*texts/float64(c.total)
			scores[p.text] += weight * count * (saturation + 1) / (count + saturation*(1-lengthPenalty+lengthPenalty*length))
		}
	}
	return scores
}

// index holds the manual at four sizes, in one order. A page and its opening say what a section is about, and a passage finds one row of a long table.
type index struct{ openings, pages, sections, passages corpus }

var indexed = sync.OnceValue(func() *index {
	var all index
	words := analyzer{}
	for _, page := range pages() {
		title := words.tokens(page.Title + " " + page.Name)
		ofPage := slices.Repeat(title, headingWeight)
		all.openings.add(slices.Concat(ofPage, words.tokens(page.opening())))
		for _, section := range page.sections {
			heading := words.tokens(section.heading)
			ofSection := slices.Concat(title, slices.Repeat(heading, headingWeight))
			for _, passage := range section.passages {
				tokens := words.tokens(passage.text)
				all.passages.add(tokens)
				ofSection = append(ofSection, tokens...)
			}
			all.sections.add(ofSection)
			ofPage = append(ofPage, ofSection...)
		}
		all.pages.add(ofPage)
	}
	return &all
})

type weighted struct {
	token  string
	weight float64
}

func weigh(query string) (all []weighted) {
	words := analyzer{}
	own := words.tokens(query)
	for _, token := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, words.related(own))))) {
		weight := 1.0
		if terms.Filler(token) {
			weight = 0.3
		} else if !slices.Contains(own, token) {
			weight = 0.7
		}
		all = append(all, weighted{token, weight})
	}
	return all
}

// Search returns the sections that match a question, some words or an exact name, best first.
func Search(query string, limit int) ([]Result, error) {
	switch {
	case strings.TrimSpace(query) == "":
		return nil, errors.New("the query is empty; give a question, some words, or the name of a key")
	case len(query) > maxQueryBytes:
		return nil, fmt.Errorf("the query has %d bytes, and the limit is %d; keep its main words", len(query), maxQueryBytes)
	case limit < 1 || limit > MaxLimit:
		return nil, fmt.Errorf("the limit is %d; give one from 1 to %d", limit, MaxLimit)
	}
	tokens := weigh(query)
	all := indexed()
	ofPages, ofSections, ofPassages := all.pages.scores(tokens), all.sections.scores(tokens), all.passages.scores(tokens)
	ofOpenings := all.openings.scores(tokens)
	results := []Result{}
	for i, page := range pages() {
		weight := 1.0
		if slices.Contains(strings.Fields(lookupPages), page.Name) {
			weight = 0.8
		}
		for _, section := range page.sections {
			own, within := ofSections[0], ofPassages[:len(section.passages)]
			ofSections, ofPassages = ofSections[1:], ofPassages[len(within):]
			if own > 0 && len(within) > 0 {
				score := math.Round(100*weight*(own+0.6*slices.Max(within)+ofPages[i]+ofOpenings[i])) / 100
				results = append(results, Result{page.Name + "#" + section.anchor, page.Title, section.heading, score, section.excerpt(within)})
			}
		}
	}
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(b.Score, a.Score) })
	return results[:min(limit, len(results))], nil
}

func (s section) excerpt(scores []float64) string {
	ranked := make([]int, len(scores))
	for i := range ranked {
		ranked[i] = i
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var chosen []int
	size := 0
	for _, at := range ranked[:min(len(ranked), excerptPassages)] {
		if size += len(s.passages[at].text); len(chosen) == 0 || size <= excerptBytes && scores[at] >= 0.6*scores[ranked[0]] {
			chosen = append(chosen, at)
		}
	}
	slices.Sort(chosen)
	var text strings.Builder
	header := ""
	for _, at := range chosen {
		passage := s.passages[at]
		if passage.header == "" || passage.header != header {
			text.WriteString("\n" + passage.header)
		}
		text.WriteString(passage.text + "\n")
		header = passage.header
	}
	return strings.TrimSpace(text.String())
}

// Title names the page and the section.
func (r Result) Title() string {
	if r.Heading == r.Page {
		return r.Page
	}
	return r.Page + ": " + r.Heading
}
