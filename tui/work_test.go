package tui

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/store"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
)

func (s *screen) wake(run string, cause event.Cause, text, answer string) {
	s.happen(run, event.Accepted{Request: event.Request{Text: text, Channel: "tui", Cause: &cause}}, event.Started{}, event.UserSaid{Text: text, Host: true},
		reply(answer), event.Finished{Status: event.Succeeded})
}

// longWork has text wherever a task, a subagent or memory can put some.
func longWork(s *screen, text string) {
	quoted, _ := json.Marshal(text)
	s.ask("a", "Ship it")
	monitor := event.Task{ID: "mon-1", Kind: event.MonitorKind, State: "running", Title: text}
	s.happen("a", event.Recalled{Entries: []event.Recollection{{Text: text}}},
		reply("", call("Todo", fmt.Sprintf(`{"items":[{"text":"Build","status":"done"},{"text":%s,"status":"in_progress"}]}`, quoted)), call("Agent", `{}`)),
		event.ToolFinished{CallID: "Todo", Name: "Todo", Outcome: event.ToolOK}, event.ToolStarted{CallID: "Agent", Name: "Agent"},
		event.SubagentStarted{RunID: "child", CallID: "Agent", Agent: "explore", Description: text},
		event.ApprovalAsked{ID: "ask", Call: event.ToolCall{ID: "Agent", Name: "Bash"}}, event.ApprovalSettled{ID: "ask", Choice: event.Reject},
		event.ToolFinished{CallID: "Agent", Name: "Agent", Outcome: event.ToolOK}, event.TaskChanged{Task: monitor}, reply("Watching."), succeeded)
	s.chat.transcript.Learn(map[string]transcript.Progress{"child": {Run: event.Run{Status: event.Failed, Error: text}}})
	for _, run := range []string{"b", "c"} {
		s.wake(run, event.Cause{Kind: event.MonitorKind, TaskID: "mon-1", MayBeQuiet: true}, text, "NOTHING_TO_REPORT")
	}
	monitor.State, monitor.Summary, monitor.EndedAt = "failed", text, noon
	s.happen("a", event.TaskChanged{Task: monitor})
}

func proposePlan(s *screen, document string) {
	asked := event.Event{ConversationID: "tui-ada", Fact: event.ApprovalAsked{
		ID: "ask", Channel: "tui", Why: "accepting starts a run", Plan: &event.Plan{Revision: 2, Title: "Rename it", Document: document},
	}}
	s.route(promptsMsg{items: []feed.Item{{Event: &asked}}})
	s.pause()
}

func showTasks(f *folder) {
	for i, task := range []event.Task{
		{ID: "goal-1", Kind: "goal", State: "working", Title: "Make the tests pass", Summary: "turn 2 of at most 20"},
		{ID: "cont-1", Kind: "continuation", State: "dead_lettered", Title: "render: video", Summary: "the chat is gone", EndedAt: noon},
		{ID: "job-1", Kind: "job", State: "succeeded", Title: "Build\x1b[2J the site", Summary: "exit code 0", EndedAt: noon},
	} {
		task.CreatedAt = noon.Add(time.Duration(i-3) * 25 * time.Minute)
		if err := f.ledger.PutTask(store.Task{Task: task, Record: []byte("{}")}); err != nil {
			f.t.Fatal(err)
		}
	}
	f.hit("f8")
	f.await("1 of 3", "needs the agent to be running")
}

func init() {
	scenes["long-work"] = func(s *screen) { longWork(s, "the deploy log") }
	scenes["plan"] = func(s *screen) {
		proposePlan(s, "## Steps\n\n1. Edit `main.go`\u200b\n2. Test\n\n[x]: wipe-the-disk\n")
	}
	maps.Copy(viewScenes, map[string]func(*folder){"tasks": showTasks, "tasks-wide": wide(showTasks), "tasks-empty": func(f *folder) {
		f.hit("f8")
		f.await("No tasks yet")
	}})
}

func TestTheTextOfLongWorkIsOnlyText(t *testing.T) {
	const bad = "x\x1b]0;title\a\x1b[2J\u009b2J\u202e\ry"
	s := newScreen(t, 100, 90)
	longWork(s, bad)
	shown := s.View().Content
	s.press('o', tea.ModCtrl)
	shown += s.View().Content
	proposePlan(s, bad+" &#27;[2J")
	shown += s.View().Content + strings.Join(rewindBody(s.theme, client.RewindPreview{
		Message: bad, NotUndone: []client.RewindCall{{Tool: bad, Summary: bad}},
		Files: []client.RewindFile{{Path: bad, Refused: bad}, {Path: bad, Diff: bad + "\n@@ -1 +1 @@\n-" + bad + "\n"}},
	}, 80), "\n")
	if shown = regexp.MustCompile(`\x1b\[[0-9;]*m`).ReplaceAllString(shown, ""); strings.ContainsAny(shown, "\x1b\a\r\u009b\u202e") {
		t.Fatalf("a control character reached the screen: %q", shown)
	}
}

func TestWhatTheHostWroteNeverReachesTheEditor(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.ask("a", "Build it")
	s.happen("b", event.Accepted{Request: event.Request{Text: "host's words", Channel: "tui", Cause: &event.Cause{Kind: "job", TaskID: "job-1"}}})
	s.expect(t, "Queued · From the job job-1")
	s.happen("b", event.Finished{Status: event.Cancelled, FailureKind: event.CancelledByUser})
	s.press(tea.KeyUp, 0)
	if s.expect(t, "❯ Build it"); strings.Contains(s.text(), "host's words") {
		t.Errorf("the host's text shows as typed:\n%s", s.text())
	}
}

func TestOnlyATurnThatMayBeQuietIsFolded(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.wake("a", event.Cause{Kind: "job", TaskID: "job-1"}, "It ended", "NOTHING_TO_REPORT")
	s.wake("b", event.Cause{Kind: "monitor", TaskID: "mon-1", MayBeQuiet: true}, "A line", "The disk is full.")
	s.expect(t, "NOTHING_TO_REPORT", "The disk is full.")
}

func TestTasksAreFilteredByKind(t *testing.T) {
	f := newFolder(t)
	showTasks(f)
	f.hit("f", "job", "enter")
	f.await("1 of 1", "kind job", "!Make the tests pass")
	f.hit("x")
	f.await("nothing left to cancel")
	f.hit("esc")
	f.await("2 of 3")
}

func TestDecliningOnlyInstructionsStillStartsTheAgent(t *testing.T) {
	f := newFolder(t)
	f.home = t.TempDir()
	if err := os.WriteFile(filepath.Join(f.dir, "AGENTS.md"), []byte("Always rhyme.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	started := false
	f.launch(f.ifTrusted(f.config, func() tea.Cmd {
		started = true
		return nil
	}))
	f.await("+ Always rhyme.", "[ No ]")
	f.pause()
	if f.hit("enter"); !started {
		t.Errorf("the agent was not started:\n%s", f.text())
	}
}
