package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestFromAnEmptyFolderToAnAnswer(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	f := newFolder(t)
	f.run(0, "init", "--model", "ollama:small", "--base-url", fakemodel.Ollama(t, echo).URL)
	f.run(0, "validate")
	host := f.start()
	if key := strings.TrimSpace(strings.SplitN(f.read(".env"), "=", 2)[1]); strings.Contains(host.curl, key) || host.post(`{"text":"x"}`).code != 401 {
		t.Errorf("the webhook has no key, or the line shows it: %s", host.curl)
	}
	curl := f.program("sh", "-c", host.curl)
	curl.Dir = "/"
	expectText(t, string(must(curl.Output())), `"text":"echo Hello"`)

	_, refusal := f.run(1, "start", "--foreground")
	expectText(t, refusal, "already running", fmt.Sprint("pid ", host.Process.Pid))
	f.write("mono-agent.config.json", "{ broken while it runs")
	if answer, _ := f.run(0, "ask", "attached"); answer != "echo attached\n" {
		t.Errorf("answer = %q", answer)
	}
	status, _ := f.run(0, "status", "--json")
	expectText(t, status, fmt.Sprintf(`"pid":%d`, host.Process.Pid), `"state":"running"`)

	must(0, host.Process.Signal(syscall.SIGTERM))
	if err := host.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
	f.run(1, "status")
}

func TestManyAsksShareAFolder(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	var asks sync.WaitGroup
	for i := range 12 {
		asks.Go(func() {
			if answer, _ := f.run(0, "ask", fmt.Sprint(i)); answer != fmt.Sprintln("echo", i) {
				t.Errorf("ask %d got %q", i, answer)
			}
		})
	}
	asks.Wait()
	if runs := f.runs(); len(runs) != 12 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestAskReportsFailureAndKeepsEscapesOutOfTheTerminal(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{Text: "a\x1b]0;title\x07\x1b[2Jb"}, fakemodel.Reply{Status: 401, Error: "bad key"})), "")
	if answer, _ := f.run(0, "ask", "x"); answer != "ab\n" {
		t.Errorf("answer = %q", answer)
	}
	out, errs := f.run(1, "ask", "x")
	if expectText(t, errs, "fake:m", "bad key"); out != "" {
		t.Errorf("a failure printed %q", out)
	}
	out, _ = f.run(1, "ask", "--json", "x")
	expectText(t, out, `"ok":false`, `"code":"provider_auth"`)
}

// terminal is a command on a pseudo-terminal, with everything that it has printed.
type terminal struct {
	*os.File
	command *exec.Cmd
	mu      sync.Mutex
	printed strings.Builder
}

func (f folder) onTerminal(args ...string) *terminal {
	term := &terminal{command: f.command(args...)}
	term.File = must(pty.StartWithSize(term.command, &pty.Winsize{Cols: 100, Rows: 30}))
	f.t.Cleanup(func() { _ = term.command.Wait(); term.Close() })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := term.Read(buffer)
			term.mu.Lock()
			term.printed.Write(buffer[:n])
			term.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return term
}

func (term *terminal) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		return strings.Contains(term.printed.String(), text)
	})
}

func TestAskStreamsOnATerminalAndCtrlCCancels(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{Text: "Once upon a time", Hang: true})), "")
	term := f.onTerminal("ask", "a story")
	term.await(t, "Once upon a time")
	must(term.WriteString("\x03"))
	_ = term.command.Wait()
	if code, run := term.command.ProcessState.ExitCode(), f.runs()[0]; code != 1 || run.Status != event.Cancelled {
		t.Errorf("exit code %d, run %s", code, run.Status)
	}
}

func TestAskOnATerminalTakesAnApproval(t *testing.T) {
	typed := make(chan struct{})
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "result: " + req.Last().Text}
		}
		<-typed
		return bash("echo ran >> log # \u202e")
	})
	f := newFolder(t).withModel(model, `"permissions": {"mode": "default"},`)
	term := f.onTerminal("ask", "go")
	must(term.WriteString("yes\nyes\n"))
	term.await(t, "yes\r\nyes")
	close(typed)
	term.await(t, "Allow it?")
	term.await(t, `\u202e`)
	must(term.WriteString("\n"))
	term.await(t, "the user rejected it")
	must(0, term.command.Wait())

	term = f.onTerminal("ask", "go")
	term.await(t, "Allow it?")
	must(term.WriteString("always\n"))
	must(0, term.command.Wait())
	f.run(0, "ask", "granted now")
	grants, _ := f.run(0, "permissions", "list")
	expectText(t, grants, "always", "Bash(")
	f.run(0, "permissions", "revoke", "1")
	_, warning := f.run(0, "ask", "in a pipe")
	if expectText(t, warning, "nobody is there to ask"); f.read("log") != "ran\nran\n" {
		t.Errorf("log = %q", f.read("log"))
	}
}

func TestAskTakesOverFromAnotherAskThatIsKilled(t *testing.T) {
	asked := make(chan struct{})
	var killed atomic.Bool
	f := newFolder(t).withModel(fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		if killed.Load() {
			return echo(req)
		}
		asked <- struct{}{}
		return fakemodel.Reply{Hang: true}
	}), "")
	first := f.command("ask", "first")
	must(0, first.Start())
	<-asked
	answer := make(chan string)
	go func() { out, _ := f.run(0, "ask", "second"); answer <- out }()
	<-asked
	killed.Store(true)
	must(0, first.Process.Kill())
	_ = first.Wait()
	if got := <-answer; got != "echo second\n" || len(f.runs()) != 2 {
		t.Errorf("answer %q after %d runs", got, len(f.runs()))
	}
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	readOnly := must(os.Open(os.DevNull))
	defer readOnly.Close()
	var errs strings.Builder
	ask := f.command("ask", "hi")
	ask.Stdout, ask.Stderr = readOnly, &errs
	if err := ask.Run(); err == nil || !strings.Contains(errs.String(), "not written") {
		t.Errorf("%v: %s", err, &errs)
	}
}

func TestHostStopsWhenItsStateFolderIsGone(t *testing.T) {
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	host := f.start()
	must(0, os.Rename(filepath.Join(f.dir, ".mono-agent"), filepath.Join(f.dir, "gone")))
	if _ = host.Wait(); host.ProcessState.ExitCode() != 1 {
		t.Errorf("the host ended with %v", host.ProcessState)
	}
}
