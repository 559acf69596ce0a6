package acp

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"
	"uuid"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
)

const (
	// sessionPrefix keeps an editor out of every other channel's conversations, SELF-CONFIG's among them.
	sessionPrefix = event.ACPChannel + ":"
	// listedRuns is how many of the newest runs session/list looks through.
	listedRuns = 5000
	replayPage = 200
)

// session is a conversation that the editor has open. Its id is the conversation's.
type session struct {
	id acp.SessionId
	// open ends when the session is closed, or the editor leaves.
	open  context.Context
	close context.CancelFunc
	mode  mode

	// busy is held by the one prompt or replay that uses the renderer.
	busy sync.Mutex
	*renderer
}

func (b *bridge) newSession(id acp.SessionId, info client.Info) *session {
	s := &session{id: id, mode: mode{limit: info.Mode}}
	s.open, s.close = context.WithCancel(b.present)
	s.renderer = newRenderer(info.Workspace, func(update acp.SessionUpdate) {
		_ = b.editor.SessionUpdate(b.life, acp.SessionNotification{SessionId: id, Update: update}) // an editor that has gone ends the input too
	})
	return s
}

// replace puts next in a session's place, or with nil forgets it. It returns the old one once its turn is over.
func (b *bridge) replace(id acp.SessionId, next *session) *session {
	b.mu.Lock()
	old := b.sessions[id]
	if delete(b.sessions, id); next != nil {
		b.sessions[id] = next
	}
	b.mu.Unlock()
	if old != nil {
		old.close()
		old.busy.Lock()
		defer old.busy.Unlock()
	}
	return old
}

func (b *bridge) session(id acp.SessionId) (*session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[id]; s != nil {
		return s, nil
	}
	return nil, refusal(notFound, "session_not_found", "the session %.100q is not open; create, load or resume it first", id)
}

// admit refuses a session that expects other folders or tools than the agent has.
func (b *bridge) admit(cwd string, moreFolders []string, servers []acp.McpServer) (client.Info, error) {
	info, err := b.describe(b.life)
	switch {
	case err != nil:
	case !isSameFolder(cwd, info.Workspace):
		err = refusal(invalidParams, "workspace_mismatch", "this agent works in %s, not in %.1000s; open that folder, or change runtime.workspace", info.Workspace, cwd)
	case len(moreFolders) > 0:
		err = refusal(invalidParams, "workspace_mismatch", "this agent works in %s alone; leave out the additional directories", info.Workspace)
	case len(servers) > 0 && !b.IgnoreMCPServers:
		err = refusal(invalidParams, "mcp_servers_unsupported", "this agent uses only the MCP servers of its own mcp.json; start the bridge with --ignore-mcp-servers to go on without the editor's")
	}
	return info, protocolError(err)
}

func isSameFolder(path, other string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func (b *bridge) NewSession(_ context.Context, req acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	info, err := b.admit(req.Cwd, req.AdditionalDirectories, req.McpServers)
	if err != nil {
		return acp.NewSessionResponse{}, err
	}
	s := b.newSession(acp.SessionId(sessionPrefix+uuid.New().String()), info)
	s.seen = info.LastSeq
	b.replace(s.id, s)
	return acp.NewSessionResponse{SessionId: s.id, Modes: s.mode.state()}, nil
}

func (b *bridge) LoadSession(_ context.Context, req acp.LoadSessionRequest) (response acp.LoadSessionResponse, _ error) {
	info, err := b.admit(req.Cwd, req.AdditionalDirectories, req.McpServers)
	if err == nil {
		response.Modes, err = b.reopen(req.SessionId, info, true)
	}
	return response, protocolError(err)
}

func (b *bridge) ResumeSession(_ context.Context, req acp.ResumeSessionRequest) (response acp.ResumeSessionResponse, _ error) {
	info, err := b.admit(req.Cwd, req.AdditionalDirectories, req.McpServers)
	if err == nil {
		response.Modes, err = b.reopen(req.SessionId, info, false)
	}
	return response, protocolError(err)
}

// reopen reads a session back from the ledger, aloud if the editor wants to be shown it.
func (b *bridge) reopen(id acp.SessionId, info client.Info, aloud bool) (*acp.SessionModeState, error) {
	unknown := refusal(notFound, "session_not_found", "this agent has no editor session %.100q; start a new one", id)
	if !strings.HasPrefix(string(id), sessionPrefix) {
		return nil, unknown
	}
	s := b.newSession(id, info)
	s.busy.Lock()
	defer s.busy.Unlock()
	old := b.replace(id, s)
	err := s.replay(b.StateDir, aloud)
	if err == nil && s.seen == 0 && old == nil {
		err = unknown
	}
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.sessions, id)
		s.close()
		return nil, err
	}
	return s.mode.state(), nil
}

func (s *session) replay(stateDir string, aloud bool) error {
	ledger, err := replay.Open(stateDir)
	if err != nil {
		return err
	}
	defer ledger.Close()
	s.muted = !aloud
	defer func() { s.muted = false }()
	for {
		events, err := ledger.Events(replay.EventFilter{ConversationID: string(s.id), After: s.seen, Limit: replayPage})
		if err != nil || len(events) == 0 {
			return err
		}
		for _, one := range events {
			if accepted, ok := one.Fact.(event.Accepted); ok && accepted.Request.Channel == event.ACPChannel {
				s.mode.choose(accepted.Request.Mode)
			}
			s.show(one, false)
		}
	}
}

func (b *bridge) CloseSession(_ context.Context, req acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	_, err := b.session(req.SessionId)
	b.replace(req.SessionId, nil)
	return acp.CloseSessionResponse{}, err
}

func (b *bridge) ListSessions(_ context.Context, req acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	list := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}}
	info, err := b.describe(b.life)
	if err != nil || (req.Cwd != nil && !isSameFolder(*req.Cwd, info.Workspace)) {
		return list, protocolError(err)
	}
	ledger, err := replay.Open(b.StateDir)
	if err != nil {
		return list, protocolError(err)
	}
	defer ledger.Close()
	runs, err := ledger.Runs(replay.RunFilter{Channel: event.ACPChannel, Limit: listedRuns})
	titles := map[string]*string{}
	for _, run := range runs {
		id := run.BaseConversationID
		if !strings.HasPrefix(id, sessionPrefix) {
			continue
		}
		if titles[id] == nil {
			titles[id] = new(string)
			list.Sessions = append(list.Sessions, acp.SessionInfo{
				SessionId: acp.SessionId(id), Cwd: info.Workspace, Title: titles[id], UpdatedAt: new(run.ReceivedAt.UTC().Format(time.RFC3339)),
			})
		}
		*titles[id] = run.Preview // the oldest run comes last
	}
	return list, protocolError(err)
}
