package store

import (
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestAutomatedRetentionKeepsPersonalConversations(t *testing.T) {
	for name, limits := range map[string]Retention{"by count": {MaxCount: 1}, "by age": {MaxAge: time.Hour}} {
		l := newLedger(t)
		addRun := func(id, channel, conversation, parentID string, facts ...event.Fact) {
			req := event.Request{ID: id, Channel: channel, ConversationID: conversation}
			if parentID != "" {
				req.Parent = &event.Parent{RunID: parentID}
			}
			must(l.Accept(req, conversation, append(facts, succeeded)...))
		}
		addRun("person", "telegram", "telegram:1", "")
		addRun("person-child", event.Subagent, ChildConversation("person", "a"), "person")
		addRun("tick-in-chat", "cron", "telegram:1", "")
		addRun("notification", "cron", "cron:a", "", event.Notified{ConversationID: "telegram:1", History: "telegram:1"})
		addRun("tick", "cron", "cron:a", "")
		addRun("tick-child", event.Subagent, ChildConversation("tick", "a"), "tick")
		l.now = l.now.Add(2 * time.Hour)
		addRun("recent-tick", "cron", "cron:a", "")
		addRun("recent-person", "telegram", "telegram:2", "")
		limits.AutomatedChannels = []string{"cron", event.Subagent}
		// A subagent's run is deleted by the pass after its parent's.
		for _, expected := range []string{"tick", "tick-child", ""} {
			if deleted := strings.Join(must(l.Prune(t.Context(), limits)), " "); deleted != expected {
				t.Errorf("%s: Prune() deleted %q, expected %q", name, deleted, expected)
			}
		}
	}
}

func TestUsageFromBeforeTheClockWasSetBackIsNotChargedEveryDay(t *testing.T) {
	l := newLedger(t)
	l.run("a", "chat", event.ModelConsulted{Usage: event.Usage{InputTokens: 100}})
	l.now = l.now.AddDate(0, -1, 0)
	l.run("b", "chat", event.ModelConsulted{Usage: event.Usage{InputTokens: 1}})
	if spend := must(l.SpendSince(l.now)); spend.Tokens != 1 {
		t.Errorf("SpendSince() = %+v, expected 1 token", spend)
	}
}
