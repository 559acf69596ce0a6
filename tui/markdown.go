package tui

import "github.com/mono-agent/mono-agent/tui/theme"

// Markdown draws text as the chat draws an answer, in lines of at most width cells.
func Markdown(t theme.Theme, text string, width int) []string { return answerLines(t, text, width) }
