// Package sse reads and formats server-sent events whose data is JSON.
package sse

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	gosse "github.com/tmaxmax/go-sse"
)

// FormatEvent returns one event with its terminating blank line. An empty eventType omits that field.
func FormatEvent(eventType, data string) string {
	var message gosse.Message
	if eventType != "" {
		message.Type = gosse.Type(eventType)
	}
	message.AppendData(data)
	return message.String()
}

// FormatComment returns a comment, which clients ignore and proxies count as activity.
func FormatComment(text string) string {
	var message gosse.Message
	message.AppendComment(text)
	return message.String()
}

// UnknownFieldError is a line that is neither a comment nor a standard field. The Reader remains usable.
type UnknownFieldError struct{ Line []byte }

func (e *UnknownFieldError) Error() string { return "unknown field in an event stream" }

// Reader returns the data of each event. Its source must enforce the size limit.
//
// It does not use gosse.Read, which requires a blank line after every event, discards an unterminated
// last event and hides unknown fields. Model servers send all three.
type Reader struct {
	source *bufio.Reader
	data   []byte
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader { return &Reader{source: bufio.NewReader(source)} }

// Next returns the next event's data, which is valid until the next call. A truncated last event gives io.EOF.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.source.ReadBytes('\n')
		isLastLine := errors.Is(err, io.EOF)
		if err != nil && !isLastLine {
			return nil, err
		}
		line = bytes.TrimSpace(line)
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch string(field) {
		case "data":
			isFirstLine := len(r.data) == 0
			r.data = append(r.data, value...)
			// A complete value is returned at once, because some servers omit the blank line.
			if isFirstLine && (string(value) == "[DONE]" || json.Valid(value)) {
				return r.takeData(), nil
			}
		case "", "event", "id", "retry":
		default:
			return nil, &UnknownFieldError{line}
		}
		switch {
		case isLastLine && !json.Valid(r.data):
			return nil, io.EOF
		case len(r.data) > 0 && (isLastLine || len(line) == 0):
			return r.takeData(), nil
		}
	}
}

func (r *Reader) takeData() []byte {
	data := r.data
	r.data = data[:0]
	return data
}
