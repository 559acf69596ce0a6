package host_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

func writeCall(path, content string) string {
	return fmt.Sprintf(`Write {"file_path": %q, "content": %q}`, path, content)
}

func (a *agent) rewindTo(runID string) client.RewindResult {
	return must(a.Rewind(a.ctx, runID, must(a.RewindPreview(a.ctx, runID)).Token, client.RewindOptions{SkipRefused: true}))
}

func (a *agent) expectFiles(want map[string]string) {
	a.t.Helper()
	for name, content := range want {
		if got := a.read(name); got != content {
			a.t.Errorf("%s holds %.80q, want %.80q", name, got, content)
		}
	}
}

func refusedFiles(preview client.RewindPreview) map[string]string {
	refused := map[string]string{}
	for _, file := range preview.Files {
		if file.Refused != "" {
			refused[file.Path] = file.Refused
		}
	}
	return refused
}

func TestRewindRestoresFilesAndConversation(t *testing.T) {
	a := newAgent(t, obey, "")
	const original = "\ufeffone\r\ntwo\r\n"
	a.write("notes.txt", original)
	notes := filepath.Join(a.dir, "notes.txt")
	a.ask("c", "hello")
	edit := a.ask("c", `Edit {"file_path": "notes.txt", "old_string": "two", "new_string": "2"}`)
	a.ask("c", writeCall("notes.txt", "three\n"))
	create := a.ask("c", writeCall("new/deep/file.txt", "made\n"))
	sent := a.lastRequest()
	a.ask("c", `Bash {"command": "chmod 755 notes.txt; echo ran > marker"}`)
	a.ask("other", writeCall("other.txt", "theirs"))

	preview := must(a.RewindPreview(a.ctx, edit.ID))
	if len(preview.Turns) != 4 || len(preview.Files) != 2 || len(preview.NotUndone) != 1 || !preview.Files[0].Delete || !strings.HasPrefix(preview.Message, "Edit {") {
		t.Fatalf("preview: %+v", preview)
	}
	expectText(t, preview.Files[0].Diff, "-made")
	expectText(t, preview.Files[1].Diff, "old mode 0755\nnew mode 0600", "-three\n+one\n+two\n")
	expectText(t, preview.NotUndone[0].Summary, "echo ran > marker")
	a.expectFiles(map[string]string{"notes.txt": "three\n"})

	result := must(a.Rewind(a.ctx, edit.ID, preview.Token, client.RewindOptions{}))
	a.expectFiles(map[string]string{"notes.txt": original, "marker": "ran\n", "other.txt": "theirs"})
	if _, err := os.Stat(filepath.Join(a.dir, "new")); !errors.Is(err, fs.ErrNotExist) || must(os.Stat(notes)).Mode().Perm() != 0o600 {
		t.Errorf("the new folder or the new mode is still there: %v", err)
	}
	if again := must(a.Rewind(a.ctx, edit.ID, preview.Token, client.RewindOptions{})); !reflect.DeepEqual(again, result) {
		t.Errorf("a repeat gave %+v, and the first %+v", again, result)
	}
	if recorded := factsOf[event.Rewound](a, result.RunID); len(recorded) != 1 || len(recorded[0].Runs) != 4 || result.ConversationID != "c" {
		t.Errorf("recorded %+v in %s", recorded, result.ConversationID)
	}

	a.ask("c", "again")
	if got := transcript(a.lastRequest()); got != "user: hello | assistant: echo hello | user: again" {
		t.Errorf("the model saw %s", got)
	}
	expectText(t, a.lastRequest().Last().Text, "were not undone", "echo ran > marker")

	ledger := a.ledger()
	events := must(ledger.Events(store.EventFilter{RunID: create.ID}))
	events = slices.DeleteFunc(events, func(one event.Event) bool { _, is := one.Fact.(event.ModelReplied); return !is })
	if got := transcript(fakemodel.Request{Messages: must(replay.Sent(ledger, events[len(events)-1])).Messages}); got != transcript(sent) {
		t.Errorf("an undone reply replays as %s\nand was sent %s", got, transcript(sent))
	}
}

