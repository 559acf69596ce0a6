package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
)

const (
	readyTimeout = time.Minute
	crashLines   = 20
)

// awaitReady returns once a new process runs the config in the file with its channels up, or once that cannot happen.
func (c *change) awaitReady(ctx context.Context) error {
	var verdict error
	settled := poll(ctx, readyTimeout, func() (final bool) {
		final, verdict = c.judge(ctx)
		return final
	})
	switch {
	case settled:
		return verdict
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("it was not ready after %v: %w", readyTimeout, verdict)
}

// judge says what stands between the service and readiness, and whether waiting is pointless.
func (c *change) judge(ctx context.Context) (final bool, err error) {
	c.result.Status = c.Status(ctx)
	last := c.lastReport()
	switch {
	case slices.Contains(c.replaced, last.PID):
		return false, errors.New(cmp.Or(c.result.Status.Error, "no new process has started"))
	case last.Error != "" || last.Rejected != "":
		return true, errors.New(cmp.Or(last.Error, last.Rejected))
	case last.PID != lockHolder(c.file(processLock)):
		lines, _ := c.Tail(crashLines) // the death is the news, with or without them
		return true, fmt.Errorf("process %d died while starting; the log ends:\n%s", last.PID, strings.Join(lines, "\n"))
	case !last.Ready || c.result.Status.State != Running || c.result.Status.Info.PID != last.PID:
		return false, errors.New(cmp.Or(c.result.Status.Error, "it does not answer yet"))
	}
	return channelsUp(c.result.Config, *c.result.Status.Info)
}

// channelsUp does not wait for a channel that lacks a setting: the others work without it, and status says what it needs.
// Nor does it fail one whose service cannot be reached just now, which recovers by itself.
func channelsUp(cfg *config.Config, info client.Info) (final bool, err error) {
	var down []error
	failed := false
	for _, name := range expectedChannels(cfg) {
		if status := info.Channels[name]; status == channel.Connecting() || (status.State != channel.Running && status.State != channel.Degraded) {
			down = append(down, fmt.Errorf("the %s channel did not come up: %s", name, status.Detail))
			failed = failed || status.State != channel.Degraded
		}
	}
	return failed || len(down) == 0, errors.Join(down...)
}
