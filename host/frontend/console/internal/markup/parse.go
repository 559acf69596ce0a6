package markup

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The parser's time grows with the square of some inputs, so text past these limits is shown as it was written.
const (
	maxBytes     = 256 << 10
	maxLineBytes = 16 << 10
	maxQuotes    = 100
	maxMarks     = 10_000
)

func parse(doc source) ast.Node {
	budget := parser.WithInlineParsers(util.Prioritized(new(markBudget), 0))
	return goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithParserOptions(budget)).Parser().Parse(text.NewReader(doc))
}

func tooLarge(markdown string) bool {
	for line := range strings.Lines(markdown) {
		indent := line[:len(line)-len(strings.TrimLeft(line, "> \t-*+"))]
		if len(line) > maxLineBytes || strings.Count(indent, ">") > maxQuotes {
			return true
		}
	}
	return len(markdown) > maxBytes
}

// markBudget sees each mark of emphasis or of a link first, and makes plain text of those past the limit.
type markBudget struct{ seen int }

func (*markBudget) Trigger() []byte { return []byte("*_~[]!") }

func (b *markBudget) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	if b.seen++; b.seen <= maxMarks {
		return nil
	}
	_, at := block.PeekLine()
	block.Advance(1)
	return ast.NewTextSegment(at.WithStop(at.Start + 1))
}
