package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sys/unix"

	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxDiffBytes = 64 << 10

// Files is where checkpoints are kept and where files may be written, under the config in force.
type Files struct {
	Saved     artifact.Folder
	Workspace *workspace.Workspace
}

// check returns a file as it is and as it was, or says why it cannot go back.
func (f Files) check(r record) (now snapshot, original []byte, err error) {
	resolved, _ := f.Workspace.Resolve(r.Path) // only links keep a path that was resolved once from resolving again
	if resolved != r.Path {
		return snapshot{state: unknown}, nil, errors.New("a symbolic link now stands in its path")
	}
	if _, err := f.Workspace.Writable(r.Path); err != nil {
		return snapshot{state: unknown}, nil, errors.New("the config no longer lets file tools write it")
	}
	now, err = look(r.Path)
	switch {
	case now.state == r.Before && err == nil:
		return now, now.content, nil
	case r.Refused != "":
		err = errors.New(r.Refused)
	case err != nil:
		err = fmt.Errorf("it %w", err)
	case !r.left(now.state) && now.state == absent:
		err = errors.New("it has been deleted or moved since the agent wrote it")
	case !r.left(now.state):
		err = errors.New("it has changed since the agent wrote it, by hand, by a command or in another conversation")
	case now.state != absent && unix.Access(r.Path, unix.W_OK) != nil:
		err = errors.New("it is read-only")
	default:
		original, err = r.original(f.Saved)
	}
	return now, original, err
}

// restore can be repeated: a file that is back already stays as it is.
func (f Files) restore(r record) error {
	now, original, err := f.check(r)
	switch {
	case err != nil, now.state == absent && r.Before == absent:
		return err
	case r.Before == absent:
		return remove(r.Path, now)
	case now.state != r.Before:
		if err := nofollow.Replace(r.Path, original); err != nil {
			return err
		}
	}
	file, err := nofollow.Open(r.Path)
	if err != nil {
		return err
	}
	_ = file.Chmod(r.Mode) // Some file systems have no modes.
	return file.Close()
}

// remove holds the folder open and makes sure that the file in it is the one that was checked, wherever the path leads by now.
func remove(path string, checked snapshot) error {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if info, err := folder.Lstat(filepath.Base(path)); err != nil || !os.SameFile(info, checked.info) {
		return errors.New("it was replaced just now")
	}
	if err := folder.Remove(filepath.Base(path)); err != nil {
		return err
	}
	if self, err := folder.Open("."); err == nil {
		_ = self.Sync() // Not every file system can.
		self.Close()
	}
	return nil
}

// removeEmptyFolders takes away, as far as they are empty, the folders that were made for deleted files.
func removeEmptyFolders(records []record) {
	for _, r := range records {
		for dir := filepath.Dir(r.Path); wasMade(dir, records); dir = filepath.Dir(dir) {
			if resolved, err := filepath.EvalSymlinks(dir); err == nil && resolved == dir {
				_ = unix.Rmdir(dir)
			}
		}
	}
}

func wasMade(dir string, records []record) bool {
	for _, r := range records {
		if r.NewFolder != "" && strings.HasPrefix(dir+"/", r.NewFolder+"/") {
			return true
		}
	}
	return false
}

// diff redacts before it cuts, since half a secret cannot be recognised.
func diff(name string, r record, now snapshot, original []byte, redact func(string) string) string {
	from, to, modes := name, name, ""
	switch {
	case r.Before == absent:
		to = os.DevNull
	case now.state != absent && now.info.Mode().Perm() != r.Mode:
		modes = fmt.Sprintf("old mode %04o\nnew mode %04o\n", now.info.Mode().Perm(), r.Mode)
	}
	current, currentErr := textutil.Decode(now.content)
	earlier, earlierErr := textutil.Decode(original)
	unified := udiff.Unified(from, to, redact(current), redact(earlier))
	switch {
	case currentErr != nil || earlierErr != nil:
		unified = fmt.Sprintf("[Not text: %d bytes now, %d before.]\n", len(now.content), len(original))
	case unified == "" && r.Before == absent:
		unified = "[The file is empty.]\n"
	case unified == "":
		unified = "[Only line ends, the encoding or a secret differ.]\n"
	case len(unified) > maxDiffBytes:
		unified = textutil.Head(unified, maxDiffBytes) + "\n[The rest of the diff is not shown.]\n"
	}
	return modes + unified
}
