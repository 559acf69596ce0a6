package logfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newLog(t *testing.T) (*Writer, string) {
	path := filepath.Join(t.TempDir(), "logs", "agent.log")
	w := must(Open(path))
	t.Cleanup(func() { w.file.Close() })
	return w, path
}

// numbered is a line of 32 KiB, so 160 of them fill a file.
func numbered(n int) string { return fmt.Sprintf("%04d", n) + strings.Repeat(".", 32<<10-5) }

func TestRotationKeepsThreeOlderFiles(t *testing.T) {
	w, path := newLog(t)
	const written = 5*160 + 10
	for n := range written {
		fmt.Fprintln(w, numbered(n))
	}
	entries := must(os.ReadDir(filepath.Dir(path)))
	for _, entry := range entries {
		if info := must(entry.Info()); info.Size() > MaxBytes || info.Mode().Perm() != 0o600 {
			t.Errorf("%s has %d bytes and mode %v", info.Name(), info.Size(), info.Mode())
		}
	}
	for asked, want := range map[int]int{1: 1, 11: 11, written: 3*160 + 10} {
		lines := must(Tail(path, asked))
		if len(entries) != 4 || len(lines) != want || lines[0] != numbered(written-want) || !slices.IsSorted(lines) {
			t.Errorf("asked for %d lines of %d files, and got %d from %.4s", asked, len(entries), len(lines), lines[0])
		}
	}
}

func TestWhatACrashLeftIsCutDown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent.log")
	must(0, os.WriteFile(path, []byte(strings.Repeat("stack\n", MaxBytes/4)+"last words"), 0o600))
	defer must(Open(path)).file.Close()
	if size, lines := must(os.Stat(path+".1")).Size(), must(Tail(path, 1)); size != MaxBytes || lines[0] != "last words" {
		t.Errorf("kept %d bytes that end in %q", size, lines)
	}
}

func TestRepeatsAreCounted(t *testing.T) {
	w, path := newLog(t)
	for n := range 1000 {
		fmt.Fprintf(w, "time=%d msg=same\n", n)
	}
	w.since = w.since.Add(-repeatWindow)
	w.Upkeep()
	fmt.Fprint(w, "time=1000 msg=same\n")
	fmt.Fprint(w, "time=1001 msg=other\n")
	lines := must(Tail(path, 10))
	if len(lines) != 4 || !strings.HasSuffix(lines[1], "times=999") || !strings.HasSuffix(lines[2], "times=1") || lines[3] != "time=1001 msg=other" {
		t.Errorf("got %q", lines)
	}
}

func TestAHugeRecordIsCutAndADeletedLogComesBack(t *testing.T) {
	w, path := newLog(t)
	must(0, os.RemoveAll(filepath.Dir(path)))
	fmt.Fprintln(w, strings.Repeat("x", 2*MaxBytes))
	if lines := must(Tail(path, 10)); len(lines) != 1 || len(lines[0]) > maxLineBytes+100 || !strings.HasSuffix(lines[0], "more bytes)") {
		t.Errorf("got %d lines", len(lines))
	}
}

func TestFollowMissesNothingAcrossRotations(t *testing.T) {
	w, path := newLog(t)
	fmt.Fprintln(w, numbered(0))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const last = 2*160 + 5
	next := 0
	err := Follow(ctx, path, 10, func(line string) {
		if line != numbered(next) {
			t.Fatalf("got line %.4s, want %d", line, next)
		}
		// Two rotations go by before the follower looks again.
		for n := 1; next == 0 && n <= last; n++ {
			fmt.Fprintln(w, numbered(n))
		}
		if next++; next > last {
			cancel()
		}
	})
	if err != nil || next != last+1 {
		t.Errorf("saw %d lines, %v", next, err)
	}
}
