package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// The marker of a tree is its soft RLIMIT_LOCKS. Linux has not enforced that limit since 2.4, every descendant
// inherits it, and unlike a variable it survives `env -i` and a daemon that overwrites its environment.
const (
	// setMarkerScript sets the marker $1. The option is -w in dash, and -x in bash and BusyBox.
	setMarkerScript = `{ ulimit -S -w "$1" || ulimit -S -x "$1"; } 2>/dev/null`

	// tableScript defines the reaper's two queries. list_marked prints /PID/ for each process with the marker $1,
	// and list_processes prints the pid, parent and session of every process.
	tableScript = `list_marked() { grep -l "^Max file locks  *$1 " /proc/[0-9]*/limits; }
list_processes() {
	for file in /proc/[0-9]*/stat; do
		read -r line <"$file" || continue
		set -- ${line##*) }
		echo "${line%% *} $2 $4"
	done
}`
)

func listPIDs() (pids []int) {
	directory, err := os.Open("/proc")
	if err != nil {
		return nil // The process group is still signalled.
	}
	defer directory.Close()
	names, _ := directory.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// readProcess parses /proc/PID/stat, as proc_pid_stat(5) describes it.
func readProcess(pid int) (info processInfo, exists bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return info, false
	}
	// A main thread that has exited is a zombie while the other threads still run.
	info = processInfo{pid: pid, zombie: fields[0] == "Z" && fields[17] == "1"}
	info.parentID, _ = strconv.Atoi(fields[1])
	info.groupID, _ = strconv.Atoi(fields[2])
	info.sessionID, _ = strconv.Atoi(fields[3])
	info.startTime, _ = strconv.ParseUint(fields[19], 10, 64)
	return info, true
}

func hasMarker(pid int, marker uint64) bool {
	limits, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, values, _ := bytes.Cut(limits, []byte("Max file locks"))
	return bytes.HasPrefix(bytes.TrimSpace(values), []byte(strconv.FormatUint(marker, 10)+" "))
}
