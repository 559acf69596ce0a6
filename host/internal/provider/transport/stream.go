package transport

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/sse"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	// maxStreamBytes limits a reply on the wire, where each token costs a few hundred bytes.
	maxStreamBytes = 128 << 20
	// maxFrameBytes leaves room for the frame that repeats a whole reply.
	maxFrameBytes = 16 << 20
	// lingerLimit is the wait for what follows a finished reply or an error status, such as the usage.
	lingerLimit = 2 * time.Second
	// drainLimit is the wait for the end of a body, which lets its connection be used again.
	drainLimit = 100 * time.Millisecond
)

// State is how far a reply has come.
type State int

// A reply is Open until the model stops. Usage may follow a Stopped reply; nothing follows a Closed one.
const (
	Open State = iota
	Stopped
	Closed
)

// Decoder reads one wire's frames into an attempt.
type Decoder interface {
	// Frame takes one event's data, one line of JSON, or a whole reply that was not streamed. It must not keep the bytes.
	Frame(data []byte) (State, error)
}

// Read feeds d from a body of server-sent events or of JSON values, whichever it turns out to be.
// It fails unless the reply reaches its end.
func (a *Attempt) Read(body io.Reader, d Decoder) error {
	limited := &limitedReader{r: body}
	stopped := false
	recordActivity := func() {
		if !stopped {
			a.extendTimeout()
		}
	}
	// Gateways forward Claude's pings as SSE comments. For other models a comment proves only that the gateway is up.
	if a.Endpoint.isClaude() {
		limited.onRead = recordActivity
	}
	next := frames(bufio.NewReader(limited))
	for {
		data, err := next()
		if err != nil && stopped {
			return nil
		}
		if err != nil {
			return a.broken(err)
		}
		limited.sinceFrame = 0
		recordActivity()
		state, err := d.Frame(data)
		switch {
		case err != nil:
			return err
		case a.received > maxReplyBytes:
			return a.broken(errTooLarge)
		case state == Closed:
			a.timer.Reset(drainLimit)
			_, _ = io.CopyN(io.Discard, body, maxErrorBytes) // at worst the connection is not reused
			return nil
		case state == Stopped && !stopped:
			stopped = true
			a.timer.Reset(lingerLimit)
		}
	}
}

// Decode parses a frame, or explains that it is not what the wire sends.
func (a *Attempt) Decode(data []byte, into any) error {
	if json.Unmarshal(data, into) != nil {
		return a.broken(garbage(data))
	}
	return nil
}

var errTooLarge = errors.New("too large")

// garbage is the start of something that is not a frame.
type garbage []byte

func (g garbage) Error() string { return string(g[:min(len(g), maxErrorBytes)]) }

func (a *Attempt) broken(err error) error {
	junk, isJunk := errors.AsType[garbage](err)
	switch {
	case a.ctx.Err() != nil:
		return context.Cause(a.ctx)
	case errors.Is(err, errTooLarge):
		return a.Fail(model.Rejected, "sent a reply past the size limit (%d MiB of content, %d MiB in a frame, %d MiB in all); set the model's capabilities.max_tokens",
			maxReplyBytes>>20, maxFrameBytes>>20, maxStreamBytes>>20)
	case isJunk && bytes.HasPrefix(junk, []byte("<")):
		return a.Fail(model.Unavailable, "answered with a web page; check that %s is the model's API, and that no proxy or login page is in the way", a.Endpoint.address())
	case isJunk:
		return a.Fail(model.Unavailable, "sent a reply that makes no sense (%.120s); check that %s is the model's API", a.Endpoint.quote(junk.Error()), a.Endpoint.address())
	case a.received == 0 && errors.Is(err, io.EOF):
		return a.Fail(model.Unavailable, "was cut off before any reply; check the server's log, and that %s is the model's API", a.Endpoint.address())
	}
	return a.Fail(model.Unavailable, "was cut off before it finished its reply; check the server and the connection to it")
}

type limitedReader struct {
	r                 io.Reader
	total, sinceFrame int
	// onRead, if set, is called after each read that returns data.
	onRead func()
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.total > maxStreamBytes || l.sinceFrame > maxFrameBytes {
		return 0, errTooLarge
	}
	n, err := l.r.Read(p)
	l.total += n
	l.sinceFrame += n
	if n > 0 && l.onRead != nil {
		l.onRead()
	}
	return n, err
}

// frames picks the framing from the first character, because servers and proxies mislabel it.
func frames(r *bufio.Reader) (next func() ([]byte, error)) {
	for {
		first, _, err := r.ReadRune()
		switch {
		case err != nil:
			return func() ([]byte, error) { return nil, err }
		case first == '\uFEFF' || first == ' ' || first == '\t' || first == '\r' || first == '\n':
			continue
		}
		_ = r.UnreadRune() // cannot fail after ReadRune
		if first == '{' || first == '[' {
			return jsonFrames(r)
		}
		return newEventFrames(r)
	}
}

func jsonFrames(r io.Reader) func() ([]byte, error) {
	decoder := json.NewDecoder(r)
	var value json.RawMessage
	return func() ([]byte, error) {
		err := decoder.Decode(&value)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, garbage(syntax.Error())
		}
		return value, err
	}
}

// newEventFrames returns only the data of each event, because every protocol repeats the event's type there.
func newEventFrames(r io.Reader) func() ([]byte, error) {
	events := sse.NewReader(r)
	return func() ([]byte, error) {
		data, err := events.Next()
		unknown, isUnknown := errors.AsType[*sse.UnknownFieldError](err)
		if !isUnknown {
			return data, err
		}
		if field, value, _ := bytes.Cut(unknown.Line, []byte(":")); string(field) == "error" { // older llama.cpp
			return fmt.Appendf(nil, `{"error":%s}`, bytes.TrimSpace(value)), nil
		}
		return nil, garbage(unknown.Line)
	}
}

// Present reports whether a JSON field was sent with a value.
func Present(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
