package retry

import (
	"net/http"
	"strconv"
	"time"
)

// MaxRetryAfter caps a delay that a server requests, so that arithmetic on it cannot overflow.
const MaxRetryAfter = 365 * 24 * time.Hour

// ParseRetryAfter returns the delay in Retry-After-Ms, or else in Retry-After (seconds or an HTTP date).
// The result is in [0, MaxRetryAfter]; it is 0 if both headers are missing or invalid.
func ParseRetryAfter(header http.Header) time.Duration {
	if delay, ok := parseDelay(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return delay
	}
	value := header.Get("Retry-After")
	if delay, ok := parseDelay(value, time.Second); ok {
		return delay
	}
	retryTime, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// Measuring from the Date header makes the result independent of local clock skew.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(retryTime.Sub(now), 0), MaxRetryAfter)
}

func parseDelay(value string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(value, 64)
	if err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(MaxRetryAfter))), true
	}
	return 0, false
}
