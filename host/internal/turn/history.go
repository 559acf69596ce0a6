package turn

import (
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/store"
)

// loadHistory reads the part of the conversation's history that this run may send.
func (t *turn) loadHistory() error {
	t.rewriteCount = t.Ledger.GetRewriteCount()
	events, err := t.Ledger.History(t.run.ConversationID)
	if err != nil {
		return err
	}
	t.history = prompt.History{}
	t.history.Add(events...)
	if t.Runtime.Session.Mode == "per-message" {
		t.history.DropToolUseBefore(t.run.ID)
	}
	if t.req.Fresh {
		t.history.KeepOnly(t.run.ID)
	}
	return nil
}

// reloadIfRewritten reads the history and the request text again if the ledger was rewritten after loadHistory,
// so that a forgotten fact reaches neither the next model call nor memory.
func (t *turn) reloadIfRewritten() error {
	if t.rewriteCount == t.Ledger.GetRewriteCount() {
		return nil
	}
	if err := t.loadHistory(); err != nil {
		return err
	}
	events, err := t.Ledger.Events(store.EventFilter{RunID: t.run.ID})
	for _, recorded := range events {
		switch fact := recorded.Fact.(type) {
		case event.Accepted:
			t.req.Text = fact.Request.Text
		case event.Recalled:
			t.history.Add(recorded)
		}
	}
	var reloaded progress
	reloaded.applyEvents(events)
	t.progress.intermediateTexts = reloaded.intermediateTexts
	return err
}
