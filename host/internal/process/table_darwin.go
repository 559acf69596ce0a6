package process

import (
	"bytes"
	"fmt"

	"golang.org/x/sys/unix"
)

// The marker of a tree is an environment variable, since macOS does not report another process's limits.
const (
	markerVariable = "MONO_AGENT_PROCESS_TREE"

	// setMarkerScript sets the marker $1.
	setMarkerScript = `export ` + markerVariable + `="$1"`

	// tableScript defines the reaper's two queries. list_marked prints /PID/ for each process with the marker $1,
	// and list_processes prints the pid, parent and process group of every process: ps has no session id here.
	tableScript = `list_marked() { ps -axEww -o pid= -o command= | sed -n "s|^ *\([0-9]*\) .*` + markerVariable + `[=]$1.*|/\1/|p"; }
list_processes() { ps -ax -o pid= -o ppid= -o pgid=; }`

	// stateZombie is SZOMB of sys/proc.h.
	stateZombie = 5
)

func listPIDs() (pids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // On an error the process group is still signalled.
	for index := range processes {
		if pid := int(processes[index].Proc.P_pid); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func readProcess(pid int) (info processInfo, exists bool) {
	entry, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return info, false
	}
	return processInfo{
		pid: pid, parentID: int(entry.Eproc.Ppid), groupID: int(entry.Eproc.Pgid), sessionID: getSessionID(pid),
		startTime: uint64(entry.Proc.P_starttime.Nano()), zombie: entry.Proc.P_stat == stateZombie,
	}, true
}

func hasMarker(pid int, marker uint64) bool {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid) // It fails for another user's process.
	return bytes.Contains(arguments, fmt.Appendf(nil, "\x00%s=%d\x00", markerVariable, marker))
}
