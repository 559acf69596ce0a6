package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxFileBytes = 1 << 20

// file is a text file as it was read.
type file struct {
	path   string
	exists bool
	// raw is its bytes, and text what they say.
	raw, text string
}

func readFile(path string) (file, error) {
	text, err := textutil.Read(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return file{path: path}, nil
	} else if err != nil {
		return file{path: path}, err
	}
	raw, err := os.ReadFile(path)
	return file{path, true, string(raw), text}, err
}

// utf8 is the file's own bytes, unless they are in an encoding that UTF-8 lines cannot be added to.
func (f file) utf8() string {
	if !utf8.ValidString(f.raw) || strings.ContainsAny(f.raw, "\x00\x1a") || strings.Count(f.raw, "\r") > strings.Count(f.raw, "\r\n") {
		return f.text
	}
	return f.raw
}

func (f file) newline() string {
	if strings.Contains(f.utf8(), "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func (f file) withLine(content, line string) string {
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += f.newline()
	}
	return content + line + f.newline()
}

func (f file) checkUnchanged() error {
	now, err := readFile(f.path)
	if err == nil && now != f {
		return config.ErrChanged
	}
	return err
}

// write replaces the file whole or not at all, through any symbolic link. Only a private file loses its permissions.
func (f file) write(content string, private bool) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	path := resolveLink(f.path)
	options := []renameio.Option{renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600)}
	if !private {
		options = append(options, renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	}
	pending, err := renameio.NewPendingFile(path, options...)
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // it has nothing to do after a success
	if _, err := pending.WriteString(content); err != nil {
		return err
	}
	if err := f.checkUnchanged(); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func resolveLink(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
