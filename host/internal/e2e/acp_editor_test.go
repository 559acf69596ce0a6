package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/admin/registry"
)

// acpEditor is the Go SDK's client on a bridge process. A test answers its dialogs.
type acpEditor struct {
	acp.Client
	*acp.ClientSideConnection
	f           folder
	bridge      *exec.Cmd
	quit        func()
	permissions chan acpDialog[acp.RequestPermissionRequest, acp.RequestPermissionResponse]
	forms       chan acpDialog[acp.CreateElicitationRequest, acp.CreateElicitationResponse]

	mu      sync.Mutex
	updates []acp.SessionUpdate
}

type acpDialog[Request, Response any] struct {
	request   Request
	answer    chan Response
	withdrawn <-chan struct{}
}

func showDialog[Request, Response any](ctx context.Context, screen chan acpDialog[Request, Response], request Request) (none Response, _ error) {
	dialog := acpDialog[Request, Response]{request, make(chan Response, 1), ctx.Done()}
	screen <- dialog
	select {
	case answer := <-dialog.answer:
		return answer, nil
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (e *acpEditor) RequestPermission(ctx context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	return showDialog(ctx, e.permissions, request)
}

func (e *acpEditor) CreateElicitation(ctx context.Context, request acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	return showDialog(ctx, e.forms, request)
}

func (e *acpEditor) SessionUpdate(_ context.Context, notification acp.SessionNotification) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.updates = append(e.updates, notification.Update)
	return nil
}

// awaitRegistered covers the moment between a host's start and its entry in the registry.
func (f folder) awaitRegistered() {
	eventually(f.t, "the agent to register", func() bool { return len(registry.List(f.t.Context(), f.home)) > 0 })
}

// editor starts a bridge from another folder, as an editor does. A word with = in it is a variable.
func (f folder) editor(hasForms bool, words ...string) *acpEditor {
	f.awaitRegistered()
	e := &acpEditor{f: f, bridge: f.command("bridge", "acp", "--source-id", "my-agent-s-folder")}
	e.permissions, e.forms = make(chan acpDialog[acp.RequestPermissionRequest, acp.RequestPermissionResponse], 8), make(chan acpDialog[acp.CreateElicitationRequest, acp.CreateElicitationResponse], 8)
	for _, word := range words {
		if strings.Contains(word, "=") {
			e.bridge.Env = append(e.bridge.Env, word)
		} else {
			e.bridge.Args = append(e.bridge.Args, word)
		}
	}
	input, output := must(e.bridge.StdinPipe()), must(e.bridge.StdoutPipe())
	e.bridge.Dir, e.bridge.Stderr = f.home, f.t.Output()
	e.quit = func() { must(0, errors.Join(output.Close(), input.Close())) }
	must(0, e.bridge.Start())
	f.t.Cleanup(func() { _ = e.bridge.Wait() })
	e.ClientSideConnection = acp.NewClientSideConnection(e, input, output)
	hello := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	if hasForms {
		hello.ClientCapabilities.Elicitation = &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}}
	}
	must(e.Initialize(f.t.Context(), hello))
	return e
}

func (e *acpEditor) newSession() acp.SessionId {
	return must(e.NewSession(e.f.t.Context(), acp.NewSessionRequest{Cwd: e.f.dir, McpServers: []acp.McpServer{}})).SessionId
}

func (e *acpEditor) load(session acp.SessionId) (acp.LoadSessionResponse, error) {
	return e.LoadSession(e.f.t.Context(), acp.LoadSessionRequest{SessionId: session, Cwd: e.f.dir, McpServers: []acp.McpServer{}})
}

// send starts a turn. The function waits for its end, which is the stop reason or the error's JSON.
func (e *acpEditor) send(session acp.SessionId, text string, more ...acp.ContentBlock) func() string {
	ended := make(chan string, 1)
	go func() {
		response, err := e.Prompt(e.f.t.Context(), acp.PromptRequest{SessionId: session, Prompt: append([]acp.ContentBlock{acp.TextBlock(text)}, more...)})
		if err != nil {
			response.StopReason = acp.StopReason(err.Error())
		}
		ended <- string(response.StopReason)
	}()
	return func() string { return arriving(e.f.t, ended) }
}

func (e *acpEditor) cancel(session acp.SessionId) {
	must(0, e.Cancel(e.f.t.Context(), acp.CancelNotification{SessionId: session}))
}

func chosen(option acp.PermissionOptionId) acp.RequestPermissionResponse {
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option)}
}

func arriving[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	select {
	case value = <-from:
	case <-ctx.Done():
		t.Fatalf("gave up waiting for a %T", value)
	}
	return value
}

// screen is what a person would see: each passage with its kind, and each change to a call or the plan.
func (e *acpEditor) screen() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var screen strings.Builder
	last, titles := "", map[acp.ToolCallId]string{}
	add := func(kind, text string, runsOn bool) {
		if kind != last || !runsOn {
			screen.WriteString("|" + kind + ": ")
		}
		last = kind
		screen.WriteString(text)
	}
	for _, update := range e.updates {
		switch {
		case update.UserMessageChunk != nil && update.UserMessageChunk.Content.Text != nil:
			add("user", update.UserMessageChunk.Content.Text.Text, true)
		case update.AgentMessageChunk != nil:
			add("agent", update.AgentMessageChunk.Content.Text.Text, true)
		case update.AgentThoughtChunk != nil:
			add("thought", update.AgentThoughtChunk.Content.Text.Text, true)
		case update.ToolCall != nil:
			titles[update.ToolCall.ToolCallId] = update.ToolCall.Title
			add(string(update.ToolCall.Status), update.ToolCall.Title, false)
		case update.ToolCallUpdate != nil && !update.ToolCallUpdate.Status.IsUnset():
			add(string(*update.ToolCallUpdate.Status.Ptr()), titles[update.ToolCallUpdate.ToolCallId], false)
		case update.Plan != nil:
			for _, entry := range update.Plan.Entries {
				add("plan", entry.Content+" is "+string(entry.Status), false)
			}
		case update.CurrentModeUpdate != nil:
			add("mode", string(update.CurrentModeUpdate.CurrentModeId), false)
		}
	}
	return screen.String()
}

func (e *acpEditor) expectScreen(want string) {
	e.f.t.Helper()
	if got := e.screen(); got != want {
		e.f.t.Errorf("the editor shows\n%q, want\n%q", got, want)
	}
}

func (e *acpEditor) awaitScreen(part string) {
	e.f.t.Helper()
	eventually(e.f.t, part, func() bool { return strings.Contains(e.screen(), part) })
}

func (e *acpEditor) wire() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return acpJSON(e.updates)
}

func acpJSON(value any) string { return string(must(json.Marshal(value))) }

func acpRefusal[T any](_ T, err error) string {
	refusal, _ := errors.AsType[*acp.RequestError](err)
	return refusal.Error()
}
