package erasure

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const privateFact = "Priya sees doctor Quixley on Mondays"

var owner = Requester{Audience: event.OwnerAudience}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is an agent directory with no host. HOME is inside it, so findFiles also searches the service's log.
type fixture struct {
	*Eraser
	Resources
	ledger *store.Ledger
}

func openFixture(t testing.TB, directory string) *fixture {
	must(0, os.WriteFile(filepath.Join(directory, config.FileName), []byte(`{"runtime": {"model": "ollama:m"},
		"memory": {"mode": "lite", "writeMode": "append-host-summary"}}`), 0o600))
	f := &fixture{}
	f.Config = must(config.Load(config.Options{Path: directory, Environ: []string{"HOME=" + filepath.Join(directory, "home")}}))
	f.Memory = must(memory.Open(f.Config, memory.Options{}))
	f.ledger = must(store.Open(f.Config.StateDir(), store.Options{}))
	f.Eraser = New(Options{Ledger: f.ledger, Now: time.Now, Acquire: func() (Resources, func()) { return f.Resources, func() {} }})
	t.Cleanup(func() {
		f.Memory.Close()
		f.ledger.Close()
	})
	return f
}

func (f *fixture) addRun(req event.Request, answer string, facts ...event.Fact) {
	req.Channel = "test"
	facts = append(facts, event.UserSaid{Text: req.Text}, event.ModelReplied{Message: event.Message{Role: event.Assistant, Text: answer}},
		event.Finished{Status: event.Succeeded, Delivery: event.Delivered, Text: answer})
	must(f.ledger.Accept(req, req.ConversationID, facts...))
}

// addPrivateFact leaves privateFact in every kind of copy, and returns the id of its entry.
func (f *fixture) addPrivateFact(t testing.TB, background string) string {
	origin := memory.Origin{RunID: "source", Conversation: "private"}
	f.addRun(event.Request{ID: "source", ConversationID: "private", Text: "Her doctor is Quixley. The cat is Tom.", Background: background},
		"Noted: Quixley.", event.Titled{Title: "Doctor Quixley"})
	earlierEntry := must(f.Memory.Remember(t.Context(), privateFact, origin))
	must(f.Memory.Forget(t.Context(), []string{earlierEntry.ID}, "makes a backup"))
	entry := must(f.Memory.Remember(t.Context(), privateFact, origin))
	must(0, f.Memory.Keep(t.Context(), memory.Turn{Origin: origin, Question: "Her doctor is Quixley.", Answer: "Noted."}))
	must(artifact.Of(f.Config).Spill(tool.Call{RunID: "source"}, []byte("line 1\n"+privateFact+"\n")))
	f.addRun(event.Request{ID: "other", ConversationID: "other", Text: "Plan my week"}, "Retained answer",
		event.Recalled{Entries: []event.Recollection{{ID: entry.ID, Text: entry.Text}}},
		event.ToolFinished{Name: "MemoryRecall", Text: "From memory\n- (2026-03-02) " + entry.Text})

	logPath := must(service.For(f.Config.Options())).LogPath()
	must(0, os.MkdirAll(filepath.Dir(logPath), 0o700))
	var log bytes.Buffer
	slog.New(slog.NewTextHandler(&log, nil)).Warn("run failed", "run", "source", "error", "invalid input: Quixley")
	must(0, os.WriteFile(logPath, append(log.Bytes(), "retained line\n"...), 0o600))
	return entry.ID
}

