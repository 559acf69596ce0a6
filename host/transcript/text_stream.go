package transcript

import (
	"strings"
	"unicode"
)

// TextStream computes the text of a reply that an append-only consumer has not received yet. It handles missed deltas,
// retries that repeat emitted text, and a final reply that the provider has trimmed. The zero value is ready to use.
type TextStream struct {
	// Trim, if set, is applied to the text of an incomplete reply, to withhold whitespace that the final reply may lack.
	Trim func(string) string

	// attempt is the text of the current model call. emitted is what the consumer has, possibly from an earlier attempt.
	attempt strings.Builder
	emitted string
}

// Chunk is text for the consumer to append.
type Chunk struct {
	Text string
	// Offset is the number of bytes of the reply that precede Text.
	Offset int
	// Restart reports that the reply differs from the emitted text, so Text starts again at offset 0.
	Restart bool
}

// Len returns the offset at which the next delta is expected.
func (s *TextStream) Len() int { return s.attempt.Len() }

// Append adds a delta. A delta whose offset is not s.Len() follows a gap and is dropped; Complete emits its text.
func (s *TextStream) Append(offset int, delta string) Chunk {
	if offset != s.Len() {
		return Chunk{}
	}
	s.attempt.WriteString(delta)
	text := s.attempt.String()
	if s.Trim != nil {
		text = s.Trim(text)
	}
	if strings.HasPrefix(s.emitted, text) {
		return Chunk{}
	}
	return s.advanceTo(text)
}

// Retry starts another attempt at the same reply. Deltas that repeat the emitted text are not emitted again.
func (s *TextStream) Retry() { s.attempt.Reset() }

// Reset starts a new reply.
func (s *TextStream) Reset() { *s = TextStream{Trim: s.Trim} }

// Complete returns the part of the final text that has not been emitted, and starts a new reply.
func (s *TextStream) Complete(text string) Chunk {
	defer s.Reset()
	return s.advanceTo(text)
}

// advanceTo returns the chunk that extends s.emitted to text, ignoring differences in leading and trailing whitespace.
func (s *TextStream) advanceTo(text string) Chunk {
	suffix, isPrefix := strings.CutPrefix(text, s.emitted)
	if !isPrefix {
		suffix, isPrefix = strings.CutPrefix(trimLeadingSpace(text), trimLeadingSpace(s.emitted))
	}
	if !isPrefix {
		suffix, isPrefix = strings.CutPrefix(trimLeadingSpace(text), strings.TrimSpace(s.emitted))
	}
	chunk := Chunk{Text: suffix, Offset: len(s.emitted)}
	if !isPrefix {
		if suffix == "" { // blank text replaces nothing
			return chunk
		}
		chunk = Chunk{Text: text, Restart: true}
	}
	s.emitted = text
	return chunk
}

func trimLeadingSpace(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
