package acp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/process"
)

const (
	// maxFrameBytes is below the SDK's own limit, at which it would hang up without a reason.
	maxFrameBytes  = 8 << 20
	maxStderrBytes = 4 << 10
	// grace is how long the program has to wind up, or to exit once it has closed its output.
	grace = 2 * time.Second
)

var errGone = errors.New("the program has ended")

// protocolError is a frame that could not be used.
type protocolError string

func (e protocolError) Error() string { return string(e) }

// arrival is one thing from the program. Exactly one field is set.
type arrival struct {
	update     *sdk.SessionUpdate
	permission *permission
	result     json.RawMessage
	err        error
}

type permission struct {
	sdk.RequestPermissionRequest
	answer chan sdk.RequestPermissionOutcome
}

// connection is a running program. All that it sends comes out of inbox, in order.
type connection struct {
	child *process.Child
	rpc   *sdk.Connection
	inbox chan arrival
	// alive ends when the program does, and closed when nobody reads inbox any more.
	alive  context.Context
	closed chan struct{}
	// answered says that the SDK has been passed a response that is not in inbox yet.
	answered atomic.Bool
	stderr   process.Capture
	drained  chan struct{}
	close    func()
}

func connect(command process.Command) (*connection, error) {
	child, err := process.Start(command)
	if err != nil {
		return nil, err
	}
	alive, died := context.WithCancelCause(context.Background())
	c := &connection{
		child: child, alive: alive, inbox: make(chan arrival), closed: make(chan struct{}),
		stderr: process.Capture{Limit: maxStderrBytes}, drained: make(chan struct{}),
	}
	fromProgram, toSDK := io.Pipe()
	c.rpc = sdk.NewConnection(c.handle, child.Stdin, fromProgram)
	c.rpc.SetLogger(slog.New(slog.DiscardHandler))
	c.close = sync.OnceFunc(func() {
		close(c.closed)
		child.Stop()
		toSDK.Close()
	})
	go c.read(toSDK)
	go func() {
		defer close(c.drained)
		_, _ = io.Copy(&c.stderr, child.Stderr) // it ends when the pipe is closed
	}()
	go func() {
		child.Wait()
		died(errGone)
	}()
	return c, nil
}

func (c *connection) deliver(one arrival) {
	select {
	case c.inbox <- one:
	case <-c.closed:
	}
}

// read keeps notifications from the SDK, which hangs up when they come faster than they are handled. Here the program waits instead.
func (c *connection) read(toSDK io.Writer) {
	decoder := jsonrpc.NewDecoder(c.child.Stdout, maxFrameBytes, func(id json.RawMessage, cause *jsonrpc.Error) {
		go c.child.Stdin.Write(jsonrpc.EncodeError(id, cause)) //nolint:errcheck // the program may not be reading
		c.deliver(arrival{err: protocolError(cause.Message)})
	})
	for {
		message, err := decoder.Next()
		if err != nil {
			break
		}
		switch {
		case message.ID != nil:
			if message.Method == "" {
				c.answered.Store(true)
			}
			_, _ = toSDK.Write(append(message.Frame, '\n')) // it fails only after close
		case message.Method == sdk.ClientMethodSessionUpdate:
			c.deliver(decodeUpdate(message.Params))
		}
	}
	if c.answered.Load() { // a program may exit as soon as it has answered
		select {
		case <-c.closed:
		case <-time.After(grace):
		}
	}
	c.deliver(arrival{err: errGone})
}

// decodeUpdate returns an empty update for a kind that is of no use here, since the protocol adds kinds.
func decodeUpdate(params json.RawMessage) arrival {
	var head struct {
		Update struct{ SessionUpdate string }
	}
	if json.Unmarshal(params, &head) != nil || head.Update.SessionUpdate == "" {
		return arrival{err: protocolError("a session/update has no update in it")}
	}
	var whole sdk.SessionNotification
	switch kind := head.Update.SessionUpdate; kind {
	case "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "usage_update":
		if json.Unmarshal(params, &whole) != nil {
			return arrival{err: protocolError("a session/update is not a valid " + kind)}
		}
	}
	return arrival{update: &whole.Update}
}

// handle offers no files and no terminal, so the host runs nothing for the program.
func (c *connection) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	asked := permission{answer: make(chan sdk.RequestPermissionOutcome, 1)}
	if err := json.Unmarshal(params, &asked.RequestPermissionRequest); err != nil || asked.ToolCall.ToolCallId == "" {
		c.deliver(arrival{err: protocolError("a request for permission is not valid")})
		return nil, sdk.NewInvalidParams(nil)
	}
	c.deliver(arrival{permission: &asked})
	select {
	case outcome := <-asked.answer:
		return sdk.RequestPermissionResponse{Outcome: outcome}, nil
	case <-ctx.Done():
		return nil, sdk.NewRequestCancelled(nil)
	}
}

// send does not wait, since the program may not be reading. The response comes through inbox.
func (c *connection) send(method string, params any) {
	c.answered.Store(false)
	go func() {
		result, err := sdk.SendRequest[json.RawMessage](c.rpc, context.Background(), method, params)
		if err != nil && !c.answered.Load() {
			err = errGone
		}
		c.deliver(arrival{result: result, err: err})
	}()
}

func (c *connection) notify(method string, params any) {
	go c.rpc.SendNotification(context.Background(), method, params) //nolint:errcheck // the program is stopped either way
}

// ask makes a request from before the prompt, when the program has nothing to report and may do nothing.
func ask[Response any](ctx context.Context, c *connection, method string, params any) (response Response, _ error) {
	c.send(method, params)
	for {
		select {
		case <-ctx.Done():
			return response, context.Cause(ctx)
		case one := <-c.inbox:
			switch {
			case one.permission != nil:
				one.permission.answer <- cancelled()
			case one.err != nil:
				return response, one.err
			case one.update == nil:
				return decodeResult[Response](method, one.result)
			}
		}
	}
}

func decodeResult[Response any](method string, result json.RawMessage) (response Response, _ error) {
	if string(result) != "null" && json.Unmarshal(result, &response) != nil {
		return response, protocolError("its answer to " + method + " is not valid")
	}
	return response, nil
}

func cancelled() sdk.RequestPermissionOutcome {
	return sdk.RequestPermissionOutcome{Cancelled: &sdk.RequestPermissionOutcomeCancelled{}}
}

// lastWords stops the program, and returns how it ended and the last lines of its standard error.
func (c *connection) lastWords() string {
	timeUp, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	for _, ended := range []<-chan struct{}{c.alive.Done(), c.drained} {
		select {
		case <-ended:
		case <-timeUp.Done():
		}
	}
	c.close()
	<-c.drained
	output := c.stderr.Output()
	said := string(output.Head)
	if output.Dropped > 0 { // a line that was cut could hold half a secret
		_, said, _ = strings.Cut(string(output.Tail), "\n")
	}
	if said = strings.TrimSpace(said); said == "" {
		return c.child.Wait().String()
	}
	return c.child.Wait().String() + ": " + said
}
