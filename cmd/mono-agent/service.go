package main

import (
	"context"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/admin/service"
)

func (a *app) serviceRunCommand() *cobra.Command {
	return a.managerCommand(service.RunCommand, func(agent *service.Service, ctx context.Context) error {
		return agent.Run(ctx, service.Program{Load: host.LoadConfig, Start: startServiceHost})
	})
}

func (a *app) superviseCommand() *cobra.Command {
	return a.managerCommand(service.SuperviseCommand, (*service.Service).Supervise)
}

// managerCommand is one that only a service manager runs.
func (a *app) managerCommand(name string, run func(*service.Service, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			agent, err := service.For(a.configOptions())
			if err != nil {
				return err
			}
			return run(agent, command.Context())
		},
	}
}

func startServiceHost(ctx context.Context, launch service.Launch) (func() error, error) {
	agent, err := host.Start(ctx, host.Options{
		Config: launch.Config, Load: launch.Load, OnReload: launch.OnReload, Notices: launch.Notices, Command: launch.Command, Log: launch.Log,
		// The manager starts another, which makes the state folder afresh or says what is missing.
		OnFolderLost: func() { _ = syscall.Kill(os.Getpid(), syscall.SIGTERM) },
	})
	if err != nil {
		return nil, err
	}
	return func() error { return stop(agent) }, nil
}
