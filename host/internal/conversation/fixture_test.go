package conversation_test

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a Manager on a real ledger. Each turn blocks until completeTurn, or until its context ends.
type fixture struct {
	*testing.T
	manager  *conversation.Manager
	ledger   *store.Ledger
	settings conversation.Settings

	mu         sync.Mutex
	startedIDs []string
	turns      map[string]fakeTurn
}

type fakeTurn struct {
	journal turn.Journal
	outcome chan func() turn.Outcome
}

func runWithFixture(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, ledger: must(store.Open(t.TempDir(), store.Options{})), turns: map[string]fakeTurn{}}
		defer f.ledger.Close()
		f.settings = conversation.Settings{
			Location: time.UTC,
			Check:    func(event.Request) error { return nil },
			ResolveAudience: func(req event.Request) (event.Request, error) {
				req.Audience = event.OwnerAudience
				return req, nil
			},
			Annotate: func(string) string { return "" },
		}
		f.startManager()
		defer f.stopManager()
		test(f)
	})
}

func (f *fixture) startManager() {
	f.manager = must(conversation.NewManager(conversation.Options{
		Ledger: f.ledger, Turns: fakeRunner{f}, Publish: func(...event.Event) {}, Now: time.Now,
		Redactor: secret.NewRedactor(nil), Log: slog.New(slog.DiscardHandler),
	}, f.settings))
}

func (f *fixture) stopManager() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	f.manager.Stop(ctx)
}

func (f *fixture) restartManager() {
	f.stopManager()
	f.startedIDs = nil
	f.startManager()
}

type fakeRunner struct{ *fixture }

func (r fakeRunner) Run(ctx context.Context, run event.Run, _ event.Request, journal turn.Journal) turn.Outcome {
	if ctx.Err() != nil {
		return turn.Outcome{Err: context.Cause(ctx)}
	}
	current := fakeTurn{journal, make(chan func() turn.Outcome)}
	r.mu.Lock()
	r.startedIDs = append(r.startedIDs, run.ID)
	r.turns[run.ID] = current
	r.mu.Unlock()
	select {
	case getOutcome := <-current.outcome:
		return getOutcome()
	case <-ctx.Done():
		return turn.Outcome{Err: context.Cause(ctx)}
	}
}

func newRequest(id, conversationID string) event.Request {
	return event.Request{ID: id, ConversationID: conversationID, Channel: "test", Text: "text of " + id}
}

func (f *fixture) submit(req event.Request) event.Run {
	run := must(f.manager.Submit(f.Context(), req))
	synctest.Wait()
	return run
}

func (f *fixture) delegate(id, parentID string) (event.Run, error) {
	req := newRequest(id, store.ChildConversation(parentID, id))
	req.Channel = event.Subagent
	req.Parent = &event.Parent{RunID: parentID, CallID: "call"}
	return f.manager.Delegate(req)
}

func (f *fixture) getTurn(id string) fakeTurn {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.turns[id]
}

func (f *fixture) completeTurn(id string) {
	f.getTurn(id).outcome <- func() turn.Outcome { return turn.Outcome{Answer: "answer to " + id} }
	synctest.Wait()
}

func (f *fixture) expectEqual(actual, expected any) {
	f.Helper()
	if !reflect.DeepEqual(actual, expected) {
		f.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func (f *fixture) expectSubmitError(req event.Request, expected error) {
	f.Helper()
	if _, err := f.manager.Submit(f.Context(), req); !errors.Is(err, expected) {
		f.Errorf("run %s: got error %v, expected %v", req.ID, err, expected)
	}
}

func (f *fixture) expectStarted(expectedIDs ...string) {
	f.Helper()
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.startedIDs, expectedIDs) {
		f.Fatalf("started %v, expected %v", f.startedIDs, expectedIDs)
	}
}

func (f *fixture) expectStatus(id string, expected event.Status) {
	f.Helper()
	synctest.Wait()
	if run := must(f.ledger.Run(id)); run.Status != expected {
		f.Errorf("run %s has status %s (%s), expected %s", id, run.Status, run.Error, expected)
	}
}

func (f *fixture) expectCounts(expectedRunning, expectedQueued int) {
	f.Helper()
	runningCount, queuedCount := f.manager.CountRuns()
	f.expectEqual([]int{runningCount, queuedCount}, []int{expectedRunning, expectedQueued})
}

func (f *fixture) countFacts(id string, sample event.Fact) (count int) {
	for _, recorded := range must(f.ledger.Events(store.EventFilter{RunID: id})) {
		if recorded.Fact.Type() == sample.Type() {
			count++
		}
	}
	return count
}
