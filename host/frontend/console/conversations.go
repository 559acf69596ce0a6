package console

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
)

const (
	pageSize       = 50
	maxListed      = 1000
	maxSearchBytes = 200
)

var errTerminalOnly = refusal{http.StatusForbidden, "SELF-CONFIG is not offered here; run `mono-agent tui --configure`"}

func isSelfConfig(conversationID string) bool {
	return strings.HasPrefix(conversationID, event.SelfConfig+":")
}

func (c call) search() (string, error) {
	if len(c.query("search")) > maxSearchBytes {
		return "", invalid("a search can be at most %d bytes long; use fewer words", maxSearchBytes)
	}
	return c.query("search"), nil
}

func listConversations(c call) (any, error) {
	type listed struct {
		ID      string    `json:"id"`
		Channel string    `json:"channel"`
		Title   string    `json:"title"`
		Excerpt string    `json:"excerpt,omitempty"`
		LastAt  time.Time `json:"lastAt"`
	}
	search, err := c.search()
	if err != nil {
		return nil, err
	}
	ledger, err := c.ledger()
	if err != nil {
		return nil, err
	}
	found, err := ledger.FindConversations(c.Context(), replay.ConversationFilter{
		Search: search, Without: []string{event.SelfConfig, event.Subagent, event.MemoryChannel}, Limit: c.count("limit", pageSize, maxListed),
	})
	if errors.Is(err, replay.ErrLongSearch) {
		return nil, invalid("%v", err)
	}
	list := []listed{}
	for _, one := range found {
		if !isSelfConfig(one.ID) {
			list = append(list, listed{one.ID, one.Channel, one.Title, one.Excerpt, one.LastAt})
		}
	}
	return list, err
}

func setTitle(c call) (any, error) {
	var sent struct{ Conversation, Title string }
	if err := c.decode(&sent); err != nil {
		return nil, err
	}
	if isSelfConfig(sent.Conversation) {
		return nil, errTerminalOnly
	}
	return done, c.agent.SetTitle(c.Context(), sent.Conversation, sent.Title)
}
