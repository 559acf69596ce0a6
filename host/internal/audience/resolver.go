// Package audience assigns each request the audience of its conversation, and rejects a caller that names another's.
package audience

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

const cronChannel = "cron"

// ownerChannels are the channels whose requests only the owner can write.
var ownerChannels = []string{"tui", "tui-http", "ask", "program", "continuation", "health", cronChannel, event.ACPChannel, event.WebChannel, event.SelfConfig}

// Resolver applies one config to the audiences stored in one ledger.
type Resolver struct {
	Config *config.Config
	Ledger *store.Reader
}

// Resolve returns req with its Audience set. It may also set Group, and move a cron run to another conversation.
// The error matches channel.ErrForbidden if a caller may not use req.ConversationID.
func (r Resolver) Resolve(req event.Request) (_ event.Request, err error) {
	if req.Parent != nil {
		req.Audience, err = r.Ledger.GetRunAudience(req.Parent.RunID)
		return req, err
	}
	current, err := r.getCurrentAudience(req.ConversationID)
	if err != nil {
		return req, err
	}
	switch access, isCaller := r.getCallerAccess(req.Channel); {
	case req.Cause != nil:
		return resolveTask(req, current)
	case req.From != nil, req.Group && !current.IsGroup():
		req.Audience = r.getChatAudience(req)
	case req.Channel == cronChannel:
		return r.resolveCron(req, current)
	default:
		if isCaller {
			err = r.checkCaller(req, access, current)
		}
		req.Audience = cmp.Or(current, getChannelAudience(req.Channel))
		req.Group = req.Audience.IsGroup()
	}
	return req, err
}

// getChannelAudience returns the audience of a new conversation that is not a chat.
func getChannelAudience(channelName string) event.Audience {
	if slices.Contains(ownerChannels, channelName) {
		return event.OwnerAudience
	}
	return event.CallerAudience(channelName)
}

// getChatAudience returns the audience that a chat channel reports through req.From and req.Group.
func (r Resolver) getChatAudience(req event.Request) event.Audience {
	switch {
	case req.Group:
		return event.GroupAudience(req.ConversationID)
	case r.isOwnerChat(req.ConversationID):
		return event.OwnerAudience
	}
	return event.UserAudience(req.From.ID)
}

func (r Resolver) isOwnerChat(conversationID string) bool {
	return slices.Contains(r.Config.Agent.Owners, event.GetChatID(conversationID))
}

func (r Resolver) isChat(conversationID string) bool {
	channelName, _, hasPrefix := strings.Cut(conversationID, ":")
	return hasPrefix && (channelName == "telegram" || channelName == "slack" || slices.Contains(r.Config.PluginIDs(), channelName))
}

// getCurrentAudience returns the stored audience of conversationID under the current agent.owners. A chat has an
// audience even before its first run; for any other new conversation the result is "".
func (r Resolver) getCurrentAudience(conversationID string) (event.Audience, error) {
	stored, err := r.Ledger.GetConversationAudience(conversationID)
	switch {
	case err != nil || stored.IsGroup():
		return stored, err
	case r.isOwnerChat(conversationID):
		return event.OwnerAudience, nil
	case r.isChat(conversationID) && (stored == "" || stored == event.OwnerAudience):
		return r.inferChatAudience(conversationID)
	}
	return stored, nil
}

// inferChatAudience derives an audience from the id of a chat outside agent.owners. A chat that may have several
// members counts as a group.
func (r Resolver) inferChatAudience(conversationID string) (event.Audience, error) {
	chatID := event.GetChatID(conversationID)
	switch {
	case strings.HasPrefix(chatID, "telegram:") && !strings.HasPrefix(chatID, "telegram:-"):
		return event.UserAudience(chatID), nil
	case strings.HasPrefix(chatID, "slack:D"):
		// The id of a direct message does not name its user, but any of its threads does.
		audience, err := r.Ledger.GetThreadAudience(chatID)
		if audience == "" || audience == event.OwnerAudience {
			audience = event.UserAudience(chatID)
		}
		return audience, err
	}
	return event.GroupAudience(chatID), nil
}

// resolveTask handles the turn of a job, monitor, goal, plan or continuation. req.Audience is that of the run that
// started the task, whose result must not reach a conversation that has since lost access to it.
func resolveTask(req event.Request, current event.Audience) (event.Request, error) {
	inherited := req.Audience
	req.Audience = cmp.Or(current, inherited, getChannelAudience(req.Channel))
	if inherited != "" && !req.Audience.CanRead(inherited) {
		return req, fmt.Errorf("%w: the task has audience %s, which conversation %q (audience %s) cannot read",
			channel.ErrInvalid, inherited, req.ConversationID, req.Audience)
	}
	return req, nil
}

// resolveCron gives a cron run the audience of its destination. If the destination cannot read the job's
// conversation, the run moves to a conversation that the job has for that destination.
func (r Resolver) resolveCron(req event.Request, current event.Audience) (event.Request, error) {
	destination := event.OwnerAudience
	if to := req.DeliverTo; to.PostsAnswer() && to.Channel != cronChannel {
		stored, err := r.getCurrentAudience(to.ConversationID)
		if err != nil {
			return req, err
		}
		if stored == "" && to.Channel != event.WebChannel {
			stored = event.GroupAudience(to.ConversationID)
		}
		destination = cmp.Or(stored, destination)
	}
	req.Audience = cmp.Or(current, destination)
	if !destination.CanRead(req.Audience) {
		req.ConversationID = cronChannel + ":" + req.Source + ":" + string(destination)
		req.Audience = destination
	}
	return req, nil
}
