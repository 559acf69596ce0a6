package channels

import (
	"context"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
)

// idle is a channel that does nothing, but for what it is given to do as it stops.
type idle struct{ stopping func() }

func (idle) Name() string                         { return "idle" }
func (idle) Start(context.Context, channel.Agent) {}
func (idle) Status() channel.Status               { return channel.Status{State: channel.Running} }

func (c idle) Stop(context.Context) error {
	c.stopping()
	return nil
}

func TestANewChannelIsListedWhileAnotherIsStillStopping(t *testing.T) {
	slots, listed := NewSlots(nil), false
	plan := func(settings int) Plan {
		return Plan{idle{}.Status(), settings, func() channel.Channel { return idle{func() { listed = slots.All()["new"] != nil }} }}
	}
	slots.Follow(t.Context(), map[string]Plan{"slow": plan(1)})
	slots.Follow(t.Context(), map[string]Plan{"slow": plan(2), "new": plan(1)})
	if !listed {
		t.Error("the answer to its first message would have found no channel, and failed for good")
	}
}
