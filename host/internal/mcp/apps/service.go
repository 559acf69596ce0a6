package apps

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxIDBytes        = 128
	maxArgumentsBytes = 256 << 10
	// maxOpenCalls bounds the approvals that the pages of one conversation can heap up.
	maxOpenCalls = 8
)

// Service runs a page's calls beside the conversation's turns, so that neither waits for the other.
type Service struct {
	Shelf    *Shelf
	Ledger   *store.Ledger
	Broker   *approval.Broker
	Redactor secret.Redactor
	Now      func() time.Time
	Log      *slog.Logger
	// GetHistoryID names the history that a conversation uses now.
	GetHistoryID func(conversation string) string
	// Hold returns the config in force, and keeps its servers up until release is called.
	Hold func() (_ Setting, release func())
	// Go starts work that the host waits for when it stops.
	Go func(func())

	running context.Context
	// mu also covers the ledger from the look for a repeat to the start of its call.
	mu   sync.Mutex
	open map[string]*call
}

// Start ends the calls that an earlier host left. Calls stop when ctx ends.
func (s *Service) Start(ctx context.Context) {
	s.running, s.open = ctx, map[string]*call{}
	s.Go(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		ids, err := s.Ledger.UnfinishedAsides()
		for _, id := range ids {
			if s.open[id] == nil {
				err = errors.Join(err, s.abortRun(id, errStopped))
			}
		}
		if err != nil {
			s.Log.Error("cannot end the calls that apps left unfinished", "error", err)
		}
	})
}

// find returns the event that an app came with.
func (s *Service) find(runID string, seq int64) (event.Event, event.App, error) {
	found, err := s.Ledger.Events(store.EventFilter{RunID: runID, After: seq - 1, Limit: 1})
	if err != nil {
		return event.Event{}, event.App{}, err
	}
	if len(found) == 1 && found[0].Seq == seq && found[0].RunID == runID {
		if finished, ok := found[0].Fact.(event.ToolFinished); ok && finished.App != nil {
			return found[0], *finished.App, nil
		}
	}
	return event.Event{}, event.App{}, fmt.Errorf("%w: that run has no app at event %d", channel.ErrNotFound, seq)
}

// App is client.App.
func (s *Service) App(runID string, seq int64) (client.App, error) {
	_, app, err := s.find(runID, seq)
	if err != nil {
		return client.App{}, err
	}
	var page mcp.Page
	var kept keptCall
	err = cmp.Or(s.Shelf.get(runID, app.Page, &page), s.Shelf.get(runID, app.Call, &kept))
	return client.App{Server: app.Server, Tool: app.Tool, HTML: page.HTML, Domains: page.Domains, Arguments: kept.Arguments, Result: kept.Result}, err
}

// Call is client.CallAppTool.
func (s *Service) Call(ctx context.Context, asked client.AppCall) (client.AppResult, error) {
	if err := check(&asked); err != nil {
		return client.AppResult{}, fmt.Errorf("%w: %w", channel.ErrInvalid, err)
	}
	id, err := s.accept(ctx, asked)
	if err == nil {
		err = s.Await(ctx, id)
	}
	if err != nil {
		return client.AppResult{}, err
	}
	result, err := s.result(id)
	return client.AppResult{RunID: id, Result: result}, err
}

func check(asked *client.AppCall) error {
	if asked.Arguments = bytes.TrimSpace(asked.Arguments); len(asked.Arguments) == 0 || string(asked.Arguments) == "null" {
		asked.Arguments = json.RawMessage("{}")
	}
	switch {
	case asked.ID == "" || len(asked.ID) > maxIDBytes || strings.ContainsFunc(asked.ID, unicode.IsControl):
		return fmt.Errorf("a call needs an id, which is one line of at most %d bytes", maxIDBytes)
	case len(asked.Arguments) > maxArgumentsBytes:
		return fmt.Errorf("the arguments have %d bytes and the limit is %d", len(asked.Arguments), maxArgumentsBytes)
	case asked.Arguments[0] != '{':
		return errors.New("the arguments have to be a JSON object")
	}
	return nil
}

