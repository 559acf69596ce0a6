package service

import (
	"bytes"
	"fmt"
	"os"
)

// parentOf is zero for a process that has gone.
func parentOf(pid int) (parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state string
	// The program's name comes before these fields, in parentheses, and may hold anything.
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent
}
