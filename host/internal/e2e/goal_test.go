package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// goalScript adds a line to the log in each turn. While held is set, it hangs at the end of the second.
func goalScript(held *atomic.Bool) fakemodel.Script {
	return func(req fakemodel.Request) fakemodel.Reply {
		turn := 0
		for _, message := range req.Messages {
			if message.Role == event.User {
				turn++
			}
		}
		if req.Last().Role != event.Tool {
			return bash(fmt.Sprintf("echo %d >> log", turn))
		}
		return fakemodel.Reply{Text: fmt.Sprintf("Wrote line %d.", turn), Hang: turn == 2 && held.Load()}
	}
}

func TestGoalGivesAskItsExitCode(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, goalScript(new(atomic.Bool))), "")
	out, notes := f.run(0, "ask", "--goal", "--check", "grep -q 2 log", "fill the log")
	if expectText(t, notes, "Goal achieved: every check passed after turn 2"); out != "Wrote line 2.\n" {
		t.Errorf("it printed %q", out)
	}
	var result struct {
		OK   bool
		Goal event.TaskReport
	}
	out, _ = f.run(1, "ask", "--goal", "--json", "--max-turns", "1", "--check", "grep -q 9 log", "fill the log")
	if must(0, json.Unmarshal([]byte(out), &result)); result.OK || result.Goal.State != "exhausted" || !strings.Contains(result.Goal.Text, "exit code 1") {
		t.Errorf("it printed %s", out)
	}
	_, notes = f.run(2, "ask", "--check", "true", "hello")
	expectText(t, notes, "--check needs --goal")
}

func TestGoalOnATerminalAsksInEachTurnAndIsCancelled(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, goalScript(new(atomic.Bool))), askFirst)
	s := f.onScreen(100, 40, "ask", "--goal", "--check", "grep -q 9 log", "fill the log")
	for turn := 1; turn <= 3; turn++ {
		s.until("the turn's question", func(text string) bool { return strings.Count(text, "Allow it?") == turn })
		if turn < 3 {
			s.keys("yes\r")
		}
	}
	s.keys(keyCtrlC)
	s.see("not passed yet: `grep -q 9 log`: exit code 1", "goal not reached (cancelled)")
	s.exit(1)
	if log := f.read("log"); log != "1\n2\n" {
		t.Errorf("the log is %q", log)
	}
}

func TestGoalSurvivesSIGKILLInACheckAndInATurn(t *testing.T) {
	t.Parallel()
	var held atomic.Bool
	held.Store(true)
	model := fakemodel.Chat(t, goalScript(&held))
	f := newFolder(t).withModel(model, "")
	host := f.start()
	kill := func() {
		must(0, host.Process.Kill())
		_ = host.Wait()
	}
	s := f.onScreen(100, 40, "ask", "--goal", "--check", "echo began > began; until [ -e go ]; do sleep 0.02; done; grep -q 3 log", "fill the log")
	eventually(t, "the first check", func() bool { return f.read("began") != "" })
	kill()
	s.see("it goes on when the agent starts again")
	s.exit(1)
	f.write("go", "")

	host = f.start()
	eventually(t, "the end of the second turn", func() bool { return len(model.Requests()) == 4 })
	expectText(t, model.Requests()[2].Last().Text, "stopped during these checks", "exit code 1")
	kill()
	held.Store(false)

	f.start()
	runs := f.runs()
	eventually(t, "the goal to be achieved", func() bool {
		shown, _ := f.run(0, "runs", "show", runs[len(runs)-1].ID, "--json")
		return strings.Contains(shown, "every check passed after turn 3")
	})
	if runs, log := f.runs(), f.read("log"); len(runs) != 3 || log != "1\n2\n3\n" {
		t.Errorf("%d runs wrote %q", len(runs), log)
	}
}

func TestGoalOfAKilledAskIsListedAndCancelledWithNoHost(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{Text: "Waiting."})), "")
	ask := f.command("ask", "--goal", "--check", "echo began > began; sleep 600", "wait for ever")
	must(0, ask.Start())
	eventually(t, "the check", func() bool { return f.read("began") != "" })
	must(0, ask.Process.Kill())
	_ = ask.Wait()

	var listed struct{ Tasks []event.Task }
	out, _ := f.run(0, "tasks", "list", "--json")
	if must(0, json.Unmarshal([]byte(out), &listed)); len(listed.Tasks) != 1 || listed.Tasks[0].State != "checking" {
		t.Fatal(out)
	}
	out, _ = f.run(0, "tasks", "cancel", listed.Tasks[0].ID[:7])
	expectText(t, out, "is cancelled")
	out, _ = f.run(0, "tasks", "get", listed.Tasks[0].ID)
	expectText(t, out, "cancelled", "wait for ever", "sleep 600")
}
