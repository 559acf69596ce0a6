package approval_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

const knownSecret = "s3cret-value-0123456789"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	*testing.T
	*approval.Broker
	ledger *store.Ledger
	// run came from a webhook, and its outcome is delivered to telegram.
	run event.Run
}

func runWithFixture(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		ledger := must(store.Open(t.TempDir(), store.Options{}))
		defer ledger.Close()
		req := event.Request{ID: "run", ConversationID: "chat", Channel: "webhook", Text: "deploy", DeliverTo: &event.Destination{Channel: "telegram", ConversationID: "telegram:1"}}
		broker := approval.NewBroker(ledger, secret.NewRedactor([]string{knownSecret}), time.Now)
		test(&fixture{t, broker, ledger, must(ledger.Accept(req, "chat", event.Started{}))})
	})
}

func (f *fixture) expectEqual(actual, expected any) {
	f.Helper()
	if !reflect.DeepEqual(actual, expected) {
		f.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func (f *fixture) expectError(actual, expected error) {
	f.Helper()
	if !errors.Is(actual, expected) {
		f.Errorf("got error %v, expected %v", actual, expected)
	}
}

func (f *fixture) subscribeAll() <-chan event.Event {
	events := make(chan event.Event, 8)
	f.Subscribe("", func(published event.Event) { events <- published })
	return events
}

func (f *fixture) getLastFact() event.Fact {
	events := must(f.ledger.Events(store.EventFilter{RunID: f.run.ID}))
	return events[len(events)-1].Fact
}

// startAsync calls function in a goroutine, and returns once it has blocked or returned.
func startAsync[T any](function func() (T, error)) (wait func() (T, error)) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = function()
		done <- err
	}()
	synctest.Wait()
	return func() (T, error) {
		err := <-done
		return value, err
	}
}

func newRequest(grants ...string) event.ApprovalAsked {
	return event.ApprovalAsked{ID: "approval", Grants: grants, ExpiresAt: time.Now().Add(time.Minute)}
}

func (f *fixture) startApproval(ctx context.Context, grants ...string) (wait func() (event.ApprovalSettled, error)) {
	return startAsync(func() (event.ApprovalSettled, error) { return f.Approve(ctx, f.run, newRequest(grants...)) })
}

func TestApproveRequiresMatchingSubscriber(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		ignore := func(event.Event) {}
		f.Subscribe("other-run", ignore)
		f.SubscribeChannel("slack", ignore)
		_, unsubscribe := f.Subscribe("", ignore)
		unsubscribe()
		_, err := f.Approve(f.Context(), f.run, newRequest())
		f.expectError(err, approval.ErrNoSubscriber)
		f.expectEqual(f.getLastFact(), event.Started{})

		f.SubscribeChannel("telegram", ignore)
		wait := f.startApproval(f.Context())
		f.expectError(f.Decide(event.ApprovalSettled{ID: "approval", Choice: event.AllowOnce}), nil)
		f.expectEqual(must(wait()).Choice, event.AllowOnce)
	})
}

func TestFirstVerdictWinsAndIsRedacted(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.subscribeAll()
		wait := f.startApproval(f.Context())
		f.expectError(f.Decide(event.ApprovalSettled{ID: "approval", Choice: event.Reject, Reason: "not with " + knownSecret}), nil)
		f.expectError(f.Decide(event.ApprovalSettled{ID: "approval", Choice: event.AllowOnce}), channel.ErrNotFound)
		verdict := must(wait())
		f.expectEqual(verdict.Choice, event.Reject)
		f.expectEqual(strings.Contains(verdict.Reason, knownSecret), false)
		f.expectEqual(f.getLastFact(), verdict)
	})
}

func TestVerdictGrantsOnlyRequestedRules(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.subscribeAll()
		always := event.ApprovalSettled{ID: "approval", Choice: event.AllowAlways, Grants: []string{"Bash"}}
		wait := f.startApproval(f.Context())
		f.expectError(f.Decide(always), channel.ErrInvalid)
		must(wait())

		wait = f.startApproval(f.Context(), "Bash(git status)")
		f.expectError(f.Decide(always), nil)
		f.expectEqual(must(wait()).Grants, []string{"Bash(git status)"})
	})
}

func TestApprovalExpiresAtDeadline(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		startTime := time.Now()
		verdict := must(f.Confirm(f.Context(), f.run, newRequest()))
		f.expectEqual(time.Since(startTime), time.Minute)
		f.expectEqual(verdict.Choice, event.Expired)
		f.expectEqual(f.getLastFact(), verdict)
		f.expectEqual(f.CountPending(), 0)
	})
}

func TestCancelledApprovalIsNotRecordedAndReopens(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		events := f.subscribeAll()
		ctx, cancel := context.WithCancel(f.Context())
		wait := f.startApproval(ctx)
		cancel()
		_, err := wait()
		f.expectError(err, context.Canceled)
		recorded := <-events
		f.expectEqual((<-events).Fact, event.ApprovalSettled{ID: "approval", Choice: event.Abandoned})
		f.expectEqual(f.getLastFact().Type(), recorded.Fact.Type())

		time.Sleep(40 * time.Second)
		wait = startAsync(func() (event.ApprovalSettled, error) { return f.Reopen(f.Context(), recorded) })
		pending, _ := f.SubscribeChannel("telegram", func(event.Event) {})
		f.expectEqual(pending, []event.Event{recorded})
		f.expectEqual(must(wait()).Choice, event.Expired)
		f.expectEqual(time.Since(recorded.At), time.Minute)
	})
}

func TestFormValidatesAndRedactsAnswers(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		request := event.FormAsked{Form: event.Form{Questions: []event.Question{{Question: "Use " + knownSecret + "?"}}}, ExpiresAt: time.Now().Add(time.Minute)}
		ask := func() (event.Answers, error) { return f.Ask(f.Context(), f.run, request) }
		f.expectEqual(must(ask()).Reason, "unsupported_channel")

		events := f.subscribeAll()
		wait := startAsync(ask)
		form := (<-events).Fact.(event.FormAsked)
		f.expectEqual(must(ask()).Reason, "already_pending")
		submit := func(answers ...[]string) error {
			return f.Answer(event.FormSettled{ID: form.ID, Answers: event.Answers{Answered: true, Answers: answers}})
		}
		f.expectError(submit(), channel.ErrInvalid)
		f.expectError(submit([]string{strings.Repeat("x", 8<<10+1)}), channel.ErrInvalid)
		f.expectError(submit([]string{"yes", knownSecret}), nil)
		answer := must(wait()).Answers[0]
		f.expectEqual(answer[0], "yes")
		f.expectEqual(strings.Contains(form.Form.Questions[0].Question+answer[1], knownSecret), false)

		f.expectEqual(must(ask()).Reason, "timeout")
	})
}

func TestRunLockSerializesSubagents(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		unlock := must(f.LockRun(f.Context(), "run"))
		must(f.LockRun(f.Context(), "other-run"))
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		_, err := f.LockRun(ctx, "run")
		f.expectError(err, context.DeadlineExceeded)

		wait := startAsync(func() (func(), error) { return f.LockRun(f.Context(), "run") })
		unlock()
		must(wait())
	})
}
