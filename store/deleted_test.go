package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestDeletedLedgerRefusesNewRunsAndIsRestored(t *testing.T) {
	for _, name := range []string{".", FileName, FileName + "-wal"} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			l.reopen()
			l.run("acknowledged", "chat")
			must(0, os.RemoveAll(filepath.Join(l.dir, name)))
			if _, err := l.Accept(event.Request{ID: "refused", ConversationID: "chat"}, "chat"); !errors.Is(err, ErrUnlinked) || l.InPlace() {
				t.Fatalf("Accept() error = %v, expected ErrUnlinked", err)
			}
			must(l.Append(Entry{RunID: "acknowledged", Facts: []event.Fact{succeeded}}))
			must(l.RestoreDeleted())
			l.reopen()
			if l.ids() != "acknowledged" || must(l.Run("acknowledged")).Text != "done" {
				t.Errorf("runs = %q, expected the acknowledged one with its answer", l.ids())
			}
		})
	}
}

func TestRestoreDeletedRecreatesNeitherAMovedLedgerNorADeletedAgent(t *testing.T) {
	for name, remove := range map[string]func(dir string) error{
		"moved":          func(dir string) error { return os.Rename(dir, dir+"-moved") },
		"parent deleted": func(dir string) error { return os.RemoveAll(filepath.Dir(dir)) },
	} {
		l := newLedger(t)
		must(0, remove(l.dir))
		if path := must(l.RestoreDeleted()); path != "" {
			t.Errorf("%s: RestoreDeleted() wrote %s", name, path)
		}
	}
}

func TestRestoreDeletedDoesNotReplaceAnotherHostsLedger(t *testing.T) {
	l := newLedger(t)
	l.run("old", "chat")
	must(0, os.RemoveAll(l.dir))
	second := &testLedger{dir: l.dir}
	second.reopen()
	defer func() { second.Close() }()
	second.run("new", "chat")
	path := must(l.RestoreDeleted())
	if second.reopen(); filepath.Base(path) == FileName || must(os.Stat(path)).Size() == 0 || second.ids() != "new" {
		t.Errorf("RestoreDeleted() wrote %s, and the second ledger has %q", path, second.ids())
	}
}
