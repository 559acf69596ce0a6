package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

func (f folder) ticks(job string) []client.CronTick {
	var history struct{ Ticks []client.CronTick }
	out, _ := f.run(0, "cron", "history", job, "--json")
	must(0, json.Unmarshal([]byte(out), &history))
	return history.Ticks
}

// backdate makes it look as if the jobs had last been seen three days ago, since the binary's clock cannot be moved.
func (f folder) backdate() {
	ledger := must(store.Open(filepath.Join(f.dir, ".mono-agent"), store.Options{}))
	defer ledger.Close()
	for _, key := range must(ledger.NoteKeys("cron/job/")) {
		var note map[string]any
		must(ledger.Note(key, &note))
		note["through"] = time.Now().Add(-72 * time.Hour)
		must(0, ledger.SetNote(key, note))
	}
}

// One job is killed after its tool call, and the other inside its when command.
func TestSIGKILLLeavesEachTickInTheLedgerOnce(t *testing.T) {
	var killed, held atomic.Bool
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role != event.Tool {
			return bash("echo ran >> log")
		}
		held.Store(true)
		return fakemodel.Reply{Text: "done", Hang: !killed.Load()}
	})
	f := newFolder(t).withModel(model, "")
	daily := "---\nexpression: " + time.Now().UTC().Add(-6*time.Hour).Format("04 15") + " * * *\n"
	must(0, os.Mkdir(filepath.Join(f.dir, "cron"), 0o700))
	f.write("cron/report.md", daily+"---\nReport.")
	f.write("cron/poll.md", daily+"when: echo checked >> checks; sleep 600\n---\nPoll.")
	kill := func(host server) {
		must(0, host.Process.Kill())
		_ = host.Wait()
	}
	kill(f.start())
	f.backdate()

	second := f.start()
	eventually(t, "both jobs to be in flight", func() bool { return held.Load() && f.read("checks") != "" })
	kill(second)
	killed.Store(true)

	f.start()
	eventually(t, "every run to end", func() bool {
		return !slices.ContainsFunc(f.runs(), func(run event.Run) bool { return !run.Status.Ended() })
	})
	for job, outcome := range map[string]string{"report": "succeeded", "poll": "interrupted"} {
		ticks := f.ticks(job)
		if len(ticks) != 2 || ticks[0].Outcome != outcome || ticks[1].Outcome != client.CronMissed || ticks[1].Ticks != 2 {
			t.Errorf("%s: %+v", job, ticks)
		}
	}
	if ran := f.read("log") + f.read("checks"); ran != "ran\nchecked\n" {
		t.Errorf("the commands wrote %q", ran)
	}
}

func TestCronRunSaysWhenItsAnswerDidNotArrive(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{Text: "news"})), "")
	must(0, os.Mkdir(filepath.Join(f.dir, "cron"), 0o700))
	f.write("cron/digest.md", "---\nexpression: 0 8 * * *\nenabled: false\nnotify: true\nnotifyConversationId: telegram:99\n---\nReport.")
	f.start()
	_, warning := f.run(0, "cron", "run", "digest")
	expectText(t, warning, "its chat")
	ticks, _ := f.run(0, "cron", "history")
	expectText(t, ticks, " UTC")
}
