// Package lexers forwards to chroma v3.
package lexers

import (
	chroma "github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v3/lexers"
)

// Fallback is the lexer for text in an unknown language.
var Fallback = chroma.WrapLexer(lexers.Fallback)

// Get returns the lexer for a language name, alias or file extension, or nil.
func Get(name string) *chroma.Lexer {
	return chroma.WrapLexer(lexers.Get(name))
}

// Analyse returns the lexer that best matches text, or nil.
func Analyse(text string) *chroma.Lexer {
	return chroma.WrapLexer(lexers.Analyse(text))
}
