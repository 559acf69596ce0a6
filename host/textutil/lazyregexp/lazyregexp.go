// Package lazyregexp defers compiling package-level regular expressions, which would otherwise slow every launch.
package lazyregexp

import (
	"regexp"
	"sync"
)

// Regexp returns the compiled expression.
type Regexp func() *regexp.Regexp

// New returns a Regexp that compiles expression at its first call, and panics then if expression is invalid.
func New(expression string) Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
