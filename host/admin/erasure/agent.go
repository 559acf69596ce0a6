package erasure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/maintenance"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/store"
)

// DeleteConversation is client.Client.DeleteConversation for the agent that options name, whether or not it is running.
func DeleteConversation(ctx context.Context, options config.Options, conversationID string) (client.DeletedConversation, error) {
	return callAgent(ctx, options,
		func(agent *client.Client) (client.DeletedConversation, error) {
			return agent.DeleteConversation(ctx, conversationID)
		},
		func(eraser *Eraser) (client.DeletedConversation, error) {
			return eraser.DeleteConversation(ctx, conversationID)
		})
}

// Forget is client.Client.Forget for the agent that options name, whether or not it is running.
func Forget(ctx context.Context, options config.Options, request client.ForgetRequest) (client.ForgetResult, error) {
	return callAgent(ctx, options,
		func(agent *client.Client) (client.ForgetResult, error) { return agent.Forget(ctx, request) },
		func(eraser *Eraser) (client.ForgetResult, error) {
			return eraser.Forget(ctx, request, Requester{Audience: event.OwnerAudience})
		})
}

// callAgent calls viaHost if a host is running, and otherwise direct, which launches no MCP server and calls no model.
func callAgent[T any](ctx context.Context, options config.Options, viaHost func(*client.Client) (T, error), direct func(*Eraser) (T, error)) (result T, err error) {
	err = maintenance.Dispatch(options.Path, func(agent *client.Client) (err error) {
		result, err = viaHost(agent)
		if errors.Is(err, client.ErrDisconnected) {
			return fmt.Errorf("%w; if the erasure had begun, the next start completes it; repeat the command to be sure", err)
		}
		return err
	}, func(stateDir string) error {
		cfg, err := config.Load(options)
		if err != nil {
			return err
		}
		return maintenance.WriteLedger(stateDir, "a deletion by mono-agent", func(ledger *store.Ledger) error {
			recoverErr := wrapUnfinished(Recover(ctx, ledger, cfg))
			err := withEraser(ledger, cfg, func(eraser *Eraser) (err error) {
				result, err = direct(eraser)
				return err
			})
			return errors.Join(err, recoverErr)
		})
	})
	return result, err
}

// Recover finishes every operation that a crash interrupted. Call it before any run can start.
func Recover(ctx context.Context, ledger *store.Ledger, cfg *config.Config) error {
	if keys, err := ledger.NoteKeys(notePrefix); len(keys) == 0 {
		return err
	}
	return withEraser(ledger, cfg, func(eraser *Eraser) error {
		return errors.Join(eraser.deletePendingRows(), eraser.Retry(ctx))
	})
}

// withEraser calls action with an Eraser for an agent in which no run is active.
func withEraser(ledger *store.Ledger, cfg *config.Config, action func(*Eraser) error) (err error) {
	resources := Resources{Config: cfg}
	if cfg.Memory != nil {
		if resources.Memory, err = memory.Open(cfg, memory.Options{}); err != nil {
			return err
		}
		defer resources.Memory.Close()
	}
	return action(New(Options{Ledger: ledger, Now: time.Now, Acquire: func() (Resources, func()) { return resources, func() {} }}))
}
