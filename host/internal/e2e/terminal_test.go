package e2e

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"charm.land/cvt"
	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	keyEsc   = "\x1b"
	keyDown  = "\x1b[B"
	keyCtrlD = "\x04"
	keyF3    = "\x1bOR"

	askFirst = `"permissions": {"mode": "default"},`
)

// recorder is a screen that keeps what it was sent, and how the terminal was set before.
type recorder struct {
	*screen
	before *term.State
	// output is guarded by the screen's lock.
	output bytes.Buffer
}

func openTerminal(t *testing.T, command *exec.Cmd, width, height int) *recorder {
	keyboard, tty, err := pty.Open()
	must(0, err)
	must(0, pty.Setsize(tty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	s := &recorder{
		screen: &screen{t: t, tty: keyboard, command: command, ended: make(chan struct{}), emulator: cvt.NewEmulator(width, height)},
		before: must(term.GetState(tty.Fd())),
	}
	command.Stdin, command.Stdout, command.Stderr = tty, tty, tty
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(0, command.Start())
	go func() { _, _ = io.Copy(keyboard, s.emulator) }()
	go func() { _, _ = io.Copy(s, keyboard) }()
	go func() {
		defer close(s.ended)
		_ = command.Wait() // exit checks the code
	}()
	t.Cleanup(func() {
		<-s.ended
		tty.Close()
		keyboard.Close()
		s.emulator.InputPipe().(io.Closer).Close()
	})
	return s
}

func (s *recorder) Write(output []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output.Write(output)
	return s.emulator.Write(output)
}

// changedModes names every mode that the output has left in another state than a shell expects.
func (s *recorder) changedModes() (changed []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	on := map[string]bool{}
	for _, match := range regexp.MustCompile(`\x1b\[([?>=<])([\d;]*)([hlmu])`).FindAllStringSubmatch(s.output.String(), -1) {
		prefix, params := match[1], strings.Split(match[2], ";")
		switch prefix + match[3] {
		case "?h", "?l":
			for _, mode := range params {
				onByDefault := mode == "7" || mode == "25" // wrapping, and the cursor
				on["mode "+mode] = (match[3] == "h") != onByDefault
			}
		case ">m":
			on["modifyOtherKeys"] = len(params) > 1 && params[1] != "0"
		case ">u", "=u", "<u":
			on["kitty keyboard"] = prefix != "<" && params[0] != "" && params[0] != "0"
		}
	}
	on["raw input"] = !reflect.DeepEqual(s.before, must(term.GetState(s.command.Stdin.(*os.File).Fd())))
	for mode, isOn := range on {
		if isOn {
			changed = append(changed, mode)
		}
	}
	return changed
}

// leave waits for the process to end, and for the terminal to be as it was found.
func (s *recorder) leave(code int) {
	s.t.Helper()
	s.exit(code)
	defer func() {
		if left := s.changedModes(); len(left) > 0 {
			s.t.Errorf("not restored: %v", left)
		}
	}()
	eventually(s.t, "the terminal to be restored", func() bool { return len(s.changedModes()) == 0 })
}

func (s *screen) reject(title, reason string) {
	s.t.Helper()
	s.awaitCard(title)
	s.keys(keyEsc)
	s.see("back to the buttons")
	s.send(reason)
}

// releaseScript steers at a held reply, asks before each command, and hangs in its last reply until the host is killed.
func releaseScript(steered <-chan struct{}, killed *atomic.Bool) fakemodel.Script {
	return func(req fakemodel.Request) fakemodel.Reply {
		switch last := req.Last().Text; {
		case strings.HasSuffix(last, "ship it"):
			return fakemodel.Reply{Text: "Reading the **plan**.", ToolCalls: []event.ToolCall{fakemodel.Call("Read", `{"file_path":"plan.md"}`)}, Until: steered}
		case strings.Contains(last, "today, please"):
			return bash("echo production >> shipped")
		case strings.Contains(last, "staging first"):
			return bash("echo staging >> shipped")
		case req.Last().Role != event.Tool:
			return echo(req)
		case !killed.Load():
			return fakemodel.Reply{Text: "Half an answer", Hang: true}
		}
		return fakemodel.Reply{Text: "Staging is live."}
	}
}

func TestTerminalJourney(t *testing.T) {
	t.Parallel()
	steered := make(chan struct{})
	var killed atomic.Bool
	model := fakemodel.Chat(t, releaseScript(steered, &killed))
	f := newFolder(t).withModel(model, askFirst)
	f.write("plan.md", "one step at a time\n")
	host := f.start()
	s := openTerminal(t, f.command("tui"), 100, 40)
	s.see("is ready", "✓ webhook")

	s.send("hello")
	s.see("┃ hello", "echo hello", "╰ fake:m")

	s.send("ship it")
	s.see("Reading the plan")
	s.send("today, please")
	s.see("Waiting to steer · today, please")
	close(steered)
	s.see("✓ Read plan.md", "steered the run", "$ echo production")

	s.reject("Allow Bash?", "staging first")
	s.see("“staging first”", "$ echo staging")
	if shipped := f.read("shipped"); shipped != "" {
		t.Fatalf("a command ran without approval: %q", shipped)
	}
	s.agree("Allow Bash?", "Allow once")
	s.see("allowed once", "Half an answer")

	s.write("my draft")
	must(0, host.Process.Kill())
	_ = host.Wait()
	killed.Store(true)
	s.see("Reconnecting", "❯ my draft")
	f.start()
	s.see("Staging is live.", "❯ my draft")
	s.until("each message once", func(text string) bool {
		return strings.Count(text, "┃ ship it") == 1 && !strings.Contains(text, "Half an answer") && !strings.Contains(text, "esc cancel")
	})
	s.keys(keyEnter)
	s.see("echo my draft")
	s.miss("esc cancel")

	asked := len(model.Requests())
	s.keys(keyF3)
	s.see("[F3 Replay]", "1 of 4")
	s.keys(keyDown + keyDown)
	s.see("3 of 4")
	s.keys(keyEnter)
	s.see("Timeline", "step 1 of", "echo production", "echo staging")
	s.keys(keyDown + keyDown)
	s.see("step 3 of", "one step at a time")
	s.keys("f")
	s.see("Fork after step 3")
	s.keys("fake:other")
	s.see("as typed")
	s.keys(keyEnter)
	s.see("[F2 Chat]", "Forked after step 3", "✓ Read plan.md")
	s.send("what now")
	s.see("echo what now", "╰ fake:other")

	since := model.Requests()[asked:]
	if len(since) != 1 || since[0].Model != "other" || bytes.Contains(since[0].Body, []byte("today, please")) {
		t.Fatalf("replay and the fork should make one call, to the other model, with the history up to the step: %+v", since)
	}
	expectText(t, string(since[0].Body), "echo hello", "ship it", "one step at a time")
	if shipped := f.read("shipped"); shipped != "staging\n" {
		t.Errorf("the approved command should run once, and no other: %q", shipped)
	}
	s.keys(keyCtrlD)
	s.leave(0)
	f.run(0, "status")
}

func TestTerminalAsksOnceWhetherToTrustTheFolder(t *testing.T) {
	t.Parallel()
	const question = "Trust this folder?"
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), `"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo ran >> hooked"}]}]},`)
	s := openTerminal(t, f.command("tui"), 80, 24)
	s.see("echo ran >> hooked")
	s.awaitCard(question)
	s.keys(keyEnter)
	s.see("nothing was started")
	s.leave(1)
	if _, err := os.Stat(filepath.Join(f.dir, ".mono-agent", "agent.db")); err == nil {
		t.Error("a host started after No")
	}

	s = openTerminal(t, f.command("tui"), 80, 24)
	s.agree(question, "Yes, trust it")
	s.see("is ready")
	s.send("hello")
	s.see("echo hello", "╰ fake:m")
	s.keys(keyCtrlD)
	s.leave(0)
	if hooked := f.read("hooked"); hooked != "ran\n" {
		t.Errorf("the hook wrote %q", hooked)
	}

	openTerminal(t, f.command("tui"), 80, 24).see("[F2 Chat]", "echo hello")
}

