// Package editor is the box in which a message is written.
package editor

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/tui/theme"
)

// Editor is a text area with history and paste markers. It leaves Enter to its owner.
type Editor struct {
	// Private, if set, picks out the text that the history must not keep.
	Private func(text string) bool

	area          textarea.Model
	width, height int
	// pastes has the text behind each marker.
	pastes map[string]string

	history []string
	// back is how many messages ago the one on show was sent. At zero the editor shows the draft.
	back  int
	draft string
}

// New returns an empty editor in which the given keys break the line.
func New(newline key.Binding) *Editor {
	area := textarea.New()
	area.ShowLineNumbers, area.DynamicHeight = false, true
	area.CharLimit, area.MaxWidth = 0, 0
	area.KeyMap.InsertNewline = newline
	// The terminal's own paste goes through Paste, and its checks.
	area.KeyMap.Paste.Unbind()
	area.SetVirtualCursor(false)
	area.SetPromptFunc(2, func(line textarea.PromptInfo) string {
		if line.LineNumber == 0 {
			return "❯ "
		}
		return "  "
	})
	area.Focus()
	return &Editor{area: area, pastes: map[string]string{}}
}

// SetTheme changes the look.
func (e *Editor) SetTheme(t theme.Theme) {
	e.area.SetStyles(textarea.Styles{
		Focused: textarea.StyleState{Prompt: t.Accent, Placeholder: t.Muted, Selection: t.Selected},
		Cursor:  textarea.CursorStyle{Shape: tea.CursorBar},
	})
}

// Draw returns between one and height lines, and the cursor's place among them.
func (e *Editor) Draw(placeholder string, width, height int) ([]string, *tea.Cursor) {
	if width != e.width || height != e.height {
		e.width, e.height = width, height
		e.area.MaxHeight = max(height, 1)
		e.area.SetWidth(max(width, 6))
		e.settle()
	}
	e.area.Placeholder = theme.Line(placeholder, width-3)
	return strings.Split(e.area.View(), "\n"), e.area.Cursor()
}

// settle scrolls the cursor into sight, which the text area does only at the end of an update.
func (e *Editor) settle() { e.area, _ = e.area.Update(nil) }

// Empty reports whether nothing has been written.
func (e *Editor) Empty() bool { return e.area.Value() == "" }

// Typed returns the draft as it shows, with markers in place of large pastes.
func (e *Editor) Typed() string { return strings.ReplaceAll(e.area.Value(), tabSign, "\t") }

// Text returns the whole draft.
func (e *Editor) Text() string { return e.expand(e.Typed()) }

func (e *Editor) expand(typed string) string {
	var pairs []string
	for marker, text := range e.pastes {
		pairs = append(pairs, marker, text)
	}
	return strings.NewReplacer(pairs...).Replace(typed)
}

// SetText replaces the draft.
func (e *Editor) SetText(text string) {
	e.back = 0
	e.show(text)
}

// Restore adds a message that was not sent after all to the end of the draft.
func (e *Editor) Restore(text string) {
	if typed := e.Typed(); strings.TrimSpace(typed) != "" {
		text = typed + "\n\n" + e.fold(clean(text), largeDraft)
	}
	e.SetText(text)
}

func (e *Editor) show(text string) { e.set(visible(e.fold(clean(text), largeDraft)), "") }

// set replaces the text area's content, and leaves the cursor between the two halves.
func (e *Editor) set(before, after string) {
	e.area.SetValue(after)
	e.area.MoveToBegin()
	e.area.InsertString(before)
	e.settle()
}

func (e *Editor) insert(text string) {
	e.area.DeleteSelection()
	e.area.InsertString(text)
	e.settle()
}

// halves returns the text area's content before and after the cursor.
func (e *Editor) halves() (before, after string) {
	value, at := e.area.Value(), 0
	for range e.area.Line() {
		at += strings.IndexByte(value[at:], '\n') + 1
	}
	rest := []rune(value[at:])
	at += len(string(rest[:min(e.area.Column(), len(rest))]))
	return value[:at], value[at:]
}

// Word returns what has been typed of the word at the cursor, and whether it opens the draft.
func (e *Editor) Word() (word string, first bool) {
	before, _ := e.halves()
	start := strings.LastIndexAny(before, " \n") + 1
	return before[start:], start == 0
}

// ReplaceWord puts text in place of the word at the cursor.
func (e *Editor) ReplaceWord(text string) {
	before, after := e.halves()
	word, _ := e.Word()
	if end := strings.IndexAny(after, " \n"); end >= 0 {
		after = strings.TrimPrefix(after[end:], " ")
	} else {
		after = ""
	}
	e.set(strings.TrimSuffix(before, word)+visible(clean(text)), after)
}

// Remember adds a message to the history that Up and Down go through.
func (e *Editor) Remember(text string) {
	const kept = 200
	if last := len(e.history) - 1; last >= 0 && e.history[last] == text || strings.TrimSpace(text) == "" {
		return
	}
	if e.Private != nil && e.Private(e.expand(text)) {
		return
	}
	e.history = append(e.history, text)
	if e.back > 0 {
		e.back = min(e.back+1, kept)
	}
	if len(e.history) > kept {
		e.history = slices.Delete(e.history, 0, 1)
	}
}

// ClearHistory empties the history that Remember has built.
func (e *Editor) ClearHistory() {
	e.history = nil
	e.back = 0
}

// Recalling reports whether the editor shows a message from the history, unchanged.
func (e *Editor) Recalling() bool { return e.back > 0 }

// Key edits or moves. Up on the first row and Down on the last go through the history.
func (e *Editor) Key(msg tea.KeyPressMsg) tea.Cmd {
	row := e.area.LineInfo()
	switch pressed := msg.String(); {
	case pressed == "up" && e.back < len(e.history) && (e.Recalling() || e.area.Line() == 0 && row.RowOffset == 0):
		e.recall(e.back + 1)
		return nil
	case pressed == "down" && e.Recalling():
		e.recall(e.back - 1)
		return nil
	case pressed == "up" && e.Recalling():
		return nil
	}
	e.leaveHistory()
	if key.Matches(msg, e.area.KeyMap.InsertNewline) {
		// As a key, the text area would refuse more lines than it has rows.
		e.insert("\n")
		return nil
	}
	before, after := e.halves()
	var cmd tea.Cmd
	e.area, cmd = e.area.Update(msg)
	e.keepMarkersWhole(before, after)
	return cmd
}

func (e *Editor) recall(back int) {
	if e.back == 0 {
		e.draft = e.Typed()
	}
	if e.back = back; back == 0 {
		e.show(e.draft)
	} else {
		e.show(e.history[len(e.history)-back])
	}
}

// leaveHistory makes the recalled message the draft. The draft that it displaces goes into the history.
func (e *Editor) leaveHistory() {
	if e.Recalling() {
		e.back = 0
		e.Remember(e.draft)
	}
}
