package chat

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const (
	// beat is how often a running turn's signs are looked at. A turn that ends within one shows none.
	beat = 500 * time.Millisecond
	// statusDelay keeps a card from flashing up for a quick tool.
	statusDelay = time.Second
	// editInterval stays under Telegram's 20 messages a minute in a group.
	editInterval   = 4 * time.Second
	typingInterval = 4 * time.Second
)

// statusNote is how a later Core finds a run's status card.
type statusNote struct {
	Conversation string `json:"conversation"`
	Ref          string `json:"ref"`
}

// progress shows one run in its chat. The fields after activity belong to the goroutine that runs show.
type progress struct {
	*Core
	runID, conversation, messageID string
	activity                       activity

	ref                  string
	shown                Card
	nextCard, nextTyping time.Time
	givenUp              bool
}

func (c *Core) statusKey(runID string) string { return c.options.Name + "/status/" + runID }

func (c *Core) resumeProgress() {
	notes := readNotes[statusNote](c, c.statusKey(""))
	for _, req := range c.options.Agent.Unfinished(c.life, c.options.Name) {
		c.follow(req, notes[req.ID].Ref)
		delete(notes, req.ID)
	}
	for runID, note := range notes {
		c.spawn(func() { c.removeStatus(runID, note) })
	}
}

func (c *Core) removeStatus(runID string, note statusNote) {
	if c.insist(note.Conversation, func(ctx context.Context) error { return c.options.Transport.Delete(ctx, note.Conversation, note.Ref) }) {
		c.setNote(c.statusKey(runID), nil)
	}
}

// follow shows a run until it ends. ref is the status card that it has already, if any.
func (c *Core) follow(req event.Request, ref string) {
	if req.DeliverTo == nil {
		return
	}
	var known metadata
	_ = json.Unmarshal(req.Metadata, &known) // without it there is no message to mark
	p := &progress{Core: c, runID: req.ID, conversation: req.DeliverTo.ConversationID, messageID: known.MessageID, ref: ref}
	p.activity.hideArguments = req.Group
	c.spawn(p.run)
}

func (p *progress) run() {
	end, ended := p.watch()
	if !ended {
		return
	}
	if p.ref != "" {
		p.removeStatus(p.runID, statusNote{p.conversation, p.ref})
	}
	if end.SteeredInto != "" {
		p.react(Working)
		run, err := p.options.Agent.Wait(p.life, end.SteeredInto)
		if err != nil {
			return
		}
		end.Status = run.Status
	}
	if end.Status == event.Succeeded {
		p.react(Done)
	} else {
		p.react(Error)
	}
}

// watch reads the run's events while another goroutine talks to the service, which may be slow.
func (p *progress) watch() (end event.Finished, ended bool) {
	var showing sync.WaitGroup
	defer showing.Wait()
	ctx, cancel := context.WithCancel(p.life)
	defer cancel()
	for one, err := range p.options.Agent.Watch(ctx, p.runID) {
		if err != nil { // the host is stopping, and the next one takes the run up
			break
		}
		switch fact := one.Fact.(type) {
		case event.Started:
			showing.Go(func() { p.show(ctx) })
		case event.Finished:
			return fact, true
		default:
			p.activity.applyEvent(one)
		}
	}
	return end, false
}

func (p *progress) show(ctx context.Context) {
	p.react(Working)
	for {
		select {
		case <-time.After(max(beat, p.pause(p.conversation))):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		card, waiting := p.activity.renderCard()
		if p.pause(p.conversation) <= 0 {
			p.showStatus(card, waiting)
		}
		if !waiting && ctx.Err() == nil && p.pause(p.conversation) <= 0 {
			p.showTyping(ctx)
		}
	}
}

func (p *progress) showStatus(card Card, waiting bool) {
	switch {
	case p.givenUp || card.Code == "" || (card.Text == p.shown.Text && card.Code == p.shown.Code):
		return
	case p.ref == "" && (waiting || p.nextCard.IsZero()): // a prompt's own card says enough
		p.nextCard = time.Now().Add(statusDelay)
		return
	case time.Now().Before(p.nextCard):
		return
	}
	var err error
	if p.ref != "" {
		err = p.edit(p.conversation, p.ref, card)
	} else {
		var ref string
		if ref, err = p.post(p.conversation, card); err == nil {
			p.ref = ref
			p.setNote(p.statusKey(p.runID), statusNote{p.conversation, ref})
		}
		// A post that may have arrived is not made again, since only one of the two could be deleted.
		p.givenUp = err != nil && (!isRefused(err) || isPermanent(err))
	}
	if p.nextCard = time.Now().Add(editInterval); err == nil || isPermanent(err) {
		p.shown = card
	}
}

func (p *progress) showTyping(running context.Context) {
	if typist, ok := p.options.Transport.(Typist); ok && !time.Now().Before(p.nextTyping) {
		p.nextTyping = time.Now().Add(typingInterval)
		_ = p.call(p.conversation, func(ctx context.Context) error { // only a courtesy
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(running, cancel)()
			return typist.Typing(ctx, p.conversation)
		})
	}
}

func (p *progress) react(stage Stage) {
	if reactor, ok := p.options.Transport.(Reactor); ok && p.messageID != "" {
		// Only a courtesy, which a chat may have switched off.
		_ = p.call(p.conversation, func(ctx context.Context) error { return reactor.React(ctx, p.conversation, p.messageID, stage) })
	}
}
