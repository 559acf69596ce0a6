package markdown

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"github.com/mono-agent/mono-agent/tui/internal/cells"
)

// code draws a fenced block behind a bar. Glamour would reflow its lines as if they were prose.
func (r *Renderer) code(text, language string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(r.highlight(strings.TrimSuffix(text, "\n"), language), "\n") {
		lines = append(lines, cells.Hang(r.theme.Faint.Render("│ "), r.theme.Faint.Render("┆ "), cells.Break(line, width-2))...)
	}
	return lines
}

func (r *Renderer) highlight(text, language string) string {
	lexer, known := r.lexers[language]
	if !known && language != "" {
		lexer = lexers.Get(language)
		r.lexers[language] = lexer
	}
	if lexer == nil {
		return text
	}
	tokens, err := chroma.Coalesce(lexer).Tokenise(text + "\n")
	if err != nil {
		return text
	}
	var out strings.Builder
	for token := range tokens {
		style := r.tokenStyle(token.Type)
		for piece := range strings.Lines(token.Value) {
			word := strings.TrimSuffix(piece, "\n")
			if style == nil || word == "" {
				out.WriteString(piece)
			} else {
				out.WriteString(style.Render(word) + piece[len(word):])
			}
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// tokenStyle returns nil for a token that is drawn as ordinary text.
func (r *Renderer) tokenStyle(kind chroma.TokenType) *lipgloss.Style {
	switch kind {
	case chroma.KeywordType, chroma.KeywordConstant, chroma.NameConstant, chroma.NameDecorator, chroma.NameVariable:
		return &r.theme.Warning
	case chroma.NameFunction, chroma.NameClass, chroma.NameBuiltin, chroma.NameTag, chroma.NameAttribute, chroma.GenericSubheading:
		return &r.theme.Code
	case chroma.GenericInserted:
		return &r.theme.Success
	case chroma.GenericDeleted:
		return &r.theme.Error
	}
	switch {
	case kind.InCategory(chroma.Keyword):
		return &r.theme.Accent
	case kind.InCategory(chroma.Comment):
		return &r.theme.Muted
	case kind.InSubCategory(chroma.LiteralString):
		return &r.theme.Success
	case kind.InSubCategory(chroma.LiteralNumber):
		return &r.theme.Warning
	}
	return nil
}
