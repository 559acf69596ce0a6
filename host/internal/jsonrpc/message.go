// Package jsonrpc implements JSON-RPC 2.0 over newline-delimited streams. An invalid or oversized frame is
// rejected without ending the stream, which neither the MCP SDK nor the ACP SDK can do.
package jsonrpc

import (
	"encoding/json"
	"fmt"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// The error codes that JSON-RPC 2.0 defines.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
)

// Message is a received request, notification or response. ID is nil in a notification; Method is empty in a response.
type Message struct {
	JSONRPC, Method    string
	ID, Params, Result json.RawMessage
	Error              *Error
	// Frame is the message as received, without its line terminator.
	Frame []byte `json:"-"`
}

// Error is the error member of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// EncodeRequest returns the line for a request.
func EncodeRequest(id int, method string, params any) []byte {
	return encodeMessage(map[string]any{"id": id, "method": method, "params": params})
}

// EncodeNotification returns the line for a notification.
func EncodeNotification(method string, params any) []byte {
	return encodeMessage(map[string]any{"method": method, "params": params})
}

// EncodeResult returns the line for a successful response.
func EncodeResult(id json.RawMessage, result any) []byte {
	return encodeMessage(map[string]any{"id": id, "result": result})
}

// EncodeError returns the line for an error response. A nil id is sent as null.
func EncodeError(id json.RawMessage, cause *Error) []byte {
	return encodeMessage(map[string]any{"id": id, "error": cause})
}

func encodeMessage(members map[string]any) []byte {
	members["jsonrpc"] = "2.0"
	line, _ := json.Marshal(members) // callers pass only protocol structs and decoded JSON
	return append(line, '\n')
}

// ParseID returns a comparable form of id: a string, an int64, or nil if id is neither a string nor a number.
// A fraction is truncated, as in the MCP SDK.
func ParseID(id json.RawMessage) any {
	var value any
	_ = jsonutil.Decode(id, &value) // value stays nil
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		if integer, err := value.Int64(); err == nil {
			return integer
		}
		fraction, _ := value.Float64() // a range error gives an infinity
		return int64(fraction)
	}
	return nil
}
