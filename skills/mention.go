package skills

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	placeholder = "$ARGUMENTS"
	// maxArgumentBytes bounds what arguments add to a skill, over all the places that take them.
	maxArgumentBytes = 64 << 10
)

// Requested returns the text to attach to a message that mentions skills as $name or starts with /name, or "" if it
// names none. A skill whose body is in the prompt gets a pointer to it, and any other gets its body.
func (l *Library) Requested(message string) string {
	if rest, isCommand := strings.CutPrefix(strings.TrimSpace(message), "/"); isCommand {
		message = "$" + rest
	}
	if !strings.Contains(message, "$") {
		return ""
	}
	var parts []string
	for _, s := range mentioned(withoutCode(message), l.current()) {
		if s.indexed || s.onRequest || strings.Contains(s.body, placeholder) {
			_, arguments, _ := strings.Cut(message, "$"+s.as)
			s.body = withArguments(s.body, strings.TrimSpace(arguments))
			parts = append(parts, fmt.Sprintf("[The message asks for the skill %s. Follow it. %s]\n%s", s.Name, noRights, l.whole(s.skill)))
		} else {
			parts = append(parts, fmt.Sprintf("[The message asks for the skill %s. Follow its instructions in the system prompt.]", s.Name))
		}
	}
	return strings.Join(parts, "\n\n")
}

func withArguments(body, arguments string) string {
	if strings.Count(body, placeholder)*len(arguments) > maxArgumentBytes {
		arguments = "(what follows this skill's name in the message)"
	}
	return strings.ReplaceAll(body, placeholder, arguments)
}

// mention is a skill with a name that a message can call it by.
type mention struct {
	skill
	as string
}

// spellings lists the longest first. A bundle's skill goes by its short name too, if no other has that.
func spellings(skills []skill) []mention {
	var all []mention
	uses := map[string]int{}
	short := func(s skill) string { return s.Name[strings.LastIndexByte(s.Name, ':')+1:] }
	for _, s := range skills {
		uses[short(s)]++
	}
	for _, s := range skills {
		if all = append(all, mention{s, s.Name}); short(s) != s.Name && uses[short(s)] == 1 {
			all = append(all, mention{s, short(s)})
		}
	}
	slices.SortStableFunc(all, func(a, b mention) int { return len(b.as) - len(a.as) })
	return all
}

// mentioned returns each skill once, in the order of the text. Case counts, so $HOME is not the skill home.
func mentioned(text string, skills []skill) []mention {
	var found []mention
	known := spellings(skills)
	for {
		before, after, ok := strings.Cut(text, "$")
		if !ok {
			return found
		}
		text = after
		if last, _ := utf8.DecodeLastRuneInString(before); inWord(last) || strings.ContainsRune(`\/=`, last) {
			continue
		}
		at := slices.IndexFunc(known, func(m mention) bool { return startsWithName(after, m.as) })
		if at >= 0 && !slices.ContainsFunc(found, func(m mention) bool { return m.Name == known[at].Name }) {
			found = append(found, known[at])
		}
	}
}

func startsWithName(text, name string) bool {
	rest, ok := strings.CutPrefix(text, name)
	if !ok || !strings.ContainsFunc(name, unicode.IsLetter) {
		return false
	}
	next, size := utf8.DecodeRuneInString(rest)
	if next == '-' || next == '.' {
		next, _ = utf8.DecodeRuneInString(rest[size:])
		return !inWord(next)
	}
	return !inWord(next) && !strings.ContainsRune("/=([", next)
}

// inWord leaves out the scripts that put no space between a name and the next word.
func inWord(r rune) bool {
	return r == '_' || unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

// withoutCode drops Markdown's code spans and fences. A fence that is never closed runs to the end.
func withoutCode(text string) string {
	var prose strings.Builder
	for {
		start := strings.IndexAny(text, "`~")
		if start < 0 {
			return prose.String() + text
		}
		prose.WriteString(text[:start] + " ")
		rest := strings.TrimLeft(text[start:], text[start:start+1])
		mark := text[start : len(text)-len(rest)]
		text = rest
		isFence := len(mark) >= 3
		if mark[0] == '~' && !isFence {
			continue
		}
		code, after, closed := strings.Cut(rest, mark)
		if isFence || (closed && !strings.Contains(code, "\n\n")) {
			text = strings.TrimLeft(after, mark[:1])
		}
	}
}
