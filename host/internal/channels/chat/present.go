package chat

import (
	"reflect"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// restoredCards is what an earlier Core left on the screen. Of a form's last card that is not known, so it is written anew.
func (p *prompt) restoredCards() []Card {
	shown := make([]Card, len(p.Refs))
	copy(shown, p.cards())
	if _, isForm := p.Asked.Fact.(event.FormAsked); isForm && len(shown) > 0 {
		shown[len(shown)-1] = Card{}
	}
	return shown
}

// present keeps a prompt's cards as its state wants them, until it has ended and they say so.
func (c *Core) present(p *prompt, shown []Card) {
	for failures := 0; ; {
		c.mu.Lock()
		wanted, ended, open := p.cards(), p.outcome != "", p.open
		c.mu.Unlock()
		err := c.rewrite(p, shown, wanted)
		if ended && (err == nil || failures >= maxTidyTries) {
			break
		}
		// An old card that cannot be rewritten now does not hold up the next question.
		if !ended && open && len(shown) < len(wanted) {
			postErr := c.postNext(p, wanted[len(shown)], len(shown) == len(wanted)-1)
			if postErr == nil {
				shown, failures = append(shown, wanted[len(shown)]), 0
				continue
			}
			err = postErr
		}
		var retry <-chan time.Time
		if err != nil {
			if failures == 0 {
				c.warn("cannot show a card, and will try again", err)
			}
			retry = time.After(retryPolicy.ComputeDelay(failures))
			failures++
		}
		select {
		case <-p.changed:
		case <-retry:
		case <-c.life.Done():
			return
		}
	}
	c.setNote(c.promptKey(p.id), nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.prompts, p.id)
}

// rewrite edits the cards that differ, and updates shown.
func (c *Core) rewrite(p *prompt, shown, wanted []Card) error {
	for i := range min(len(shown), len(wanted)) {
		if reflect.DeepEqual(shown[i], wanted[i]) {
			continue
		}
		if err := c.edit(p.Conversation, p.Refs[i], wanted[i]); err != nil && !isPermanent(err) {
			return err
		}
		shown[i] = wanted[i]
	}
	return nil
}

// postNext records its doubt before it posts, so that a card which may be a repeat says so, even after a crash.
func (c *Core) postNext(p *prompt, card Card, last bool) error {
	doubted := p.InDoubt
	if doubted {
		card.Text = RepeatNotice + "\n" + card.Text
	}
	c.record(p, func() { p.InDoubt, p.inSight = true, last })
	ref, err := c.post(p.Conversation, card)
	switch {
	case err == nil:
		c.record(p, func() { p.Refs, p.InDoubt = append(p.Refs, ref), false })
	case isRefused(err) && !doubted:
		c.record(p, func() { p.InDoubt, p.inSight = false, false })
	}
	return err
}

func (c *Core) record(p *prompt, change func()) {
	c.mu.Lock()
	change()
	note := p.promptNote
	c.mu.Unlock()
	c.setNote(c.promptKey(p.id), note)
}
