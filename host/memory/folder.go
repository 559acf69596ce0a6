package memory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/mono-agent/mono-agent/host/memory/internal/lines"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Names within the memory folder.
const (
	dailyDir     = "daily"
	auditDir     = "audit"
	graphFile    = "graph.jsonl"
	overviewFile = "index.md"
	workDir      = ".work"
	draftsDir    = workDir + "/drafts"
	pendingFile  = workDir + "/pending.json"
)

// Size limits of files, in MiB.
const (
	maxMarkdownMiB = 64
	maxGraphMiB    = 256
	maxStateMiB    = 64
)

// names lists the files of a folder that end in suffix. A missing folder has none.
func (m *Memory) names(dir, suffix string) ([]string, error) {
	items, err := os.ReadDir(m.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, item := range items {
		if name := item.Name(); !item.IsDir() && name[0] != '.' && strings.HasSuffix(strings.ToLower(name), suffix) {
			names = append(names, path.Join(dir, name))
		}
	}
	return names, err
}

// entryFiles lists the files whose entries are recalled: those of daily/, and the older dated ones at the root.
func (m *Memory) entryFiles() ([]string, error) {
	old, err := m.names(".", ".md")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range old {
		if _, err := time.Parse(time.DateOnly+".md", strings.ToLower(name)); err == nil {
			names = append(names, name)
		}
	}
	daily, err := m.names(dailyDir, ".md")
	return append(names, daily...), err
}

// allEntryFiles puts the files of audit/, which are never recalled, before those that are.
func (m *Memory) allEntryFiles() ([]string, error) {
	audit, err := m.names(auditDir, ".md")
	if err != nil {
		return nil, err
	}
	recalled, err := m.entryFiles()
	return append(audit, recalled...), err
}

func (m *Memory) day(at time.Time) string {
	return at.In(m.options.Now().Location()).Format(time.DateOnly)
}

// stampVersion changes with the way entries are indexed, so that an older index reads every file again.
const stampVersion = 2

// stamp changes whenever a file does. The change time catches an edit that keeps the size and the modified time.
func (m *Memory) stamp(name string) string {
	var s unix.Stat_t
	if err := unix.Stat(m.path(name), &s); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("v%d-%x-%x-%x-%x", stampVersion, s.Ino, s.Size, s.Mtim.Nano(), s.Ctim.Nano())
}

// load reads a file for editing. A missing one is empty.
func (m *Memory) load(name string) (*lines.File, error) {
	limit := int64(maxMarkdownMiB)
	if name == graphFile {
		limit = maxGraphMiB
	}
	file, err := lines.Read(m.path(name), limit)
	if errors.Is(err, fs.ErrNotExist) {
		return &lines.File{}, nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return file, err
}

func (m *Memory) readEntries(name string) ([]placed, []Problem) {
	file, err := m.load(name)
	if err != nil {
		return nil, []Problem{{File: name, Message: err.Error()}}
	}
	return parseEntries(name, file)
}

// writeFile leaves the old content or the new, even after a power cut. A link is written through.
func (m *Memory) writeFile(target string, data []byte) error {
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	dir := filepath.Dir(target)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(m.path(draftsDir), 0o700)); err != nil {
		return err
	}
	// Drafts have a folder of their own, so that those of a killed process can be found and removed.
	err := renameio.WriteFile(target, data, 0o600, renameio.WithTempDir(m.path(draftsDir)))
	if errors.Is(err, syscall.EXDEV) {
		err = renameio.WriteFile(target, data, 0o600, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", target, err)
	}
	syncFolder(dir)
	return nil
}

func removeFile(target string) error {
	if err := os.Remove(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	syncFolder(filepath.Dir(target))
	return nil
}

// afterWrite lets a test kill the process between any two writes.
var afterWrite = func() {}

// syncFolder makes a rename or a removal last, where the file system supports that.
func syncFolder(dir string) {
	defer afterWrite()
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}

func asJSON(value any) []byte {
	data, _ := json.Marshal(value) // every value here is plain data
	return append(data, '\n')
}

func readJSON(file string, into any) error {
	text, err := textutil.Read(file, maxStateMiB<<20)
	if err == nil && json.Unmarshal([]byte(text), into) != nil {
		return fmt.Errorf("%s is damaged, or is another kind of file", file)
	}
	return err
}
