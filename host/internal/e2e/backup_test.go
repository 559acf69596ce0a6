package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// restore unpacks a backup as docs/ledger.md says to.
func restore(t *testing.T, archive string) folder {
	f := newFolder(t)
	must(f.program("tar", "-xzf", archive, "--strip-components=1").Output())
	return f
}

func (f folder) awaitQuiet() []event.Run {
	var runs []event.Run
	eventually(f.t, "every run to end and be delivered", func() bool {
		runs = f.runs()
		return !slices.ContainsFunc(runs, func(run event.Run) bool { return run.Delivery == event.DeliveryPending })
	})
	return runs
}

// cratesInHistory continues a conversation, and returns what the earlier answers that the model is shown were about.
func cratesInHistory(host server, model *fakemodel.Server, conversation string) (crates []string) {
	host.post(fmt.Sprintf(`{"conversationId": %q, "text": "more"}`, conversation))
	requests := model.Requests()
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == event.Assistant {
			crates = append(crates, regexp.MustCompile(`crate\w+`).FindString(message.Text))
		}
	}
	return crates
}

func TestABackupTakenUnderLoadRestores(t *testing.T) {
	const talkers = 4
	var restored, held atomic.Bool
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		switch {
		case req.Last().Role == event.Tool:
			held.Store(true)
			return fakemodel.Reply{Text: "The command has been run.", Hang: !restored.Load()}
		case lastLine(req.Last()) == "work":
			return bash("echo ran >> log")
		}
		return fakemodel.Reply{Text: "I have counted the pears in " + lastLine(req.Last())}
	})
	f := newFolder(t).withModel(model, `"memory": {"writeMode": "append-host-summary"},`)
	host := f.start()
	unfinished := host.post(`{"text": "work", "mode": "async"}`).RequestID
	eventually(t, "the command to have run", held.Load)

	crate := func(talker, turn int) string { return fmt.Sprintf("crate%dx%03d", talker, turn) }
	var answered [talkers]atomic.Int32
	var stop atomic.Bool
	var load sync.WaitGroup
	for talker := range talkers {
		load.Go(func() {
			for turn := 0; !stop.Load(); turn++ {
				if got := host.post(fmt.Sprintf(`{"conversationId": "c%d", "text": %q}`, talker, crate(talker, turn))); got.code != 200 {
					t.Errorf("during the backup: %+v", got)
				}
				answered[talker].Add(1)
			}
		})
	}
	var before [talkers]int
	for talker := range talkers {
		eventually(t, "some history", func() bool { before[talker] = int(answered[talker].Load()); return before[talker] >= 5 })
	}
	archive := filepath.Join(t.TempDir(), "agent.tar.gz")
	f.run(0, "backup", "--out", archive)
	stop.Store(true)
	load.Wait()
	must(0, host.Process.Kill())

	restored.Store(true)
	copied := restore(t, archive)
	host = copied.start()
	runs := copied.awaitQuiet()
	copied.run(0, "runs", "audit")
	var notes strings.Builder
	for _, day := range must(filepath.Glob(filepath.Join(copied.dir, ".mono-agent/memory/daily/*.md"))) {
		notes.Write(must(os.ReadFile(day)))
	}
	turns := map[string]int{}
	for _, run := range runs {
		turns[run.ConversationID]++
		if run.Status != event.Succeeded || run.ID == unfinished && run.Resumes != 1 {
			t.Errorf("run = %+v", run)
		}
	}
	if copied.read("log") != "" {
		t.Error("a command that had ended before the backup ran again")
	}
	for talker := range talkers {
		conversation := fmt.Sprint("c", talker)
		history := cratesInHistory(host, model, conversation)
		var want []string
		for turn := range max(before[talker], turns[conversation]) {
			want = append(want, crate(talker, turn))
			if count := strings.Count(notes.String(), crate(talker, turn)); count != 1 {
				t.Errorf("memory has %s %d times", crate(talker, turn), count)
			}
		}
		if !slices.Equal(history, want) {
			t.Errorf("the history of %s is %v, want %v", conversation, history, want)
		}
	}
	var found struct{ Hits []struct{ Text string } }
	out, _ := copied.run(0, "memory", "search", crate(2, 3), "--json")
	if must(0, json.Unmarshal([]byte(out), &found)); len(found.Hits) == 0 || !strings.Contains(found.Hits[0].Text, crate(2, 3)) {
		t.Errorf("search = %s", out)
	}
	copied.run(0, "memory", "audit", "--strict")
}
