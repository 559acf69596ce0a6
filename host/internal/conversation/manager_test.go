package conversation_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/turn"
)

func TestRunsAreOrderedPerConversation(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("a1", "a"))
		f.submit(newRequest("a2", "a"))
		f.submit(newRequest("b1", "b"))
		f.expectStarted("a1", "b1")
		f.expectCounts(2, 1)
		f.completeTurn("a1")
		f.expectStarted("a1", "b1", "a2")
		f.expectEqual(must(f.manager.Wait(f.Context(), "a1")).Text, "answer to a1")
		for _, id := range []string{"a1", "a2"} {
			f.expectEqual(f.countFacts(id, event.Started{}), 1)
			f.expectEqual(f.countFacts(id, event.UserSaid{}), 1)
		}
	})
}

func TestConcurrencyLimitsApplyPerChannel(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.settings.Concurrency.MaxConcurrentRuns = 1
		f.settings.Concurrency.MaxPendingRuns = 2
		f.manager.Configure(f.settings)
		for _, id := range []string{"a", "b", "c"} {
			f.submit(newRequest(id, id))
		}
		f.expectSubmitError(newRequest("d", "d"), channel.ErrQueueFull)
		req := newRequest("other", "other")
		req.Channel = "other"
		f.submit(req)
		f.expectStarted("a", "other")

		f.completeTurn("a")
		f.expectStarted("a", "other", "b")
		f.settings.Concurrency.MaxConcurrentRuns = 2
		f.manager.Configure(f.settings)
		f.expectStarted("a", "other", "b", "c")
	})
}

func TestSubmitDeduplicatesAndValidates(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		req := newRequest("first", "a")
		req.DedupeKey = "key"
		req.Exclusive = true
		f.submit(req)
		req.ID = "second"
		f.expectEqual(f.submit(req).ID, "first")
		req.DedupeKey = ""
		f.expectSubmitError(req, channel.ErrBusy)
		f.expectSubmitError(newRequest("first", "b"), channel.ErrInvalid)
		f.expectSubmitError(newRequest("not/an/id", "b"), channel.ErrInvalid)
		f.expectSubmitError(newRequest("child", "subagent:b"), channel.ErrInvalid)
		f.expectEqual(errors.Is(f.manager.WhileIdle("a", nil), channel.ErrBusy), true)

		f.completeTurn("first")
		f.expectSubmitError(newRequest("first", "b"), channel.ErrInvalid)
		f.expectStarted("first")
		f.expectCounts(0, 0)
	})
}

func TestCancelConversationStartsNoQueuedRun(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		ids := []string{"a1", "a2", "a3"}
		for _, id := range ids {
			f.submit(newRequest(id, "a"))
		}
		f.expectEqual(len(must(f.manager.CancelConversation(f.Context(), "a"))), 3)
		for _, id := range ids {
			f.expectStatus(id, event.Cancelled)
		}
		f.expectStarted("a1")
	})
}

func TestTimeoutInterruptsRunAndPostsNotice(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		req := newRequest("slow", "a")
		req.MaxRunMs = 5000
		req.DeliverTo = &event.Destination{Channel: "telegram", ConversationID: "telegram:1"}
		f.submit(req)
		run := must(f.manager.Wait(f.Context(), "slow"))
		f.expectEqual(run.FailureKind, event.Timeout)
		f.expectEqual(time.Since(run.ReceivedAt), 5*time.Second)
		f.expectEqual(must(f.ledger.NextPosts())[0].Text, "I could not finish this request: "+run.Error)
	})
}

func TestPanicFailsOnlyItsRun(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("a1", "a"))
		f.submit(newRequest("a2", "a"))
		f.getTurn("a1").outcome <- func() turn.Outcome { panic("bug") }
		f.expectStatus("a1", event.Failed)
		f.expectStarted("a1", "a2")
	})
}

func TestSteeringMergesCompatibleRequestOnce(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("live", "a"))
		journal := f.getTurn("live").journal
		req := newRequest("stricter", "a")
		req.Steer = true
		req.Mode = "plan"
		f.submit(req)
		f.expectEqual(journal.HasSteering(), false)

		req.ID = "correction"
		req.Mode = ""
		f.submit(req)
		f.expectEqual(journal.HasSteering(), true)
		f.expectEqual(len(must(journal.TakeSteering())), 1)
		f.expectEqual(len(must(journal.TakeSteering())), 0)
		f.expectEqual(must(f.manager.Wait(f.Context(), "correction")).SteeredInto, "live")
		f.completeTurn("live")
		f.expectStarted("live", "stricter")
	})
}

func TestRestartResumesRunsInOrder(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("a1", "a"))
		f.submit(newRequest("a2", "a"))
		f.stopManager()
		f.expectSubmitError(newRequest("a3", "a"), channel.ErrStopping)
		f.restartManager()
		f.expectStarted()
		f.expectCounts(0, 2)

		f.manager.Resume()
		f.expectStarted("a1")
		f.completeTurn("a1")
		f.expectStarted("a1", "a2")
		f.expectEqual(f.countFacts("a1", event.Resumed{}), 1)
		f.expectEqual(f.countFacts("a1", event.UserSaid{}), 1)
		f.expectEqual(f.countFacts("a2", event.Resumed{}), 0)
	})
}

func TestResumeLimitsInterruptRun(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("crashing", "a"))
		for range 4 {
			f.expectStatus("crashing", event.Running)
			f.restartManager()
			f.manager.Resume()
		}
		f.expectStatus("crashing", event.Interrupted)

		f.submit(newRequest("stale", "a"))
		f.restartManager()
		time.Sleep(25 * time.Hour)
		f.manager.Resume()
		f.expectStatus("stale", event.Interrupted)
		f.expectStarted()
	})
}

func TestDrainWaitsForActiveRuns(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("a1", "a"))
		go f.manager.Drain(f.Context())
		synctest.Wait()
		f.submit(newRequest("a2", "a"))
		f.completeTurn("a1")
		f.completeTurn("a2")
		f.expectSubmitError(newRequest("a3", "a"), channel.ErrStopping)
	})
}

func TestChildrenStartOnReleaseAndEndBeforeParent(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("parent", "a"))
		for _, id := range []string{"first", "second", "unreleased"} {
			must(f.delegate(id, "parent"))
		}
		f.expectStarted("parent")
		f.manager.Release([]string{"first", "second"}, 1)
		f.expectStarted("parent", "first")
		f.expectCounts(1, 2)
		_, err := f.delegate("grandchild", "first")
		f.expectEqual(errors.Is(err, channel.ErrInvalid), true)

		f.completeTurn("first")
		f.expectStarted("parent", "first", "second")
		f.completeTurn("parent")
		f.expectStatus("parent", event.Succeeded)
		f.expectStatus("second", event.Cancelled)
		f.expectStatus("unreleased", event.Cancelled)
		f.expectCounts(0, 0)
	})
}

func TestRestartHoldsChildUntilRelease(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.submit(newRequest("parent", "a"))
		must(f.delegate("child", "parent"))
		f.manager.Release([]string{"child"}, 1)
		f.expectStarted("parent", "child")
		f.restartManager()
		f.manager.Resume()
		f.expectStarted("parent")
		f.manager.Release([]string{"child"}, 1)
		f.expectStarted("parent", "child")
	})
}
