package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

const pageSize = 4096

// zeroPagesContaining closes the ledger, overwrites every page that contains marker with zeros, and reopens it.
func (l *testLedger) zeroPagesContaining(marker string) {
	l.Close()
	l.Ledger = nil
	path := filepath.Join(l.dir, FileName)
	data := must(os.ReadFile(path))
	for offset := bytes.Index(data, []byte(marker)); offset >= 0; offset = bytes.Index(data, []byte(marker)) {
		clear(data[offset/pageSize*pageSize:][:pageSize])
	}
	must(0, os.WriteFile(path, data, 0o600))
	l.reopen()
}

func TestEveryConnectionHasTheSharedPragmas(t *testing.T) {
	l := newLedger(t)
	for name, db := range map[string]querier{"reader": l.db, "writer": l.writer.db} {
		for _, pragma := range []string{"fullfsync", "checkpoint_fullfsync", "secure_delete"} {
			if values := must(collect(db, "PRAGMA "+pragma, nil, scanValue[int])); values[0] != 1 {
				t.Errorf("%s: PRAGMA %s = %d, expected 1", name, pragma, values[0])
			}
		}
	}
}

func TestDamageIsSetByTheFirstCorruptRead(t *testing.T) {
	l := newLedger(t)
	l.run("a", "damaged", event.UserSaid{Text: strings.Repeat("MARKER ", 3000)}, succeeded)
	l.run("b", "intact", event.UserSaid{Text: "hello"}, succeeded)
	l.zeroPagesContaining(strings.Repeat("MARKER ", 550))
	if must(l.History("intact")); l.Damage() != nil {
		t.Fatalf("Damage() = %v before any corrupt read", l.Damage())
	}
	if _, err := l.History("damaged"); !errors.Is(err, ErrDamaged) {
		t.Fatalf("History() error = %v, expected ErrDamaged", err)
	}
	if err := l.Damage(); err == nil || !strings.Contains(err.Error(), "mono-agent runs salvage") {
		t.Fatalf("Damage() = %v, expected the salvage command", err)
	}
}

func TestDamagedPostAndRequestDoNotBlockOthers(t *testing.T) {
	l := newLedger(t)
	longText := strings.Repeat("MARKER ", 3000)
	for _, post := range []struct{ id, chat, text string }{{"a", "chat:1", longText}, {"b", "chat:1", "next"}, {"c", "chat:2", "other"}, {"d", "chat:2", "later"}} {
		must(l.Accept(event.Request{ID: post.id, ConversationID: post.chat, Channel: "chat", Text: post.text}, post.chat))
		must(l.Append(Entry{RunID: post.id, Post: &Post{Channel: "chat", ConversationID: post.chat, Text: post.text}}))
	}
	l.zeroPagesContaining(strings.Repeat("MARKER ", 580))
	if posts := must(l.NextPosts()); len(posts) != 2 || posts[0].Text != "next" || posts[1].Text != "other" {
		t.Errorf("NextPosts() = %+v, expected the posts next and other", posts)
	}
	if runs := must(l.Unfinished()); len(runs) != 3 || runs[0].Run.ID != "b" || l.Damage() == nil {
		t.Errorf("Unfinished() = %+v with Damage() = %v, expected runs b, c and d, and an error", runs, l.Damage())
	}
}

func TestZeroedLastOverflowPageIsDamage(t *testing.T) {
	l := newLedger(t)
	l.run("a", "chat", event.UserSaid{Text: strings.Repeat("text ", 3000) + "MARKER"}, succeeded)
	l.zeroPagesContaining("MARKER")
	if _, err := l.History("chat"); !errors.Is(err, ErrDamaged) || l.Damage() == nil {
		t.Errorf("History() error = %v, expected ErrDamaged", err)
	}
	if err := l.CheckIntegrity(t.Context()); !errors.Is(err, ErrDamaged) {
		t.Errorf("CheckIntegrity() = %v, expected ErrDamaged", err)
	}
}
