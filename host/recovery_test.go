package host_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

func TestRecoveryRerunsOnlyReads(t *testing.T) {
	for effect, want := range map[tool.Effect]event.ToolOutcome{
		tool.Read: event.ToolOK, tool.Edit: event.ToolUnknown, tool.Execute: event.ToolUnknown, tool.Send: event.ToolUnknown,
	} {
		t.Run(string(effect), func(t *testing.T) {
			held := newHeldTool(effect)
			a := newAgent(t, fakemodel.Replies(fakemodel.Reply{ToolCalls: []event.ToolCall{
				fakemodel.Call("Bash", `{"command":"echo before >> log"}`), fakemodel.Call("Held", `{}`), fakemodel.Call("Bash", `{"command":"echo after >> log"}`),
			}}, fakemodel.Reply{Text: "done"}), "", held)
			id := a.send("c", "go")
			queued := a.send("c", "next")
			receive(t, held.started)
			a.stop()
			close(held.release)
			a.start()

			run := a.wait(id)
			expectAnswer(t, run, "done")
			expectAnswer(t, a.wait(queued), "done")
			result := factsOf[event.ToolFinished](a, id)[1]
			if reran := len(held.started) > 0; result.Outcome != want || reran != (effect == tool.Read) {
				t.Errorf("result %+v, run again: %v", result, reran)
			}
			if a.read("log") != "before\nafter\n" || run.Resumes != 1 || len(a.model.Requests()) != 3 {
				t.Errorf("log %q, %d resumes, %d model calls", a.read("log"), run.Resumes, len(a.model.Requests()))
			}
		})
	}
}

func TestRunIsGivenUpAfterThreeResumes(t *testing.T) {
	held := newHeldTool(tool.Read)
	chat := newChatChannel()
	a := newFolder(t, obey, "")
	a.options.Tools, a.options.Channels = []tool.Tool{held}, []channel.Channel{chat}
	a.start()
	id := a.submit(toChat("Held {}"))
	for range 4 {
		receive(t, held.started)
		a.restart()
	}
	run := a.wait(id)
	expectFailure(t, run, event.ProcessDeath, "4 times")
	expectText(t, receive(t, chat.arrived).Text, "I could not finish")
	if run.Status != event.Interrupted || len(held.started) > 0 {
		t.Errorf("run = %+v", run)
	}
	expectAnswer(t, a.ask("chat:1", "hello"), "echo hello")
}

func TestRunsOverADayOldAreNotResumed(t *testing.T) {
	held := newHeldTool(tool.Execute)
	a := newAgent(t, obey, "", held)
	live, queued := a.send("c", "Held {}"), a.send("c", "later")
	receive(t, held.started)
	a.stop()
	a.ahead.Store(int64(25 * time.Hour))
	a.start()
	expectFailure(t, a.wait(live), event.ProcessDeath, "over a day")
	expectFailure(t, a.wait(queued), event.ProcessDeath, "over a day")
	if results := factsOf[event.ToolFinished](a, live); len(results) != 1 || results[0].Outcome != event.ToolUnknown || len(a.model.Requests()) != 1 {
		t.Errorf("results %+v after %d model calls", results, len(a.model.Requests()))
	}
}

func TestLocalHostResumesOnlyTheConversationItIsAsked(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, obey, "", held)
	mine, other := a.send("mine", "Held {}"), a.send("other", "Held {}")
	receive(t, held.started)
	receive(t, held.started)
	a.stop()
	close(held.release)
	a.options.Local = true
	a.start()

	expectAnswer(t, a.ask("mine", "hello"), "echo hello")
	a.host.Drain(a.ctx)
	if first, left := must(a.Run(a.ctx, mine)), must(a.Run(a.ctx, other)); first.Status != event.Succeeded || left.Status != event.Running || left.Resumes != 0 {
		t.Errorf("mine is %s; the other is %s after %d resumes", first.Status, left.Status, left.Resumes)
	}
	if _, err := a.Submit(a.ctx, request("mine", "late")); !errors.Is(err, channel.ErrStopping) {
		t.Errorf("a request after the drain: %v", err)
	}
}

func TestSecondHostIsRefused(t *testing.T) {
	a := newFolder(t, echo, "")
	a.options.Command = "the first"
	a.start()
	_, err := host.Start(a.ctx, a.options)
	if locked, ok := errors.AsType[*store.LockedError](err); !ok || locked.Holder.PID != os.Getpid() || locked.Holder.Command != "the first" {
		t.Errorf("second host: %v", err)
	}
	expectAnswer(t, a.ask("c", "hello"), "echo hello")
}

func TestDeepFolderStillHasItsSocket(t *testing.T) {
	a := newFolder(t, echo, "")
	deep := filepath.Join(t.TempDir(), strings.Repeat("deep folder ", 15))
	must(0, os.Rename(a.dir, deep))
	a.dir = deep
	a.start()
	expectAnswer(t, a.ask("c", "hello"), "echo hello")
	if mode := must(os.Stat(filepath.Join(deep, ".mono-agent", "operator.sock"))).Mode(); mode.Perm() != 0o600 {
		t.Errorf("the socket has mode %v", mode)
	}
	a.stop()
	if _, err := a.Info(a.ctx); !errors.Is(err, client.ErrNotRunning) {
		t.Errorf("after the stop: %v", err)
	}
}

