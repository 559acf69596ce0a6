package mcp

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/secret"
)

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestNoServersCostNothing(t *testing.T) {
	before := runtime.NumGoroutine()
	p := Start(Options{})
	p.Ready(t.Context())
	if after := runtime.NumGoroutine(); after > before {
		t.Errorf("%d goroutines became %d", before, after)
	}
	tools, version := p.Tools()
	same(t, []any{len(tools), version, len(p.Statuses())}, []any{0, 0, 0})
	p.Close()
}

func TestBannersAndFloodsAreSkipped(t *testing.T) {
	var log logBuffer
	p := ready(t, Options{Log: slog.New(slog.NewTextHandler(&log, nil))}, object{"s": child(t, "noisy", nil)})
	same(t, say(t, p, "babble", nil), "ok")
	same(t, say(t, p, "echo", object{"text": "heard"}), "heard")
	contains(t, log.String(), "Welcome to the server!", "noise")
	if size := len(log.String()); size > 100<<10 {
		t.Errorf("the flood put %d bytes in the log", size)
	}
}

func TestServerThatIsDownAtStart(t *testing.T) {
	const key = "key-1234567890"
	var log logBuffer
	gate := filepath.Join(t.TempDir(), "gate")
	p := ready(t, Options{Redact: secret.NewRedactor([]string{key}).Text, Log: slog.New(slog.NewTextHandler(&log, nil))}, object{
		"a": child(t, "fails", object{"GATE": gate, "API_KEY": key, "TOOLS": "search", "WHO": "a:"}),
		"b": child(t, "plain", object{"TOOLS": "search", "WHO": "b:"}),
		"c": object{"command": "no-such-program"},
	})
	statuses := p.Statuses()
	same(t, []State{statuses[0].State, statuses[1].State, statuses[2].State}, []State{Failed, Connected, Failed})
	contains(t, statuses[0].Cause, "exit code 3", "no database", secret.Mask)
	lacks(t, statuses[0].Cause+log.String(), key, "\x1b")
	contains(t, statuses[2].Cause, `"no-such-program" was not found`)

	write(t, gate, "")
	eventually(t, "it is tried again", func() bool { return p.Statuses()[0].State == Connected })
	// The name that the model already knows stays with its tool.
	same(t, []string{say(t, p, "search", nil), say(t, p, "mcp__a__search", nil)}, []string{"b:search", "a:search"})
}

func TestCrashIsNotRetriedAndKeepsTheTools(t *testing.T) {
	j, gate := newJournal(t), filepath.Join(t.TempDir(), "gate")
	write(t, gate, "")
	p := ready(t, Options{}, object{"s": child(t, "fails forks", object{"JOURNAL": j, "GATE": gate})})
	before := names(p)
	_, version := p.Tools()
	sleeper := say(t, p, "env", object{"text": "SLEEPER"})[1:]
	os.Remove(gate)

	// The sleeper holds the output pipe and ignores TERM.
	contains(t, failureOf(t, p, "crash", nil), "may or may not have run", "exit code 7")
	eventually(t, "the sleeper has ended", func() bool { return !running(sleeper) })
	contains(t, failureOf(t, p, "echo", nil), "did not run", "no database")
	same(t, []any{names(p), p.Statuses()[0].State}, []any{before, Failed})

	write(t, gate, "")
	same(t, say(t, p, "echo", object{"text": "back"}), "back")
	_, after := p.Tools()
	same(t, []any{after, j.count("crash"), j.count("echo")}, []any{version, 1, 1})
}

func TestCloseEndsTheWholeGroup(t *testing.T) {
	// As under npx, the server is the child of a launcher.
	entry := child(t, "forks", nil)
	entry["args"], entry["command"] = []any{"-c", `export LAUNCHER=$$; "$0"; sleep 99`, entry["command"]}, "/bin/sh"
	p := ready(t, Options{}, object{"s": entry})
	launcher := say(t, p, "env", object{"text": "LAUNCHER"})[1:]
	pids := []string{launcher, say(t, p, "pid", nil), say(t, p, "env", object{"text": "SLEEPER"})[1:]}
	for _, pid := range pids {
		same(t, running(pid), true)
	}
	p.Close()
	same(t, processState(launcher), "")
	for _, pid := range pids {
		eventually(t, pid+" has ended", func() bool { return !running(pid) })
	}
}

