// Package acp lets an editor drive a running agent through the Agent Client Protocol.
// It keeps nothing of its own: a session is a conversation in the ledger.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// leaveGrace is how long the runs of an editor that has gone get to be cancelled.
const leaveGrace = 5 * time.Second

// Options says which agent to serve, and to whom.
type Options struct {
	// StateDir is the agent's state folder, as an absolute path.
	StateDir string
	// In and Out carry the protocol, and Log everything else.
	In       io.Reader
	Out, Log io.Writer
	// Environ is what the editor set. The agent's commands get the part that tui.requestToolEnvironment allows.
	Environ []string
	// RequireToolEnvironment refuses an agent that allows none.
	RequireToolEnvironment bool
	// IgnoreMCPServers admits a session that brings MCP servers, which are then not started.
	IgnoreMCPServers bool
}

// bridge implements acp.Agent.
type bridge struct {
	Options
	host *client.Client
	// about is the agent as it was when the bridge started.
	about  client.Info
	editor *acp.AgentSideConnection
	// hasForms says that the editor can show an elicitation.
	hasForms atomic.Bool
	// callers holds the config paths of the agents that use this one as a route. It is nil for an editor.
	callers atomic.Pointer[[]string]
	// present ends when the editor leaves, and life when the bridge does.
	present, life context.Context
	// cancelling counts the cancellations that have not reached the host.
	cancelling atomic.Int64

	mu       sync.Mutex
	sessions map[acp.SessionId]*session
}

// Serve returns when In or ctx has ended, and cancels the turns that are then under way. The agent has to be running.
func Serve(ctx context.Context, options Options) (err error) {
	b := &bridge{Options: options, host: client.New(options.StateDir), sessions: map[acp.SessionId]*session{}}
	defer b.host.Close()
	if b.about, err = b.describe(ctx); err != nil {
		return err
	}
	var leave, end context.CancelFunc
	b.present, leave = context.WithCancel(ctx)
	defer leave()
	b.life, end = context.WithCancel(context.WithoutCancel(ctx))
	defer end()

	proxy := jsonrpc.NewProxy(options.Out)
	b.editor = acp.NewAgentSideConnection(b, proxy, proxy)
	b.editor.SetLogger(slog.New(slog.NewTextHandler(options.Log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	defer proxy.Close()
	go func() {
		defer leave()
		_ = proxy.Forward(options.In, maxFrameBytes, getPendingID) // any error means that the editor has disconnected
	}()
	select {
	case <-b.present.Done():
	case <-b.editor.Done():
		leave()
	}
	drainCtx, cancel := context.WithTimeout(b.life, leaveGrace)
	defer cancel()
	retry.WaitUntil(drainCtx, 5*time.Millisecond, func() bool { return !proxy.HasPendingRequests() && b.cancelling.Load() == 0 })
	return nil
}

// maxFrameBytes is just below the SDK's limit of 10 MiB, at which it closes the connection.
const maxFrameBytes = 10_000_000

func getPendingID(message jsonrpc.Message) (any, error) {
	if message.Method == "" {
		return nil, nil
	}
	return jsonrpc.ParseID(message.ID), nil
}

// describe returns the agent as it is now, if an editor can use it.
func (b *bridge) describe(ctx context.Context) (client.Info, error) {
	info, err := b.host.Info(ctx)
	switch allowed := info.ToolEnvironment; {
	case errors.Is(err, client.ErrNotRunning):
		return info, fmt.Errorf("%w; %s", err, startAdvice)
	case err != nil:
		return info, err
	case b.RequireToolEnvironment && (allowed == nil || len(allowed.AllowedKeys) == 0 && !allowed.AllowPathPrepend):
		return info, errors.New("the agent takes no variables from an editor; set tui.requestToolEnvironment in its config, or leave out --require-tool-environment")
	}
	return info, nil
}

func (b *bridge) Initialize(_ context.Context, req acp.InitializeRequest) (acp.InitializeResponse, error) {
	if err := b.recordCallers(req.Meta[external.CallersKey]); err != nil {
		return acp.InitializeResponse{}, err
	}
	elicitation := req.ClientCapabilities.Elicitation
	b.hasForms.Store(elicitation != nil && elicitation.Form != nil)
	return acp.InitializeResponse{
		ProtocolVersion: acp.ProtocolVersionNumber,
		AgentInfo:       &acp.Implementation{Name: "mono-agent", Title: &b.about.Label, Version: b.about.Version},
		AuthMethods:     []acp.AuthMethod{},
		AgentCapabilities: acp.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: acp.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: acp.SessionCapabilities{
				Resume: &acp.SessionResumeCapabilities{}, List: &acp.SessionListCapabilities{}, Close: &acp.SessionCloseCapabilities{},
			},
		},
	}, nil
}

// Cancel has nothing left to do: the library has ended the context of the session's prompt.
func (*bridge) Cancel(context.Context, acp.CancelNotification) error { return nil }

// The library's interface has four methods that the bridge does not advertise.

func (*bridge) Authenticate(context.Context, acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return acp.AuthenticateResponse{}, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (*bridge) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (*bridge) DeleteSession(context.Context, acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	return acp.DeleteSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (*bridge) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	return acp.SetSessionConfigOptionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}
