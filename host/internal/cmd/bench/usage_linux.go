package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func usageOf(pid int) (usage, error) {
	// This is the clock of clock_getcpuclockid(3). /proc counts in ticks of 10 ms, too coarse for an idle host.
	var cpu unix.Timespec
	clockErr := unix.ClockGettime(int32(^pid<<3|2), &cpu)
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	open, openErr := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err := errors.Join(clockErr, statusErr, openErr); err != nil {
		return usage{}, err
	}
	found := usage{cpuMillis: millis(time.Duration(cpu.Nano())), descriptors: float64(len(open))}
	for name, mib := range map[string]*float64{"VmRSS": &found.rssMiB, "RssAnon": &found.anonMiB, "VmHWM": &found.peakMiB} {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		if _, err := fmt.Sscan(rest, mib); err != nil {
			return usage{}, fmt.Errorf("read %s of the host: %w", name, err)
		}
		*mib /= 1024
	}
	return found, nil
}

// uncache leaves a file as it is after a reboot. A linker can leave it cached in pieces of 2 MiB,
// each of which counts whole in the RSS of a process that touches one byte of it.
func uncache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func describeLoad() string {
	averages, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return ""
	}
	lastMinute, _, _ := strings.Cut(string(averages), " ")
	return ", load " + lastMinute
}
