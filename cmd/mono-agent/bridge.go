package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/registry"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/frontend/acp"
)

func (a *app) bridgeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bridge",
		Short: "Let an editor drive the running agent",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.bridgeACPCommand())
	return command
}

func (a *app) bridgeACPCommand() *cobra.Command {
	var options acp.Options
	var discover bool
	var sourceID string
	command := &cobra.Command{
		Use:   "acp [--discover | --source-id ID]",
		Short: "Speak the Agent Client Protocol on standard input and output",
		Long: `Connect an editor such as Zed to a running agent. The editor starts this command.
The agent is the one with that source id, or else that of --config or of this folder.`,
		Example: "  mono-agent bridge acp --discover\n  mono-agent bridge acp --source-id helpdesk",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx, flags := command.Context(), command.Flags()
			switch {
			case discover && flags.NFlag() > 1:
				return misuse("--discover lists every agent, and takes no other flag")
			case discover:
				return json.NewEncoder(a.out).Encode(acp.Discover(registry.List(ctx, a.home())))
			case !flags.Changed("source-id"):
				options.StateDir, err = config.FindStateDir(a.configPath)
			case a.configPath != "":
				return misuse("give --source-id or --config, not both")
			default:
				options.StateDir, err = a.stateDirOf(ctx, sourceID)
			}
			if err != nil {
				return err
			}
			// An editor that quits closes the output first, and its turns still have to be cancelled.
			signal.Ignore(syscall.SIGPIPE)
			options.In, options.Out, options.Log, options.Environ = a.stdin, a.out.file, a.err.file, a.environ
			return acp.Serve(ctx, options)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&discover, "discover", false, "print the agents on this machine as one line of JSON")
	flags.StringVar(&sourceID, "source-id", "", "the source `id` of the agent")
	flags.BoolVar(&options.RequireToolEnvironment, "require-tool-environment", false, "refuse an agent whose tui.requestToolEnvironment allows nothing")
	flags.BoolVar(&options.IgnoreMCPServers, "ignore-mcp-servers", false, "admit a session that brings MCP servers, and start none of them")
	return command
}

func (a *app) stateDirOf(ctx context.Context, sourceID string) (string, error) {
	all := registry.List(ctx, a.home())
	switch found := acp.Named(all, sourceID); {
	case len(found) == 1:
		return found[0].StateDir, nil
	case len(found) > 1:
		return "", fmt.Errorf("more than one agent has the source id %q; choose one with --config:%s", sourceID, registry.FormatAgents(found))
	case len(all) > 0:
		return "", fmt.Errorf("no agent has the source id %q; these are on this machine:%s", sourceID, registry.FormatAgents(all))
	}
	return "", fmt.Errorf("no agent has the source id %q; an agent can be found by it once it has been started", sourceID)
}