// accept returns the run of a call, which is an earlier one if the ID has been used.
func (s *Service) accept(ctx context.Context, asked client.AppCall) (string, error) {
	shown, app, err := s.find(asked.RunID, asked.Seq)
	if err != nil {
		return "", err
	}
	origin, err := s.Ledger.Request(asked.RunID)
	if err != nil {
		return "", err
	}
	described, err := json.Marshal(asked)
	if err != nil {
		return "", err
	}
	req := event.Request{
		ID: uuid.New().String(), ConversationID: shown.ConversationID, Channel: event.AppChannel, Source: app.Server, Mode: origin.Mode, Cause: &event.Cause{Kind: event.AppChannel},
		Text:      s.Redactor.Text(fmt.Sprintf("The app of %s calls %s", app.Tool, textutil.Head(asked.Name, 200))),
		DedupeKey: s.Redactor.Text(asked.RunID + "/" + strconv.FormatInt(asked.Seq, 10) + "/" + asked.ID), Metadata: s.Redactor.JSON(described),
	}
	setting, release := s.Hold()
	setting.Pool.Ready(ctx)
	c := &call{Service: s, Setting: setting, req: req, arguments: asked.Arguments, done: make(chan struct{})}
	id, err := s.begin(c, asked.Name, release)
	if id != req.ID {
		release()
	}
	return id, err
}

func (s *Service) begin(c *call, name string, release func()) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, err := s.Ledger.Repeat(c.req); !errors.Is(err, store.ErrNotFound) {
		return first.ID, cmp.Or(err, s.checkRepeat(first, c.req))
	}
	var known bool
	switch c.tool, known = c.Pool.PageTool(c.req.Source, name); {
	case s.running.Err() != nil:
		return "", fmt.Errorf("%w; try again when it is back", channel.ErrStopping)
	case !known:
		return "", fmt.Errorf("%w: MCP server %s is not connected, or has no tool %q that its apps may call", channel.ErrNotFound, c.req.Source, s.Redactor.Text(textutil.Head(name, 200)))
	case len(s.callsOf(c.req.ConversationID)) >= maxOpenCalls:
		return "", fmt.Errorf("%w: %d calls from apps are already open in this conversation; answer them first", channel.ErrQueueFull, maxOpenCalls)
	}
	var err error
	if c.run, err = s.Ledger.AcceptAside(c.req, s.GetHistoryID(c.req.ConversationID), event.Started{}); err != nil {
		return "", fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	var ctx context.Context
	ctx, c.cancel = context.WithCancelCause(s.running)
	s.open[c.req.ID] = c
	s.Go(func() {
		defer release()
		c.completeRun(ctx)
		c.cancel(nil)
		s.mu.Lock()
		delete(s.open, c.req.ID)
		s.mu.Unlock()
		close(c.done)
		c.Pool.EndRun(c.req.ID)
	})
	return c.req.ID, nil
}

// checkRepeat needs s.mu.
func (s *Service) checkRepeat(first event.Run, again event.Request) error {
	req, err := s.Ledger.Request(first.ID)
	switch {
	case err != nil:
		return err
	case !bytes.Equal(req.Metadata, again.Metadata):
		return fmt.Errorf("%w: another call of this app had that id; give each call its own", channel.ErrInvalid)
	case !first.Status.Ended() && s.open[first.ID] == nil:
		return s.abortRun(first.ID, errStopped)
	}
	return nil
}

// callsOf needs s.mu.
func (s *Service) callsOf(conversation string) (ids []string) {
	for id, c := range s.open {
		if c.req.ConversationID == conversation {
			ids = append(ids, id)
		}
	}
	return ids
}

// OpenIn returns the runs of a conversation's calls that have not ended.
func (s *Service) OpenIn(conversation string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.callsOf(conversation)
}

func (s *Service) opened(runID string) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[runID]
}

// Cancel reports whether a run was an open call. It does not wait for its end.
func (s *Service) Cancel(runID string) bool {
	c := s.opened(runID)
	if c != nil {
		c.cancel(errCancelled)
	}
	return c != nil
}

// Await returns at once for a run that is no open call.
func (s *Service) Await(ctx context.Context, runID string) error {
	if c := s.opened(runID); c != nil {
		select {
		case <-c.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// result is read back from the record, so that a repeat is told the same.
func (s *Service) result(runID string) (json.RawMessage, error) {
	events, err := s.Ledger.Events(store.EventFilter{RunID: runID})
	if err != nil {
		return nil, err
	}
	for _, one := range events {
		finished, ok := one.Fact.(event.ToolFinished)
		if !ok {
			continue
		}
		var whole json.RawMessage
		if s.Shelf.get(runID, resultFile, &whole) == nil {
			return whole, nil
		}
		if finished.Outcome == event.ToolOK {
			return mcp.ErrorResult("The tool ran, but only this much of its result was kept: " + finished.Text), nil
		}
		return mcp.ErrorResult(finished.Text), nil
	}
	return nil, fmt.Errorf("%w, so the end of run %s is not on record; the call is not made again", channel.ErrStorage, runID)
}
