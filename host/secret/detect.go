package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

type shape struct {
	kind    string
	pattern *regexp.Regexp
}

var shapes = sync.OnceValue(func() []shape {
	const (
		name = `(?i)(pass(word|wd|phrase)|pwd|secret|token|(api|access|private|secret)[ _-]?key|_key|_pass)["']?`
		// A value that opens with $, < or a dot is a reference or a blank to fill in.
		value = `["']?[^\s"'$<.…]`
	)
	return []shape{
		{"a private key", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
		{"an API key", regexp.MustCompile(`\b(sk-[\w-]{16}|[sr]k_(live|test)_\w{10}|(gh[pousr]|hf|gsk|npm)_[A-Za-z0-9]{20}|github_pat_\w{20}|glpat-[\w-]{16}|` +
			`(xox[a-z]|xapp)-[\w-]{10}|(AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30}|\d{6,}:[\w-]{30}|eyJ[\w-]{8,}\.[\w-]{8}|Bearer [\w.~+/-]{16})`)},
		{"a password in an address", regexp.MustCompile(`://[^\s/:@]*:[^\s/@$][^\s/@]*@`)},
		{"a password or a key", regexp.MustCompile(name + `(\s*=\s*` + value + `|\s*:\s*["'][^"'$<.…]|(\s*:\s*|\s+is\s+)` + value + `\S*[0-9!@#%^&*])`)},
		{"a password or a key", regexp.MustCompile(`(?im)pass(word|wd|phrase)\s*:\s*` + value + `\S*\s*$`)},
		{"a long random token", regexp.MustCompile(`[0-9a-fA-F]{32}`)},
	}
})

// Kind names the sort of secret that the text seems to hold, such as "an API key". It is empty if there is none.
func Kind(text string) string {
	for _, s := range shapes() {
		if s.pattern.MatchString(text) {
			return s.kind
		}
	}
	if slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return classOf(r) == outside }), looksRandom) {
		return "a long random token"
	}
	return ""
}

type class int

const (
	outside class = iota
	joiner
	lower
	upper
	digit
)

func classOf(r rune) class {
	switch {
	case r >= 'a' && r <= 'z':
		return lower
	case r >= 'A' && r <= 'Z':
		return upper
	case r >= '0' && r <= '9':
		return digit
	case strings.ContainsRune("+/_-", r):
		return joiner
	}
	return outside
}

// looksRandom finds a stretch that switches between cases and digits more often than names, paths and model ids do.
func looksRandom(word string) bool {
	const stretch, enough = 24, 7
	switchesAt := func(i int) bool {
		from, to := classOf(rune(word[i-1])), classOf(rune(word[i]))
		return from != to && from != joiner && to != joiner && (from != upper || to != lower)
	}
	if len(word) < stretch {
		return false
	}
	switches := 0
	for i := 1; i < len(word) && switches < enough; i++ {
		if switchesAt(i) {
			switches++
		}
		if i > stretch && switchesAt(i-stretch) {
			switches--
		}
	}
	return switches >= enough
}
