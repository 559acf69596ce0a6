package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	usualTurns   = 30
	maxTurns     = 2000
	storedPage   = 200
	redialDelay  = time.Second
	pingInterval = 10 * time.Second
	writeTimeout = time.Minute
	// minFlushDelay is the minimum time for which transient events are batched.
	minFlushDelay = 50 * time.Millisecond
)

var errSignedOut = errors.New("the browser was signed out")

// line is one line of the stream. It has one of these, or none for a ping.
type line struct {
	Opening *opening `json:"opening,omitempty"`
	// Event is an Accepted, Titled or Finished event, for the heading, the outbox and the screen reader.
	Event *shown     `json:"event,omitempty"`
	Entry *entryView `json:"entry,omitempty"`
	State *stateView `json:"state,omitempty"`
	// Waiting replaces the list of the agent's approvals and forms, from every conversation.
	Waiting []shown `json:"waiting,omitzero"`
	// Agent is running or stopped. It follows the stored events.
	Agent string `json:"agent,omitempty"`
}

// opening starts a stream that did not resume another.
type opening struct {
	// After is the sequence number after which the transcript starts. A page that reconnects passes it back.
	After int64  `json:"after"`
	Title string `json:"title"`
	// Earlier says that there are turns before the first that is sent.
	Earlier bool `json:"earlier"`
}

// relay is one open page. It outlasts restarts of the agent, and applies each stored event once and in order.
type relay struct {
	call
	// conversation is empty on a page that shows none.
	conversation string
	after        int64
	signedIn     func() bool
	ping         *time.Ticker
	transcript   pageTranscript
	// flushDue is nil unless a flush is scheduled. flushDelay is ten times the duration of the last diff, to bound CPU use.
	flushDue   <-chan time.Time
	flushDelay time.Duration
}

// stream sends lines of JSON until the page leaves. A page that reconnects is sent all of its entries again.
func (s *server) stream(c call) (any, error) {
	r := &relay{call: c, conversation: c.query("conversation"), signedIn: func() bool { return s.logins.Valid(token(c.Request)) }}
	if isSelfConfig(r.conversation) {
		return nil, errTerminalOnly
	}
	first, err := r.open()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	r.ping = time.NewTicker(pingInterval)
	defer r.ping.Stop()
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	c.w.Header().Set("X-Accel-Buffering", "no")
	for err = r.send(line{Opening: first}); err == nil; {
		if err = r.catchUp(); err == nil {
			err = r.follow(ctx)
		}
		if errors.Is(err, client.ErrNotRunning) || errors.Is(err, client.ErrDisconnected) {
			err = r.awaitAgent(ctx)
		}
	}
	if ctx.Err() == nil {
		s.log.Info("a page's stream ended", "cause", err)
	}
	return nil, nil
}

// open returns nothing for a page that resumes.
func (r *relay) open() (_ *opening, err error) {
	if r.conversation == "" {
		return nil, nil
	}
	if resume := r.query("after"); resume != "" {
		if r.after, err = strconv.ParseInt(resume, 10, 64); err != nil {
			return nil, invalid("after has to be the number of an event")
		}
		return nil, nil
	}
	ledger, err := replay.Open(r.agent.stateDir)
	if err != nil {
		return nil, err
	}
	defer ledger.Close()
	return r.begin(ledger)
}

// begin goes to where the last turns begin.
func (r *relay) begin(ledger replay.Ledger) (*opening, error) {
	r.after, r.transcript = 0, pageTranscript{}
	turns := r.count("turns", usualTurns, maxTurns)
	runs, err := ledger.Runs(replay.RunFilter{ConversationID: r.conversation, Limit: turns + 1})
	if err != nil {
		return nil, err
	}
	if len(runs) > turns {
		first, err := ledger.Events(replay.EventFilter{RunID: runs[turns-1].ID, Limit: 1})
		if err != nil || len(first) == 0 {
			return nil, errors.Join(err, missing("run"))
		}
		r.after = first[0].Seq - 1
	}
	title, err := ledger.Title(r.Context(), r.conversation)
	return &opening{After: r.after, Title: title, Earlier: len(runs) > turns && turns < maxTurns}, err
}

