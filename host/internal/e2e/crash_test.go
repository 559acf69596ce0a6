package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// Of the thirty requests, ten are killed before their command, ten inside it, and ten after it.
func TestSIGKILLLosesNothingAndRepeatsNothing(t *testing.T) {
	var killed atomic.Bool
	var heldAtModel atomic.Int32
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		name := lastLine(req.Messages[0])
		hasResult := req.Last().Role == event.Tool
		switch {
		case !killed.Load() && (hasResult || strings.HasPrefix(name, "before")):
			heldAtModel.Add(1)
			return fakemodel.Reply{Hang: true}
		case hasResult:
			return fakemodel.Reply{Text: req.Last().Text}
		case strings.HasPrefix(name, "inside"):
			return bash("echo " + name + " >> log; sleep 600")
		}
		return bash("echo " + name + " | tee -a log")
	})
	f := newFolder(t).withModel(model, "")
	first := f.start()
	names := map[string]string{}
	for i := range 30 {
		name := fmt.Sprint([]string{"before", "inside", "after"}[i%3], i)
		accepted := first.post(fmt.Sprintf(`{"text": %q, "mode": "async"}`, name))
		if accepted.code != 202 {
			t.Fatalf("reply = %+v", accepted)
		}
		names[accepted.RequestID] = name
	}
	eventually(t, "all thirty to be in flight", func() bool { return heldAtModel.Load() == 20 && len(strings.Fields(f.read("log"))) == 20 })
	must(0, first.Process.Kill())
	_ = first.Wait()
	killed.Store(true)

	f.start()
	eventually(t, "all thirty to end", func() bool {
		return !slices.ContainsFunc(f.runs(), func(run event.Run) bool { return !run.Status.Ended() })
	})
	ran := strings.Fields(f.read("log"))
	runs := f.runs()
	if len(runs) != 30 || len(ran) != 30 {
		t.Errorf("%d runs, and the commands that ran are %v", len(runs), ran)
	}
	for _, run := range runs {
		name, want := names[run.ID], names[run.ID]
		if strings.HasPrefix(name, "inside") {
			want = "interrupted, outcome unknown"
		}
		shown, _ := f.run(0, "runs", "show", run.ID, "--json")
		expectText(t, shown, `"text":"`+want)
		if run.Status != event.Succeeded || run.Resumes != 1 || !slices.Contains(ran, name) {
			t.Errorf("%s: %+v", name, run)
		}
	}
	audit, _ := f.run(0, "runs", "audit")
	if unknown := strings.Count(audit, "outcome_unknown"); unknown != 10 {
		t.Errorf("the audit found %d unknown outcomes", unknown)
	}
}

// The state folder is a small tmpfs in a namespace of the host's own, which the test fills through /proc.
func TestFullDiskGivesAClearErrorAndLeavesTheConversationUsable(t *testing.T) {
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		t.Skip("needs unshare and user namespaces, to mount a small disk")
	}
	asked, answer := make(chan struct{}), make(chan struct{})
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		switch lastLine(req.Last()) {
		case "in flight":
			close(asked)
			return fakemodel.Reply{Text: strings.Repeat("a long answer ", 2000), Until: answer}
		default:
			return echo(req)
		}
	})
	f := newFolder(t).withModel(model, "")
	must(0, os.Mkdir(filepath.Join(f.dir, ".mono-agent"), 0o700))
	// The shell stays, because the host closes its own /proc entry to other processes.
	host := f.serve(f.program("unshare", "-Urmpf", "--kill-child", "sh", "-c", `mount -t tmpfs -o size=2m tmpfs .mono-agent && "$0" start -f`, binarytest.Path(t)))
	filler := filepath.Join("/proc", strconv.Itoa(host.Process.Pid), "cwd", ".mono-agent", "filler")
	say := func(text string) reply { return host.post(fmt.Sprintf(`{"conversationId": "c", "text": %q}`, text)) }

	expectText(t, say("first").Text, "echo first")
	inFlight := make(chan reply)
	go func() { inFlight <- say("in flight") }()
	<-asked
	if err := os.WriteFile(filler, make([]byte, 4<<20), 0o600); err == nil || !strings.Contains(err.Error(), "no space") {
		t.Fatalf("filling the disk: %v", err)
	}
	close(answer)
	for code, failed := range map[int]reply{500: <-inFlight, 507: say("refused")} {
		if expectText(t, failed.Error, "is full; free some space"); failed.code != code {
			t.Errorf("reply = %+v, want %d", failed, code)
		}
	}

	must(0, os.Remove(filler))
	expectText(t, say("again").Text, "echo again")
	requests := model.Requests()
	expectText(t, string(requests[len(requests)-1].Body), "echo first", "storage failure")
}
