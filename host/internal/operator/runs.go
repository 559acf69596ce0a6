package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/tools/title"
	"github.com/mono-agent/mono-agent/store"
)

// waitForRun also waits for the call of an MCP App, which is in no queue of a.Agent.
func (a API) waitForRun(ctx context.Context, runID string) (event.Run, error) {
	if err := a.Apps.Await(ctx, runID); err != nil {
		return event.Run{}, err
	}
	return a.Agent.Wait(ctx, runID)
}

func (a API) cancelRun(ctx context.Context, runID string) (event.Run, error) {
	if a.Apps.Cancel(runID) {
		return a.waitForRun(ctx, runID)
	}
	return a.Agent.Cancel(ctx, runID)
}

func (a API) cancelConversation(ctx context.Context, conversationID string) ([]event.Run, error) {
	runs, err := a.Agent.CancelConversation(ctx, conversationID)
	if err != nil {
		return runs, err
	}
	for _, runID := range a.Apps.OpenIn(conversationID) {
		run, err := a.cancelRun(ctx, runID)
		if err != nil {
			return runs, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (a API) forkRun(r *http.Request, body struct{ Seq int64 }) (event.Run, error) {
	messages, err := replay.Messages(a.Ledger.Reader, r.PathValue("id"), body.Seq)
	if err != nil {
		return event.Run{}, conversation.TranslateNotFound(err)
	}
	return a.Agent.Fork(r.PathValue("id"), messages)
}

func (a API) retryDelivery(ctx context.Context, runID string) (event.Run, error) {
	err := a.Ledger.RetryPost(runID)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: that run has no message whose delivery failed", channel.ErrNotFound)
	}
	if err != nil {
		return event.Run{}, err
	}
	return a.Agent.Run(ctx, runID)
}

func (a API) getApp(r *http.Request) (client.App, error) {
	seq, err := strconv.ParseInt(r.PathValue("seq"), 10, 64)
	if err != nil {
		return client.App{}, fmt.Errorf("%w: an app is named by the sequence number of its event", channel.ErrInvalid)
	}
	return a.Apps.App(r.PathValue("id"), seq)
}

func (a API) setTitle(r *http.Request, body struct{ Title string }) (empty struct{}, _ error) {
	text, err := title.Clean(a.Redactor.Text(body.Title))
	if err != nil {
		return empty, fmt.Errorf("%w: %w", channel.ErrInvalid, err)
	}
	switch err = a.Ledger.SetTitle(r.PathValue("id"), event.Titled{Title: text, ByPerson: true}); {
	case errors.Is(err, store.ErrNotFound):
		return empty, fmt.Errorf("%w: no conversation has that id; send it a message first", channel.ErrNotFound)
	case err != nil:
		return empty, fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	return empty, nil
}