// catchUp reads the ledger itself, so that a stopped agent's conversations can be read.
func (r *relay) catchUp() error {
	if r.conversation == "" {
		return nil
	}
	ledger, err := replay.Open(r.agent.stateDir)
	if err != nil {
		return err
	}
	defer ledger.Close()
	if err := r.startOverIfReplaced(ledger); err != nil {
		return err
	}
	for {
		stored, err := ledger.Events(replay.EventFilter{ConversationID: r.conversation, After: r.after, Limit: storedPage})
		for i := 0; err == nil && i < len(stored); i++ {
			err = r.applyEvent(stored[i])
		}
		if err != nil {
			return err
		}
		if len(stored) < storedPage {
			return r.flushTranscript()
		}
	}
}

// startOverIfReplaced notices a ledger that was deleted or put back from a backup, whose next events the page would take for old ones.
func (r *relay) startOverIfReplaced(ledger replay.Ledger) error {
	if last, err := ledger.LastSeq(); err != nil || last >= r.after {
		return err
	}
	first, err := r.begin(ledger)
	if err != nil {
		return err
	}
	return r.send(line{Opening: first})
}

func (r *relay) awaitAgent(ctx context.Context) error {
	if err := r.send(line{Agent: "stopped", Waiting: []shown{}}); err != nil {
		return err
	}
	if !retry.Sleep(ctx, redialDelay) {
		return context.Cause(ctx)
	}
	return nil
}

// follow relays a running agent until it or the page goes away. While it lasts, the agent counts a person as present.
func (r *relay) follow(ctx context.Context) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	events, prompts := make(chan event.Event), make(chan event.Event)
	attended, err := r.agent.Attend(ctx, "")
	if err != nil {
		return err
	}
	readers.Go(func() { cancel(pump(ctx, attended, prompts)) })
	if r.conversation != "" {
		watched, err := r.agent.Watch(ctx, client.Filter{ConversationID: r.conversation, After: r.after})
		if err != nil {
			return err
		}
		readers.Go(func() { cancel(pump(ctx, watched, events)) })
	}
	var open waiting
	for err = r.send(line{Agent: "running", Waiting: []shown{}}); err == nil; {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-r.ping.C:
			err = r.send(line{})
		case <-r.flushDue:
			err = r.flushTranscript()
		case e := <-events:
			err = r.applyLiveEvent(e)
		case e := <-prompts:
			open = open.after(e)
			list := make([]shown, len(open))
			for i, asked := range open {
				list[i] = present(asked)
			}
			err = r.send(line{Waiting: list})
		}
	}
	return err
}

func pump(ctx context.Context, from *client.Stream, to chan<- event.Event) error {
	defer from.Close()
	for {
		e, err := from.Next()
		if err != nil {
			return err
		}
		select {
		case to <- e:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *relay) applyEvent(e event.Event) error {
	r.after = max(r.after, e.Seq)
	r.transcript.Apply(e)
	switch e.Fact.(type) {
	case event.Accepted, event.Titled, event.Finished:
		view := present(e)
		view.Blocks = nil
		return r.send(line{Event: &view})
	}
	return nil
}

// applyLiveEvent flushes after a stored event, and schedules a flush after a transient one.
func (r *relay) applyLiveEvent(e event.Event) error {
	if err := r.applyEvent(e); err != nil {
		return err
	}
	if e.Seq != 0 {
		return r.flushTranscript()
	}
	if r.flushDue == nil {
		r.flushDue = time.After(max(r.flushDelay, minFlushDelay))
	}
	return nil
}

// flushTranscript sends each changed entry, then the state.
func (r *relay) flushTranscript() error {
	startTime := time.Now()
	entries, state := r.transcript.collectChanges()
	r.flushDue, r.flushDelay = nil, 10*time.Since(startTime)
	for _, entry := range entries {
		if err := r.send(line{Entry: &entry}); err != nil {
			return err
		}
	}
	return r.send(line{State: state})
}

func (r *relay) send(next line) error {
	if !r.signedIn() {
		return errSignedOut
	}
	control := http.NewResponseController(r.w)
	if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	if err := json.NewEncoder(r.w).Encode(next); err != nil {
		return err
	}
	return control.Flush()
}
