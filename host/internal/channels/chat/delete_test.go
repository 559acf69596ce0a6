package chat_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/store"
)

func TestDeleteNeedsConfirmationAndInAGroupAnOwner(t *testing.T) {
	for name, test := range map[string]struct {
		group, isOwner, expectDeleted bool
		command, expectedReply        string
	}{
		"unconfirmed":  {command: "/delete", expectedReply: "This permanently deletes"},
		"private chat": {command: "/delete confirm", expectDeleted: true, expectedReply: "Deleted."},
		"group member": {command: "/delete confirm", group: true, expectedReply: "Only my owner"},
		"group owner":  {command: "/delete confirm", group: true, isOwner: true, expectDeleted: true, expectedReply: "Deleted."},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoom(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Noted."} }, `"mode": "default"`)
			cfg := *r.cfg
			if test.isOwner {
				cfg.Agent.Owners = []string{ada.ID}
			}
			r.Core.Stop(t.Context())
			r.Core = chat.Start(chat.Options{Name: "room", Agent: r.agent, Transport: r,
				Config: func() *config.Config { return &cfg }, Log: slog.New(slog.DiscardHandler), Redact: strings.Clone, Now: time.Now, Deleter: r.host.Client()})
			r.receive(chat.Message{Text: "private text", Group: test.group})
			r.see("send Noted.")
			r.receive(chat.Message{Text: test.command, Group: test.group})
			r.see("send " + test.expectedReply)
			// The service redelivers the first message.
			must(0, r.Receive(t.Context(), chat.Message{Key: "1", ConversationID: "room:1", From: ada, Text: "private text", Group: test.group}))

			ledger := must(store.OpenReader(cfg.StateDir()))
			defer ledger.Close()
			isRetained := slices.ContainsFunc(must(ledger.Runs(store.RunFilter{})), func(run event.Run) bool { return run.Preview == "private text" })
			if isRetained == test.expectDeleted {
				t.Errorf("retained = %v", isRetained)
			}
		})
	}
}
