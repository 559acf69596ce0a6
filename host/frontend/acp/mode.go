package acp

import (
	"cmp"
	"context"
	"slices"
	"sync"

	acp "github.com/coder/acp-go-sdk"
)

// modes runs from the strictest to the loosest.
var modes = [...]struct{ id, name, description string }{
	{"plan", "Plan", "Read, and propose a plan before changing anything"},
	{"default", "Ask", "Ask before edits and commands"},
	{"acceptEdits", "Accept edits", "Edit files in the workspace, and ask before commands"},
	{"auto", "Auto", "Let a model judge the calls that would need approval"},
	{"bypassPermissions", "Bypass permissions", "Ask only where a rule says so"},
}

// mode is a session's permission mode, which can be the config's or a stricter one.
type mode struct {
	// limit is the config's mode when the session was opened.
	limit string

	mu sync.Mutex
	// stricter is empty while the limit applies.
	stricter string
}

func (m *mode) offered() (offered []acp.SessionMode) {
	for _, one := range modes {
		offered = append(offered, acp.SessionMode{Id: acp.SessionModeId(one.id), Name: one.name, Description: &one.description})
		if one.id == m.limit {
			break
		}
	}
	return offered
}

// choose takes the limit for a mode that is not on offer.
func (m *mode) choose(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stricter = ""; id != m.limit && m.offers(id) {
		m.stricter = id
	}
}

func (m *mode) offers(id string) bool {
	return slices.ContainsFunc(m.offered(), func(one acp.SessionMode) bool { return string(one.Id) == id })
}

func (m *mode) requested() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stricter
}

func (m *mode) state() *acp.SessionModeState {
	return &acp.SessionModeState{AvailableModes: m.offered(), CurrentModeId: acp.SessionModeId(cmp.Or(m.requested(), m.limit))}
}

// SetSessionMode applies from the next prompt on.
func (b *bridge) SetSessionMode(_ context.Context, req acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	s, err := b.session(req.SessionId)
	switch id := string(req.ModeId); {
	case err != nil:
	case s.mode.offers(id):
		s.mode.choose(id)
	default:
		err = refusal(invalidParams, "invalid", "the mode %.100q is not on offer: a session can be no looser than permissions.mode, which is %s", id, s.mode.limit)
	}
	return acp.SetSessionModeResponse{}, err
}
