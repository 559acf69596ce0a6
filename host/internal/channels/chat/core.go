package chat

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	callTimeout = 30 * time.Second
	// stopGrace lets a post in flight return its ref, without which the next start would post the card again.
	stopGrace = time.Second
	// maxTidyTries bounds the tries to rewrite or delete a card that no longer matters: about an hour.
	maxTidyTries = 60
)

// Options describes one channel to its Core.
type Options struct {
	Surroundings
	Name      string
	Agent     channel.Agent
	Transport Transport
	// Commands are the owner's own. A built-in one of the same name comes first.
	Commands []Command
	// CommandPrefix is what a person types before a command's name, such as "/" or "@bot /".
	CommandPrefix string
}

// Core is the shared behaviour of one chat channel. It is safe for concurrent use.
type Core struct {
	options Options
	// life ends when Stop begins, and calls a moment later.
	life, calls       context.Context
	endLife, endCalls context.CancelFunc
	leave             func()
	workers           sync.WaitGroup
	// admission takes the messages of a conversation one at a time, so that a repeat finds the first on record.
	admission [64]sync.Mutex
	newsCame  signal
	// delayNotices has the conversations that were told of the present storage failure.
	delayNotices sync.Map

	// The desk takes mu while it holds its own lock, so the Agent is never called under mu.
	mu          sync.Mutex
	news        []event.Event
	prompts     map[string]*prompt
	chosen      map[choiceKey]string
	pausedUntil map[string]time.Time
}

// Start attends the channel's prompts and takes up the cards of an earlier Core. It waits for no network.
func Start(options Options) *Core {
	c := &Core{
		options: options, newsCame: newSignal(),
		prompts: map[string]*prompt{}, chosen: map[choiceKey]string{}, pausedUntil: map[string]time.Time{},
	}
	c.life, c.endLife = context.WithCancel(context.Background())
	c.calls, c.endCalls = context.WithCancel(context.Background())
	c.attend()
	c.resumeProgress()
	return c
}

// Stop returns when the goroutines have ended, or when ctx has. The cards of unfinished runs stay for the next Core.
func (c *Core) Stop(ctx context.Context) {
	c.leave()
	c.mu.Lock()
	c.endLife()
	c.mu.Unlock()
	defer c.endCalls()
	defer time.AfterFunc(stopGrace, c.endCalls).Stop()
	ended := make(chan struct{})
	go func() {
		c.workers.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
}

// spawn does nothing once the Core has stopped.
func (c *Core) spawn(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() == nil {
		c.workers.Go(work)
	}
}

// sleep reports whether the Core is still running.
var retryPolicy = retry.Policy{InitialDelay: 500 * time.Millisecond, MaxDelay: time.Minute}

// pause returns how much longer the service wants a chat left alone.
func (c *Core) pause(conversation string) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	left := time.Until(c.pausedUntil[conversation])
	if left <= 0 {
		delete(c.pausedUntil, conversation)
	}
	return left
}

// call makes one call of the Transport, once the chat is not paused.
func (c *Core) call(conversation string, do func(context.Context) error) error {
	for wait := c.pause(conversation); wait > 0; wait = c.pause(conversation) {
		if !retry.Sleep(c.life, wait) {
			return &channel.SendError{Message: "the channel is stopping"}
		}
	}
	ctx, cancel := context.WithTimeout(c.calls, callTimeout)
	defer cancel()
	err := do(ctx)
	if refused, ok := errors.AsType[*channel.SendError](err); ok && refused.RetryAfter > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pausedUntil[conversation] = time.Now().Add(refused.RetryAfter)
	}
	return err
}

func (c *Core) post(conversation string, card Card) (ref string, err error) {
	err = c.call(conversation, func(ctx context.Context) error {
		ref, err = c.options.Transport.Post(ctx, conversation, card)
		return err
	})
	return ref, err
}

func (c *Core) edit(conversation, ref string, card Card) error {
	return c.call(conversation, func(ctx context.Context) error { return c.options.Transport.Edit(ctx, conversation, ref, card) })
}

// insist tries until a call succeeds or is hopeless. It returns false if the Core stopped first.
func (c *Core) insist(conversation string, do func(context.Context) error) bool {
	for failures := range maxTidyTries {
		if err := c.call(conversation, do); err == nil || isPermanent(err) {
			break
		}
		if !retry.Sleep(c.life, retryPolicy.ComputeDelay(failures)) {
			return false
		}
	}
	return true
}

// isRefused reports whether a call is known to have had no effect.
func isRefused(err error) bool {
	_, ok := errors.AsType[*channel.SendError](err)
	return ok
}

func isPermanent(err error) bool {
	refused, ok := errors.AsType[*channel.SendError](err)
	return ok && refused.Permanent
}

func (c *Core) warn(what string, err error) {
	if err != nil && c.life.Err() == nil {
		c.options.Log.Warn(what, "channel", c.options.Name, "error", c.options.Redact(err.Error()))
	}
}

// setNote only logs a failure: a card that is not on record still works until the next restart.
func (c *Core) setNote(key string, value any) {
	c.warn("cannot record a card", c.options.Agent.SetNote(key, value))
}

// readNotes returns the notes under a prefix, by the rest of their keys.
func readNotes[T any](c *Core, prefix string) map[string]T {
	keys, err := c.options.Agent.NoteKeys(prefix)
	c.warn("cannot list the cards on record", err)
	notes := map[string]T{}
	for _, key := range keys {
		var note T
		found, err := c.options.Agent.Note(key, &note)
		if c.warn("cannot read the record of a card", err); found && err == nil {
			notes[key[len(prefix):]] = note
		}
	}
	return notes
}

// signal wakes one goroutine, and never blocks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// StopAfter stops once a channel's own goroutines have ended, or ctx has.
func (c *Core) StopAfter(ctx context.Context, receivers *sync.WaitGroup) error {
	defer c.Stop(ctx)
	ended := make(chan struct{})
	go func() {
		receivers.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
