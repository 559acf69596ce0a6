// Package cron lists and switches an agent's scheduled jobs, whether or not a host is running.
package cron

import (
	"context"
	"errors"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/maintenance"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	scheduler "github.com/mono-agent/mono-agent/host/internal/channels/cron"
	"github.com/mono-agent/mono-agent/store"
)

// GetBoard returns the jobs of the running host or, if there is none, the jobs of the config.
func GetBoard(ctx context.Context, agent *client.Client, options config.Options, now time.Time) (client.CronBoard, error) {
	if board, err := agent.Cron(ctx); !errors.Is(err, client.ErrNotRunning) && !errors.Is(err, client.ErrDisconnected) {
		return board, err
	}
	cfg, err := config.Load(options)
	if err != nil {
		return client.CronBoard{}, err
	}
	jobs, err := ListJobs(cfg, now)
	return client.CronBoard{Jobs: jobs}, err
}

// ListJobs returns the jobs of cfg with the overrides and last ticks from the ledger.
func ListJobs(cfg *config.Config, now time.Time) ([]client.CronJob, error) {
	ledger, err := replay.Open(cfg.StateDir())
	if err != nil {
		return nil, err
	}
	defer ledger.Close()
	return scheduler.Jobs(cfg, ledger.Reader, now)
}

// ListTicks returns the ticks of jobID, or of all jobs if jobID is empty, newest first. A limit of 0 returns all.
func ListTicks(ledger replay.Ledger, jobID string, limit int) ([]client.CronTick, error) {
	return scheduler.History(ledger.Reader, jobID, limit)
}

// SetEnabled overrides whether a job of the agent that options name is enabled.
func SetEnabled(ctx context.Context, options config.Options, override client.CronSwitch) error {
	return maintenance.Dispatch(options.Path, func(agent *client.Client) error {
		_, err := agent.EnableCron(ctx, override)
		return err
	}, func(stateDir string) error {
		cfg, err := config.Load(options)
		if err != nil {
			return err
		}
		return maintenance.WriteLedger(stateDir, "mono-agent cron", func(ledger *store.Ledger) error { return scheduler.Override(cfg, ledger, override) })
	})
}
