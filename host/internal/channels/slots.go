package channels

import (
	"cmp"
	"context"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
)

// Slots has a Slot for each plan of the config in force. A nil one has none, and takes none.
type Slots struct {
	agent channel.Agent

	mu    sync.Mutex
	slots map[string]*Slot
}

// NewSlots is empty until its first Follow.
func NewSlots(agent channel.Agent) *Slots { return &Slots{agent: agent} }

// All returns the slots by name. The map is never changed.
func (s *Slots) All() map[string]*Slot {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots
}

// Follow stops the channels that have no plan any more, and then starts or restarts those whose plans are new. The host calls it one at a time.
func (s *Slots) Follow(ctx context.Context, plans map[string]Plan) {
	if s == nil {
		return
	}
	old, next := s.All(), map[string]*Slot{}
	var moving sync.WaitGroup
	// A renamed plugin must not meet its former self.
	for name, slot := range old {
		if _, stays := plans[name]; !stays {
			moving.Go(func() { slot.Follow(Plan{Expected: channel.Status{State: channel.Disabled}}) })
		}
	}
	moving.Wait()
	for name, plan := range plans {
		next[name] = cmp.Or(old[name], NewSlot(name, plan))
	}
	// A new channel is listed before it starts, since its first answer can be ready while another is still stopping.
	s.mu.Lock()
	s.slots = next
	s.mu.Unlock()
	for name, slot := range next {
		if old[name] != nil {
			moving.Go(func() { slot.Follow(plans[name]) })
		} else {
			moving.Go(func() { slot.Start(ctx, s.agent) })
		}
	}
	moving.Wait()
}
