package erasure

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/textutil/terms"
)

const (
	// placeholder replaces a redacted sentence.
	placeholder = "[forgotten]"
	// minQuoteBytes keeps a very short entry from matching inside unrelated text.
	minQuoteBytes = 12
	// maxSentenceBytes splits text that has no punctuation, where terms would otherwise co-occur by chance.
	maxSentenceBytes = 600
	// minIdentifyingRunes is the length from which a word is presumed to be specific to a fact.
	minIdentifyingRunes = 8
)

// commonWords are long or capitalized words that do not identify a fact.
const commonWords = `monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
october november december english favorite preference daughter children birthday appointment password business important information
usually currently recently interested question everyone everything something different possible probably language meetings projects
computer software document messages schedule tomorrow yesterday afternoon evenings mornings weekends breakfast restaurant colleague`

// exposure is how likely a run is to contain a fact. The higher it is, the fewer terms a sentence must share with the fact.
type exposure int

const (
	// exposureNone matches only sentences that restate the fact.
	exposureNone exposure = iota
	// exposureConversation is a run of a conversation in which the fact was stated or recalled.
	exposureConversation
	// exposureRecalled is a run that recalled or quoted the fact.
	exposureRecalled
	// exposureSource is the run that saved the fact, or that asked to forget it.
	exposureSource
)

// matcher finds the sentences that state one memory entry, in its own words or in others.
type matcher struct {
	entry memory.Entry
	// quote is the entry's text in lower case, or "" if it is shorter than minQuoteBytes.
	quote string
	// clauses has the stems of each sentence of the entry.
	clauses []stringSet
	// exclusive has the stems that no retained entry has. identifying is the subset that alone reveals the fact.
	exclusive, identifying stringSet
	// needles are substrings, of which an ASCII text must have one to contain a stem.
	needles []string
}

// rule is a matcher's criteria for one run.
type rule struct {
	*matcher
	exposure exposure
	// introduced is true from the first run that contains the fact. An identifying stem counts only from then on.
	introduced bool
	// requestStems are the stems of the run's request, which the run did not learn from memory.
	requestStems stringSet
}

// newMatcher takes the stems of the entries that stay in memory as retainedStems.
func newMatcher(entry memory.Entry, retainedStems stringSet) *matcher {
	m := &matcher{entry: entry, exclusive: stringSet{}, identifying: stringSet{}}
	if quote := strings.ToLower(strings.TrimRight(entry.Text, ". ")); len(quote) >= minQuoteBytes {
		m.quote = quote
		m.needles = append(m.needles, slices.MaxFunc(strings.Fields(quote), func(a, b string) int { return len(a) - len(b) }))
	}
	commonStems := getStems(commonWords)
	for sentence := range splitSentences(getStatement(entry)) {
		clause := getStems(sentence)
		if entry.IsSummary() && (len(clause) < 2 || strings.HasSuffix(strings.TrimSpace(sentence), "?")) {
			continue
		}
		m.clauses = append(m.clauses, clause)
		for _, term := range terms.Split(sentence) {
			if clause[term.Stem] {
				m.addTerm(term, retainedStems, commonStems)
			}
		}
	}
	return m
}

func (m *matcher) addTerm(term terms.Term, retainedStems, commonStems stringSet) {
	// A stemmer may change the last letter, as from "allergy" to "allergi".
	m.needles = append(m.needles, term.Stem[:max(len(term.Stem)-1, min(len(term.Stem), 3))])
	if retainedStems[term.Stem] {
		return
	}
	m.exclusive[term.Stem] = true
	isRare := term.Name || utf8.RuneCountInString(term.Text) >= minIdentifyingRunes
	if isCode(term.Stem) || isRare && !commonStems[term.Stem] {
		m.identifying[term.Stem] = true
	}
}

// getStatement returns the text of an entry, or for the summary of a turn only what the user wrote.
func getStatement(entry memory.Entry) string {
	if !entry.IsSummary() {
		return entry.Text
	}
	statement, _, _ := strings.Cut(entry.Text, " — Assistant: ")
	return statement
}

// isCode reports whether stem is a number or an identifier, and not a year or a group of zeros.
func isCode(stem string) bool {
	isYear := len(stem) == 4 && (strings.HasPrefix(stem, "19") || strings.HasPrefix(stem, "20"))
	return len(stem) >= 3 && !isYear && strings.ContainsAny(stem, "123456789")
}

