// Package acp has an outside agent program answer a request, over the Agent Client Protocol.
// Each request gets a process and a session of its own, and is told the conversation from the ledger.
package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	ownTools = "You work with your own tools. Any tool of the host that is named above or in the conversation is not available to you."
	noTools  = "Answer from this text alone. Use no tool, and read no file."
)

// Agent is the program behind one route.
type Agent struct {
	Route   string
	Command process.Command
	// ConfigPath says which agent is asking.
	ConfigPath string
	// Mode is one of the agent's own session modes, or empty.
	Mode string
	// FirstToken bounds the start and then the wait for a first update, and Idle each later silence.
	FirstToken, Idle time.Duration
	Redact           func(string) string
}

// Generate is model.Model's, but for the supervisor. Without one the request is a question that needs no tools.
func (a Agent) Generate(ctx context.Context, req model.Request, stream func(event.Delta), supervisor external.Supervisor) (model.Reply, error) {
	note, command := ownTools, a.Command // the program starts in the workspace either way, since its arguments may be paths from there
	if supervisor == nil {
		empty, err := os.MkdirTemp("", "mono-agent-acp-")
		if err != nil {
			return model.Reply{}, err
		}
		defer os.RemoveAll(empty)
		a.Command.Dir, note, supervisor = empty, noTools, toolless{a.Route}
	}
	if objection := supervisor.Objection(); objection != "" {
		return model.Reply{}, a.failure(model.NotFound, "cannot take this run: %s", objection)
	}
	conn, err := connect(command)
	if err != nil {
		return model.Reply{}, a.failure(model.NotFound, "could not be started: %v", err)
	}
	defer conn.close()

	req.System = strings.TrimSpace(req.System + "\n\n" + note)
	request, err := a.open(ctx, conn, req, supervisor.ListCallers())
	if err != nil {
		return model.Reply{}, a.explain(ctx, conn, err)
	}
	if err := supervisor.Delegating(a.Route); err != nil {
		return model.Reply{}, err
	}
	work := &work{Agent: a, conn: conn, supervisor: supervisor, stream: stream, calls: map[sdk.ToolCallId]*call{}}
	return work.run(ctx, request)
}

// open makes a session, and returns the prompt for it.
func (a Agent) open(ctx context.Context, conn *connection, req model.Request, callers []string) (request sdk.PromptRequest, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, a.FirstToken,
		a.failure(model.Silent, "did not open a session within %v; check that its command speaks ACP, or raise runtime.timeouts.firstTokenMs", a.FirstToken))
	defer cancel()
	encodedCallers, _ := json.Marshal(append(callers, a.ConfigPath)) // Strings always encode.
	hello, err := ask[sdk.InitializeResponse](ctx, conn, sdk.AgentMethodInitialize,
		sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber, Meta: sdk.Meta{external.CallersKey: encodedCallers}})
	if err != nil {
		return request, err
	}
	if hello.ProtocolVersion != sdk.ProtocolVersionNumber {
		return request, a.failure(model.NotFound, "speaks version %d of ACP, and mono-agent speaks version %d; use a release of it that does too", hello.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	can, text := hello.AgentCapabilities, prompt.Retell(req.Messages)
	wanted := sdk.NewSessionRequest{Cwd: a.Command.Dir, McpServers: []sdk.McpServer{}}
	if can.SessionCapabilities.SystemPrompt != nil {
		wanted.SystemPrompt = &sdk.SystemPrompt{Content: []sdk.ContentBlock{sdk.TextBlock(req.System)}, Mode: sdk.SystemPromptModeAppend}
	} else {
		text = "<instructions>\n" + req.System + "\n</instructions>\n\n" + text
	}
	request.Prompt = []sdk.ContentBlock{sdk.TextBlock(text)}
	if last := len(req.Messages) - 1; last >= 0 && req.Messages[last].Role == event.User {
		for _, image := range req.Messages[last].Images {
			request.Prompt = append(request.Prompt, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
		}
	}
	if len(request.Prompt) > 1 && !can.PromptCapabilities.Image {
		return request, a.failure(model.Rejected, "does not read images; send the message without them, or choose another model")
	}
	session, err := ask[sdk.NewSessionResponse](ctx, conn, sdk.AgentMethodSessionNew, wanted)
	if request.SessionId = session.SessionId; err != nil || a.Mode == "" {
		return request, err
	}
	return request, a.setMode(ctx, conn, session)
}

func (a Agent) setMode(ctx context.Context, conn *connection, session sdk.NewSessionResponse) error {
	var modes []string
	if session.Modes != nil {
		for _, mode := range session.Modes.AvailableModes {
			modes = append(modes, string(mode.Id))
		}
	}
	if !slices.Contains(modes, a.Mode) {
		return a.failure(model.NotFound, "has no mode %q, only %.40q; correct or remove its mode in providers.acp.agents", a.Mode, modes[:min(len(modes), 20)])
	}
	_, err := ask[sdk.SetSessionModeResponse](ctx, conn, sdk.AgentMethodSessionSetMode, sdk.SetSessionModeRequest{SessionId: session.SessionId, ModeId: sdk.SessionModeId(a.Mode)})
	return err
}

func (a Agent) failure(kind model.ErrorKind, format string, args ...any) *model.Error {
	return &model.Error{Kind: kind, Message: a.Route + " " + fmt.Sprintf(format, args...)}
}

// explain words what went wrong with the program. It leaves other errors, such as the supervisor's, as they are.
func (a Agent) explain(ctx context.Context, conn *connection, err error) error {
	const authRequired = -32000
	refusal, refused := errors.AsType[*sdk.RequestError](err)
	broken, isBroken := errors.AsType[protocolError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errGone):
		return a.failure(model.Unavailable, "ended before it answered (%s)", conn.lastWords())
	case isBroken:
		return a.failure(model.Unavailable, "broke the protocol: %s", broken)
	case refused && refusal.Code == authRequired:
		return a.failure(model.Unauthorized, "is not signed in (%s); sign in with the program itself, or name its key's variable in its passEnv", a.wordsOf(refusal))
	case refused && strings.Contains(refusal.Message, external.CycleMessage):
		return a.failure(model.NotFound, "cannot answer: %s", a.wordsOf(refusal))
	case refused:
		return a.failure(model.Unavailable, "answered with error %d: %s", refusal.Code, a.wordsOf(refusal))
	}
	return err
}

// wordsOf redacts before it cuts, which could leave half a secret.
func (a Agent) wordsOf(refusal *sdk.RequestError) string {
	return textutil.Head(a.Redact(strings.TrimSpace(refusal.Message+" "+string(refusal.Data))), 1000)
}
