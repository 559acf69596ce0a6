package a2a

import (
	"context"
	"errors"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/legacy"
)

// fault is one of the protocol's errors, with its cause in words.
func fault(kind error, cause string) error { return protocol.NewError(kind, cause) }

// faultOf turns an error of the agent's into the protocol's.
func faultOf(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, channel.ErrNotFound):
		return fault(protocol.ErrTaskNotFound, "no task has that id")
	case errors.Is(err, channel.ErrForbidden):
		return fault(protocol.ErrUnauthorized, err.Error())
	case errors.Is(err, channel.ErrInvalid):
		return fault(protocol.ErrInvalidParams, err.Error())
	}
	return fault(protocol.ErrInternalError, err.Error())
}

// versionOf returns the version that the caller speaks, or "" if it is 1.0 and did not say so.
func versionOf(ctx context.Context) string {
	if call, ok := a2asrv.CallContextFrom(ctx); ok {
		if values, _ := call.ServiceParams().Get(protocol.SvcParamVersion); len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

func checkVersion(ctx context.Context) error {
	version := versionOf(ctx) + "."
	if version == "." || strings.HasPrefix(version, string(protocol.Version)+".") || strings.HasPrefix(version, legacy.Version+".") {
		return nil
	}
	return fault(protocol.ErrVersionNotSupported, "this agent speaks versions 1.0 and 0.3; put one of them in A2A-Version")
}

func errNoPush() error {
	return fault(protocol.ErrPushNotificationNotSupported, "this agent sends no push notifications; get the task, or subscribe to it")
}

// unsupported is the methods that the card does not offer.
type unsupported struct{}

// ListTasks is refused because callers share one token: all that keeps a task to its caller is that nobody else has its id.
func (unsupported) ListTasks(context.Context, *protocol.ListTasksRequest) (*protocol.ListTasksResponse, error) {
	return nil, fault(protocol.ErrUnsupportedOperation, "this agent does not list its tasks; get one by its id")
}

func (unsupported) GetTaskPushConfig(context.Context, *protocol.GetTaskPushConfigRequest) (*protocol.PushConfig, error) {
	return nil, errNoPush()
}

func (unsupported) ListTaskPushConfigs(context.Context, *protocol.ListTaskPushConfigRequest) (*protocol.ListTaskPushConfigResponse, error) {
	return nil, errNoPush()
}

func (unsupported) CreateTaskPushConfig(context.Context, *protocol.PushConfig) (*protocol.PushConfig, error) {
	return nil, errNoPush()
}

func (unsupported) DeleteTaskPushConfig(context.Context, *protocol.DeleteTaskPushConfigRequest) error {
	return errNoPush()
}

func (unsupported) GetExtendedAgentCard(context.Context, *protocol.GetExtendedAgentCardRequest) (*protocol.AgentCard, error) {
	return nil, fault(protocol.ErrUnsupportedOperation, "this agent has only the card at "+CardPath)
}