func TestRewindRefusesWhatChangedSince(t *testing.T) {
	a := newAgent(t, obey, "")
	for _, name := range []string{"byhand", "between", "gone", "link", "dir/file", "fine"} {
		a.write(name, "old")
	}
	a.write("large", strings.Repeat("x", 10<<20+1))
	first := a.ask("c", "hello")
	for _, name := range []string{"byhand", "between", "gone", "link", "dir/file", "fine", "large", "dir"} {
		a.ask("c", writeCall(name, "new"))
	}
	a.write("between", "mine")
	a.ask("c", writeCall("between", "newer"))
	stale := must(a.RewindPreview(a.ctx, first.ID))
	a.write("byhand", "mine")
	a.write("target", "new")
	must(0, os.Remove(filepath.Join(a.dir, "gone")))
	must(0, os.Remove(filepath.Join(a.dir, "link")))
	must(0, os.Symlink("target", filepath.Join(a.dir, "link")))
	must(0, os.Rename(filepath.Join(a.dir, "dir"), filepath.Join(a.dir, "moved")))
	must(0, os.Symlink("moved", filepath.Join(a.dir, "dir")))

	if _, err := a.Rewind(a.ctx, first.ID, stale.Token, client.RewindOptions{SkipRefused: true}); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("a stale preview gave %v", err)
	}
	preview := must(a.RewindPreview(a.ctx, first.ID))
	refused := refusedFiles(preview)
	want := map[string]string{"byhand": "changed since", "between": "between", "gone": "deleted", "link": "symbolic link", "dir/file": "symbolic link", "large": "10 MiB"}
	for name, why := range want {
		expectText(t, refused[name], why)
	}
	if _, err := a.Rewind(a.ctx, first.ID, preview.Token, client.RewindOptions{}); !errors.Is(err, channel.ErrInvalid) || len(refused) != len(want) {
		t.Errorf("with %v refused, the rewind gave %v", refused, err)
	}
	a.expectFiles(map[string]string{"fine": "new"})
	if result := a.rewindTo(first.ID); len(result.Left) != len(want) || !slices.Equal(result.Restored, []string{"fine"}) {
		t.Errorf("result: %+v", result)
	}
	a.expectFiles(map[string]string{"fine": "old", "byhand": "mine", "between": "newer", "target": "new", "moved/file": "new", "gone": ""})
}

func TestRewindWaitsForAnActiveRun(t *testing.T) {
	held := newHeldTool(tool.Execute)
	a := newAgent(t, obey, "", held)
	first := a.ask("c", writeCall("a", "new"))
	preview := must(a.RewindPreview(a.ctx, first.ID))
	live := a.send("c", "Held {}")
	receive(t, held.started)
	if _, err := a.Rewind(a.ctx, first.ID, preview.Token, client.RewindOptions{}); !errors.Is(err, channel.ErrBusy) {
		t.Errorf("with a run in progress: %v", err)
	}
	close(held.release)
	a.wait(live)
	if _, err := a.Rewind(a.ctx, first.ID, preview.Token, client.RewindOptions{}); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("with a turn that the preview did not show: %v", err)
	}
	if _, err := a.RewindPreview(a.ctx, "nope"); !errors.Is(err, channel.ErrNotFound) {
		t.Errorf("an unknown run: %v", err)
	}
	a.expectFiles(map[string]string{"a": "new"})
}

