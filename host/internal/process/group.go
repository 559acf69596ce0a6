package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	grace           = time.Second
	maxPollInterval = 50 * time.Millisecond
	// noMarker is the marker of a tree whose daemons are not tracked.
	noMarker = 0
)

// Exit is how a child ended.
type Exit struct {
	// Code is -1 if a signal ended the child.
	Code   int
	Signal syscall.Signal
	// Note is what Command.After returned.
	Note string
}

// String returns a phrase such as "exit code 1".
func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("ended by signal %d (%s)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exit code %d", e.Code)
}

// group is a child and whatever it starts.
type group struct {
	id     int
	marker uint64
	// exited is closed when the leader has gone, and exit is then set.
	exited chan struct{}
	exit   Exit
	finish func() string
}

func startGroup(command Command, stdin, stdout, stderr *os.File) (*group, error) {
	prepared, err := command.prepare()
	if err != nil {
		prepared.finish()
		return nil, err
	}
	var marker uint64 = noMarker
	if !command.KeepDaemons {
		marker = 1<<61 | rand.Uint64N(1<<61)
	}
	cmd, err := reaper.launch(prepared, marker, stdin, stdout, stderr)
	if err != nil {
		prepared.finish()
	}
	if errors.Is(err, syscall.E2BIG) {
		return nil, errors.New("the command is too long for the operating system; put it in a file and run that")
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", command.Argv[0], err)
	}
	g := &group{id: cmd.Process.Pid, marker: marker, exited: make(chan struct{}), finish: prepared.finish}
	go g.awaitLeader(cmd)
	return g, nil
}

func (g *group) awaitLeader(cmd *exec.Cmd) {
	defer close(g.exited)
	_ = cmd.Wait() // The state says the same.
	g.exit.Code = cmd.ProcessState.ExitCode()
	if cmd.ProcessState == nil {
		return
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		g.exit.Signal = status.Signal()
	}
}

// supervise waits until the leader exits or stop is closed, and reports whether it had to stop the leader.
// It then terminates the whole tree of a stopped command, and only the session of one that exited by itself:
// that command may have started a daemon on purpose.
func (g *group) supervise(stop <-chan struct{}) (stopped bool) {
	select {
	case <-g.exited:
	case <-stop:
		stopped = !g.hasLeaderExited()
	}
	processes := tree{leaderID: g.id}
	if stopped {
		processes.marker = g.marker
	}
	processes.terminate()
	<-g.exited
	reaper.forget(g.id)
	g.exit.Note = g.finish()
	return stopped
}

// hasLeaderExited asks the kernel: when the host resumes from a pause, a timeout can fire before awaitLeader runs.
func (g *group) hasLeaderExited() bool {
	if info, exists := readProcess(g.id); exists {
		return info.zombie
	}
	return errors.Is(syscall.Kill(g.id, 0), syscall.ESRCH)
}

// getSessionID returns -1 for a process that does not exist.
func getSessionID(pid int) int {
	sessionID, err := unix.Getsid(pid)
	if err != nil {
		return -1
	}
	return sessionID
}
