package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// connectTimeout leaves npx the time to download a server.
	connectTimeout = time.Minute
	closeGrace     = time.Second
	maxMessage     = 16 << 20

	// handshakeVersion is the last protocol that opens with "initialize". It is tried first, since servers
	// older than "server/discover" do not all survive a method that they do not know.
	handshakeVersion = "2025-11-25"
	newestVersion    = ""
)

var errConnectionEnded = errors.New("the connection ended")

// link is one connection to a server.
type link struct {
	backend *backend
	session *sdk.ClientSession
	wire    wire
	conn    sdk.Connection
	monitor *monitor
	// confinement is nil for a remote server.
	confinement Confinement
	// owner ends with the pool, or with the run that the link belongs to.
	owner context.Context
	// alive ends, with the cause, when the link is no good for new calls. Those in flight may still finish.
	alive context.Context
	lose  context.CancelCauseFunc
	// hangUp ends the link's requests and streams.
	hangUp      context.CancelFunc
	listChanged chan struct{}

	mu    sync.Mutex
	calls map[string]*flight
	// abandoned holds, by conversation, until when a call that we gave up on may still be running.
	abandoned map[string]time.Time
}

// wire is a transport that knows more about a failure than the SDK's error says.
type wire interface {
	sdk.Transport
	explain(err error) error
	release()
}

// connect tries the transports and protocols that the server may speak, and lists its tools.
func (b *backend) connect(owner context.Context, env map[string]string) (*link, []Tool, error) {
	l, tools, err := b.open(owner, b.transport, handshakeVersion, env)
	refusal, _ := errors.AsType[*statusError](err)
	if owner.Err() != nil || err == nil || refusal != nil && !refusal.suggestsOtherProtocol() {
		return l, tools, err
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered || refusal != nil && b.transport != sse {
		if l, tools, err := b.open(owner, b.transport, newestVersion, env); err == nil {
			return l, tools, nil
		}
	}
	if b.transport == untyped && refusal != nil {
		l, tools, sseErr := b.open(owner, sse, handshakeVersion, env)
		if sseErr == nil {
			return l, tools, nil
		}
		err = fmt.Errorf("as streamable HTTP, %w; as SSE, %w", err, sseErr)
	}
	return nil, nil, err
}

func (b *backend) open(owner context.Context, kind transport, version string, env map[string]string) (*link, []Tool, error) {
	l := &link{backend: b, owner: owner, listChanged: make(chan struct{}, 1), calls: map[string]*flight{}, abandoned: map[string]time.Time{}}
	l.alive, l.lose = context.WithCancelCause(owner)
	// An SSE stream lives as long as the context that opened it, so that context has no deadline.
	var ctx context.Context
	ctx, l.hangUp = context.WithCancel(context.Background())
	l.monitor = &monitor{pending: map[any]int{}, onFlood: func() {
		l.lose(errRequestFlood)
		go l.abort()
	}}
	if kind == stdio {
		child := &childWire{backend: b, env: env}
		if confine := b.pool.opts.Confine; confine != nil {
			l.confinement = confine(env[outputDirVariable])
			child.wrap = l.confinement.Wrap
		}
		l.wire = child
	} else {
		l.wire = newHTTPWire(ctx, b.Server, kind, l.lose)
	}
	deadline, cancel := context.WithTimeoutCause(owner, connectTimeout, fmt.Errorf("no answer within %s", connectTimeout))
	defer cancel()
	disarm := context.AfterFunc(deadline, l.abort)

	tools, err := l.handshake(ctx, version)
	if !disarm() {
		err = context.Cause(deadline)
	}
	if err != nil {
		err = l.explain(err)
		l.lose(err)
		l.abort()
		return nil, nil, err
	}
	go func() { l.lose(cmp.Or(l.session.Wait(), errConnectionEnded)) }()
	return l, tools, nil
}

func (l *link) handshake(ctx context.Context, version string) (tools []Tool, err error) {
	build, _ := debug.ReadBuildInfo()
	client := sdk.NewClient(&sdk.Implementation{Name: "mono-agent", Version: cmp.Or(cmp.Or(build, &debug.BuildInfo{}).Main.Version, "dev")}, &sdk.ClientOptions{
		// No roots are offered: a server would use them in place of the folders that its owner gave it.
		Capabilities:                &sdk.ClientCapabilities{Extensions: map[string]any{uiExtension: map[string]any{"mimeTypes": []string{appType}}}},
		ElicitationHandler:          l.elicit,
		ProgressNotificationHandler: l.progress,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { signal(l.listChanged) },
	})
	client.AddReceivingMiddleware(requireElicitParams)
	if l.session, err = client.Connect(ctx, &sdk.LoggingTransport{Transport: l, Writer: l.monitor}, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return nil, err
	}
	tools, err = l.listTools(ctx)
	_, answered := errors.AsType[*jsonrpc.Error](err)
	if offers := l.session.InitializeResult().Capabilities; answered && offers != nil && offers.Tools == nil {
		return nil, nil // It has only prompts or resources.
	}
	return tools, err
}

// Connect implements sdk.Transport. It keeps the connection, which a stuck session gives no way to close.
func (l *link) Connect(ctx context.Context) (sdk.Connection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := l.wire.Connect(ctx)
	if err == nil {
		l.conn = conn
	}
	return conn, err
}

func (l *link) explain(err error) error {
	// A run's own process that has crashed takes its owner with it, and still has to say how it ended.
	if cause := context.Cause(l.owner); cause != nil && !errors.Is(cause, errConnectionEnded) {
		return errClosed
	}
	if l.monitor.isFlooded() {
		return errRequestFlood
	}
	return l.wire.explain(err)
}

// close lets the calls in flight finish, and says goodbye. Once the owner has gone, it waits only briefly.
func (l *link) close() {
	l.lose(errConnectionEnded)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		l.session.Close()
	}()
	select {
	case <-closed:
	case <-l.owner.Done():
		select {
		case <-closed:
		case <-time.After(closeGrace):
		}
	}
	l.abort()
}

// abort returns when the process, if there is one, has ended.
func (l *link) abort() {
	l.hangUp()
	l.mu.Lock()
	conn := l.conn
	l.mu.Unlock()
	if conn != nil {
		conn.Close()
	}
	l.wire.release()
}

// requireElicitParams refuses an elicitation with no parameters, on which the SDK would panic.
func requireElicitParams(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if r, ok := request.(*sdk.ElicitRequest); ok && r.Params == nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the elicitation has no params"}
		}
		return next(ctx, method, request)
	}
}
