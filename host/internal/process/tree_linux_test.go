package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
)

// descendant prints its pid, and ignores SIGTERM.
const descendant = `sh -c 'trap "" TERM HUP; echo $$ >&2; exec sleep 999'`

// escapeScripts each run descendant outside the command's process group, and do not exit.
var escapeScripts = map[string]string{
	"timeout in a pipeline": "timeout 999 " + descendant + " | tail",
	"job control":           `bash -c 'set -m; "$@" & wait' bash ` + descendant,
	"setsid":                "setsid " + descendant + " & wait",
	"double fork":           "(env -i setsid nohup " + descendant + " &); sleep 999",
	"marker reset":          `setsid bash -c 'ulimit -x unlimited; "$@"; :' bash ` + descendant + " & wait",
}

func readPID(t *testing.T, stream io.Reader) int {
	t.Helper()
	line, _ := bufio.NewReader(stream).ReadString('\n')
	pid := parsePID(t, line)
	t.Cleanup(func() {
		if t.Failed() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return pid
}

func TestStopTerminatesTheWholeTree(t *testing.T) {
	unrelated, err := Start(script(escapeScripts["double fork"]))
	must(t, err)
	unrelatedPID := readPID(t, unrelated.Stderr)
	t.Cleanup(func() {
		if !alive(unrelatedPID) {
			t.Error("the daemon of another command was killed")
		}
		unrelated.Stop()
	})
	for name, text := range escapeScripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			child, err := Start(script(text))
			must(t, err)
			pid := readPID(t, child.Stderr)
			if child.Stop(); alive(pid) {
				t.Errorf("process %d is running after Stop", pid)
			}
		})
	}
}

func init() { roles["tree-host"] = runTreeHost }

func runTreeHost() {
	running, err := Begin(script(os.Getenv("SCRIPT")), os.Stdout, nil)
	if err != nil {
		panic(err)
	}
	running.Wait(context.Background())
}

func TestHostDeathTerminatesTheWholeTree(t *testing.T) {
	for name, text := range escapeScripts {
		t.Run(name, func(t *testing.T) {
			host := inRole(t, "tree-host")
			host.Env = append(host.Env, "SCRIPT="+text)
			output, err := host.StdoutPipe()
			must(t, err)
			must(t, host.Start())
			pid := readPID(t, output)
			must(t, host.Process.Kill())
			_ = host.Wait()
			awaitDeath(t, pid)
		})
	}
}

func TestExitTerminatesOtherGroupsOfTheSession(t *testing.T) {
	child, err := Start(script("timeout 999 " + descendant + " & read -r line"))
	must(t, err)
	defer child.Stop()
	pid := readPID(t, child.Stderr)
	fmt.Fprintln(child.Stdin)
	if child.Wait(); alive(pid) {
		t.Errorf("process %d is running after Wait", pid)
	}
}

func TestKeepDaemonsSparesAnotherSession(t *testing.T) {
	command := script(escapeScripts["setsid"])
	command.KeepDaemons = true
	child, err := Start(command)
	must(t, err)
	pid := readPID(t, child.Stderr)
	if child.Stop(); !alive(pid) {
		t.Fatal("the daemon was killed")
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestExitedCommandIsNotReportedAsStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		running, err := Begin(script("exit 3"), io.Discard, nil)
		must(t, err)
		eventually(t, "the exit", func() bool { return !alive(running.group.id) })
		if exit, stopped := running.Wait(ctx); stopped || exit.Code != 3 {
			t.Fatalf("got %v, stopped = %t", exit, stopped)
		}
	}
}
