package memory

import (
	"testing"
	"time"
)

func TestQueuedTurnIsDueAfterTheClockIsSetBack(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	queued := item{Attempts: 1, Next: now.Add(firstWait)}
	if !queued.isDelayed(now) || queued.isDelayed(now.Add(-time.Hour)) {
		t.Error("expected a delay within the backoff, and none after a setback")
	}
}