func TestSilentServerHoldsUpNeitherStartNorClose(t *testing.T) {
	p := launch(t, Options{}, object{"s": child(t, "plain", object{"GATE": filepath.Join(t.TempDir(), "never")})})
	p.readyBy = time.Now().Add(100 * time.Millisecond)
	p.Ready(t.Context())
	same(t, p.Statuses()[0].State, Connecting)
	p.Close()
}

func TestServerThatStopsReading(t *testing.T) {
	p := ready(t, Options{}, object{"s": child(t, "plain", nil)})
	pid, _ := strconv.Atoi(say(t, p, "pid", nil))
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	p.opts.CallTimeout = 300 * time.Millisecond
	contains(t, failureOf(t, p, "echo", object{"text": strings.Repeat("x", 1<<20)}), "tools.mcpCallTimeoutMs")
	p.Close()
	same(t, processState(strconv.Itoa(pid)), "")
}

type wrapOnly process.Wrapper

func (w wrapOnly) confine(string) Confinement                      { return w }
func (w wrapOnly) Wrap(c process.Command) (process.Command, error) { return w(c) }
func (wrapOnly) Outdated() bool                                    { return false }
func (wrapOnly) Watch() (func() string, error)                     { return func() string { return "" }, nil }

func TestEnvironmentFolderAndWrapper(t *testing.T) {
	t.Setenv("HOST_ONLY", "leak")
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	write(t, filepath.Join(dir, "sub/keep"), "")
	entry := child(t, "plain", object{"BOTH": "own"})
	entry["cwd"] = "sub"
	wrap := func(c process.Command) (process.Command, error) {
		c.Env = append(c.Env, "WRAPPED=yes")
		return c, nil
	}
	p := ready(t, Options{Dir: dir, Env: []string{"PASSED=1", "BOTH=host"}, Confine: wrapOnly(wrap).confine}, object{"s": entry})
	for name, want := range map[string]string{"HOST_ONLY": "=", "PASSED": "=1", "BOTH": "=own", "WRAPPED": "=yes"} {
		same(t, say(t, p, "env", object{"text": name}), want)
	}
	same(t, say(t, p, "cwd", nil), filepath.Join(dir, "sub"))

	refuse := func(c process.Command) (process.Command, error) { return c, errors.New("sandbox_prepare_failed") }
	contains(t, ready(t, Options{Confine: wrapOnly(refuse).confine}, object{"s": child(t, "plain", nil)}).Statuses()[0].Cause, "sandbox_prepare_failed")
}

func TestRequestContext(t *testing.T) {
	root := t.TempDir()
	p := ready(t, Options{RequestContextServers: []string{"a"}, OutputDir: func(run string) string { return filepath.Join(root, run) }}, object{
		"a": child(t, "plain", object{"MONO_AGENT_MCP_PRODUCING_RUN_ID": "forged"}),
		"b": child(t, "plain", nil),
	})
	in := func(run, name, variable string) string {
		call := callWith(object{"text": "MONO_AGENT_MCP_" + variable})
		call.RunID, call.ConversationID = run, "chat-"+run
		return mustRun(t, p, name, call).Text
	}
	same(t, []string{in("r1", "env", "PRODUCING_RUN_ID"), in("r2", "env", "PRODUCING_CONVERSATION_ID"), in("r1", "env", "RUN_OUTPUT_DIR"), in("r1", "mcp__b__env", "PRODUCING_RUN_ID")},
		[]string{"=r1", "=chat-r2", "=" + filepath.Join(root, "r1"), "="})
	first, second := in("r1", "pid", ""), in("r2", "pid", "")
	same(t, []bool{exists(filepath.Join(root, "r1")), first == in("r1", "pid", ""), first == second}, []bool{true, true, false})

	find(t, p, "echo").EndRun("r1")
	p.EndRun("r1")
	p.EndRun("unused")
	same(t, []bool{running(first), running(second)}, []bool{false, true})

	crashed := say(t, p, "pid", nil)
	contains(t, failureOf(t, p, "crash", nil), "exit code 7")
	same(t, say(t, p, "pid", nil) == crashed, false)
	p.Close()
	same(t, running(second), false)
	contains(t, failureOf(t, p, "pid", nil), "did not run")
}
