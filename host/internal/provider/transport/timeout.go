package transport

import (
	"context"
	"time"

	"github.com/mono-agent/mono-agent/host/model"
)

// maxKeepAliveDuration bounds how long events without content can extend a timeout.
const maxKeepAliveDuration = time.Hour

// startTimeout starts the first-token timeout and returns the function that releases it.
func (a *Attempt) startTimeout(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	a.ctx = ctx
	a.lastContentTime = time.Now()
	a.timer = time.AfterFunc(normalizeTimeout(a.Endpoint.FirstToken), func() { cancel(a.newTimeoutError()) })
	return func() {
		a.timer.Stop()
		cancel(nil)
	}
}

// normalizeTimeout maps a timeout of zero or less to one that never expires.
func normalizeTimeout(timeout time.Duration) time.Duration {
	if timeout <= 0 {
		return 1<<63 - 1
	}
	return timeout
}

func (a *Attempt) newTimeoutError() error {
	switch {
	case a.keepAliveExpired.Load():
		return a.Fail(model.Silent, "sent only keep-alive events for more than %s; try again or use another model", maxKeepAliveDuration)
	case a.started.Load():
		return a.Fail(model.Silent, "went silent for %s in the middle of its reply; if it is only slow, raise runtime.timeouts.idleMs", a.Endpoint.Idle)
	}
	return a.Fail(model.Silent, "sent nothing for %s; if it is only slow, raise runtime.timeouts.firstTokenMs", a.Endpoint.FirstToken)
}

// Progress counts byteCount bytes that the model produced, and restarts the idle timeout.
func (a *Attempt) Progress(byteCount int) {
	if byteCount == 0 {
		return
	}
	a.received += byteCount
	a.started.Store(true)
	a.keepAliveExpired.Store(false)
	a.lastContentTime = time.Now()
	a.timer.Reset(normalizeTimeout(a.Endpoint.Idle))
}

// extendTimeout restarts the current timeout after an event that may carry no content, such as a ping.
func (a *Attempt) extendTimeout() {
	switch {
	case time.Since(a.lastContentTime) > maxKeepAliveDuration:
		a.keepAliveExpired.Store(true)
	case a.started.Load():
		a.timer.Reset(normalizeTimeout(a.Endpoint.Idle))
	default:
		a.timer.Reset(normalizeTimeout(a.Endpoint.FirstToken))
	}
}
