package acp

import (
	"context"
	"errors"
	"fmt"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
)

// The error codes of JSON-RPC and ACP.
const (
	invalidParams = -32602
	internalError = -32603
	notFound      = -32002
)

const (
	startAdvice = "run `mono-agent start` in its folder"
	// retryPause is the time between two tries at a host that is away.
	retryPause = 50 * time.Millisecond
)

// refusal has the cause in its message, which is what an editor shows, and a name for programs in data.code.
func refusal(number int, code, format string, args ...any) *acp.RequestError {
	return acp.NewRequestError(number, fmt.Sprintf(format, args...), map[string]string{"code": code})
}

func protocolError(err error) error {
	if known, ok := errors.AsType[*acp.RequestError](err); ok {
		return known
	}
	switch code, _ := channel.CodeOf(err); {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case isAway(err):
		return refusal(internalError, "agent_unavailable", "%v", err)
	case errors.Is(err, channel.ErrInvalid):
		return refusal(invalidParams, code, "%v", err)
	default:
		return refusal(internalError, code, "%v", err)
	}
}

// isAway reports whether the host has stopped or is stopping, so that another may answer soon.
func isAway(err error) bool {
	return errors.Is(err, client.ErrNotRunning) || errors.Is(err, client.ErrDisconnected) || errors.Is(err, channel.ErrStopping)
}
