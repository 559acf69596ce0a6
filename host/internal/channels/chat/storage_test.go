package chat_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/store"
)

func replyWithPong(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "pong"} }

func TestDamagedHistoryIsReportedToItsChatAndAcknowledged(t *testing.T) {
	const pageSize = 4096
	r := newRoom(t, replyWithPong, "")
	receiveText := func(conversationID, key, text string) {
		must(0, r.Receive(t.Context(), chat.Message{ConversationID: conversationID, Key: key, Text: text, From: ada}))
	}
	receiveText("room:1", "a", strings.Repeat("MARKER ", 3000))
	r.see("send pong")
	r.stopHost()
	path := filepath.Join(r.cfg.StateDir(), store.FileName)
	data := must(os.ReadFile(path))
	marker := bytes.Repeat([]byte("MARKER "), 580)
	for offset := bytes.Index(data, marker); offset >= 0; offset = bytes.Index(data, marker) {
		clear(data[offset/pageSize*pageSize:][:pageSize])
	}
	must(0, os.WriteFile(path, data, 0o600))
	r.startHost()

	receiveText("room:1", "b", "/new")
	r.see("send I did not take this message")
	receiveText("room:2", "c", "/about")
	r.see("send A helpful bot")
}

func TestChatIsNotifiedOnceOfAMessageThatCannotBeRecorded(t *testing.T) {
	r := newRoom(t, replyWithPong, "")
	db := must(sql.Open("sqlite3", filepath.Join(r.cfg.StateDir(), store.FileName)))
	defer db.Close()
	must(db.Exec(`CREATE TRIGGER fail BEFORE INSERT ON runs BEGIN SELECT RAISE(ABORT, 'no space'); END`))
	message := chat.Message{ConversationID: "room:1", Key: "a", Text: "ping", From: ada}
	for range 3 {
		if err := r.Receive(t.Context(), message); !errors.Is(err, channel.ErrStorage) {
			t.Fatalf("Receive() error = %v, expected ErrStorage", err)
		}
	}
	r.see("post I cannot take messages")
	must(db.Exec(`DROP TRIGGER fail`))
	must(0, r.Receive(t.Context(), message))
	r.see("send pong")
	if count := r.count("post I cannot take messages"); count != 1 {
		t.Errorf("the chat got %d notices, expected 1", count)
	}
}
