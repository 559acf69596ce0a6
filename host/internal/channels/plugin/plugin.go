package plugin

import (
	"context"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxDetailBytes = 1000

// Channel is one plugin, through all the lives of its process. It implements channel.Channel and channel.Sender.
type Channel struct {
	chat.Surroundings
	settings Settings
	health   *health
	// session is that of the last process that answered initialize, which may have ended since.
	session atomic.Pointer[session]

	agent                   channel.Agent
	core                    *chat.Core
	stopTaking, stopProcess context.CancelFunc
	reaped                  chan struct{}
}

type session struct {
	*link
	abilities
}

// New does no I/O. It is for an entry that Expected calls running.
func New(settings Settings, around chat.Surroundings) channel.Channel {
	return &Channel{Surroundings: around, settings: settings, health: newHealth(around.Log.With("channel", settings.ID), allowlistWarning(settings.Plugin))}
}

// Name implements channel.Channel.
func (c *Channel) Name() string { return c.settings.ID }

// Status implements channel.Channel.
func (c *Channel) Status() channel.Status { return c.health.status() }

// Start implements channel.Channel. It does not wait for the process.
func (c *Channel) Start(ctx context.Context, agent channel.Agent) {
	c.agent, c.reaped = agent, make(chan struct{})
	c.core = chat.Start(chat.Options{Surroundings: c.Surroundings, Name: c.Name(), Agent: agent, Transport: cards{c}})
	ctx, c.stopProcess = context.WithCancel(context.WithoutCancel(ctx))
	taking, stopTaking := context.WithCancel(ctx)
	c.stopTaking = stopTaking
	go func() {
		defer close(c.reaped)
		c.supervise(ctx, taking)
	}()
}

// Stop implements channel.Channel. The process goes last, so that a card on its way still gets its ref.
func (c *Channel) Stop(ctx context.Context) error {
	if c.core == nil {
		return nil
	}
	c.stopTaking()
	c.core.Stop(ctx)
	c.stopProcess()
	select {
	case <-c.reaped:
	case <-ctx.Done(): // the process is killed all the same, even if this one exits first
	}
	return nil
}

// presentable makes a plugin's words fit for a status line or a chat.
func (c *Channel) presentable(text string) string {
	return textutil.Head(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, c.Redact(text)), maxDetailBytes)
}

// qualified turns the plugin's id of a chat or a person into the host's.
func (c *Channel) qualified(id string) string { return c.Name() + ":" + id }

func (c *Channel) chatOf(conversationID string) string {
	return strings.TrimPrefix(conversationID, c.Name()+":")
}
