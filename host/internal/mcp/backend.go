package mcp

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/textutil"
)

var reconnectPolicy = retry.Policy{InitialDelay: 500 * time.Millisecond, MaxDelay: time.Minute}

const (
	// After relistBurst listings, a server that keeps announcing changes is listed once in each relistInterval.
	relistBurst    = 10
	relistInterval = 5 * time.Second
	// maxAssignedNames bounds Pool.given, which a server that keeps renaming its tools would grow without end.
	maxAssignedNames = 100_000
)

var errClosed = errors.New("the agent is stopping or reloading")

// backend keeps one server connected.
type backend struct {
	Server
	pool *Pool
	log  *slog.Logger
	// perRun means that each run has a process of its own.
	perRun bool
	// tried is closed after the first attempt.
	tried chan struct{}
	// wake cuts a backoff short, for a call that is waiting.
	wake chan struct{}

	// The rest is guarded by pool.mu.
	state State
	cause string
	tools []Tool
	link  *link
	// next is the attempt that has not begun yet, and current the last that has.
	current, next *attempt
	runs          map[string]*runProcess
}

// attempt is one try at connecting. Its other fields are set when done is closed.
type attempt struct {
	done chan struct{}
	link *link
	err  error
}

func newAttempt() *attempt { return &attempt{done: make(chan struct{})} }

func newBackend(p *Pool, server Server) *backend {
	b := &backend{
		Server: server, pool: p, log: p.opts.Log.With("mcp", server.Name), state: Connecting,
		tried: make(chan struct{}), wake: make(chan struct{}, 1), next: newAttempt(), runs: map[string]*runProcess{},
	}
	if slices.Contains(p.opts.RequestContextServers, server.Name) && !server.Disabled {
		if b.perRun = server.transport == stdio; !b.perRun {
			b.log.Warn("tools.mcpRequestContextServers has no effect on a remote server")
		}
	}
	if slices.Contains(p.opts.ContinuationServers, server.Name) && server.IsChild() {
		b.perRun = true
	}
	if server.Disabled {
		b.state = Disabled
	} else if server.Err != nil {
		b.state, b.cause = Failed, b.presentable(server.Err.Error())
	}
	return b
}

// supervise connects again and again until the pool closes.
func (b *backend) supervise() {
	ctx := b.pool.ctx
	retryCount := 0
	for first := true; ctx.Err() == nil; first = false {
		l := b.try()
		if first {
			close(b.tried)
		}
		if l != nil && b.perRun {
			l.close() // It was needed only for the list of tools.
			return
		}
		if l != nil && b.serve(l) > reconnectPolicy.MaxDelay {
			retryCount = 0
		}
		select {
		case <-time.After(reconnectPolicy.ComputeDelay(retryCount)):
			retryCount++
		case <-b.wake:
		case <-ctx.Done():
		}
	}
}

// try makes one attempt, and returns nil if it failed.
func (b *backend) try() *link {
	p := b.pool
	p.mu.Lock()
	a := b.next
	b.current, b.next = a, newAttempt()
	select {
	case <-b.wake:
	default:
	}
	p.mu.Unlock()
	defer close(a.done)

	var tools []Tool
	if a.link, tools, a.err = b.connect(p.ctx, nil); a.err != nil {
		b.failed(a.err)
		return nil
	}
	b.log.Info("MCP server connected", "tools", len(tools))
	p.mu.Lock()
	defer p.mu.Unlock()
	b.state, b.cause, b.link, b.tools = Connected, "", a.link, tools
	p.publish()
	return a.link
}

func (b *backend) failed(err error) {
	if b.pool.ctx.Err() != nil {
		return
	}
	cause := b.presentable(err.Error())
	b.pool.mu.Lock()
	repeated := b.cause == cause
	b.state, b.cause, b.link = Failed, cause, nil
	b.pool.mu.Unlock()
	if !repeated {
		b.log.Warn("MCP server is down", "cause", cause)
	}
}

// serve follows the server's list of tools until the link is lost, and returns how long it lasted.
func (b *backend) serve(l *link) time.Duration {
	since := time.Now()
	defer b.pool.workers.Go(l.close)
	limiter := rate.NewLimiter(rate.Every(relistInterval), relistBurst)
	for {
		select {
		case <-l.listChanged:
			if limiter.Wait(l.alive) == nil {
				b.relist(l)
			}
		case <-l.alive.Done():
			if cause := context.Cause(l.alive); errors.Is(cause, errOutdated) {
				b.log.Info("restarting MCP server", "cause", cause)
			} else {
				b.failed(l.explain(cause))
			}
			return time.Since(since)
		}
	}
}

func (b *backend) relist(l *link) {
	ctx, cancel := context.WithTimeout(l.alive, connectTimeout)
	defer cancel()
	tools, err := l.listTools(ctx)
	if err != nil {
		b.log.Warn("MCP server did not list its changed tools", "cause", b.presentable(err.Error()))
		return
	}
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	if len(b.pool.given) > maxAssignedNames {
		b.log.Warn("MCP server's changed tools are ignored until the next reload: too many tool names were assigned", "limit", maxAssignedNames)
		return
	}
	b.tools = tools
	b.pool.publish()
}

// acquire returns a live link. With none it waits for an attempt, without the backoff.
func (b *backend) acquire(ctx context.Context) (*link, error) {
	b.pool.mu.Lock()
	l, current, next := b.link, b.current, b.next
	usable := l != nil && l.alive.Err() == nil
	b.pool.mu.Unlock()
	if usable {
		return l, nil
	}
	// An attempt that began before this call may succeed, but its failure is old news.
	if l, err := current.wait(ctx); err == nil && l.alive.Err() == nil {
		return l, nil
	}
	b.pool.mu.Lock()
	if b.next == next {
		signal(b.wake)
	}
	b.pool.mu.Unlock()
	return next.wait(ctx)
}

func (a *attempt) wait(ctx context.Context) (*link, error) {
	select {
	case <-a.done:
		return a.link, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// presentable makes a server's words safe for a log or a terminal, and keeps their lines.
func (b *backend) presentable(text string) string {
	lines := strings.Split(MaskTokens(b.pool.opts.Redact(text)), "\n")
	lines = lines[:min(len(lines), 2*tailLines)]
	for i, line := range lines {
		lines[i] = textutil.EscapeLine(textutil.Truncate(line, 500))
	}
	return strings.Join(lines, "\n")
}

// signal leaves a token in a channel that holds one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
