package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/erasure"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// maxDisplayedIDWidth is above the limit of a conversation id, so that the list never truncates one.
const maxDisplayedIDWidth = 1000

func (a *app) conversationsCommand() *cobra.Command {
	command := a.conversationsListCommand()
	command.Use = "conversations"
	command.Short = "List and delete conversations"
	command.Args = cobra.NoArgs
	command.Example = "  mono-agent conversations list\n  mono-agent conversations delete telegram:42"
	command.AddCommand(a.conversationsListCommand(), a.conversationsDeleteCommand())
	return command
}

// conversationJSON is one element of the output of `conversations list --json`.
type conversationJSON struct {
	ID       string    `json:"id"`
	Channel  string    `json:"channel"`
	Title    string    `json:"title"`
	RunCount int       `json:"runCount"`
	LastAt   time.Time `json:"lastAt"`
}

func (a *app) conversationsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [WORD...]", Short: "List conversations, newest first, or those that contain every WORD", Args: cobra.ArbitraryArgs}
	limit := command.Flags().Uint("limit", 50, "the maximum `count` of conversations, or 0 for all")
	command.RunE = a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, words []string) error {
		conversations, err := ledger.FindConversations(command.Context(), replay.ConversationFilter{
			Search: strings.Join(words, " "), Without: []string{event.Subagent, event.MemoryChannel}, Limit: int(*limit),
		})
		if err == nil {
			a.printConversations(conversations)
		}
		return err
	})
	return a.jsonFlag(command)
}

func (a *app) printConversations(conversations []replay.Conversation) {
	elements := []conversationJSON{}
	var rows [][]string
	for _, conversation := range conversations {
		elements = append(elements, conversationJSON{conversation.ID, conversation.Channel, conversation.Title, conversation.Runs, conversation.LastAt})
		rows = append(rows, []string{
			theme.Line(conversation.ID, maxDisplayedIDWidth), strconv.Itoa(conversation.Runs),
			conversation.LastAt.Local().Format("2006-01-02 15:04"), theme.Line(conversation.Title, 80),
		})
	}
	switch {
	case a.json:
		a.out.json(map[string]any{"ok": true, "conversations": elements})
	case len(rows) == 0:
		a.out.line("No conversations.")
	default:
		a.out.table([]string{"ID", "RUNS", "LAST USED", "TITLE"}, rows)
	}
}

func (a *app) conversationsDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete ID", Short: "Permanently delete a conversation with its files and derived memory", Args: cobra.ExactArgs(1)}
	confirmed := command.Flags().BoolP("yes", "y", false, "do not ask for confirmation")
	command.RunE = func(command *cobra.Command, args []string) error {
		if !*confirmed {
			question := "Permanently delete " + theme.Line(args[0], maxDisplayedIDWidth) + ", its files and the memory derived from it?"
			if err := a.confirmDeletion(command.Context(), question); err != nil {
				return err
			}
		}
		return a.deleteConversation(command.Context(), args[0])
	}
	return a.jsonFlag(command)
}

func (a *app) deleteConversation(ctx context.Context, conversationID string) error {
	deleted, err := erasure.DeleteConversation(ctx, a.configOptions(), conversationID)
	switch {
	case err != nil:
		return classifyNotFound(err)
	case a.json:
		a.memoryJSON(true, deleted)
		return nil
	}
	a.out.line("Deleted %s: %s.", theme.Line(conversationID, maxDisplayedIDWidth), transcript.Count(deleted.RunCount, "run"))
	if len(deleted.ForkIDs) > 0 {
		a.err.warning("these forks have their own copy of its history and were not deleted: " + strings.Join(deleted.ForkIDs, ", "))
	}
	a.warnOfRemainingCopies(deleted.RemainingCopies)
	return nil
}

func (a *app) warnOfRemainingCopies(paths []string) {
	if len(paths) > 0 && !a.json {
		a.err.warning(erasure.FormatCopyWarning(paths))
	}
}

// classifyNotFound gives channel.ErrNotFound the JSON error code "not-found".
func classifyNotFound(err error) error {
	if errors.Is(err, channel.ErrNotFound) {
		return &failure{Code: "not-found", Message: err.Error(), exitCode: 1}
	}
	return err
}