// getStems returns the stems of the content words in text.
func getStems(text string) stringSet {
	stems := stringSet{}
	for _, term := range terms.Split(text) {
		isRole := slices.Contains([]string{"user", "owner", "assistant"}, term.Text)
		if term.Kind == terms.Word && !isRole && !terms.Filler(term.Stem) {
			stems[term.Stem] = true
		}
	}
	return stems
}

// mayContainStem is a prefilter with no false negatives for regular word forms. Only terms.Split can fold non-ASCII letters.
func (m *matcher) mayContainStem(text string) bool {
	lowerText := strings.ToLower(text)
	return slices.ContainsFunc(m.needles, func(needle string) bool { return strings.Contains(lowerText, needle) }) ||
		strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && unicode.IsLetter(r) })
}

// isRestatedBy reports whether sentence quotes the entry, or has every stem of a clause of three or more.
func (m *matcher) isRestatedBy(sentence string, stems stringSet) bool {
	return m.quote != "" && strings.Contains(strings.ToLower(sentence), m.quote) ||
		slices.ContainsFunc(m.clauses, func(clause stringSet) bool { return len(clause) >= 3 && countShared(clause, stems) == len(clause) })
}

func countShared(a, b stringSet) (count int) {
	for stem := range a {
		if b[stem] {
			count++
		}
	}
	return count
}

// matches reports whether sentence, which has stems, is to be redacted.
func (r rule) matches(sentence string, stems stringSet) bool {
	return r.isRestatedBy(sentence, stems) || slices.ContainsFunc(r.clauses, func(clause stringSet) bool { return r.matchesClause(clause, stems) })
}

func (r rule) matchesClause(clause, stems stringSet) bool {
	sharedCount := countShared(clause, stems)
	// If the clause has an exclusive stem, a sentence that lacks them all is about a retained entry.
	hasExclusive := countShared(r.exclusive, clause) == 0
	var hasIdentifying, hasCode, hasRecalled bool
	for stem := range clause {
		if stems[stem] && r.exclusive[stem] {
			isIdentifying := r.introduced && r.identifying[stem]
			hasExclusive = true
			hasIdentifying = hasIdentifying || isIdentifying
			hasCode = hasCode || isIdentifying && isCode(stem)
			hasRecalled = hasRecalled || !r.requestStems[stem]
		}
	}
	switch {
	case sharedCount == 0 || !hasExclusive:
		return false
	case r.exposure == exposureNone:
		return hasCode && sharedCount >= 2
	}
	return hasIdentifying || 2*sharedCount > len(clause) || r.exposure == exposureRecalled && hasRecalled || r.exposure == exposureSource
}

// redact replaces each matching sentence of text, or each sequence of them, with placeholder.
func (r rule) redact(text string) string {
	if !r.mayContainStem(text) {
		return text
	}
	if r.quote != "" && r.entry.IsSummary() {
		text = strings.ReplaceAll(text, r.entry.Text, placeholder)
	}
	var output strings.Builder
	previousMatched := false
	for sentence := range splitSentences(text) {
		matched := r.mayContainStem(sentence) && r.matches(sentence, getStems(sentence))
		trailingSpace := sentence[len(strings.TrimRightFunc(sentence, unicode.IsSpace)):]
		switch {
		case !matched:
			output.WriteString(sentence)
		case !previousMatched || trailingSpace != " ":
			output.WriteString(placeholder + trailingSpace)
		}
		previousMatched = matched && trailingSpace == " "
	}
	return output.String()
}

// splitSentences yields consecutive parts of text, each with its trailing whitespace.
func splitSentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			remainder := strings.TrimLeftFunc(text[findSentenceEnd(text):], unicode.IsSpace)
			if !yield(text[:len(text)-len(remainder)]) {
				return
			}
			text = remainder
		}
	}
}

// findSentenceEnd returns the index after the first sentence of text, which is at least 1.
func findSentenceEnd(text string) int {
	for index, r := range text {
		switch {
		case r == '\n', r == ' ' && (index >= maxSentenceBytes || endsSentence(text[:index])):
			return index + 1
		case r == '。', r == '！', r == '？':
			return index + utf8.RuneLen(r)
		}
	}
	return len(text)
}

func endsSentence(text string) bool {
	if text == "" || !strings.ContainsRune(".!?", rune(text[len(text)-1])) {
		return strings.HasSuffix(text, placeholder)
	}
	lastWord := text[strings.LastIndexByte(text, ' ')+1:]
	return !slices.Contains([]string{"Dr.", "Mr.", "Mrs.", "Ms.", "Prof.", "St."}, lastWord)
}
