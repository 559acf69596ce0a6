package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	// patience only bounds a test that has already failed.
	patience = 90 * time.Second
	// awkward has all that a unit file, a plist or a shell could take for something else.
	awkward    = ` 100%h $HOME ${x} "q" 'é日' <&>;a=b\`
	webhookKey = "webhook-key-0123456789"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "launchctl" {
		syscall.Exit(playLaunchctl()) // os.Exit takes a second under the race detector
	}
	binarytest.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is an agent's folder, a home folder and a private service manager.
type rig struct {
	t       *testing.T
	manager service.Manager
	binary  string
	// root is short, for the sake of sockets. bin is the whole PATH, so no manager of the machine is ever found.
	root, bin, home, dir string
	environ              []string
	model                *fakemodel.Server
	// reboot ends the manager with all its processes, and starts it as a login would.
	reboot func()
	// launchd is nil under any other manager.
	launchd *fakeLaunchd
}

func newRig(t *testing.T, manager service.Manager, script fakemodel.Script) *rig {
	root := must(filepath.EvalSymlinks(must(os.MkdirTemp("/tmp", "svc")))) //nolint:usetesting // t.TempDir is too long for a socket
	t.Cleanup(func() { os.RemoveAll(root) })
	r := &rig{
		t: t, manager: manager, root: root, bin: filepath.Join(root, "bin"), model: fakemodel.Chat(t, script),
		home: filepath.Join(root, "home"+awkward), dir: filepath.Join(root, "agent"+awkward),
	}
	r.environ = []string{"HOME=" + r.home, "PATH=" + r.bin + ":" + r.home, "XDG_RUNTIME_DIR=" + filepath.Join(root, "run")}
	for _, dir := range []string{r.bin, r.home, filepath.Join(root, "run")} {
		must(0, os.Mkdir(dir, 0o700))
	}
	r.reboot = map[service.Manager]func(*rig) func(){service.Systemd: bootSystemd, service.Launchd: bootLaunchd, service.Detached: bootNothing}[manager](r)
	r.binary = binarytest.Path(t)
	r.offer("mono-agent", r.binary)
	for _, program := range []string{"bash", "sh", "env"} {
		r.offer(program, must(exec.LookPath(program)))
	}
	r.configure("")
	r.write(".env", "MONO_AGENT_WEBHOOK_API_KEY="+webhookKey+"\n")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the service's log:\n%s", r.run("logs").text)
		}
		r.run("stop")
		if left := r.processes(); len(left) > 0 {
			t.Errorf("processes were left behind: %q", left)
		}
	})
	return r
}

func bootNothing(*rig) func() { return nil }

func (r *rig) offer(name, program string) { must(0, os.Symlink(program, filepath.Join(r.bin, name))) }

func (r *rig) write(name, content string) {
	must(0, os.MkdirAll(r.dir, 0o700))
	must(0, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

// configure writes a working config with more top-level keys, each followed by a comma.
func (r *rig) configure(more string) {
	r.write(config.FileName, fmt.Sprintf(`{%s
		"runtime": {"model": "fake:main"}, "webhook": {"enabled": true},
		"providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}}`, more, r.model.URL))
}

func (r *rig) service() *service.Service {
	return must(service.For(config.Options{Path: r.dir, Environ: r.environ}))
}

func (r *rig) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, r.binary, append(args, "--config", r.dir)...)
	command.Dir, command.Env = r.root, r.environ
	return command
}

// exporting returns the rig as a shell with more variables sees it.
func (r *rig) exporting(pairs ...string) *rig {
	shell := *r
	shell.environ = slices.Concat(pairs, r.environ)
	return &shell
}

type outcome struct {
	t            *testing.T
	code         int
	stdout, text string
}

func (r *rig) run(args ...string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	command := r.command(ctx, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	_ = command.Run() // the code says it
	return outcome{r.t, command.ProcessState.ExitCode(), stdout.String(), fmt.Sprintf("$ mono-agent %s\n%s%s", args, &stdout, &stderr)}
}

func (o outcome) expect(code int, parts ...string) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("exit code %d, want %d\n%s", o.code, code, o.text)
	}
	for _, part := range parts {
		if !strings.Contains(o.text, part) {
			o.t.Fatalf("missing %q in\n%s", part, o.text)
		}
	}
	return o
}

func (o outcome) without(parts ...string) {
	o.t.Helper()
	for _, part := range parts {
		if strings.Contains(o.text, part) {
			o.t.Fatalf("found %q in\n%s", part, o.text)
		}
	}
}

type statusJSON struct {
	OK       bool
	Instance *struct {
		client.Info
		Logs    map[string]string
		Service *service.Status
	}
	Others []client.Info
	Error  struct{ Code, Message string }
}

func (r *rig) status() (status statusJSON) {
	r.t.Helper()
	result := r.run("status", "--json")
	if err := json.Unmarshal([]byte(result.stdout), &status); err != nil || status.OK != (result.code == 0) || status.OK != (status.Instance != nil) {
		r.t.Fatalf("exit code %d, %v\n%s", result.code, err, result.text)
	}
	return status
}

// pid is zero unless the agent is running.
func (r *rig) pid() int {
	r.t.Helper()
	if status := r.status(); status.OK {
		return status.Instance.PID
	}
	return 0
}

func (r *rig) start() int {
	r.t.Helper()
	r.run("start").expect(0)
	pid := r.pid()
	if pid == 0 {
		r.t.Fatal("start returned before the agent was running")
	}
	return pid
}

func (r *rig) awaitSuccessor(old int) (pid int) {
	r.t.Helper()
	eventually(r.t, "a new process answers", func() bool { pid = r.pid(); return pid != 0 && pid != old })
	return pid
}

func (r *rig) kill(pid int) {
	r.t.Helper()
	if pid <= 1 {
		r.t.Fatalf("no process to kill: %d", pid)
	}
	must(0, syscall.Kill(pid, syscall.SIGKILL))
}

// processes lists the live processes that run a private copy of the binary.
func (r *rig) processes() []string {
	return slices.DeleteFunc(commandLines(), func(line string) bool { return !strings.Contains(line, r.root) || !strings.Contains(line, " service-") })
}

func commandLines() (lines []string) {
	if runtime.GOOS != "linux" {
		return strings.Split(string(must(exec.Command("ps", "-A", "-ww", "-o", "args=").Output())), "\n")
	}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		line, _ := os.ReadFile(path) // the process may have gone
		lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
	}
	return lines
}

// installedFiles lists the definitions, links and copies that are in the home folder.
func (r *rig) installedFiles() (found []string) {
	must(0, filepath.WalkDir(r.home, func(path string, _ os.DirEntry, err error) error {
		if name := filepath.Base(path); name == "mono-agent" || name == "service.json" || strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".plist") {
			found = append(found, strings.TrimPrefix(path, r.home))
		}
		return err
	}))
	return found
}

func (r *rig) expectNothingInstalled() {
	r.t.Helper()
	eventually(r.t, "the processes are gone", func() bool { return len(r.processes()) == 0 })
	if files := r.installedFiles(); len(files) > 0 {
		r.t.Fatalf("left %q", files)
	}
	r.run("status").expect(1, "not running")
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
