package process

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// reaperScript keeps a list of trees from lines "+ PID MARKER" and "- PID", and kills those left when its input
// ends. The kernel ends that input however the host dies. It selects the processes that tree.scan does, and stops
// each before it kills any, so that none forks or loses its parent unseen.
const reaperScript = `trap '' HUP INT TERM
live="$*"
while read -r change id marker; do
	remaining=
	for tree in $live; do [ "${tree%:*}" = "$id" ] || remaining="$remaining $tree"; done
	live=$remaining
	[ "$change" = + ] && live="$live $id:$marker"
done
[ -n "$live" ] || exit 0
for tree in $live; do kill -s STOP -- "-${tree%:*}"; done
PATH=/usr/bin:/bin:$PATH
` + tableScript + `
for tree in $live; do
	id=${tree%:*} marker=${tree#*:} members=' ' previous= scans=0
	while [ "$members" != "$previous" ] && [ $((scans += 1)) -le 20 ]; do
		previous=$members marked=
		[ "$marker" = 0 ] || marked=$(list_marked "$marker")
		members=$(list_processes | {
			while read -r pid parent session; do
				case $members in *" $pid "*) continue;; esac
				selected=
				[ "$session" = "$id" ] && selected=1
				case $marked in *"/$pid/"*) selected=1;; esac
				case $members in *" $parent "*) [ "$marker" = 0 ] || selected=1;; esac
				[ -n "$selected" ] && kill -s STOP "$pid" && members="$members$pid "
			done
			echo "$members"
		})
	done
	for target in "-$id" $members; do kill -s KILL -- "$target"; done
done`

// enrolScript has a child announce itself and then become the real program. Were the host to announce it,
// a kill just after the fork would leave it unknown. The child holds the pipe open until it has written.
// $1 is the marker.
const enrolScript = `[ "$1" = 0 ] || ` + setMarkerScript + `; echo "+ $$ $1" >&3; shift; exec "$@" 3>&-`

// reaper is one shell that serves the whole host, started with the first child.
var reaper = reaperState{markers: map[int]uint64{}}

type reaperState struct {
	mu sync.Mutex
	// The host keeps both ends, so that a writer never meets a broken pipe if the shell is killed.
	input, feed *os.File
	pid         int
	// markers holds the marker of each running tree, by the pid of its leader.
	markers map[int]uint64
}

// launch starts a prepared command as the leader of a new group. A new session, not just a group, keeps
// password prompts off the owner's terminal.
func (r *reaperState) launch(c Command, marker uint64, stdin, stdout, stderr *os.File) (*exec.Cmd, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.ensureRunning(); err != nil {
		return nil, fmt.Errorf("start the clean-up shell: %w", err)
	}
	cmd := shell(enrolScript, "sh", slices.Concat([]string{strconv.FormatUint(marker, 10)}, c.Argv))
	cmd.Dir, cmd.Env = c.Dir, append(cmd.Env, c.Env...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, stderr, []*os.File{r.feed}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r.markers[cmd.Process.Pid] = marker
	return cmd, nil
}

// forget is called once a group has ended, as its number may then be given to a stranger.
func (r *reaperState) forget(group int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.markers, group)
	fmt.Fprintf(r.feed, "- %d\n", group)
}

func (r *reaperState) ensureRunning() (err error) {
	if r.pid != 0 {
		if ended, err := syscall.Wait4(r.pid, nil, syscall.WNOHANG, nil); err == nil && ended == 0 {
			return nil
		}
		r.pid = 0
	}
	if r.feed == nil {
		if r.input, r.feed, err = os.Pipe(); err != nil {
			return err
		}
	}
	var trees []string
	for leaderID, marker := range r.markers {
		trees = append(trees, fmt.Sprintf("%d:%d", leaderID, marker))
	}
	cmd := shell(reaperScript, "mono-agent-reaper", trees)
	cmd.Dir, cmd.Stdin = "/", r.input
	if err := cmd.Start(); err != nil {
		return err
	}
	r.pid = cmd.Process.Pid
	return cmd.Process.Release()
}

func shell(script, name string, args []string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", slices.Concat([]string{"-c", script, name}, args)...)
	cmd.Env = []string{} // nil would inherit the host's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}
