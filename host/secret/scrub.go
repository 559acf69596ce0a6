package secret

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// secretName ends a name, so max_tokens and tokenizer are not secrets.
	secretName = `(?:pass(?:word|wd|phrase)s?|_pass|_pwd|secrets?|token|(?:api|access|private|secret|signing)[ _-]?keys?|authorization|bearer|cookies?|credentials?)`
	// quoted takes along whatever clings to the closing quote.
	quoted = `(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[^\s,;)\]}]*`
)

// rule hides what its pattern matches between the first group and the second, if there is one.
type rule struct {
	// clues spare most lines the pattern, which is slow. One of them is in the lower case of any match.
	clues   []string
	pattern *regexp.Regexp
}

type patterns struct {
	rules           []rule
	key, privateKey *regexp.Regexp
}

var compiled = sync.OnceValue(func() patterns {
	names := []string{"pass", "_pwd", "secret", "token", "key", "authorization", "bearer", "cookie", "credential"}
	return patterns{
		rules: []rule{
			{names, regexp.MustCompile(`(?i)(` + secretName + `=)(?:` + quoted + `|[^\s&]+)`)},
			{names, regexp.MustCompile(`(?i)(` + secretName + `(?:\\?["']|\*\*|[ \t])*:[ \t]*|` + secretName + `["' \t]+=[ \t]*)(?:` + quoted + `|\S.*)`)},
			{names, regexp.MustCompile(`(?i)(--[\w-]*` + secretName + ` +|(?:password|passphrase|api key) is +|\bbearer +)(?:` + quoted + `|[^\s"']+)`)},
			{[]string{"://"}, regexp.MustCompile(`(://[^\s/@:]*:)[^\s/]+(@)`)},
			{[]string{"sk-", "gh", "github_pat_", "xox", "akia", "aiza", "eyj"}, regexp.MustCompile(
				`()\b(?:(?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|AIza)[\w-]{16,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)`)},
		},
		key:        regexp.MustCompile(`(?i)` + secretName + `$`),
		privateKey: regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)`),
	}
})

// ScrubLines yields the lines of text, with a mask over whatever looks like a credential, known or not.
func ScrubLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		p := compiled()
		for line := range strings.Lines(p.privateKey.ReplaceAllLiteralString(text, Mask)) {
			lower := strings.ToLower(line)
			for _, r := range p.rules {
				if slices.ContainsFunc(r.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
					line = r.pattern.ReplaceAllString(line, "${1}"+Mask+"${2}")
				}
			}
			if !yield(line) {
				return
			}
		}
	}
}

// ScrubValue changes decoded JSON in place: what is under a name such as "password" is masked, and all text goes through clean.
func ScrubValue(value any, clean func(string) string) any {
	switch value := value.(type) {
	case string:
		return clean(value)
	case []any:
		afterSecretFlag := false
		for i, item := range value {
			if value[i] = ScrubValue(item, clean); afterSecretFlag {
				value[i] = Mask
			}
			flag, _ := item.(string)
			afterSecretFlag = strings.HasPrefix(flag, "--") && compiled().key.MatchString(flag)
		}
	case map[string]any:
		return scrubObject(value, clean)
	}
	return value
}

func scrubObject(object map[string]any, clean func(string) string) map[string]any {
	cleaned := make(map[string]any, len(object))
	uses := map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := clean(key)
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, uses[name])
		}
		if compiled().key.MatchString(key) {
			cleaned[name] = Mask
		} else {
			cleaned[name] = ScrubValue(object[key], clean)
		}
	}
	return cleaned
}
