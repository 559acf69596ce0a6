package host_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func (a *claimAgent) formatHealthProblems() string {
	return fmt.Sprint(must(a.ContinuationHealth(a.ctx)).Problems)
}

func TestContinuationWaitsForTheDailyBudget(t *testing.T) {
	t.Parallel()
	a := newClaimAgent(t, `"budget": {"dailyTokens": 1}`)
	a.ask("c", "spend")
	claim := a.claim("k", "keep")
	claim.put(`"kept"`)
	a.restart()
	expectText(t, a.formatHealthProblems(), "1 cannot be answered yet", "budget.dailyTokens")
	a.ahead.Store(int64(25 * time.Hour))
	a.restart()
	claim.reaches(t, "delivered").expect(t, 200, `"capturedText":"kept"`)
}

func TestContinuationRefusedInTheQueueIsRetried(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	a := newClaimFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "spend" {
			<-release
		}
		return reportResult(req)
	}, `"budget": {"dailyTokens": 1}`)
	a.start()
	a.send("notes", "spend")
	claim := a.claim("k", "keep")
	claim.put(`"kept"`)
	claim.reaches(t, "synthesizing")
	close(release)
	claim.reaches(t, "result_received")
	a.configure(`"budget": {"dailyTokens": 1000000}`)
	must(0, a.host.Reload(must(a.options.Load())))
	claim.reaches(t, "delivered").expect(t, 200, `"capturedText":"kept"`)
}

func TestContinuationHealthReportsADeadLetterUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	a := newClaimAgent(t, "", &channel.SendError{Permanent: true, Message: "blocked"})
	claim := a.claim("k", "alerts")
	claim.put(`"hi"`)
	claim.reaches(t, "dead_lettered")
	expectText(t, a.formatHealthProblems(), "1 dead-lettered")
	must(a.CancelContinuation(a.ctx, claim.ContinuationID))
	if problems := a.formatHealthProblems(); strings.Contains(problems, "dead-lettered") {
		t.Errorf("problems after cancel: %s", problems)
	}
}