func TestRetentionDeletesOldRunsWithTheirFiles(t *testing.T) {
	a := newAgent(t, obey, `"artifacts": {"retention": {"maxCount": 2}}`)
	oldest := a.ask("c", `Bash {"command":"seq 20000"}`).ID
	saved := filepath.Join(a.dir, ".mono-agent", "artifacts", "tool-output", oldest)
	must(os.Stat(saved))
	for i := range 3 {
		a.ask("c", fmt.Sprint(i))
	}
	a.restart()
	eventually(t, func() bool { _, err := os.Stat(saved); return err != nil })
	a.ask("c", "now")
	if got := transcript(a.lastRequest()); got != "user: 1 | assistant: echo 1 | user: 2 | assistant: echo 2 | user: now" {
		t.Errorf("the model saw %s", got)
	}
}

func TestKnownSecretsAreNeverStoredLoggedOrSent(t *testing.T) {
	const key = "sk-live-0123456789abcdef"
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "fail" {
			return fakemodel.Reply{Status: 401, Error: "bad key " + key}
		}
		reply := obey(req)
		reply.Text += " " + key
		return reply
	}, "")
	a.write(".env", "SERVICE_API_KEY="+key+"\n")
	a.write("copy.txt", key)
	log := must(os.Create(filepath.Join(a.dir, "log")))
	defer log.Close()
	a.options.Log = log
	a.start()
	stream := a.watch("")
	for _, text := range []string{"my key is " + key, `Read {"file_path":"copy.txt"}`, `Bash {"command":"cat copy.txt"}`} {
		expectText(t, a.ask("c", text).Text, "[redacted]")
	}
	expectText(t, a.ask("c", `Read {"file_path":".env"}`).Text, "protected")
	if env := a.ask("c", `Bash {"command":"env"}`).Text; strings.Contains(env, "SERVICE_API_KEY") {
		t.Errorf("a command's environment: %s", env)
	}
	expectFailure(t, a.ask("c", "fail"), event.ProviderAuth, "[redacted]")
	a.stop()

	seen := map[string]string{"log": a.read("log"), "ledger": a.read(".mono-agent/agent.db") + a.read(".mono-agent/agent.db-wal"), "request": string(a.lastRequest().Body)}
	for one, err := stream.Next(); err == nil; one, err = stream.Next() {
		if delta, ok := one.Fact.(event.Delta); ok {
			seen["stream"] += delta.Text
		}
	}
	for where, text := range seen {
		if strings.Contains(text, key) || !strings.Contains(text, "[redacted]") {
			t.Errorf("the %s holds the key, or no trace of it", where)
		}
	}
}

func TestRedactionNeverCorruptsAFile(t *testing.T) {
	a := newFolder(t, fakemodel.Replies(fakemodel.Reply{ToolCalls: []event.ToolCall{
		fakemodel.Call("Write", `{"file_path":"a","content":"key: tulip-2026"}`),
		fakemodel.Call("Write", `{"file_path":"b","content":"key: [redacted]\nport: 2"}`),
		fakemodel.Call("Write", `{"file_path":"c","content":"image: postgres:17 [redacted]"}`),
	}}, fakemodel.Reply{Text: "done"}), "")
	a.write(".env", "SERVICE_TOKEN=tulip-2026\nPOSTGRES_PASSWORD=postgres\n")
	a.write("b", "key: tulip-2026\nport: 1")
	a.start()
	a.ask("c", "go")
	expectText(t, transcript(a.lastRequest()), "one of the owner's secrets", "use Edit")
	if a.read("a") != "" || a.read("b") != "key: tulip-2026\nport: 1" || a.read("c") != "image: postgres:17 [redacted]" {
		t.Errorf("the files hold %q, %q and %q", a.read("a"), a.read("b"), a.read("c"))
	}
}

func TestRunThatWasReportedFailedIsNotResumed(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, obey, "", held)
	id := a.send("c", "Held {}")
	receive(t, held.started)
	a.stop()
	ledger := must(store.Open(filepath.Join(a.dir, ".mono-agent"), store.Options{}))
	must(0, errors.Join(ledger.MarkFailed(id), ledger.Close()))
	a.start()
	if expectFailure(t, a.wait(id), event.StorageFailure); len(held.started) > 0 || ledger.MarkedFailed(id) {
		t.Error("the run went on, or its mark is still there")
	}
}

func TestAPromptThatCannotBeStoredIsAStorageFailure(t *testing.T) {
	a := newAgent(t, echo, "")
	db := must(sql.Open("sqlite3", filepath.Join(a.dir, ".mono-agent", store.FileName)))
	defer db.Close()
	must(db.Exec(`CREATE TRIGGER refuse BEFORE INSERT ON prefixes BEGIN SELECT raise(ABORT, 'no room'); END`))
	expectFailure(t, a.ask("c", "hello"), event.StorageFailure, "no room")
}