func TestTerminalShowsTheApprovalOfAWebhookRun(t *testing.T) {
	t.Parallel()
	script := fakemodel.Replies(bash("echo mine >> parcel"), bash("echo sent >> parcel"), fakemodel.Reply{Text: "Very well."})
	f := newFolder(t).withModel(fakemodel.Chat(t, script), askFirst)
	host := f.start()
	s := openTerminal(t, f.command("tui"), 80, 24)
	s.see("is ready")
	// Once it has shown a card, the terminal is sure to be attending. Before that, the webhook has nobody to ask.
	s.send("pack mine")
	s.see("$ echo mine >> parcel")
	accepted := host.post(`{"conversationId": "orders", "text": "ship the parcel", "mode": "async"}`)
	s.see("1 of 2")
	s.reject("Allow Bash?", "not that one")
	s.see("via webhook in", "ship the parcel", "$ echo sent >> parcel")
	s.agree("Allow Bash?", "Allow once")
	eventually(t, "the run to succeed", func() bool {
		return slices.ContainsFunc(f.runs(), func(run event.Run) bool { return run.ID == accepted.RequestID && run.Status == event.Succeeded })
	})
	if parcel := f.read("parcel"); parcel != "sent\n" {
		t.Errorf("the command wrote %q", parcel)
	}
}

func TestTerminalReplaysWithTheHostStopped(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, fakemodel.Replies(bash("echo once | tee -a log"), fakemodel.Reply{Text: "Logged."}))
	f := newFolder(t).withModel(model, "")
	f.run(0, "ask", "keep a log")

	s := openTerminal(t, f.command("tui", "--replay"), 80, 24)
	s.see("[F3 Replay]", "keep a log", "the agent is not running")
	s.keys(keyEnter)
	s.see("step 1 of 5")
	s.keys(" ")
	s.see("step 5 of 5")
	f.run(1, "status")
	s.keys(keyCtrlD)
	s.leave(0)
	if log, calls := f.read("log"), len(model.Requests()); log != "once\n" || calls != 2 {
		t.Errorf("after playing the run, the log is %q and the model has had %d calls", log, calls)
	}

	openTerminal(t, f.command("tui", "--replay", f.runs()[0].ID[:4]), 80, 24).see("Timeline", "keep a log")
}

// With no command and no host, the binary runs the agent itself, so each exit has to stop that too.
func TestTerminalIsRestoredOnEveryExit(t *testing.T) {
	t.Parallel()
	signal := func(sig os.Signal) func(*recorder) {
		return func(s *recorder) { must(0, s.command.Process.Signal(sig)) }
	}
	for name, end := range map[string]func(*recorder){
		"quit":    func(s *recorder) { s.keys(keyCtrlC + keyCtrlC) },
		"SIGTERM": signal(syscall.SIGTERM),
		"SIGHUP":  signal(syscall.SIGHUP),
		"SIGINT":  signal(syscall.SIGINT),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
			s := openTerminal(t, f.command(), 80, 24)
			s.see("is ready", "✓ webhook")
			s.send("hello")
			s.see("echo hello", "╰ fake:m")
			expectText(t, strings.Join(s.changedModes(), ","), "raw input", "mode 1049", "mode 1002", "mode 2004", "kitty keyboard")
			end(s)
			s.leave(0)
			f.run(1, "status")
		})
	}
}
