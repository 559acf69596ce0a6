package e2e

import (
	"bytes"
	"database/sql"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

var keepReleased = flag.Bool("released", false, "write this version's folder in testdata/released")

// It runs without the flag too, so that it still works on the day of the next release.
func TestWriteReleasedFolder(t *testing.T) {
	var hang, held atomic.Bool
	bot, model := telegramtest.New(t), fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		if hang.Load() && req.Last().Role == event.Tool {
			held.Store(true)
			return fakemodel.Reply{Hang: true}
		}
		return releasedScript(req)
	})
	f := newFolder(t)
	f.dir = filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "orchard")
	must(0, os.MkdirAll(filepath.Join(f.dir, "cron"), 0o700))
	f.write(".env", releasedEnv(model, bot))
	f.write("IDENTITY.md", "You keep the books of an orchard.\n")
	f.write("cron/frost.md", "---\nexpression: 0 5 1 1 *\n---\nIs there frost?\n")
	f.write("mono-agent.config.json", fmt.Sprintf(`{
  "runtime": { "model": "fake:m" },
  "permissions": { "mode": "default" },
  "memory": { "writeMode": "append-host-summary" },
  "webhook": { "enabled": true },
  "telegram": { "enabled": true, "allowedChatIds": ["%d"] }
}
`, releasedChat))
	bot.Inject(func(call telegramtest.Call) telegramtest.Fault {
		if call.Method == "sendMessage" {
			return telegramtest.Fault{Code: 502}
		}
		return telegramtest.Fault{}
	})
	running := f.start()
	f.run(0, "cron", "disable", "frost")
	f.run(0, "ask", "--conversation", "books", "The quince tree stands by the north wall.")
	term := f.onTerminal("ask", "--conversation", "books", "tally the crates")
	term.await(t, "Allow it?")
	must(term.WriteString("always\n"))
	must(0, term.command.Wait())
	bot.Say(models.Message{Chat: telegramtest.Private(releasedChat), Text: "When is the harvest?"})
	eventually(t, "the answer to wait in the outbox", func() bool { return f.runs()[0].Channel == "telegram" && f.runs()[0].Status.Ended() })
	hang.Store(true)
	running.post(`{"text": "tally the barrels", "mode": "async"}`)
	eventually(t, "a run to be unfinished", held.Load)

	archive, release := filepath.Join(t.TempDir(), "agent.tar.gz"), t.TempDir()
	f.run(0, "backup", "--out", archive)
	must(0, running.Process.Kill())
	copied := filepath.Join(release, "orchard")
	must(0, os.Rename(restore(t, archive).dir, copied))
	must(0, os.WriteFile(filepath.Join(release, "taken.txt"), []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), 0o644))
	replaceInLedger(filepath.Join(copied, ".mono-agent", "agent.db"), f.dir, "/agents/orchard")
	expectNowhere(t, copied, t.Name(), telegramtest.Token, "127.0.0.1")

	openReleased(t, release)
	if *keepReleased && !t.Failed() {
		version, _, _ := strings.Cut(host.Version, "-")
		must(0, os.RemoveAll(filepath.Join(releasedDir, version)))
		must(0, os.CopyFS(filepath.Join(releasedDir, version), os.DirFS(release)))
	}
}

func replaceInLedger(path, old, with string) {
	db := must(sql.Open("sqlite3", path))
	defer db.Close()
	for table, column := range map[string]string{"events": "data", "prefixes": "body", "inbox": "request"} {
		must(db.Exec(fmt.Sprintf("UPDATE %s SET %s = replace(%[2]s, ?, ?)", table, column), old, with))
	}
	must(db.Exec("VACUUM; PRAGMA journal_mode = WAL")) // as a host leaves it
}

func expectNowhere(t *testing.T, dir string, texts ...string) {
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		for _, text := range texts {
			if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(text)) {
				t.Errorf("%s holds %q", path, text)
			}
		}
		return err
	}))
}
