package manual

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil/terms"
)

// analyzer remembers each word's tokens, since stemming is most of the cost of the index.
type analyzer map[string][]string

// tokens returns the stems of a text's words. A key, a flag or a variable yields its parts, and also itself, so that
// "allowed tools" finds tools.allowedTools, and the exact name finds it first.
func (a analyzer) tokens(text string) (found []string) {
	for word := range strings.FieldsFuncSeq(withoutLinkTargets(text), endsWord) {
		tokens, known := a[word]
		if !known {
			tokens = tokensOf(word)
			a[word] = tokens
		}
		found = append(found, tokens...)
	}
	return found
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-'’", r)
}

func tokensOf(word string) (tokens []string) {
	// The tables of variables leave the prefix out.
	word = strings.TrimPrefix(strings.TrimRight(strings.TrimLeft(word, "."), ".-"), "MONO_AGENT_")
	parts := secret.Words(word)
	if strings.ContainsAny(word, "'’") {
		parts = []string{word}
	} else if len(parts) > 1 || strings.HasPrefix(word, "--") {
		tokens = append(tokens, "="+strings.ToLower(word))
		for segment := range strings.SplitSeq(word, ".") {
			if segment != word && len(secret.Words(segment)) > 1 {
				tokens = append(tokens, "="+strings.ToLower(segment))
			}
		}
	}
	// OpenAI and ChatGPT are words too, and are typed in any case.
	if len(parts) > 1 && !strings.ContainsAny(word, "._-") {
		parts = append(parts, word)
	}
	for _, term := range terms.Split(strings.Join(parts, " ")) {
		if term.Kind != terms.Stop {
			tokens = append(tokens, term.Stem)
		}
	}
	return tokens
}

func withoutLinkTargets(text string) string {
	before, rest, isLink := strings.Cut(text, "](")
	if _, after, closed := strings.Cut(rest, ")"); isLink && closed {
		return before + " " + withoutLinkTargets(after)
	}
	return text
}

// otherWords leads from what people say to what the manual says.
const otherWords = `money spend cost price expensive: budget; undo revert: rewind rollback; block forbid prevent: deny refuse; internet: network;
shortcut keyboard keybinding hotkey: key; fall failover outage: fallback; old purge prune: retention; fast speed slow latency ram: performance;
schedule timer daily weekly hourly morning: cron; daemon boot: service; login oauth: auth sign; persona personality: identity role;
delete erase: remove forget; remember: memory; approve confirm: approval; isolate jail: sandbox; migrate upgrade: moving; setting option: config;
debug inspect: replay; telemetry opentelemetry otel: trace; photo picture screenshot: image; directory: folder; browser: web;
golang sdk library: go api package; regression test: eval; ui gui dashboard: console; rename: title; discord matrix: plugin; langfuse jaeger: trace collector`

// related returns the tokens that may stand for those of a query.
func (a analyzer) related(query []string) (more []string) {
	for group := range strings.SplitSeq(otherWords, ";") {
		said, written, _ := strings.Cut(group, ":")
		if slices.ContainsFunc(a.tokens(said), func(token string) bool { return slices.Contains(query, token) }) {
			more = append(more, a.tokens(written)...)
		}
	}
	return more
}
