package checkpoint

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/artifact"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFolder(t *testing.T) (dir string, saved artifact.Folder) {
	dir = must(filepath.EvalSymlinks(t.TempDir()))
	return dir, artifact.Folder(filepath.Join(dir, "artifacts", "tool-output"))
}

func TestATurnKeepsNoMoreThanItsLimit(t *testing.T) {
	dir, saved := newFolder(t)
	// A sparse file stands for the copies that the turn has made.
	must(0, os.MkdirAll(folderOf(saved, "run"), 0o700))
	filler := must(os.Create(filepath.Join(folderOf(saved, "run"), "filler")))
	must(0, filler.Truncate(maxRunBytes-5000))
	filler.Close()
	var keeper Keeper
	for i := range 2 {
		path := filepath.Join(dir, strconv.Itoa(i))
		must(0, os.WriteFile(path, bytes.Repeat([]byte{byte('a' + i)}, 3000), 0o600))
		must(0, keeper.keep(saved, "run", path, nil))
	}
	records := must(readRecords(folderOf(saved, "run")))
	for _, r := range records {
		_, err := r.original(saved)
		if over := filepath.Base(r.Path) == "1"; len(records) != 2 || strings.Contains(r.Refused, "64 MiB") != over || (err != nil) != over {
			t.Errorf("%+v has a copy: %v", r, err)
		}
	}
}

func TestTheOldestTurnsMakeRoom(t *testing.T) {
	_, saved := newFolder(t)
	runs := []string{"in-use", "oldest", "older", "newest"}
	for i, run := range runs {
		dir, at := folderOf(saved, run), time.Unix(int64(1000+i), 0)
		must(0, os.MkdirAll(dir, 0o700))
		must(0, os.WriteFile(filepath.Join(dir, "copy"), make([]byte, 100_000-blockBytes), 0o600))
		must(0, os.Chtimes(dir, at, at))
	}
	if room := makeRoom(saved, folderOf(saved, "in-use"), 400_000); room != 100_000 {
		t.Errorf("room is %d", room)
	}
	for _, run := range runs {
		if _, err := os.Stat(folderOf(saved, run)); (err != nil) != (run == "oldest") {
			t.Errorf("%s: %v", run, err)
		}
	}
}
