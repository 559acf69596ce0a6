package chroma

import (
	"iter"

	"github.com/alecthomas/chroma/v3"
)

// Lexer adapts a version 3 lexer to the Tokenise signature of version 2.
type Lexer struct {
	lexer chroma.Lexer
}

// WrapLexer returns nil if lexer is nil.
func WrapLexer(lexer chroma.Lexer) *Lexer {
	if lexer == nil {
		return nil
	}
	return &Lexer{lexer: lexer}
}

// Coalesce returns a lexer that merges adjacent tokens of the same type.
func Coalesce(lexer *Lexer) *Lexer {
	return WrapLexer(chroma.Coalesce(lexer.lexer))
}

// Tokenise ignores its options, for which Glamour always passes nil.
func (l *Lexer) Tokenise(_ *chroma.TokeniseOptions, text string) (iter.Seq[chroma.Token], error) {
	return l.lexer.Tokenise(text)
}
