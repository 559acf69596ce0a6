package jsonrpc

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
)

// Decoder reads messages from a stream.
type Decoder struct {
	frames    *Reader
	onInvalid func(id json.RawMessage, cause *Error)
}

// NewDecoder returns a Decoder for frames of at most maxBytes. Next calls onInvalid for each frame that it skips,
// with the request's id if the frame starts like a request, and otherwise nil.
func NewDecoder(source io.Reader, maxBytes int, onInvalid func(id json.RawMessage, cause *Error)) Decoder {
	return Decoder{NewReader(source, maxBytes), onInvalid}
}

// Next returns the next valid message. An error ends the stream.
func (d Decoder) Next() (Message, error) {
	for {
		frame, err := d.frames.Next()
		tooLong, isTooLong := errors.AsType[*TooLongError](err)
		message := Message{Frame: frame}
		switch {
		case isTooLong:
			d.rejectFrame(tooLong.Head, CodeInvalidRequest, tooLong.Error())
		case err != nil:
			return Message{}, err
		case json.Unmarshal(frame, &message) == nil && message.isValid():
			return message, nil
		case json.Valid(frame):
			d.rejectFrame(frame, CodeInvalidRequest, `a message has to be one JSON-RPC object, with "jsonrpc": "2.0" and a method, a result or an error`)
		default:
			d.rejectFrame(frame, CodeParseError, "a message is not valid JSON; send one JSON object on each line")
		}
	}
}

func (d Decoder) rejectFrame(frame []byte, code int, reason string) {
	header := ScanHeader(frame)
	if !header.HasMethod { // the id of a response is not from the sender's sequence
		header.ID = nil
	}
	d.onInvalid(header.ID, &Error{Code: code, Message: reason})
}

func (m Message) isValid() bool {
	if m.Method != "" {
		return m.JSONRPC == "2.0" && (m.ID == nil || ParseID(m.ID) != nil)
	}
	return m.JSONRPC == "2.0" && (m.Result != nil || m.Error != nil)
}

// Header describes the top-level members of a frame, up to its first syntax error.
type Header struct {
	// ID is nil unless the frame has a string or numeric id.
	ID json.RawMessage
	// HasOutcome is true for a "result" or "error" member.
	HasMethod, HasOutcome bool
	// IsMalformed is true if the scan ended at a syntax error.
	IsMalformed bool
}

// ScanHeader stops as soon as it knows the id and the kind of message, so it seldom reads a large payload.
func ScanHeader(frame []byte) (header Header) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(frame), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return header
	}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken() // after an error, ReadValue fails too
		name := token.String()
		header.HasMethod = header.HasMethod || name == "method"
		header.HasOutcome = header.HasOutcome || name == "result" || name == "error"
		if header.ID != nil && (header.HasMethod || header.HasOutcome) {
			return header
		}
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		if name == "id" && ParseID(value) != nil {
			header.ID = value.Clone()
		}
	}
	header.IsMalformed = decoder.PeekKind() != '}'
	return header
}