func TestRewindAgainAndAcrossACompaction(t *testing.T) {
	script := func(req fakemodel.Request) fakemodel.Reply {
		if len(req.Tools) == 0 {
			return fakemodel.Reply{Text: "THE SUMMARY"}
		}
		return obey(req)
	}
	a := newAgent(t, script, `"runtime": {"compaction": {"keepRecentTokens": 1, "minSavingsTokens": 1}}`)
	a.ask("c", "early "+strings.Repeat("words ", 3000))
	one := a.ask("c", writeCall("f", "1"))
	beforeOne := a.model.Requests()[1].Messages
	compact := request("c", "")
	compact.Compact = true
	a.wait(a.submit(compact))
	a.ask("c", "after")
	summarized := a.lastRequest().Messages
	expectText(t, summarized[0].Text, "THE SUMMARY")
	two := a.ask("c", writeCall("f", "2"))

	a.rewindTo(two.ID)
	a.expectFiles(map[string]string{"f": "1"})
	a.ask("c", writeCall("f", "3"))
	if got := a.lastRequest().Messages; !reflect.DeepEqual(got[:len(summarized)], summarized) || len(got) != len(summarized)+4 {
		t.Errorf("after a rewind to a summarized history the model saw %+v", got)
	}
	if _, err := a.RewindPreview(a.ctx, two.ID); !errors.Is(err, channel.ErrInvalid) {
		t.Errorf("a turn that is already undone: %v", err)
	}

	a.restart()
	if result := a.rewindTo(one.ID); len(result.Runs) != 4 || !slices.Equal(result.Restored, []string{"f"}) {
		t.Errorf("the second rewind: %+v", result)
	}
	a.ask("c", "last")
	if got := a.lastRequest().Messages; len(got) != 3 || !reflect.DeepEqual(got[:2], beforeOne[:2]) || a.read("f") != "" {
		t.Errorf("after a rewind past the compaction the model saw %.200s", transcript(a.lastRequest()))
	}
}

func TestRewindUndoesTheEditsOfSubagents(t *testing.T) {
	script := func(req fakemodel.Request) fakemodel.Reply {
		if last := req.Last(); last.Role == event.User && lastLine(last) == "delegate" {
			return calling("Agent", fmt.Sprintf(`{"name": "scribe", "prompt": %q}`, writeCall("f", "child")))
		}
		return obey(req)
	}
	a := newAgent(t, script, `"subagents": {"enabled": true, "definitions": [{"name": "scribe", "description": "Writes.", "prompt": "Write.", "allowedTools": ["Write"]}]}`)
	a.write("f", "old")
	parent := a.ask("c", "delegate")
	if a.read("f") != "child" {
		t.Fatalf("the child did not write: %s", parent.Text)
	}
	if result := a.rewindTo(parent.ID); result.Calls != 0 {
		t.Errorf("%d calls are said to remain", result.Calls)
	}
	a.expectFiles(map[string]string{"f": "old"})
	expectText(t, a.ask("c", writeCall("agents/mine.md", "x")).Text, "protected")
}

func TestCheckpointsArePrivateAndGoWithTheirRun(t *testing.T) {
	a := newFolder(t, obey, `"artifacts": {"dir": "kept", "retention": {"maxCount": 1}}`)
	a.write(".env", "SOME_API_KEY=sk-0123456789abcdef\n")
	a.start()
	a.write("f", "key sk-0123456789abcdef\nold\n")
	run := a.ask("c", `Edit {"file_path": "f", "old_string": "old", "new_string": "new"}`)
	if diff := must(a.RewindPreview(a.ctx, run.ID)).Files[0].Diff; strings.Contains(diff, "0123456789") || !strings.Contains(diff, "+old") {
		t.Errorf("diff: %s", diff)
	}
	kept := must(filepath.Glob(filepath.Join(a.dir, "kept", "*", run.ID, "checkpoints", "*")))
	if len(kept) != 2 {
		t.Fatalf("kept %v", kept)
	}
	expectText(t, a.ask("d", fmt.Sprintf(`Read {"file_path": %q}`, kept[0])).Text, "protected")

	lost := a.ask("e", writeCall("g", "new"))
	must(0, os.RemoveAll(filepath.Join(a.dir, "kept", "reply-files", lost.ID)))
	if preview := must(a.RewindPreview(a.ctx, lost.ID)); len(preview.NotUndone) != 1 || preview.NotUndone[0].Summary != "g" {
		t.Errorf("a write whose checkpoint is gone is not owned up to: %+v", preview)
	}
	a.restart()
	eventually(t, func() bool { _, err := os.Stat(kept[0]); return errors.Is(err, fs.ErrNotExist) })
}

func TestNoCheckpointMeansNoChange(t *testing.T) {
	a := newAgent(t, obey, "")
	a.write(".mono-agent/artifacts/reply-files", "a file where the folder belongs")
	a.write("f", "old")
	expectText(t, a.ask("c", writeCall("f", "new")).Text, "f was not changed, because its checkpoint could not be saved")
	a.expectFiles(map[string]string{"f": "old"})
}
