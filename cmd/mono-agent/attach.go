package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/maintenance"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
)

// attachment is a connection to the agent's host.
type attachment struct {
	*client.Client
	// own is the host in this process, if no other was running.
	own *host.Host
	// isLocal is true for a host without channels, which stops with the command that started it.
	isLocal bool
}

// newClient returns a client for the agent's host, which need not be running.
func (a *app) newClient() (*client.Client, error) {
	stateDir, err := config.FindStateDir(a.configPath)
	if err != nil {
		return nil, err
	}
	return client.New(stateDir), nil
}

// attach connects to the running host, even if its config file is invalid, or else starts one in this process.
// An error from checkTrust prevents the start.
func (a *app) attach(ctx context.Context, options host.Options, checkTrust func(*config.Config) error) (agent attachment, err error) {
	options.Load = a.loadConfig
	err = maintenance.Dispatch(a.configPath, func(running *client.Client) error {
		info, err := running.Info(ctx)
		if errors.Is(err, client.ErrDisconnected) {
			return client.ErrNotRunning
		}
		agent = attachment{Client: running, isLocal: len(info.Channels) == 0}
		return err
	}, func(string) (err error) {
		if options.Config, err = a.loadConfig(); err != nil {
			return err
		}
		if err := checkTrust(options.Config); err != nil {
			return err
		}
		own, err := host.Start(ctx, options)
		if err == nil {
			agent = attachment{Client: own.Client(), own: own, isLocal: options.Local}
		}
		return err
	})
	return agent, err
}

// withHost calls action with the running host, or with a local host for command that it drains and stops afterwards.
func (a *app) withHost(ctx context.Context, command string, action func(attachment) error) error {
	agent, err := a.attach(ctx, host.Options{Local: true, Command: command}, func(cfg *config.Config) error {
		return a.confirmTrustIfInteractive(ctx, cfg)
	})
	if err != nil {
		return err
	}
	if err = action(agent); agent.own != nil {
		agent.own.Drain(ctx)
		err = cmp.Or(err, stop(agent.own))
	}
	return err
}
