package acp

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// question is an approval or a form that waits for a person, with the call that it holds up.
type question struct {
	id, runID string
	call      call
	approval  *event.ApprovalAsked
	form      *event.Form
}

// dialog is a question that the editor has been asked.
type dialog struct {
	asked    atomic.Pointer[question]
	withdraw context.CancelFunc
}

// dialogs are those of one turn. They stay open while the host is away.
type dialogs struct {
	bridge  *bridge
	session acp.SessionId
	open    map[string]*dialog
	// giveUp cancels the turn, which then fails with the given error.
	giveUp context.CancelCauseFunc
}

// match opens a dialog for each question, and withdraws those that have been settled, here or on another screen.
func (d dialogs) match(ctx context.Context, workspace string, waiting map[string]question) {
	for key, shown := range d.open {
		if asked, ok := waiting[key]; ok && reflect.DeepEqual(asked.form, shown.asked.Load().form) {
			shown.asked.Store(&asked)
			continue
		}
		shown.withdraw()
		delete(d.open, key)
	}
	for key, asked := range waiting {
		if d.open[key] != nil || ctx.Err() != nil {
			continue
		}
		ctx, withdraw := context.WithCancel(ctx)
		shown := &dialog{withdraw: withdraw}
		shown.asked.Store(&asked)
		if d.open[key] = shown; asked.form != nil {
			go d.fill(ctx, shown)
		} else {
			go d.approve(ctx, workspace, asked)
		}
	}
}

// deliver tries until a host takes the answer or the dialog is withdrawn. A new host needs a moment to ask again.
func deliver(ctx context.Context, send func() error) error {
	for ctx.Err() == nil {
		if err := send(); !isAway(err) && !errors.Is(err, channel.ErrNotFound) && !errors.Is(err, channel.ErrStorage) {
			return err
		}
		retry.Sleep(ctx, retryPause)
	}
	return nil
}
