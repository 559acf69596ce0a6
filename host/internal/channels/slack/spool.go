package slack

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	spoolPrefix = Name + "/spool/"
)

// item is what has been acknowledged to Slack and has not reached the core. Its texts are in Slack's escaping.
type item struct {
	Key string
	At  place
	// TS orders the items of a place.
	TS, User, Text string
	Quoted         string         `json:",omitempty"`
	Files          []incomingFile `json:",omitempty"`
	// UnderOurs marks a reply in a thread that the bot began.
	UnderOurs bool `json:",omitempty"`
	// Cancels marks a command that must not wait for the downloads of the messages that it is about to cancel.
	Cancels bool `json:",omitempty"`

	// Action is set for a shortcut or Home button. AckTried and AckTS say how far its ackText has come.
	Action   *config.SlackAction `json:",omitempty"`
	AckTried bool                `json:",omitempty"`
	AckTS    string              `json:",omitempty"`
}

// spool works its items in the order of their ts within each place, and places side by side.
type spool struct {
	life  context.Context
	notes channel.Notes
	log   *slog.Logger
	tasks *sync.WaitGroup
	// work is tried until it succeeds. It skips what is slow once slow has ended.
	work func(ctx, slow context.Context, one *item) error

	// adding makes the check for a duplicate and the write one step.
	adding sync.Mutex
	mu     sync.Mutex
	held   bool
	keys   map[string]bool
	lanes  map[place]*lane
}

type lane struct {
	items []*item
	// hurry is set while an item is being worked.
	hurry context.CancelFunc
}

// newSpool returns a spool that is held.
func newSpool(life context.Context, notes channel.Notes, log *slog.Logger, tasks *sync.WaitGroup, work func(ctx, slow context.Context, one *item) error) *spool {
	return &spool{life: life, notes: notes, log: log, tasks: tasks, work: work, held: true, keys: map[string]bool{}, lanes: map[place]*lane{}}
}

func (s *spool) load() error {
	keys, err := s.notes.NoteKeys(spoolPrefix)
	for _, key := range keys {
		var one item
		if found, err := s.notes.Note(key, &one); err != nil {
			return err
		} else if found {
			s.enqueue(&one)
		}
	}
	return err
}

func (s *spool) has(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[key]
}

// add returns once the item is durable.
func (s *spool) add(one item) error {
	s.adding.Lock()
	defer s.adding.Unlock()
	if s.has(one.Key) {
		return nil
	}
	if err := s.save(&one); err != nil {
		return err
	}
	s.enqueue(&one)
	return nil
}

func (s *spool) save(one *item) error { return s.notes.SetNote(spoolPrefix+one.Key, one) }

func (s *spool) enqueue(one *item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.lanes[one.At]
	if queue == nil {
		queue = &lane{}
		s.lanes[one.At] = queue
	}
	s.keys[one.Key], queue.items = true, append(queue.items, one)
	slices.SortStableFunc(queue.items, func(a, b *item) int { return strings.Compare(a.TS, b.TS) })
	if queue.hurry != nil && one.Cancels {
		queue.hurry()
	}
	s.advance(one.At)
}

// hold keeps items from starting, for as long as an earlier message may still turn up.
func (s *spool) hold(held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = held
	for at := range s.lanes {
		s.advance(at)
	}
}

func (s *spool) advance(at place) {
	queue := s.lanes[at]
	switch {
	case queue.hurry != nil:
	case len(queue.items) == 0:
		delete(s.lanes, at)
	case !s.held && s.life.Err() == nil:
		one := queue.items[0]
		slow, hurry := context.WithCancel(s.life)
		if queue.items, queue.hurry = queue.items[1:], hurry; slices.ContainsFunc(queue.items, func(later *item) bool { return later.Cancels }) {
			hurry()
		}
		s.tasks.Go(func() {
			defer hurry()
			s.finish(slow, one)
			s.mu.Lock()
			defer s.mu.Unlock()
			queue.hurry = nil
			delete(s.keys, one.Key)
			s.advance(at)
		})
	}
}

var itemPolicy = retry.Policy{InitialDelay: 250 * time.Millisecond, MaxDelay: 5 * time.Second}

// finish leaves the item in the ledger if the channel stops first.
func (s *spool) finish(slow context.Context, one *item) {
	for failures := 0; ; failures++ {
		err := s.work(s.life, slow, one)
		if err == nil {
			err = s.notes.SetNote(spoolPrefix+one.Key, nil)
		}
		if err == nil || !retry.Sleep(s.life, itemPolicy.ComputeDelay(failures)) {
			return
		}
		if failures == 0 {
			s.log.Warn("slack: a message is waiting to be taken", "conversation", one.At.conversation(), "error", err)
		}
	}
}
