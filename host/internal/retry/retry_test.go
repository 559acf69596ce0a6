package retry

import (
	"context"
	"errors"
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestComputeDelayDoublesUpToMaxDelay(t *testing.T) {
	policy := Policy{InitialDelay: time.Second, MaxDelay: 5 * time.Second}
	for retryCount, expected := range map[int]time.Duration{-1: 1, 0: 1, 1: 2, 2: 4, 3: 5, math.MaxInt: 5} {
		if actual := policy.ComputeDelay(retryCount); actual != expected*time.Second {
			t.Errorf("ComputeDelay(%d) = %s, expected %s", retryCount, actual, expected*time.Second)
		}
	}
	for _, policy := range []Policy{{MaxDelay: time.Second}, {InitialDelay: time.Second}} {
		if actual := policy.ComputeDelay(3); actual != 0 {
			t.Errorf("%+v: delay = %s, expected 0", policy, actual)
		}
	}
}

func TestDoReturnsLastError(t *testing.T) {
	failure := errors.New("failure")
	for name, test := range map[string]struct {
		maxAttempts   uint
		thirdResult   error
		expectedError error
		expectedTime  time.Duration
	}{
		"success":      {0, nil, nil, 3 * time.Second},
		"permanent":    {0, Permanent(failure), failure, 3 * time.Second},
		"max attempts": {4, failure, failure, 7 * time.Second},
		"cancellation": {0, failure, failure, time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			startTime, callCount := time.Now(), 0
			err := Policy{time.Second, time.Minute, test.maxAttempts}.Do(ctx, func() error {
				if callCount++; callCount == 3 {
					return test.thirdResult
				}
				return failure
			})
			isExpected := errors.Is(err, test.expectedError) && (err == nil || err.Error() == failure.Error())
			if elapsed := time.Since(startTime); !isExpected || elapsed != test.expectedTime {
				t.Errorf("%s: %v after %s, expected %v after %s", name, err, elapsed, test.expectedError, test.expectedTime)
			}
		})
	}
}

func TestParseRetryAfter(t *testing.T) {
	const date = "Wed, 21 Oct 2015 07:28:00 GMT"
	for _, test := range []struct {
		header   http.Header
		expected time.Duration
	}{
		{nil, 0},
		{http.Header{"Retry-After": {"1.5"}}, 1500 * time.Millisecond},
		{http.Header{"Retry-After": {"2"}, "Retry-After-Ms": {"250"}}, 250 * time.Millisecond},
		{http.Header{"Retry-After": {"-1"}}, 0},
		{http.Header{"Retry-After": {"NaN"}}, 0},
		{http.Header{"Retry-After": {"1e30"}}, MaxRetryAfter},
		{http.Header{"Retry-After": {date}}, 0},
		{http.Header{"Retry-After": {date}, "Date": {"Wed, 21 Oct 2015 07:27:00 GMT"}}, time.Minute},
	} {
		if actual := ParseRetryAfter(test.header); actual != test.expected {
			t.Errorf("ParseRetryAfter(%v) = %s, expected %s", test.header, actual, test.expected)
		}
	}
}
