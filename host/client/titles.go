package client

import (
	"context"
	"net/http"
)

// SetTitle names a conversation that has a run, in at most 80 characters. The agent never replaces that title.
// An empty one takes it away, and leaves the naming to the agent again.
func (c *Client) SetTitle(ctx context.Context, conversationID, title string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, conversationPath(conversationID)+"/title", map[string]string{"title": title})
	return err
}
