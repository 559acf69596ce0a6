package outbox

import (
	"fmt"
	"strings"
	"uuid"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/tools/title"
	"github.com/mono-agent/mono-agent/store"
)

const newConversation = event.WebChannel + ":new"

// leave delivers a post to the web console, which reads the ledger. One commit takes it out of the outbox
// and into its conversation, so it arrives once, whether or not the console runs.
func (o Options) leave(post store.Post) error {
	if err := config.CheckWebDestination(post.ConversationID); err != nil {
		return o.giveUp(post, err)
	}
	from, err := o.Ledger.Run(post.RunID)
	if err != nil {
		return err
	}
	end := store.PostEnd{Delivery: event.Delivered}
	id, to := uuid.New().String(), post.ConversationID
	if to == newConversation {
		to = event.WebChannel + ":" + id
	}
	if to != from.BaseConversationID { // else the answer is there already
		end.Notified = &event.Notified{ConversationID: to, History: o.GetHistoryID(to), Text: post.Text}
		end.Arrival = &store.Arrival{
			Request: event.Request{
				ID: id, ConversationID: to, Channel: event.WebChannel, Source: event.NotificationSource,
				Text:  fmt.Sprintf("A notification from %s, in run %s", strings.TrimSpace(from.Channel+" "+from.Source), from.ID),
				Cause: &event.Cause{Kind: event.NotificationSource},
			},
			Title: titleOf(from, post.Text),
		}
	}
	return o.Ledger.EndPost(post, end)
}

// titleOf names the job or endpoint, and then gives the first line that says something.
func titleOf(from event.Run, text string) string {
	name := from.Source
	if name == "" || name == "default" {
		name = from.Channel
	}
	for line := range strings.Lines(text) {
		if line = title.Fit(strings.Trim(strings.ReplaceAll(line, "**", ""), "#>-*`= \t\r\n")); line != "" {
			return title.Fit(name + ": " + line)
		}
	}
	return title.Fit(name)
}
