package acp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"uuid"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// How long a host may be away: before it has the request, and after.
const (
	startPatience   = 10 * time.Second
	restartPatience = 2 * time.Minute
)

// turn is one prompt on its way, through however many hosts it takes, with the run of a plan that it has accepted.
type turn struct {
	bridge *bridge
	*session
	req event.Request
	// sent says that a host may have the request, and accepted that one has.
	sent, accepted bool
	// reached is when a host last answered.
	reached time.Time
	dialogs dialogs
	end     *event.Finished
	// truncated says that the last reply stopped at the model's output limit.
	truncated bool
}

func (b *bridge) Prompt(ctx context.Context, prompt acp.PromptRequest) (acp.PromptResponse, error) {
	s, err := b.session(prompt.SessionId)
	if err != nil {
		return acp.PromptResponse{}, err
	}
	req, err := requestOf(prompt.Prompt)
	if err != nil {
		return acp.PromptResponse{}, err
	}
	req.ID, req.ConversationID, req.Channel, req.Mode = uuid.New().String(), string(s.id), event.ACPChannel, s.mode.requested()
	req.DedupeKey = req.ID
	req.Metadata = b.encodeCallers()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.open, func() { stop(nil) })()
	s.busy.Lock()
	defer s.busy.Unlock()
	t := &turn{bridge: b, session: s, req: req, reached: time.Now(), dialogs: dialogs{bridge: b, session: s.id, giveUp: stop, open: map[string]*dialog{}}}
	s.begin(req.ID)
	reason, err := t.outcome(ctx, t.run(ctx))
	return acp.PromptResponse{StopReason: reason}, protocolError(err)
}

// run returns when the turn has ended, or its host is away and will not be waited for.
func (t *turn) run(ctx context.Context) error {
	for {
		err := t.follow(ctx)
		t.missedThoughts = t.sent && isAway(err)
		switch away := time.Since(t.reached); {
		case !isAway(err):
			return err
		case t.sent && away > restartPatience:
			return fmt.Errorf("%w; the run continues when it starts again, and shows here with the next message", client.ErrNotRunning)
		case !t.sent && away > startPatience:
			return err
		case !retry.Sleep(ctx, retryPause):
			if t.sent {
				t.cancel(t.runIDs())
			}
			return nil
		}
	}
}

// follow shows the conversation for as long as one host lasts. A cancellation leaves the stream open to report it.
func (t *turn) follow(ctx context.Context) error {
	lasting, leave := context.WithCancel(t.bridge.life)
	defer leave()
	stream, err := t.bridge.host.Watch(lasting, client.Filter{ConversationID: t.req.ConversationID, After: t.seen})
	if errors.Is(err, client.ErrNotRunning) {
		return fmt.Errorf("%w; %s", err, startAdvice)
	}
	if err != nil {
		return err
	}
	defer stream.Close()
	if !t.sent && ctx.Err() != nil {
		return nil
	}
	if err := t.submit(lasting); err != nil {
		return err
	}
	runIDs := t.runIDs()
	defer context.AfterFunc(ctx, func() { t.cancel(runIDs) })()
	for !t.isOver() {
		t.dialogs.match(ctx, t.workspace, t.waiting)
		next, err := stream.Next()
		if t.reached = time.Now(); err != nil {
			return err
		}
		t.take(next)
	}
	return nil
}

func (t *turn) submit(ctx context.Context) error {
	host := t.bridge.host
	if t.accepted {
		// A host without channels goes on with an earlier host's run once someone waits for it.
		go func() {
			_, _ = host.Wait(ctx, t.req.ID)
			_, _ = host.Wait(ctx, client.RunAfter(t.req.ID))
		}()
		return nil
	}
	info, err := t.bridge.describe(ctx)
	if err != nil {
		return err
	}
	if t.req.Mode == "" && info.Mode != t.mode.limit { // a reload may not make the session looser than the editor shows
		t.req.Mode = t.mode.limit
	}
	t.req.Env = variablesFor(*info.ToolEnvironment, t.bridge.Environ)
	_, err = host.Submit(ctx, t.req)
	t.accepted, t.sent = err == nil, t.sent || err == nil || errors.Is(err, client.ErrDisconnected)
	return err
}

func (t *turn) take(next event.Event) {
	isMine := next.RunID == t.req.ID || next.RunID == client.RunAfter(t.req.ID)
	t.show(next, isMine)
	if !isMine {
		return
	}
	switch fact := next.Fact.(type) {
	case event.PlanAccepted:
		t.mode.choose("")
		t.send(acp.SessionUpdate{CurrentModeUpdate: &acp.SessionCurrentModeUpdate{CurrentModeId: t.mode.state().CurrentModeId}})
	case event.ModelReplied:
		t.truncated = false
	case event.Warning:
		t.truncated = t.truncated || fact.Code == "output_limit"
	case event.Finished:
		t.end = &fact
	}
}

func (t *turn) isOver() bool {
	return t.end != nil && !t.unfinished[t.req.ID] && !t.unfinished[client.RunAfter(t.req.ID)]
}

// runIDs lists what a cancellation stops: this run, those that it waits behind, and that of its plan.
// The plan's goes first so that it cannot start, and last in case the plan was accepted meanwhile.
func (t *turn) runIDs() []string {
	planned := client.RunAfter(t.req.ID)
	return slices.Concat([]string{planned, t.req.ID}, slices.Collect(maps.Keys(t.unfinished)), []string{planned})
}

// cancel outlasts the prompt, so that a host which is away does not go on with the run when it returns.
func (t *turn) cancel(runIDs []string) {
	b := t.bridge
	b.cancelling.Add(1)
	go func() {
		defer b.cancelling.Add(-1)
		for _, id := range runIDs {
			for {
				if _, err := b.host.Cancel(b.life, id); !isAway(err) || !retry.Sleep(b.life, retryPause) {
					break
				}
			}
		}
	}()
}

func (t *turn) outcome(ctx context.Context, err error) (acp.StopReason, error) {
	if unanswerable, ok := errors.AsType[*acp.RequestError](context.Cause(ctx)); ok {
		return "", unanswerable
	}
	switch {
	case ctx.Err() != nil:
		return acp.StopReasonCancelled, nil //nolint:nilerr // ACP wants this answer to a cancel, whatever else went wrong
	case err != nil:
		return "", err
	case t.end.Status == event.Cancelled:
		return acp.StopReasonCancelled, nil
	case t.end.FailureKind == event.StepLimit:
		t.remark(t.end.Error)
		return acp.StopReasonMaxTurnRequests, nil
	case t.end.Status != event.Succeeded:
		return "", refusal(internalError, string(t.end.FailureKind), "%s", t.end.Error)
	case t.truncated:
		return acp.StopReasonMaxTokens, nil
	}
	return acp.StopReasonEndTurn, nil
}
