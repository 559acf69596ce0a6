package hooks

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// denialPattern matches a denial in another format than ours: a line that starts with one, a verdict field of another
// name or nesting, or a boolean field.
var denialPattern = sync.OnceValue(func() *regexp.Regexp {
	const denial = `(deny|denied|block|blocked|reject|rejected)`
	return regexp.MustCompile(`(?im)^[^\w{]*` + denial + `"?\s*([:!]|$)` +
		`|(decision|permission|behavior|verdict)["']?\s*[:=]\s*["']?(ask|` + denial + `)\b` +
		`|["']` + denial + `["']\s*:\s*true` +
		`|["'](allow|allowed|approve|approved|continue|ok)["']\s*:\s*false`)
})

// checkUnrecognizedVerdict fails a PreToolUse hook whose output was parsed as no objection, but may be one.
// Other output that is no verdict, such as a log line, passes.
func checkUnrecognizedVerdict(parsed answer) error {
	lowercase := strings.ToLower(parsed.output)
	switch {
	case parsed.objects || parsed.asks || parsed.output == "" || isEchoedPayload(parsed.output):
		return nil
	case !utf8.ValidString(parsed.output) || strings.ContainsRune(parsed.output, 0):
		return errors.New("its output is not UTF-8 text; print nothing, or one JSON object")
	case strings.HasPrefix(lowercase, "<!doctype html") || strings.HasPrefix(lowercase, "<html"):
		return errors.New("it answered with an HTML page; check its address")
	case denialPattern().MatchString(parsed.output):
		return errors.New(`its output looks like a denial in an unsupported format; exit with code 2, or print {"decision": "block", "reason": "..."}`)
	}
	return nil
}

// isEchoedPayload reports whether output is the hook's own input, as `tee` prints it. The call's arguments are no verdict.
// Runner.payload sorts its keys, so the first is agent_id or cwd.
func isEchoedPayload(output string) bool {
	return (strings.HasPrefix(output, `{"cwd":`) || strings.HasPrefix(output, `{"agent_id":`)) && !strings.Contains(output, "\n")
}
