package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

const workerAgent = `"subagents": {"enabled": true, "maxConcurrent": 2, "definitions": [{"name": "worker", "prompt": "Do chores.", "allowedTools": ["Bash"]}]},`

func isChild(req fakemodel.Request) bool { return strings.Contains(req.System, "Do chores.") }

func delegating(arguments string) fakemodel.Reply {
	call := fakemodel.Call("Agent", arguments)
	call.ID = "call_0"
	return fakemodel.Reply{ToolCalls: []event.ToolCall{call}}
}

// viaWorker has one child write a line to the log, and passes its result on.
func viaWorker(req fakemodel.Request) fakemodel.Reply {
	switch {
	case req.Last().Role == event.Tool:
		return fakemodel.Reply{Text: "result: " + req.Last().Text}
	case isChild(req):
		return bash("echo ran | tee -a log")
	}
	return delegating(`{"name": "worker", "prompt": "keep a log"}`)
}

// fourChildren holds the child "past" at the model until the host has been killed.
func fourChildren(killed, atModel *atomic.Bool) fakemodel.Script {
	return func(req fakemodel.Request) fakemodel.Reply {
		task, hasResult := lastLine(req.Messages[0]), req.Last().Role == event.Tool
		switch {
		case !isChild(req) && len(req.Messages) == 1:
			return delegating(`{"name": "worker", "prompt": "ended"}`)
		case !isChild(req) && len(req.Messages) == 3:
			return delegating(`{"name": "worker", "jobs": [{"prompt": "inside"}, {"prompt": "past"}, {"prompt": "queued"}]}`)
		case hasResult && task == "past" && !killed.Load():
			atModel.Store(true)
			return fakemodel.Reply{Hang: true}
		case hasResult || !isChild(req):
			return fakemodel.Reply{Text: req.Last().Text}
		case task == "inside":
			return bash("echo inside >> log; sleep 600")
		}
		return bash("echo " + task + " | tee -a log")
	}
}

// At the kill one child has ended, one is inside its command, one is past it, and one has not begun.
func TestSubagentsGoOnAfterSIGKILL(t *testing.T) {
	for _, next := range []string{"service", "local"} {
		t.Run(next, func(t *testing.T) {
			var killed, atModel atomic.Bool
			model := fakemodel.Chat(t, fourChildren(&killed, &atModel))
			f := newFolder(t).withModel(model, workerAgent)
			first := f.command("ask", "--conversation", "chores", "go")
			must(0, first.Start())
			eventually(t, "the children to be in flight", func() bool { return atModel.Load() && strings.Contains(f.read("log"), "inside") })
			must(0, first.Process.Kill())
			_ = first.Wait()
			killed.Store(true)

			if next == "local" {
				f.run(0, "ask", "--conversation", "chores", "and now?")
			} else {
				f.start()
			}
			eventually(t, "every run to end", func() bool {
				return !slices.ContainsFunc(f.runs(), func(run event.Run) bool { return !run.Status.Ended() })
			})
			if ran := slices.Sorted(strings.FieldsSeq(f.read("log"))); fmt.Sprint(ran) != "[ended inside past queued]" {
				t.Errorf("the commands that ran are %v", ran)
			}
			runs := f.runs()
			parent, resumes := runs[len(runs)-1], map[string]int{}
			for _, run := range runs {
				if run.Channel == event.Subagent && run.Status == event.Succeeded {
					resumes[run.Preview] += 1 + run.Resumes
				}
			}
			if fmt.Sprint(resumes) != "map[ended:1 inside:2 past:2 queued:1]" {
				t.Errorf("runs = %+v", runs)
			}
			shown, _ := f.run(0, "runs", "show", parent.ID, "--json")
			expectText(t, shown, `[Job 1, worker: succeeded]\ninterrupted, outcome unknown`, `[Job 2, worker: succeeded]\npast`, `[Job 3, worker: succeeded]\nqueued`)
			if n := strings.Count(shown, `"subagent.started"`); n != 4 || parent.Status != event.Succeeded {
				t.Errorf("the parent is %s, with %d children", parent.Status, n)
			}
		})
	}
}

func TestSubagentAsksOnTheTerminalOfAsk(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, viaWorker), workerAgent+askFirst)
	term := f.onTerminal("ask", "go")
	term.await(t, "the subagent worker")
	term.await(t, "Allow it?")
	must(term.WriteString("yes\n"))
	term.await(t, "result: result: ran")
	must(0, term.command.Wait())
}

func TestSubagentAsksOnlyItsParentsSenderInAChat(t *testing.T) {
	telegram := telegramtest.New(t)
	f := newFolder(t).withModel(fakemodel.Chat(t, viaWorker), workerAgent+askFirst+
		fmt.Sprintf(`"tools": {"allowedInGroups": ["Bash"]}, "telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [-4]},`, telegram.URL))
	f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
	first := f.start()
	telegram.Say(models.Message{Chat: telegramtest.Group(-4), From: telegramtest.Person(1), Text: "go"})
	shown := func(text string) (found telegramtest.Message) {
		eventually(t, text, func() bool {
			return slices.ContainsFunc(telegram.Messages(-4), func(m telegramtest.Message) bool {
				found = m
				return strings.Contains(m.Text, text)
			})
		})
		return found
	}
	card := shown("the subagent worker")
	allow := card.Buttons[0][0].CallbackData
	press := telegram.Press(2, card, allow)
	eventually(t, "someone else's press to be answered", func() bool {
		_, answered := telegram.Notice(press)
		return answered
	})
	if notice, _ := telegram.Notice(press); !strings.Contains(notice, "Only") || f.read("log") != "" {
		t.Fatalf("someone else was told %q, and the log is %q", notice, f.read("log"))
	}
	must(0, first.Process.Kill())
	_ = first.Wait()
	f.start()
	telegram.Press(1, card, allow)
	if shown("result: result: ran"); f.read("log") != "ran\n" {
		t.Errorf("log = %q", f.read("log"))
	}
}

func TestSubagentAsksInTheTerminal(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, viaWorker), workerAgent+askFirst)
	f.start()
	s := f.onScreen(100, 30, "tui")
	s.see("is ready")
	s.send("go")
	s.see("subagent worker", "echo ran")
	s.agree("Allow Bash?", "Allow once")
	s.see("result: result: ran")
}
