package process

import (
	"cmp"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// processInfo is one entry of the operating system's process table.
type processInfo struct {
	pid, parentID, groupID, sessionID int
	// startTime distinguishes processes that reuse a pid.
	startTime uint64
	zombie    bool
}

// tree finds and signals the processes of one command. Its process group is not enough: `timeout` and shells with
// job control create new groups, and a daemon also leaves the session and loses its parent.
type tree struct {
	// leaderID is the pid of the command, and the id of its session and process group.
	leaderID int
	// marker is inherited by every descendant. With noMarker, the tree is the session alone.
	marker uint64
	// members holds the last scan's result by pid. A member stays one after its parent has exited.
	members map[int]processInfo
}

// terminate sends SIGTERM, and SIGKILL to the processes that remain after the grace period.
func (t *tree) terminate() {
	t.scan()
	t.signal(syscall.SIGTERM)
	if !t.waitUntilEmpty(grace, func() {}) {
		t.signal(syscall.SIGKILL)
		t.waitUntilEmpty(grace, func() { t.signal(syscall.SIGKILL) })
	}
	t.signal(syscall.SIGKILL) // A scan can miss a process that is forked while it runs.
}

// waitUntilEmpty calls onPoll after each scan that finds a running member.
func (t *tree) waitUntilEmpty(timeout time.Duration, onPoll func()) bool {
	deadline := time.Now().Add(timeout)
	intervals := retry.Policy{InitialDelay: time.Millisecond, MaxDelay: maxPollInterval}.NewBackOff()
	for len(t.members) > 0 {
		time.Sleep(intervals.NextBackOff())
		if t.scan() == 0 {
			break
		}
		onPoll()
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// signal signals whole groups, oldest first: a shell whose child died before it would run its next command.
// It ignores errors, since kill fails only for a group that is empty or that belongs to another user.
func (t *tree) signal(signal syscall.Signal) {
	_ = syscall.Kill(-t.leaderID, signal)
	signalled := map[int]bool{t.leaderID: true}
	byAge := func(a, b processInfo) int {
		return cmp.Or(cmp.Compare(a.startTime, b.startTime), cmp.Compare(a.pid, b.pid))
	}
	for _, member := range slices.SortedFunc(maps.Values(t.members), byAge) {
		if member.groupID > 1 && !signalled[member.groupID] {
			signalled[member.groupID] = true
			_ = syscall.Kill(-member.groupID, signal)
		}
	}
}

// scan updates members, and returns how many are not zombies.
func (t *tree) scan() (runningCount int) {
	var queue []processInfo
	children := map[int][]processInfo{}
	for _, pid := range listPIDs() {
		if t.marker == noMarker && getSessionID(pid) != t.leaderID {
			continue
		}
		switch info, exists := readProcess(pid); {
		case !exists:
		case t.isRoot(info):
			queue = append(queue, info)
		default:
			children[info.parentID] = append(children[info.parentID], info)
		}
	}
	t.members = map[int]processInfo{}
	for len(queue) > 0 {
		info := queue[0]
		queue = append(queue[1:], children[info.pid]...)
		t.members[info.pid] = info
		if !info.zombie {
			runningCount++
		} else if info.pid != t.leaderID {
			// A host that is process 1 of a container inherits the orphans, and has to reap them.
			_, _ = syscall.Wait4(info.pid, nil, syscall.WNOHANG, nil)
		}
	}
	return runningCount
}

// isRoot reports whether a process is a member whatever its parent is.
func (t *tree) isRoot(info processInfo) bool {
	previous, known := t.members[info.pid]
	return info.sessionID == t.leaderID || known && previous.startTime == info.startTime || t.marker != noMarker && hasMarker(info.pid, t.marker)
}
