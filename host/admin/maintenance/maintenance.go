// Package maintenance changes an agent's ledger, whether or not a host is running.
// Only one process may write a ledger, so an operation goes through the host if there is one.
package maintenance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

const (
	// lockTimeout covers a host that holds the ledger's lock and is still starting, or already stopping.
	lockTimeout    = 10 * time.Second
	lockRetryDelay = 20 * time.Millisecond
)

// SalvageReport is the result of Salvage.
type SalvageReport = store.SalvageReport

// Dispatch calls viaHost with a client for the agent at configPath and, if that returns client.ErrNotRunning, calls direct.
// It repeats both for at most lockTimeout while direct returns a *store.LockedError.
func Dispatch(configPath string, viaHost func(*client.Client) error, direct func(stateDir string) error) error {
	stateDir, err := config.FindStateDir(configPath)
	if err != nil {
		return err
	}
	agent := client.New(stateDir)
	defer agent.Close()
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(lockRetryDelay) {
		if err := viaHost(agent); !errors.Is(err, client.ErrNotRunning) {
			return err
		}
		if err := direct(stateDir); !isLocked(err) || time.Now().After(deadline) {
			return err
		}
	}
}

func isLocked(err error) bool {
	_, locked := errors.AsType[*store.LockedError](err)
	return locked
}

func newHolder(command string) store.Holder {
	return store.Holder{PID: os.Getpid(), Command: command, Since: time.Now()}
}

// WriteLedger calls write while it holds the lock of the ledger in stateDir. command names the holder to other processes.
func WriteLedger(stateDir, command string, write func(*store.Ledger) error) error {
	ledger, err := store.Open(stateDir, store.Options{Holder: newHolder(command)})
	if err != nil {
		return err
	}
	return errors.Join(write(ledger), ledger.Close())
}

// RetryDelivery returns the undelivered message of the run whose id starts with prefix to the outbox, and returns the run's id.
func RetryDelivery(ctx context.Context, configPath, prefix string) (string, error) {
	run, err := replay.Read(configPath, func(ledger replay.Ledger) (event.Run, error) { return ledger.FindRun(prefix) })
	if err != nil {
		return "", err
	}
	err = Dispatch(configPath, func(agent *client.Client) error {
		_, err := agent.RetryDelivery(ctx, run.ID)
		return err
	}, func(stateDir string) error {
		return WriteLedger(stateDir, "mono-agent runs retry", func(ledger *store.Ledger) error { return ledger.RetryPost(run.ID) })
	})
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, channel.ErrNotFound) {
		err = replay.NotFoundError("this run has no message whose delivery failed; if the run itself failed, send its request again")
	}
	return run.ID, err
}

// RevokeGrants revokes the grants with requestedIDs, or all grants if it is empty, and returns their ids.
// It revokes none if an id is unknown.
func RevokeGrants(ctx context.Context, configPath string, requestedIDs []string) ([]int64, error) {
	grants, err := replay.Read(configPath, func(ledger replay.Ledger) ([]store.Grant, error) { return ledger.Grants("") })
	if err != nil {
		return nil, err
	}
	ids := []int64{}
	unknownIDs := slices.Clone(requestedIDs)
	for _, grant := range grants {
		if id := strconv.FormatInt(grant.ID, 10); len(requestedIDs) == 0 || slices.Contains(requestedIDs, id) {
			ids = append(ids, grant.ID)
			unknownIDs = slices.DeleteFunc(unknownIDs, func(unknownID string) bool { return unknownID == id })
		}
	}
	if len(unknownIDs) > 0 {
		return nil, replay.NotFoundError(fmt.Sprintf("there is no grant %q, so nothing was revoked; see `mono-agent permissions list`", unknownIDs[0]))
	}
	if len(ids) == 0 {
		return ids, nil
	}
	return ids, Dispatch(configPath, func(agent *client.Client) error { return agent.Revoke(ctx, ids) }, func(stateDir string) error {
		return WriteLedger(stateDir, "mono-agent permissions revoke", func(ledger *store.Ledger) error { return ledger.Revoke(ids) })
	})
}

// Salvage replaces the damaged ledger of the stopped agent at configPath with one that has its readable rows.
func Salvage(ctx context.Context, configPath string) (SalvageReport, error) {
	stateDir, err := config.FindStateDir(configPath)
	if err != nil {
		return SalvageReport{}, err
	}
	report, err := store.Salvage(ctx, stateDir, newHolder("mono-agent runs salvage"))
	if isLocked(err) {
		err = errors.New("the ledger is in use; run `mono-agent stop`, or end the process that `mono-agent status` names, and try again")
	}
	return report, err
}
