package slack_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
)

type sendingChannel interface {
	channel.Channel
	channel.Sender
}

// fullDisk is the channel with a ledger that cannot spool while full is set.
type fullDisk struct {
	sendingChannel
	channel.Agent
	full atomic.Bool
}

func (f *fullDisk) Start(ctx context.Context, agent channel.Agent) {
	f.Agent = agent
	f.sendingChannel.Start(ctx, f)
}

func (f *fullDisk) SetNote(key string, value any) error {
	if f.full.Load() && strings.Contains(key, "spool") {
		return channel.ErrStorage
	}
	return f.Agent.SetNote(key, value)
}

func TestAMessageThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	b := newBot(t, echo, `"enabled": false`)
	cfg := must(host.LoadConfig(config.Options{Path: b.dir, Environ: append(tokens(), "HOME="+t.TempDir())}))
	disk := &fullDisk{sendingChannel: slack.New(cfg.Slack, chat.Surroundings{
		Config: func() *config.Config { return cfg }, Log: slog.New(slog.NewTextHandler(&b.log, nil)), Redact: strings.Clone, Now: time.Now,
	}).(sendingChannel)}
	b.channels = []channel.Channel{disk}
	b.SetRetries()
	b.start()
	b.awaitStatus(channel.Running, "")
	b.expectRuns()

	disk.full.Store(true)
	b.say(adasDM, "", "hello")
	b.eventually("the socket and then the catch-up to fail", func() bool { return b.Calls(opening) >= 3 })
	expectText(t, b.log.String(), "cannot store a message")
	b.await(adasDM, "I cannot take messages")
	if waiting := b.CountUnacknowledged("hello"); waiting != 1 {
		t.Errorf("%d events are not acknowledged, want 1", waiting)
	}
	disk.full.Store(false)
	b.await(adasDM, "echo hello")
}
