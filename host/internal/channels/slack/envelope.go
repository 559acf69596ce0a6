package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// messageEvent is an event in the shape of a message.
type messageEvent struct {
	slackapi.Msg
	// Blocks hides the library's field, so that a block which it cannot read does not cost the message.
	Blocks json.RawMessage `json:"blocks"`
	Tab    string          `json:"tab"`
}

// dispatch returns what goes into the acknowledgement. Its error is the ledger's.
func (c *slackChannel) dispatch(request socketmode.Request) (payload any, err error) {
	decode := func(raw json.RawMessage, into any) bool {
		err := json.Unmarshal(raw, into)
		if err != nil {
			c.Log.Warn("slack: skipped an envelope that cannot be read", "type", request.Type, "error", c.Redact(err.Error()))
		}
		return err == nil
	}
	switch request.Type {
	case socketmode.RequestTypeEventsAPI:
		var kind struct{ Event struct{ Type string } }
		var callback struct{ Event messageEvent }
		// Other events use the same names for other things.
		if decode(request.Payload, &kind) && slices.Contains([]string{"message", "app_mention", "app_home_opened"}, kind.Event.Type) && decode(request.Payload, &callback) {
			return nil, c.takeEvent(callback.Event)
		}
	case socketmode.RequestTypeSlashCommands:
		var command slackapi.SlashCommand
		if decode(request.Payload, &command) {
			return c.takeSlashCommand(command, cmp.Or(command.TriggerID, request.EnvelopeID))
		}
	case socketmode.RequestTypeInteractive:
		var interaction slackapi.InteractionCallback
		if decode(request.Payload, &interaction) {
			return nil, c.takeInteraction(&interaction, cmp.Or(interaction.TriggerID, request.EnvelopeID))
		}
	}
	return nil, nil
}

func (c *slackChannel) takeEvent(happened messageEvent) error {
	if happened.Type != "app_home_opened" {
		return c.takeMessage(happened.Msg)
	}
	if happened.Tab == "home" && c.settings.HomeTab.Enabled {
		c.aside("publish the Home tab", func(ctx context.Context) error { return c.publishHome(ctx, happened.User) })
	}
	return nil
}

// aside does what needs the network and is not worth keeping across a restart.
func (c *slackChannel) aside(what string, do func(context.Context) error) {
	c.tasks.Go(func() {
		ctx, cancel := context.WithTimeout(c.life, callTimeout)
		defer cancel()
		if err := do(ctx); err != nil && c.life.Err() == nil {
			c.Log.Warn("slack: cannot "+what, "error", c.Redact(explain(err)))
		}
	})
}

// takeMessage spools a message that is meant for the bot. It uses no network.
func (c *slackChannel) takeMessage(message slackapi.Msg) error {
	self := c.self.Load()
	written := slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, message.SubType)
	if !written || message.Timestamp == "" || message.User == "" || c.isBot(message) {
		return nil
	}
	at := place{message.Channel, cmp.Or(message.ThreadTimestamp, message.Timestamp)}
	underOurs := message.ParentUserId == self.id
	if at.isDM() || message.Type == "app_mention" || c.mentionsUs(message.Text) {
		if !c.admits(at.Channel, message.User) {
			return nil
		}
	} else {
		// A follow-up that opens with someone else's name is for them.
		if !allows(c.settings, at.Channel) || strings.HasPrefix(message.Text, "<@") {
			return nil
		}
		known, err := c.threads.get(at)
		if joined := known.Joined != "" && known.Joined < message.Timestamp; err != nil || (!joined && !underOurs) {
			return err
		}
	}
	one := item{
		Key: at.Channel + ":" + message.Timestamp, At: at, TS: message.Timestamp, User: message.User, UnderOurs: underOurs,
		Text: c.redactEscaped(message.Text), Quoted: c.redactEscaped(attachedText(message)),
	}
	command, _ := c.commandIn(one.Text)
	one.Cancels = slices.Contains([]string{"/cancel", "/stop", "/new"}, strings.ToLower(command))
	for _, file := range message.Files {
		one.Files = append(one.Files, incomingFile{c.Redact(file.Name), file.Mimetype, cmp.Or(file.URLPrivateDownload, file.URLPrivate), file.Size})
	}
	if c.claimed(one.Key) {
		return nil
	}
	err := c.threads.join(at, one.TS)
	if err == nil {
		err = c.spool.add(one)
	}
	if err != nil {
		c.core.NotifyStorageFailure(at.conversation(), err)
	}
	return err
}

// claimed asks the spool first, because an item leaves it only after the core has it.
func (c *slackChannel) claimed(key string) bool {
	return c.spool.has(key) || c.core.Seen(context.WithoutCancel(c.life), key)
}

func (c *slackChannel) isBot(message slackapi.Msg) bool {
	return message.BotID != "" || message.User == "USLACKBOT" || c.isUs(message.User)
}

func (c *slackChannel) isUs(userID string) bool {
	return userID == c.self.Load().id || slices.Contains(c.settings.BotUserIDs, userID)
}

// attachedText is the text of forwarded messages, and of the alerts that apps post.
func attachedText(message slackapi.Msg) string {
	var lines []string
	for _, attached := range message.Attachments {
		lines = append(lines, cmp.Or(strings.TrimSpace(attached.Pretext+"\n"+attached.Title+"\n"+attached.Text), attached.Fallback))
	}
	return strings.Join(lines, "\n")
}

// takeSlashCommand goes by the last word of the name, so the owner can rename the rest in Slack.
func (c *slackChannel) takeSlashCommand(command slackapi.SlashCommand, trigger string) (payload any, err error) {
	name := command.Command[strings.LastIndexAny(command.Command, "/-_")+1:]
	if !c.admits(command.ChannelID, command.UserID) {
		return map[string]string{"text": "I do not answer here. My owner can add " + escape(command.ChannelID) + " to slack.allowedChannelIds."}, nil
	}
	if name != "model" && name != "effort" {
		return map[string]string{"text": "I know only the slash commands that end in -model and -effort."}, nil
	}
	return nil, c.spool.add(item{
		Key: "trigger:" + trigger, At: place{Channel: command.ChannelID}, TS: tsOf(c.Now()), User: command.UserID,
		Text: c.redactEscaped(strings.TrimSpace("/" + name + " " + command.Text)),
	})
}
