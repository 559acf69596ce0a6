// Package binarytest builds the real binary for the tests that drive it.
package binarytest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var dir string

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(dir, "mono-agent")
	// Leaving out the debug tables halves the time of the link.
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/mono-agent/mono-agent/cmd/mono-agent").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build mono-agent: %w\n%s", err, output)
	}
	return path, nil
})

// Main is for TestMain. It runs the tests, and removes the binary after them.
func Main(m *testing.M) {
	var err error
	if dir, err = os.MkdirTemp("", "mono-agent-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// Path returns the binary, which is built at the first call.
func Path(t testing.TB) string {
	t.Helper()
	if dir == "" {
		t.Fatal("TestMain has to call binarytest.Main")
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
