package mcp

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

// resumeGrace delays the cancellation at the idle timeout.
const resumeGrace = 250 * time.Millisecond

// flight is a call in progress. Its context carries it down to the wire.
type flight struct {
	call    tool.Call
	ctx     context.Context
	timeout time.Duration
	// claim is set before the call is sent.
	claim Claim
	// asking lets one form at a time through to the person.
	asking sync.Mutex
	// notes is what the host has to say, ready to follow the result. Only the caller touches it.
	notes string

	mu     sync.Mutex
	idle   *time.Timer
	paused int
	// delivered means that the server may have acted on the call.
	delivered bool
	// fault is what HTTP said about the call's last request.
	fault error
}

type flightKey struct{}

func flightOf(ctx context.Context) *flight {
	f, _ := ctx.Value(flightKey{}).(*flight)
	return f
}

// newFlight starts the call's two clocks. The function ends the flight.
func (p *Pool) newFlight(ctx context.Context, call tool.Call) (*flight, func()) {
	ctx, endLimit := context.WithTimeoutCause(ctx, p.opts.MaxCallTime,
		fmt.Errorf("it ran past the limit of %s (tools.mcpCallMaxTotalTimeoutMs)", p.opts.MaxCallTime))
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(p.ctx, func() { cancel(errClosed) })
	f := &flight{call: call, timeout: p.opts.CallTimeout}
	f.ctx = context.WithValue(ctx, flightKey{}, f)
	f.idle = time.AfterFunc(f.timeout, func() {
		// When the host resumes from a pause, this timer fires before a result that arrived meanwhile is read.
		time.Sleep(resumeGrace)
		cancel(fmt.Errorf("it sent neither a result nor progress for %s (tools.mcpCallTimeoutMs)", f.timeout))
	})
	return f, func() {
		unhook()
		endLimit()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.idle.Stop()
	}
}

func noteDelivered(ctx context.Context) {
	if f := flightOf(ctx); f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.delivered = true
	}
}

func noteFault(ctx context.Context, fault error) {
	if f := flightOf(ctx); f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.fault = fault
	}
}

func (f *flight) receipt() (delivered bool, fault error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.delivered, f.fault
}

// pause stops the idle clock until resume is called.
func (f *flight) pause() (resume func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused++
	f.idle.Stop()
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.paused--; f.paused == 0 && f.ctx.Err() == nil {
			f.idle.Reset(f.timeout)
		}
	}
}

// callTool sends a call over this link, with a token for its progress.
func (l *link) callTool(f *flight, params sdk.CallToolParams) (*sdk.CallToolResult, error) {
	token := rand.Text()
	params.Meta = sdk.Meta{"progressToken": token}
	l.mu.Lock()
	l.calls[token] = f
	l.mu.Unlock()

	result, err := l.session.CallTool(f.ctx, &params)

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.calls, token)
	maps.DeleteFunc(l.abandoned, func(_ string, until time.Time) bool { return time.Now().After(until) })
	if _, fault := f.receipt(); err != nil && (fault != nil || serverError(err) == nil) {
		l.abandoned[f.call.ConversationID] = time.Now().Add(f.timeout)
	}
	return result, err
}

func (l *link) progress(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
	report := request.Params
	if report == nil {
		return
	}
	token, _ := report.ProgressToken.(string)
	l.mu.Lock()
	f := l.calls[token]
	l.mu.Unlock()
	if f == nil {
		return
	}
	count := strconv.FormatFloat(report.Progress, 'f', -1, 64)
	if report.Total > 0 {
		count += "/" + strconv.FormatFloat(report.Total, 'f', -1, 64)
	}
	if message := textutil.CollapseSpace(report.Message); message != "" {
		count = message + " (" + count + ")"
	}
	// The lock keeps a note from arriving after the call has returned.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return
	}
	if f.paused == 0 {
		f.idle.Reset(f.timeout)
	}
	if f.call.Progress != nil {
		f.call.Progress(l.backend.presentable(count))
	}
}

// askers returns the calls that an elicitation may have come from, or none if they are not all in one
// conversation. Only the newest protocol says which call is asking.
func (l *link) askers(ctx context.Context) []*flight {
	if f := flightOf(ctx); f != nil {
		return []*flight{f}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var flights []*flight
	conversations := map[string]bool{}
	for _, f := range l.calls {
		flights, conversations[f.call.ConversationID] = append(flights, f), true
	}
	for conversation, until := range l.abandoned {
		if time.Now().Before(until) {
			conversations[conversation] = true
		}
	}
	if len(conversations) > 1 {
		return nil
	}
	return flights
}
