// Package replyfile lets files leave the machine: it is PublishReplyFile, and the checks that every tool which sends a file makes.
package replyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// MaxBytes is the size of the largest file that PublishReplyFile takes.
const MaxBytes = 20 << 20

var (
	errChanged    = errors.New("it changed while it was being read; wait until it is finished and try again")
	errHardLink   = errors.New("it has a second name, a hard link; make a plain copy")
	errEmpty      = errors.New("it is empty, and chat services refuse an empty file")
	errSecret     = errors.New("it holds one of the owner's secrets, or a private key")
	errCredential = errors.New("its path has a hidden name, or one that looks like a credential or a database")
	errNotOutput  = errors.New("only files in this run's output folder may be sent")
)

// Source reads the files that may be sent to people.
type Source struct {
	Workspace *workspace.Workspace
	Saved     artifact.Folder
	// Private lists trees that tools may read and must not send, besides the agent's configuration.
	Private []string
	Redact  func(string) string
}

// Limits narrow a Read.
type Limits struct {
	// MaxBytes is the package's when it is zero.
	MaxBytes int64
	// RunOutputOnly admits only the files in the run's own folder.
	RunOutputOnly bool
}

// Content is a file that passed every check.
type Content struct {
	Name, MediaType string
	Data            []byte
}

// Read returns the file at a path written by a model, or says why it may not be sent. No error holds any of its bytes.
func (s Source) Read(runID, path string, limits Limits) (Content, error) {
	data, err := s.read(runID, path, limits)
	if err != nil {
		return Content{}, fmt.Errorf("the file cannot be sent: %w", err)
	}
	name := artifact.SafeName(filepath.Base(path))
	return Content{name, artifact.MediaType("", name, data), data}, nil
}

func (s Source) read(runID, path string, limits Limits) ([]byte, error) {
	own := s.Saved.RunDir(runID)
	resolved, below, err := s.Workspace.Exportable(path, own, s.Private)
	switch {
	case err != nil:
		return nil, err
	case limits.RunOutputOnly && !strings.HasPrefix(resolved, own+"/"):
		return nil, errNotOutput
	case slices.ContainsFunc(below, sensitive):
		return nil, errCredential
	}
	file, before, err := open(resolved)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if limits.MaxBytes == 0 {
		limits.MaxBytes = MaxBytes
	}
	switch {
	case before.Nlink > 1:
		return nil, errHardLink
	case before.Size > limits.MaxBytes:
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d; compress it or split it", before.Size, limits.MaxBytes)
	}
	data := make([]byte, before.Size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, errChanged
	}
	if err := s.Check(data); err != nil {
		return nil, err
	}
	if !unchanged(resolved, before, data) {
		return nil, errChanged
	}
	return data, nil
}

// Check refuses content that is empty or holds a secret. Read calls it; it is for content that comes from no file.
func (s Source) Check(data []byte) error {
	if len(data) == 0 {
		return errEmpty
	}
	forms := []string{string(data)}
	if text, err := textutil.Decode(data); err == nil && text != forms[0] {
		forms = append(forms, text)
	} else if err != nil {
		// Removing NUL bytes exposes an ASCII secret in UTF-16 that has no BOM.
		forms = append(forms, strings.ReplaceAll(forms[0], "\x00", ""))
	}
	for _, text := range forms {
		if s.Redact(text) != text || strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "PRIVATE KEY BLOCK-----") {
			return errSecret
		}
	}
	return nil
}

func open(resolved string) (*os.File, unix.Stat_t, error) {
	var stat unix.Stat_t
	file, err := nofollow.Open(resolved)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, stat, errors.New("it does not exist; write it first")
	}
	if _, isSystem := errors.AsType[unix.Errno](err); err != nil && !isSystem {
		err = fmt.Errorf("it %w", err)
	}
	if err != nil {
		return nil, stat, err
	}
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		file.Close()
		return nil, stat, err
	}
	return file, stat, nil
}

// unchanged opens the path again, which shows a swap, and reads it again, because file times are too coarse to show every write.
func unchanged(resolved string, before unix.Stat_t, data []byte) bool {
	file, after, err := open(resolved)
	if err != nil {
		return false
	}
	defer file.Close()
	if after.Dev != before.Dev || after.Ino != before.Ino || after.Nlink != before.Nlink || after.Size != before.Size || after.Ctim != before.Ctim {
		return false
	}
	piece := make([]byte, 64<<10)
	for want := range slices.Chunk(data, len(piece)) {
		if _, err := io.ReadFull(file, piece[:len(want)]); err != nil || !bytes.Equal(piece[:len(want)], want) {
			return false
		}
	}
	return true
}
