package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// DeletedConversation is the result of DeleteConversation.
type DeletedConversation struct {
	ConversationID string `json:"conversationId"`
	// RunCount does not include the runs of subagents and of memory.
	RunCount int `json:"runCount"`
	// ForkIDs are the conversations forked from it. They have their own copy of its history, and are not deleted.
	ForkIDs []string `json:"forkIds,omitempty"`
	// RemainingCopies are the paths of the damaged ledgers that a salvage kept. They cannot be edited, and may hold the text.
	RemainingCopies []string `json:"remainingCopies,omitempty"`
}

// DeleteConversation cancels a conversation's runs and tasks, and permanently deletes it with its files and derived memory.
// It returns when the agent directory has no copy left, apart from those that the result lists.
func (c *Client) DeleteConversation(ctx context.Context, conversationID string) (DeletedConversation, error) {
	return call[DeletedConversation](ctx, c, http.MethodPost, "/v1/conversations/delete", map[string]string{"conversationId": conversationID})
}

// ForgetRequest names the memory entries to forget.
type ForgetRequest struct {
	IDs []string `json:"ids,omitempty"`
	// Plan is a memory.Plan as JSON. It replaces IDs, and asks for a backup of the entries.
	Plan json.RawMessage `json:"plan,omitempty"`
}

// ForgetResult is the result of Forget.
type ForgetResult struct {
	// IDs are the requested entries, their earlier versions, their duplicates and the summaries that repeat them.
	IDs []string `json:"ids"`
	// RedactedRunCount is the number of runs in which text was replaced.
	RedactedRunCount int `json:"redactedRunCount"`
	// Backup is the path of the backup, if the request had a Plan.
	Backup string `json:"backup,omitempty"`
	// RemainingCopies is as in DeletedConversation.
	RemainingCopies []string `json:"remainingCopies,omitempty"`
}

// Forget removes memory entries, and redacts the sentences that state them from every conversation.
func (c *Client) Forget(ctx context.Context, request ForgetRequest) (ForgetResult, error) {
	return call[ForgetResult](ctx, c, http.MethodPost, "/v1/memory/forget", request)
}
