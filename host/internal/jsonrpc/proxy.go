package jsonrpc

import (
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// Proxy is the io.ReadWriteCloser that an SDK serves on, in place of the peer's streams. It rejects invalid frames
// itself, and withholds the end of the input until Close, so that pending requests still get their responses.
type Proxy struct {
	io.Reader
	pipeWriter *io.PipeWriter

	outputMu sync.Mutex
	output   io.Writer

	pendingMu  sync.Mutex
	pendingIDs map[any]bool
	// pendingCount also includes the responses that are being written.
	pendingCount atomic.Int64
}

// NewProxy returns a Proxy that writes to the peer through output.
func NewProxy(output io.Writer) *Proxy {
	reader, writer := io.Pipe()
	return &Proxy{Reader: reader, pipeWriter: writer, output: output, pendingIDs: map[any]bool{}}
}

// Forward passes the messages in input to the SDK until input ends or p is closed, and returns the cause.
// getPendingID returns the id (see ParseID) of the response that a message is due, nil for none, or an error that rejects it.
func (p *Proxy) Forward(input io.Reader, maxFrameBytes int, getPendingID func(Message) (any, error)) error {
	decoder := NewDecoder(input, maxFrameBytes, p.writeError)
	for {
		message, err := decoder.Next()
		if err != nil {
			return err
		}
		id, err := getPendingID(message)
		if err == nil && id != nil {
			err = p.addPendingID(id)
		}
		if err != nil {
			p.writeError(nil, &Error{Code: CodeInvalidRequest, Message: err.Error()})
		} else if _, err := p.pipeWriter.Write(append(message.Frame, '\n')); err != nil {
			return err
		}
	}
}

func (p *Proxy) addPendingID(id any) error {
	p.pendingMu.Lock()
	defer p.pendingMu.Unlock()
	if p.pendingIDs[id] {
		return errors.New("a request with this id is still pending; give each request its own id")
	}
	p.pendingIDs[id] = true
	p.pendingCount.Add(1)
	return nil
}

// removePendingID reports whether id was pending.
func (p *Proxy) removePendingID(id any) bool {
	p.pendingMu.Lock()
	defer p.pendingMu.Unlock()
	defer delete(p.pendingIDs, id)
	return p.pendingIDs[id]
}

// HasPendingRequests reports whether a forwarded request has no fully written response yet.
func (p *Proxy) HasPendingRequests() bool { return p.pendingCount.Load() > 0 }

// Write sends one complete frame from the SDK to the peer.
func (p *Proxy) Write(frame []byte) (int, error) {
	// The id is removed first, because the peer may reuse it as soon as it has the response.
	if header := ScanHeader(frame); !header.HasMethod && p.removePendingID(ParseID(header.ID)) {
		defer p.pendingCount.Add(-1)
	}
	return p.writeFrame(frame)
}

func (p *Proxy) writeError(id json.RawMessage, cause *Error) {
	_, _ = p.writeFrame(EncodeError(id, cause)) // the SDK detects a broken output at its next write
}

func (p *Proxy) writeFrame(frame []byte) (int, error) {
	p.outputMu.Lock()
	defer p.outputMu.Unlock()
	return p.output.Write(frame)
}

// Close makes the SDK read io.EOF.
func (p *Proxy) Close() error { return p.pipeWriter.Close() }

// CloseWithError makes the SDK read err, unless p is already closed.
func (p *Proxy) CloseWithError(err error) { p.pipeWriter.CloseWithError(err) }
