package memory

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory/internal/lines"
)

const (
	commentOpen, commentClose = "<!--mem", "-->"
	createdLayout             = "2006-01-02T15:04:05.000Z"
	defaultSalience           = 0.5
)

// markers lists each marker with the type and status that it stands for. The first that fits is written.
var markers = []struct{ marker, kind, status string }{
	{"–", "note", "open"}, {"◦", "event", "open"}, {"[ ]", "task", "open"}, {"[x]", "task", "done"},
	{"[>]", "task", "migrated"}, {"[<]", "task", "scheduled"}, {"[~]", "note", "dropped"}, {"[~]", "note", "invalidated"},
	// Keyboards have no en dash.
	{"-", "note", "open"}, {"—", "note", "open"}, {"[X]", "task", "done"},
}

// Problem is something in a file that could not be read, and was left as it is. Line is zero for the whole file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// placed is an entry with the indexes of its bullet's line and its comment's, which are the same in old files.
type placed struct {
	Entry
	first, last int
}

func parseEntries(name string, file *lines.File) (entries []placed, problems []Problem) {
	for last, line := range file.Lines {
		bullet, comment, found := cutComment(line.Text)
		if !found {
			continue
		}
		first := last
		// Formatters put a blank line before a comment.
		for strings.TrimSpace(bullet) == "" && first > max(0, last-2) {
			first--
			bullet = file.Lines[first].Text
		}
		entry, err := parseEntry(bullet, comment)
		if _, _, taken := cutComment(bullet); taken {
			err = errors.New("the entry has a second comment; keep one")
		}
		if err != nil {
			problems = append(problems, Problem{name, last + 1, err.Error()})
			continue
		}
		entry.File = name
		entries = append(entries, placed{entry, first, last})
	}
	return entries, problems
}

func cutComment(line string) (before, comment string, found bool) {
	before, after, ok := strings.CutLast(line, commentOpen)
	if !ok {
		return line, "", false
	}
	comment = after
	return before, comment, comment == "" || strings.TrimLeft(comment, " \t\u00a0-") != comment
}

// cutMarker splits a bullet into what comes before its marker, the marker's index in markers, and the text.
func cutMarker(bullet string) (lead string, marker int, text string, ok bool) {
	words := strings.Fields(bullet)
	if len(words) == 0 || !slices.Contains([]string{"-", "*", "+"}, words[0]) {
		return "", 0, "", false
	}
	text = strings.TrimSpace(strings.TrimSpace(bullet)[1:])
	lead = bullet[:strings.Index(bullet, words[0])+1] + " "
	for i, m := range markers {
		if rest, found := strings.CutPrefix(text, m.marker); found && (rest == "" || strings.TrimSpace(rest) != rest) {
			return lead, i, strings.TrimSpace(rest), true
		}
	}
	return lead, 0, text, true
}

func parseEntry(bullet, comment string) (Entry, error) {
	_, marker, text, isBullet := cutMarker(bullet)
	comment, _, closed := strings.Cut(comment, commentClose)
	fields := map[string]string{}
	for pair := range strings.FieldsSeq(comment) {
		key, value, ok := strings.Cut(pair, "=")
		if _, repeated := fields[key]; closed && (!ok || repeated) {
			return Entry{}, errors.New("the comment must hold only name=value fields, each once and with no space in it")
		}
		if fields[key] = value; strings.Contains(value, "%") {
			decoded, _ := url.PathUnescape(value)
			fields[key] = cmp.Or(decoded, value)
		}
	}
	// Anything but a plain no keeps an entry private.
	isSet := func(key string) bool { return !slices.Contains([]string{"", "0", "false"}, fields[key]) }
	e := Entry{
		ID: fields["id"], Text: oneLine(text), Type: cmp.Or(fields["type"], markers[marker].kind), Status: cmp.Or(fields["status"], markers[marker].status),
		Due: fields["due"], Supersedes: fields["supersedes"], Created: parseCreated(fields["created"]),
		Origin: Origin{
			RunID: fields["run"], Channel: fields["channel"], Person: fields["person"], Conversation: fields["conversation"],
			Audience: event.Audience(fields["audience"]), Private: isSet("private"), Untrusted: isSet("untrusted"),
		},
	}
	var err error
	e.Salience, err = strconv.ParseFloat(cmp.Or(fields["salience"], fmt.Sprint(defaultSalience)), 64)
	switch {
	case !closed:
		return e, errors.New("the comment does not end on its line; close it with -->")
	case !isBullet:
		return e, errors.New(`the comment follows no entry; the text goes on one line that starts with "- ", straight above it`)
	case e.Text == "":
		return e, errors.New("the entry has no text")
	case e.ID == "":
		return e, errors.New("the comment has no id")
	case e.Created.IsZero():
		return e, errors.New("the comment needs a time such as created=2026-03-02T09:15:00.000Z")
	case err != nil || !(e.Salience >= 0 && e.Salience <= 1):
		return e, errors.New("salience must be a number from 0 to 1, such as 0.5")
	case !knownStatus(e.Status):
		return e, errors.New("status must be open, done, migrated, scheduled, dropped or invalidated")
	}
	return e, nil
}

func knownStatus(status string) bool {
	for _, m := range markers {
		if m.status == status {
			return true
		}
	}
	return false
}

func parseCreated(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if created, err := time.Parse(layout, text); err == nil {
			return created.UTC()
		}
	}
	return time.Time{}
}

// formatEntry returns an entry's two lines.
func formatEntry(e Entry) []string {
	marker := markers[0].marker
	for _, m := range slices.Backward(markers[:8]) {
		if m.status == e.Status && (m.kind == e.Type || e.Status != "open") {
			marker = m.marker
		}
	}
	comment := fmt.Sprintf("%s id=%s type=%s status=%s salience=%v isInsight=0 created=%s refs=",
		commentOpen, escapeValue(e.ID), escapeValue(e.Type), e.Status, e.Salience, e.Created.UTC().Format(createdLayout))
	fields, flag := []string{comment}, map[bool]string{true: "1"}
	for _, field := range [][2]string{
		{"due", e.Due}, {"supersedes", e.Supersedes}, {"run", e.Origin.RunID}, {"channel", e.Origin.Channel}, {"person", e.Origin.Person},
		{"private", flag[e.Origin.Private]}, {"conversation", e.Origin.Conversation}, {"untrusted", flag[e.Origin.Untrusted]},
		{"audience", string(e.Origin.Audience)},
	} {
		if field[1] != "" {
			fields = append(fields, field[0]+"="+escapeValue(field[1]))
		}
	}
	return []string{"- " + marker + " " + escapeText(e.Text), "  " + strings.Join(fields, " ") + commentClose}
}

// escapeValue leaves no space, bracket or double dash, so a value cannot end its field or its comment.
func escapeValue(value string) string {
	return strings.ReplaceAll(url.PathEscape(value), "--", "-%2D")
}

var statusField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\s\p{Zs}]status=\w*`) })

// invalidate marks an entry as superseded. Its text and its other fields stay.
func invalidate(file *lines.File, e placed) {
	before, comment, _ := cutComment(file.Lines[e.last].Text)
	if statusField().MatchString(comment) {
		comment = statusField().ReplaceAllLiteralString(comment, " status=invalidated")
	} else {
		comment = " status=invalidated" + comment
	}
	file.Lines[e.last].Text = before + commentOpen + comment
	lead, _, text, _ := cutMarker(file.Lines[e.first].Text)
	file.Lines[e.first].Text = lead + "[~] " + text
}
