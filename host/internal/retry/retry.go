// Package retry provides exponential backoff, cancellable sleep and Retry-After parsing.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// maxDoublings is enough for any positive delay to reach any maximum.
const maxDoublings = 63

// Policy is a delay that starts at InitialDelay and doubles up to MaxDelay, without jitter.
// If either is zero, there is no delay. A Policy is immutable and safe for concurrent use.
type Policy struct {
	InitialDelay time.Duration
	MaxDelay     time.Duration
	// MaxAttempts limits the calls that Do makes. Zero means no limit.
	MaxAttempts uint
}

// NewBackOff returns the sequence of delays, for a loop that resets it after a success.
func (p Policy) NewBackOff() backoff.BackOff {
	if p.InitialDelay <= 0 || p.MaxDelay <= 0 {
		return &backoff.ZeroBackOff{}
	}
	return &backoff.ExponentialBackOff{InitialInterval: p.InitialDelay, MaxInterval: p.MaxDelay, Multiplier: 2}
}

// ComputeDelay returns the delay that follows retryCount earlier retries: InitialDelay for 0.
func (p Policy) ComputeDelay(retryCount int) time.Duration {
	delays := p.NewBackOff()
	for range min(retryCount, maxDoublings) {
		delays.NextBackOff()
	}
	return delays.NextBackOff()
}

// Do calls operation until it succeeds, returns a Permanent error, reaches MaxAttempts or ctx is done.
// It calls operation at least once, and returns the error of the last call.
func (p Policy) Do(ctx context.Context, operation func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, operation() },
		backoff.WithBackOff(p.NewBackOff()), backoff.WithMaxTries(p.MaxAttempts), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return backoff.AsRetryError(err).LastErr
	}
	return nil
}

// Permanent wraps err so that Do returns it without another attempt. Permanent(nil) is nil.
func Permanent(err error) error { return backoff.Permanent(err) }

// WaitUntil calls isDone once per interval until it returns true or ctx is done.
func WaitUntil(ctx context.Context, interval time.Duration, isDone func() bool) {
	for !isDone() {
		if !Sleep(ctx, interval) {
			return
		}
	}
}

// Sleep blocks for duration or until ctx is done, and reports whether ctx is still active.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
