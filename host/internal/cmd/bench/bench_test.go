package main

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

func TestEveryMeasureCanBeTaken(t *testing.T) {
	tiny := sizes{launches: 1, turns: 3, conversationTurns: 2, waiting: 20, storedRuns: 30, soakTurns: 400, longConversation: 20, idle: time.Millisecond}
	var out strings.Builder
	err := run(t.Context(), &out, measures, tiny, binarytest.Path(t), t.TempDir())
	// Whether a target holds at this size, on a busy machine, says nothing.
	if err != nil && err.Error() != errMissed.Error() {
		t.Fatalf("%v\n%s", err, &out)
	}
	if missed := strings.Contains(out.String(), verdictMissed); missed != errors.Is(err, errMissed) {
		t.Errorf("the error is %v for this table:\n%s", err, &out)
	}
	verdicts := strings.Count(out.String(), verdictHolds) + strings.Count(out.String(), verdictMissed)
	if runtime.GOOS != "linux" {
		verdicts += strings.Count(out.String(), verdictUnknown)
	}
	if verdicts != 15 {
		t.Errorf("%d of 15 targets have a verdict:\n%s", verdicts, &out)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		row  row
		want string
	}{
		{row{value: 3, atMost: 3}, verdictHolds},
		{row{value: 3.01, atMost: 3}, verdictMissed},
		{row{value: 500, atLeast: 500}, verdictHolds},
		{row{value: 499, atLeast: 500}, verdictMissed},
		{row{value: samples{unknown, unknown}.median() / unknown, atMost: 1.1}, verdictUnknown},
		{row{value: 9}, ""},
	} {
		if got := c.row.verdict(); got != c.want {
			t.Errorf("%+v: %q, want %q", c.row, got, c.want)
		}
	}
}
