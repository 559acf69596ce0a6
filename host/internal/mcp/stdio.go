package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/process"
)

const (
	tailLines      = 10
	maxStderrLine  = 8 << 10
	logLinesPerMin = 100
	// drainGrace is how long the pipes may stay open after the server's group has ended.
	drainGrace = 2 * time.Second
)

var errTooLarge = fmt.Errorf("it sent a message over the limit of %d MiB", maxMessage>>20)

// childWire speaks to a child process. The SDK's own transport gives up at the first line that is not JSON,
// and blocks on a server that has stopped reading.
type childWire struct {
	backend *backend
	// env is added to the server's own variables.
	env    map[string]string
	wrap   process.Wrapper
	child  *process.Child
	stdout *jsonrpc.Reader
	// writing holds a token while a message is on its way.
	writing    chan struct{}
	stderrDone chan struct{}

	mu sync.Mutex
	// gone means that the server closed a pipe before we did.
	gone, closing bool
	tail          []string
	logged        int
	loggedSince   time.Time
}

// Connect implements sdk.Transport.
func (w *childWire) Connect(ctx context.Context) (sdk.Connection, error) {
	child, err := process.Start(w.command())
	if err != nil {
		return nil, err
	}
	w.child, w.stdout = child, jsonrpc.NewReader(throttledReader{child.Stdout, ctx, newOutputLimiter()}, maxMessage)
	w.writing, w.stderrDone = make(chan struct{}, 1), make(chan struct{})
	go w.drainStderr(throttledReader{child.Stderr, ctx, newOutputLimiter()})
	go func() {
		// A descendant that has left the group could hold the pipes for ever.
		child.Wait()
		time.AfterFunc(drainGrace, func() { child.Stop() })
	}()
	return w, nil
}

func (w *childWire) command() process.Command {
	opts, server := w.backend.pool.opts, w.backend.Server
	variables := map[string]string{}
	for _, entry := range opts.Env {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	maps.Copy(variables, server.env)
	maps.Copy(variables, w.env)
	env := []string{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	dir := server.cwd
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(opts.Dir, dir)
	}
	// A continuation server may hand its claim to a daemon, which has to outlive the run.
	keepDaemons := slices.Contains(opts.ContinuationServers, server.Name)
	return process.Command{Argv: slices.Clone(server.argv), Dir: dir, Env: env, Wrap: w.wrap, KeepDaemons: keepDaemons}
}

// Read implements sdk.Connection. It logs and skips a line that is not a message, such as a banner.
func (w *childWire) Read(context.Context) (sdkrpc.Message, error) {
	for {
		line, err := w.stdout.Next()
		if _, tooLong := errors.AsType[*jsonrpc.TooLongError](err); tooLong {
			return nil, errTooLarge
		}
		if err != nil {
			w.noteGone()
			return nil, io.EOF
		}
		message, decodeErr := sdkrpc.DecodeMessage(line)
		if decodeErr == nil {
			return message, nil
		}
		w.record("stdout", line[:min(len(line), maxStderrLine)])
		if message, err := rejectResponse(line, decodeErr); message != nil || err != nil {
			return message, err
		}
	}
}

// rejectResponse handles a frame that failed to decode with decodeErr. For a response with a readable id it returns
// an error response, which fails that call alone. For a response without one it returns an error, which ends the
// connection. For any other frame, such as a log line, both results are nil.
func rejectResponse(frame []byte, decodeErr error) (sdkrpc.Message, error) {
	header := jsonrpc.ScanHeader(frame)
	if header.HasMethod || !header.HasOutcome {
		return nil, nil
	}
	cause := fmt.Errorf("its response is not valid JSON-RPC (%w)", decodeErr)
	switch {
	case header.ID != nil:
		id, err := sdkrpc.MakeID(decodeExact(header.ID))
		return &sdkrpc.Response{ID: id, Error: cause}, err
	case header.IsMalformed && bytes.Contains(frame, []byte(`"jsonrpc"`)):
		return nil, cause
	}
	return nil, nil
}

// Write implements sdk.Connection.
func (w *childWire) Write(ctx context.Context, message sdkrpc.Message) error {
	data, err := sdkrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case w.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	written := make(chan error, 1)
	go func() {
		n, err := w.child.Stdin.Write(append(data, '\n'))
		<-w.writing
		if n >= len(data) {
			err = nil
		}
		written <- err
	}()
	select {
	case err = <-written:
		if err != nil {
			w.noteGone()
			return err
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	noteDelivered(ctx)
	return err
}

func (w *childWire) noteGone() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gone = w.gone || !w.closing
}

// Close implements sdk.Connection. It gives the server a moment to exit by itself at the end of its input.
func (w *childWire) Close() error {
	w.mu.Lock()
	w.closing = true
	grace := closeGrace / 4
	if w.gone {
		grace = drainGrace // Its last words are the cause.
	}
	w.mu.Unlock()
	w.child.Stdin.Close()
	select {
	case <-w.stderrDone:
	case <-time.After(grace):
	}
	w.child.Stop()
	return nil
}

// SessionID implements sdk.Connection.
func (*childWire) SessionID() string { return "" }

func (*childWire) release() {}

func (w *childWire) explain(err error) error {
	w.mu.Lock()
	gone := w.gone
	w.mu.Unlock()
	if gone {
		w.Close()
		<-w.stderrDone
		err = errors.New("the process ended: " + w.child.Wait().String())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.tail) == 0 {
		return err
	}
	return fmt.Errorf("%w. Its last output:\n%s", err, w.backend.presentable(strings.Join(w.tail, "\n")))
}

func (w *childWire) drainStderr(stderr io.Reader) {
	defer close(w.stderrDone)
	reader := bufio.NewReader(stderr)
	for {
		line, err := readLine(reader, maxStderrLine)
		w.record("stderr", bytes.TrimRight(line, " \r\n"))
		if err != nil {
			return
		}
	}
}

// record keeps the last lines, and logs no more of them than a person could read.
func (w *childWire) record(stream string, line []byte) {
	if len(line) == 0 {
		return
	}
	w.mu.Lock()
	w.tail = append(w.tail[max(0, len(w.tail)-tailLines+1):], string(line))
	if time.Since(w.loggedSince) > time.Minute {
		w.logged, w.loggedSince = 0, time.Now()
	}
	w.logged++
	wanted := w.logged <= logLinesPerMin
	w.mu.Unlock()
	if wanted {
		w.backend.log.Info("MCP server output", stream, w.backend.presentable(string(line)))
	}
}

// readLine consumes a line of any length, and returns at most limit bytes of it.
func readLine(reader *bufio.Reader, limit int) (line []byte, err error) {
	for {
		chunk, err := reader.ReadSlice('\n')
		line = append(line, chunk[:min(len(chunk), limit-len(line))]...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
