package channels

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/plugin"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Set is the started channels of a host. The zero value is empty, and stays empty in a local host, which never calls Start.
type Set struct {
	// listeners and embedded last as long as the host, whereas slots follow the config.
	listeners []*httpserver.Channel
	embedded  []channel.Channel
	slots     *Slots
}

// Start starts the listeners of cfg, the channels of plans, and the embedding program's channels.
func (s *Set) Start(ctx context.Context, agent channel.Agent, cfg *config.Config, plans map[string]Plan, embedded []channel.Channel, log *slog.Logger) {
	s.embedded, s.slots = embedded, NewSlots(agent)
	for name, site := range Sites(cfg) {
		s.listeners = append(s.listeners, httpserver.New(name, site, log))
	}
	var group sync.WaitGroup
	for _, member := range s.listChannels() {
		group.Go(func() { member.Start(ctx, agent) })
	}
	s.slots.Follow(ctx, plans)
	group.Wait()
}

// listChannels returns the embedded channels last.
func (s *Set) listChannels() (members []channel.Channel) {
	for _, listener := range s.listeners {
		members = append(members, listener)
	}
	for _, slot := range s.slots.All() {
		members = append(members, slot)
	}
	return append(members, s.embedded...)
}

// ApplyPlans starts, restarts and stops the channels whose plans have changed.
func (s *Set) ApplyPlans(plans map[string]Plan) { s.slots.Follow(context.Background(), plans) }

// ConfigureListeners applies cfg to the listeners. It ignores the error of a listener that had already failed.
func (s *Set) ConfigureListeners(cfg *config.Config) error {
	sites := Sites(cfg)
	var errs []error
	for _, listener := range s.listeners {
		previousState, site := listener.Status().State, sites[listener.Name()]
		err := errors.New(site.Expected.Detail)
		if previousState != channel.Running || site.Expected.State != channel.WaitingForConfig {
			err = listener.Replace(site)
		}
		if err != nil && previousState != channel.Failed {
			errs = append(errs, fmt.Errorf("%s: %w", listener.Name(), err))
		}
	}
	return errors.Join(errs...)
}

// GetStatuses returns the status of each channel by name.
func (s *Set) GetStatuses(cfg *config.Config) map[string]channel.Status {
	if s.slots == nil {
		return map[string]channel.Status{}
	}
	statuses := Expected(cfg)
	for _, member := range s.listChannels() {
		statuses[Reported(cfg, member.Name())] = member.Status()
	}
	return statuses
}

// FindChannel returns the channel called name, or nil. An embedded channel takes precedence over a configured one.
func (s *Set) FindChannel(name string) channel.Channel {
	for _, member := range slices.Backward(s.listChannels()) {
		if member.Name() != name {
			continue
		}
		if slot, ok := member.(*Slot); ok && slot.Current() != nil {
			return slot.Current()
		}
		return member
	}
	return nil
}

// FindSender returns the channel called name, or a *channel.SendError if it cannot post.
func (s *Set) FindSender(name string) (channel.Sender, error) {
	member := s.FindChannel(name)
	if pluginChannel, ok := member.(*plugin.Channel); ok {
		return pluginChannel, pluginChannel.Ready()
	}
	if sender, ok := member.(channel.Sender); ok {
		return sender, nil
	}
	// The error is temporary, so that a token missing for one start loses no message.
	if member != nil && member.Status().State == channel.WaitingForConfig {
		return nil, &channel.SendError{Message: name + ": " + member.Status().Detail}
	}
	return nil, &channel.SendError{Permanent: true, Message: fmt.Sprintf("no channel named %q can post here; check the destination", name)}
}

// Stop stops all channels concurrently, so that a slow one does not use up ctx's deadline for the others.
func (s *Set) Stop(ctx context.Context) error {
	members := s.listChannels()
	errs := make([]error, len(members))
	var group sync.WaitGroup
	for i, member := range members {
		group.Go(func() { errs[i] = member.Stop(ctx) })
	}
	group.Wait()
	return errors.Join(errs...)
}
