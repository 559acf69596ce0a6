// Package chroma gives Glamour the names that it takes from chroma v2, backed by chroma v3.
// Version 2 parses all of its lexers and styles as the program starts, whatever the command; version 3 does not.
// Delete this module, and its replace line in go.mod, once Glamour imports version 3.
package chroma

import "github.com/alecthomas/chroma/v3"

type (
	Style        = chroma.Style
	StyleEntries = chroma.StyleEntries
)

var NewStyle = chroma.NewStyle

const (
	Background          = chroma.Background
	Comment             = chroma.Comment
	CommentPreproc      = chroma.CommentPreproc
	Error               = chroma.Error
	GenericDeleted      = chroma.GenericDeleted
	GenericEmph         = chroma.GenericEmph
	GenericInserted     = chroma.GenericInserted
	GenericStrong       = chroma.GenericStrong
	GenericSubheading   = chroma.GenericSubheading
	Keyword             = chroma.Keyword
	KeywordNamespace    = chroma.KeywordNamespace
	KeywordReserved     = chroma.KeywordReserved
	KeywordType         = chroma.KeywordType
	Literal             = chroma.Literal
	LiteralDate         = chroma.LiteralDate
	LiteralNumber       = chroma.LiteralNumber
	LiteralString       = chroma.LiteralString
	LiteralStringEscape = chroma.LiteralStringEscape
	Name                = chroma.Name
	NameAttribute       = chroma.NameAttribute
	NameBuiltin         = chroma.NameBuiltin
	NameClass           = chroma.NameClass
	NameConstant        = chroma.NameConstant
	NameDecorator       = chroma.NameDecorator
	NameException       = chroma.NameException
	NameFunction        = chroma.NameFunction
	NameOther           = chroma.NameOther
	NameTag             = chroma.NameTag
	Operator            = chroma.Operator
	Punctuation         = chroma.Punctuation
	Text                = chroma.Text
)
