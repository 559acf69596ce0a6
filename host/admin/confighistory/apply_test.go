package confighistory

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/config"
)

var (
	oldPair = Pair{[]byte(`{"runtime": {"model": "demo:tour"}}`), "IDENTITY.md", []byte("old")}
	newPair = Pair{[]byte(`{"runtime": {"model": "demo:tour", "effort": "low"}}`), "IDENTITY.md", []byte("new")}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestMain turns into a process that applies a change, and is killed at the numbered step.
func TestMain(m *testing.M) {
	left, err := strconv.Atoi(os.Getenv("KILL_AT_STEP"))
	if err != nil {
		os.Exit(m.Run())
	}
	reached = func(string) {
		if left--; left == 0 {
			must(0, syscall.Kill(os.Getpid(), syscall.SIGKILL))
			select {}
		}
	}
	_, _ = must(Open(config.Options{})).Apply(context.Background(), Change{Before: oldPair, After: newPair}, func() error {
		if os.Getenv("PROOF") == "fails" {
			return errors.New("not ready")
		}
		return nil
	})
}

func newFolder(t *testing.T) (string, *History) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, config.FileName), oldPair.Config, 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "IDENTITY.md"), oldPair.Identity, 0o600))
	return dir, must(Open(config.Options{Path: dir}))
}

// killedAt reports false when the change ended before that step.
func killedAt(dir string, step int, proof string) bool {
	child := exec.Command(must(os.Executable()))
	child.Dir, child.Env = dir, []string{"KILL_AT_STEP=" + strconv.Itoa(step), "PROOF=" + proof}
	return child.Run() != nil
}

func TestACrashAtAnyStepLeavesTheOldPairOrTheNew(t *testing.T) {
	for proof, wantNew := range map[string]int{"holds": 2, "fails": 0} {
		torn, applied := 0, 0
		for step, killed := 1, true; killed; step++ {
			dir, history := newFolder(t)
			killed = killedAt(dir, step, proof)
			if left := must(history.Read("IDENTITY.md")); !left.equal(oldPair) && !left.equal(newPair) {
				torn++
			}
			must(0, history.Recover())
			now := must(history.Read("IDENTITY.md"))
			if now.equal(newPair) {
				applied++
			} else if !now.equal(oldPair) {
				t.Errorf("step %d left %s and %s", step, now.Config, now.Identity)
			}
			if must(history.List()); !history.latest().equal(now) {
				t.Errorf("after step %d the history does not end in what is on disk", step)
			}
		}
		if torn == 0 || applied != wantNew {
			t.Errorf("when the proof %s, %d crashes tore the pair and %d left the new one", proof, torn, applied)
		}
	}
}

func TestTheDraftOfAKilledSaveGoesWithTheNextVersion(t *testing.T) {
	_, history := newFolder(t)
	must(0, os.MkdirAll(history.dir, 0o700))
	draft := must(renameio.NewPendingFile(history.path(1), renameio.WithTempDir(history.dir)))
	must(0, draft.Close())
	if versions := must(history.List()); len(versions) != 1 || !missing(draft.Name()) {
		t.Errorf("versions = %+v, and %s is gone: %v", versions, draft.Name(), missing(draft.Name()))
	}
}

func TestAnEditAfterACrashIsKept(t *testing.T) {
	dir, history := newFolder(t)
	killedAt(dir, 4, "holds")
	must(0, os.WriteFile(filepath.Join(dir, "IDENTITY.md"), []byte("mine"), 0o600))
	must(0, history.Recover())
	if now := must(history.Read("IDENTITY.md")); !now.equal(Pair{Config: oldPair.Config, Identity: []byte("mine")}) {
		t.Errorf("recovery left %s and %s", now.Config, now.Identity)
	}
}

func TestAChangeGoesThroughALinkAndKeepsTheMode(t *testing.T) {
	dir, history := newFolder(t)
	link, target := filepath.Join(dir, config.FileName), filepath.Join(t.TempDir(), "real.json")
	must(0, errors.Join(os.Rename(link, target), os.Symlink(target, link)))
	must(history.Apply(t.Context(), Change{Before: oldPair, After: newPair}, func() error { return nil }))
	if got := must(os.ReadFile(target)); string(got) != string(newPair.Config) || must(os.Stat(target)).Mode().Perm() != 0o600 {
		t.Errorf("the target holds %s", got)
	}
}