// findFiles returns the files of the agent directory that contain text in any case.
func (f *fixture) findFiles(text string) (paths []string) {
	must(0, filepath.WalkDir(f.Config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(bytes.ToLower(must(os.ReadFile(path))), []byte(strings.ToLower(text))) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// TestRecoverFinishesFromEveryStep copies the directory after each step, which gives the files that a crash there would leave.
func TestRecoverFinishesFromEveryStep(t *testing.T) {
	for _, operation := range []string{"delete", "forget"} {
		t.Run(operation, func(t *testing.T) {
			f := openFixture(t, t.TempDir())
			var background string
			if operation == "delete" {
				background = must(attach.Save(f.Config, "key", "scan.txt", "", strings.NewReader(privateFact), 1000)).Line()
			}
			entryID := f.addPrivateFact(t, background)
			if paths := f.findFiles("quixley"); len(paths) < 6 {
				t.Fatalf("the fixture has the fact only in %v", paths)
			}
			var snapshots []string
			afterStep = func() {
				snapshots = append(snapshots, t.TempDir())
				must(0, os.CopyFS(snapshots[len(snapshots)-1], os.DirFS(f.Config.Dir)))
			}
			if operation == "delete" {
				must(f.DeleteConversation(t.Context(), "private"))
			} else {
				must(f.Forget(t.Context(), client.ForgetRequest{IDs: []string{entryID}}, owner))
			}
			afterStep = func() {}
			f.expectErased(t, "without a crash")
			if operation == "forget" && must(f.ledger.Run("source")).Preview != "[forgotten] The cat is Tom." {
				t.Errorf("source run = %+v", must(f.ledger.Run("source")))
			}
			if len(snapshots) < 5 {
				t.Fatalf("only %d steps", len(snapshots))
			}
			// The log's name depends on the config's path, so each snapshot is recovered at the original one.
			for index, snapshot := range snapshots {
				t.Run(fmt.Sprint("step", index), func(t *testing.T) {
					must(0, os.RemoveAll(f.Config.Dir))
					must(0, os.Rename(snapshot, f.Config.Dir))
					recovered := openFixture(t, f.Config.Dir)
					must(0, Recover(t.Context(), recovered.ledger, recovered.Config))
					recovered.expectErased(t, "after Recover")
				})
			}
		})
	}
}

func (f *fixture) expectErased(t *testing.T, phase string) {
	t.Helper()
	if paths := f.findFiles("quixley"); len(paths) > 0 {
		t.Errorf("%s, the fact is in %v", phase, paths)
	}
	if keys := must(f.ledger.NoteKeys(notePrefix)); len(keys) > 0 {
		t.Errorf("%s, these intents remain: %v", phase, keys)
	}
	if must(f.ledger.Run("other")).Text != "Retained answer" || len(f.findFiles("retained line")) != 1 {
		t.Errorf("%s, unrelated text is missing", phase)
	}
}

func TestForgetRedactsTheWholeTurnWhenNoSentenceMatches(t *testing.T) {
	f := openFixture(t, t.TempDir())
	f.addRun(event.Request{ID: "source", ConversationID: "c", Text: "Ich bin zuckerkrank."}, "Zuckerkrank, verstanden.")
	entry := must(f.Memory.Remember(t.Context(), "The user has diabetes", memory.Origin{RunID: "source", Conversation: "c"}))
	must(f.Forget(t.Context(), client.ForgetRequest{IDs: []string{entry.ID}}, owner))
	if paths := f.findFiles("zuckerkrank"); len(paths) > 0 {
		t.Errorf("the fact is in %v", paths)
	}
}

// BenchmarkErase measures both operations on a conversation of one run, in ledgers of different sizes.
func BenchmarkErase(b *testing.B) {
	for _, runCount := range []int{100, 50_000} {
		f := openFixture(b, b.TempDir())
		f.addFillerRuns(runCount)
		b.Logf("%d runs: %d MiB", runCount, artifact.Size(f.Config.StateDir())>>20)
		for _, operation := range []string{"forget", "delete"} {
			b.Run(fmt.Sprint(operation, "/", runCount), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					entryID := f.addPrivateFact(b, "")
					b.StartTimer()
					if operation == "forget" {
						must(f.Forget(b.Context(), client.ForgetRequest{IDs: []string{entryID}}, owner))
					} else {
						must(f.DeleteConversation(b.Context(), "private"))
					}
					b.StopTimer()
					for _, conversationID := range []string{"private", "other"} {
						must(0, f.ledger.DeleteConversation(conversationID, func(store.DeletedRows) map[string]any { return nil }))
					}
					b.StartTimer()
				}
			})
		}
	}
}

// addFillerRuns writes concurrently, so that the runs share commits.
func (f *fixture) addFillerRuns(runCount int) {
	const writerCount = 100
	answer := strings.Repeat("Here is a summary of the report that you asked for, with the figures by quarter. ", 8)
	var writers sync.WaitGroup
	for writer := range writerCount {
		writers.Go(func() {
			for index := range runCount / writerCount {
				f.addRun(event.Request{ID: fmt.Sprint(writer, "-", index), ConversationID: fmt.Sprint("c", writer), Text: "Summarize the report."}, answer)
			}
		})
	}
	writers.Wait()
}

func TestDeletionErasesMemoryAfterTheMemoryBlockIsRemoved(t *testing.T) {
	f := openFixture(t, t.TempDir())
	f.addPrivateFact(t, "")
	must(0, f.Memory.Close())
	configWithoutMemory := *f.Config
	configWithoutMemory.Memory = nil
	eraser := New(Options{Ledger: f.ledger, Now: time.Now, Acquire: func() (Resources, func()) { return Resources{Config: &configWithoutMemory}, func() {} }})
	must(eraser.DeleteConversation(t.Context(), "private"))
	if paths := f.findFiles("quixley"); len(paths) > 0 {
		t.Errorf("the fact is still in %v", paths)
	}
}
