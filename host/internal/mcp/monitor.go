package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"golang.org/x/time/rate"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
)

const (
	// maxPendingWeight bounds the server's requests that await a response. A request weighs 1, plus 1 for each weightBytes.
	maxPendingWeight = 256
	weightBytes      = 128 << 10

	// A line of a server's output costs 1 token, plus 1 for each tokenBytes.
	tokensPerSecond = 5000
	tokenBurst      = 20_000
	tokenBytes      = 4 << 10
)

var errRequestFlood = fmt.Errorf("it sent requests faster than it read the responses (the limit is %d pending)", maxPendingWeight)

// monitor inspects each message of a link, as the Writer of an sdk.LoggingTransport.
// No other wrapper preserves the unexported methods of the SDK's connections.
type monitor struct {
	// onFlood is called once, when pendingWeight exceeds maxPendingWeight.
	onFlood func()

	mu            sync.Mutex
	pending       map[any]int
	pendingWeight int
	flooded       bool
	// schemas holds the raw inputSchema of each tool by name, since the SDK decodes numbers as float64.
	// It is nil outside a listing.
	schemas map[string]json.RawMessage
}

// Write implements io.Writer. The SDK calls it once for each message, before it dispatches one that it has read.
func (m *monitor) Write(entry []byte) (int, error) {
	direction, frame, _ := bytes.Cut(entry, []byte(": "))
	header := jsonrpc.ScanHeader(frame)
	id := jsonrpc.ParseID(header.ID)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch inbound := string(direction) == "read"; {
	case id == nil:
	case inbound && header.HasMethod:
		m.addPending(id, 1+len(frame)/weightBytes)
	case inbound && m.schemas != nil:
		m.recordSchemas(frame)
	case string(direction) == "write" && !header.HasMethod:
		m.pendingWeight -= m.pending[id]
		delete(m.pending, id)
	}
	return len(entry), nil
}

func (m *monitor) addPending(id any, weight int) {
	if m.flooded {
		return
	}
	m.pending[id] += weight
	m.pendingWeight += weight
	if m.flooded = m.pendingWeight > maxPendingWeight; m.flooded {
		m.onFlood()
	}
}

func (m *monitor) isFlooded() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.flooded
}

func (m *monitor) recordSchemas(frame []byte) {
	var response struct {
		Result struct {
			Tools []struct {
				Name        string
				InputSchema json.RawMessage
			}
		}
	}
	_ = json.Unmarshal(frame, &response) // The response to another method has no tools.
	for _, listed := range response.Result.Tools {
		if _, exists := m.schemas[listed.Name]; !exists && len(m.schemas) <= maxTools {
			m.schemas[listed.Name] = listed.InputSchema
		}
	}
}

// captureSchemas runs list, and returns the raw schemas that arrived meanwhile.
func (m *monitor) captureSchemas(list func()) map[string]json.RawMessage {
	schemas := map[string]json.RawMessage{}
	m.setSchemas(schemas)
	defer m.setSchemas(nil)
	list()
	return schemas
}

func (m *monitor) setSchemas(schemas map[string]json.RawMessage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.schemas = schemas
}

// throttledReader applies backpressure to a server that writes without end, which would otherwise occupy a core.
type throttledReader struct {
	io.ReadCloser
	ctx     context.Context
	limiter *rate.Limiter
}

func newOutputLimiter() *rate.Limiter { return rate.NewLimiter(tokensPerSecond, tokenBurst) }

// Read implements io.Reader. It does not wait once ctx has ended.
func (r throttledReader) Read(buffer []byte) (int, error) {
	count, err := r.ReadCloser.Read(buffer)
	cost := 1 + bytes.Count(buffer[:count], []byte("\n")) + count/tokenBytes
	_ = r.limiter.WaitN(r.ctx, min(cost, tokenBurst)) // The stream's owner closes it when ctx ends.
	return count, err
}
