// Package slack is the Slack channel, over Socket Mode.
//
// A message goes from the socket into a durable spool, is acknowledged, and then gets its names, context and files
// on the way to the chat core. After each connection, what the socket missed is read from the channels' history.
package slack

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

// Name is the channel's name.
const Name = "slack"

// Expected returns the status that the config leads to.
func Expected(cfg *config.Config) channel.Status {
	settings, problem := cfg.Slack, ""
	switch {
	case !settings.Enabled:
		return channel.Status{State: channel.Disabled}
	case settings.BotToken == "":
		problem = "set MONO_AGENT_SLACK_BOT_TOKEN in .env to the bot token, which starts with xoxb-"
	case settings.AppToken == "":
		problem = "set MONO_AGENT_SLACK_APP_TOKEN in .env to an app-level token, which starts with xapp-"
	case strings.HasPrefix(settings.BotToken, "xapp-") || strings.HasPrefix(settings.AppToken, "xoxb-"):
		problem = "the tokens are mixed up: slack.botToken starts with xoxb-, and slack.appToken with xapp-"
	case len(settings.AllowedChannelIDs) == 0 && !settings.AllowAllChannels:
		// It connects all the same, since that is how the owner learns the id of a DM.
		return channel.Status{State: channel.Running, Detail: nobodyAllowed}
	default:
		return channel.Status{State: channel.Running}
	}
	return channel.Status{State: channel.WaitingForConfig, Detail: problem}
}

type slackChannel struct {
	chat.Surroundings
	settings config.Slack
	api      *api
	health   health
	names    names
	mentions func() *regexp.Regexp
	// self is set before the first envelope is read.
	self atomic.Pointer[identity]
	// redial ends the socket, so that the tokens are checked again.
	redial    chan struct{}
	downloads chan struct{}

	notes   channel.Notes
	core    *chat.Core
	spool   *spool
	threads threads

	// life ends when the channel stops, and tasks is everything that runs until then.
	life  context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// identity is the bot's own user.
type identity struct{ id, name string }

// New does no I/O.
func New(settings config.Slack, around chat.Surroundings) channel.Channel {
	c := &slackChannel{
		Surroundings: around, settings: settings, api: newAPI(settings), mentions: mentionPattern(settings.MentionTextAliases),
		redial: make(chan struct{}, 1), downloads: make(chan struct{}, maxDownloads),
	}
	c.health.set(channel.Degraded, channel.Connecting().Detail)
	return c
}

func (c *slackChannel) Name() string { return Name }

// Start returns at once. The channel is degraded until Slack has said hello.
func (c *slackChannel) Start(ctx context.Context, agent channel.Agent) {
	c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.notes, c.threads.notes, c.threads.now = agent, agent, c.Now
	c.spool = newSpool(c.life, agent, c.Log, &c.tasks, c.work)
	c.core = chat.Start(chat.Options{
		Surroundings: c.Surroundings, Name: Name, Agent: agent, Transport: c,
		// Slack keeps a message that starts with a slash for itself. This is the name that the manifest gives the bot.
		CommandPrefix: "@" + handleOf(c.Config().DisplayName()) + " /",
	})
	watch, err := c.beginWatch()
	if err == nil {
		err = c.spool.load()
	}
	if err != nil {
		c.health.set(channel.Failed, "cannot use the ledger: "+err.Error())
		return
	}
	c.tasks.Go(func() { c.stayConnected(c.life, watch) })
}

func (c *slackChannel) Stop(ctx context.Context) error {
	if c.stop == nil {
		return nil
	}
	c.stop()
	defer c.api.http.CloseIdleConnections()
	return c.core.StopAfter(ctx, &c.tasks)
}

func allows(settings config.Slack, channelID string) bool {
	return channelID != "" && (settings.AllowAllChannels || slices.Contains(settings.AllowedChannelIDs, channelID))
}

// place is a thread, or with no thread the top level of a channel.
type place struct{ Channel, Thread string }

func placeOf(conversationID string) place {
	channelID, thread, _ := strings.Cut(strings.TrimPrefix(conversationID, Name+":"), ":")
	return place{channelID, thread}
}

func (p place) conversation() string {
	return strings.TrimSuffix(Name+":"+p.Channel+":"+p.Thread, ":")
}

func (p place) isDM() bool { return strings.HasPrefix(p.Channel, "D") }

func millis(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }
