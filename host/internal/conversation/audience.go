package conversation

import (
	"errors"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
)

// resolveAudience returns req with the audience under which it will be recorded.
func (m *Manager) resolveAudience(req event.Request) (event.Request, error) {
	req, err := m.settings.Load().ResolveAudience(req)
	if errors.Is(err, channel.ErrForbidden) || errors.Is(err, channel.ErrInvalid) {
		return req, err
	}
	return req, wrapStorageError(err)
}

// clearUnreadableHistory clears history if req.Audience cannot read the runs that wrote it, as after a chat was
// removed from agent.owners. It runs before each turn, when the conversation's earlier runs have all ended.
func (m *Manager) clearUnreadableHistory(req event.Request, history string) error {
	if req.Audience == event.OwnerAudience {
		return nil
	}
	previous, err := m.Ledger.GetHistoryAudience(req.ConversationID, req.ID)
	if err == nil && previous != "" && !req.Audience.CanRead(previous) {
		m.Log.Info("clearing history that the conversation's new audience cannot read",
			"conversation", req.ConversationID, "previous", previous, "audience", req.Audience)
		err = m.Ledger.ClearSession(history)
	}
	return wrapStorageError(err)
}
