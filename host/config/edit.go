package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// ErrChanged is what Save's error matches when the file is no longer as it was read.
var ErrChanged = errors.New("it has changed since it was read, so it was not saved; try again")

// Edit is a config file with changes that are not saved yet. Every byte outside a change stays: comments,
// order, spacing, line ends, byte order mark and encoding. Its methods return a new Edit, and leave this one as it is.
type Edit struct {
	options Options
	// saved is nil for a file that does not exist yet.
	saved        []byte
	before, text document
	encoding     encoding.Encoding
}

// NewEdit starts an empty config. options.Path names the file, whose folder need not exist until Save.
func NewEdit(options Options) Edit {
	return Edit{options: options, text: "{}\n", encoding: unicode.UTF8}
}

// OpenEdit reads a config file. It has to be well-formed, but need not be a valid config.
func OpenEdit(options Options) (Edit, error) {
	place, err := locate(options)
	if err != nil {
		return Edit{}, err
	}
	options.Path = place.Path
	plain, err := textutil.Read(place.Path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return Edit{}, place.missing()
	} else if err != nil {
		return Edit{}, err
	}
	l := &loader{cfg: place, excused: map[string]bool{}}
	if l.parseJSON("", plain, origin{file: place.Path}); len(l.problems) > 0 {
		return Edit{}, &InvalidError{Problems: place.tidy(l.problems)}
	}
	saved, err := os.ReadFile(place.Path)
	if err != nil {
		return Edit{}, err
	}
	text, encoding, err := textutil.DecodeVerbatim(saved)
	if err != nil {
		return Edit{}, fmt.Errorf("%s: %w", place.Path, err)
	}
	return Edit{options, saved, document(text), document(text), encoding}, nil
}

// Patch applies a JSON Patch (RFC 6902), all of it or none.
func (e Edit) Patch(patch []byte) (_ Edit, err error) {
	e.text, err = e.text.patch(patch)
	return e, err
}

// Set gives a value to a key such as "runtime", "model", and adds the blocks that it needs. A nil value removes the key.
func (e Edit) Set(value any, key ...string) (_ Edit, err error) {
	e.text, err = e.text.set(key, value)
	return e, err
}

// Changed reports whether there is anything to save.
func (e Edit) Changed() bool { return e.text != e.before }

// Load checks the edited text as Load would check the file, with more NAME=value pairs that beat all others.
// It also refuses an edit that brings a secret into the file, or the mark that stands for one.
func (e Edit) Load(variables ...string) (*Config, error) {
	l, err := e.load(e.text, variables)
	if err != nil {
		return nil, err
	}
	if e.addsSecret(l.cfg, variables) {
		l.report(Problem{Message: "the change would write a secret, or " + secret.Hidden + " in its place, into the config", Fix: "Keep the secret in .env, and leave its key out."})
	}
	if len(l.problems) > 0 {
		return nil, &InvalidError{Problems: l.cfg.tidy(l.problems)}
	}
	l.cfg.Warnings = l.cfg.tidy(l.cfg.Warnings)
	return l.cfg, nil
}

func (e Edit) load(text document, variables []string) (*loader, error) {
	options := e.options
	options.Environ = slices.Concat(options.Environ, variables)
	cfg, err := locate(options)
	if err != nil {
		return nil, err
	}
	l := &loader{cfg: cfg, excused: map[string]bool{}}
	l.readEnvFile(options.EnvFile != "")
	cfg.text = text.plain()
	if root := l.parseJSON("", cfg.text, origin{file: cfg.Path}); root != nil {
		l.build(root)
	}
	l.finishSecrets()
	return l, nil
}

func (e Edit) addsSecret(after *Config, variables []string) bool {
	added := func(text string) bool {
		return strings.Count(string(e.text), text) > strings.Count(string(e.before), text)
	}
	before, err := e.load(e.before, variables)
	return err != nil || added(secret.Hidden) || slices.ContainsFunc(after.secrets, func(secret string) bool {
		// A short placeholder from a variable, such as "ollama", is also an ordinary word.
		isWord := len(secret) < minEmbeddedSecret && slices.Contains(before.cfg.secrets, secret)
		return !isWord && (added(secret) || added(strconv.Quote(secret)))
	})
}

// Text is the edited file with LF line ends and its secrets hidden.
func (e Edit) Text() string { return e.shown(e.text) }

// Diff is the change as a unified diff with secrets hidden. It is empty if nothing has changed.
func (e Edit) Diff() string {
	name := filepath.Base(e.options.Path)
	return udiff.Unified(name, name, e.shown(e.before), e.shown(e.text))
}

func (e Edit) shown(text document) string {
	l, err := e.load(text, nil)
	if err != nil {
		return ""
	}
	return l.cfg.hideKnown(text.withoutStrings(l.cfg.secrets, secret.Hidden).plain())
}

// CheckUnchanged returns the error that Save would give for a file that someone else has changed.
func (e Edit) CheckUnchanged() error {
	now, err := os.ReadFile(e.options.Path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case (err != nil) != (e.saved == nil) || !bytes.Equal(now, e.saved):
		return fmt.Errorf("%s: %w", e.options.Path, ErrChanged)
	}
	return nil
}

// Bytes is the edited file as Save would write it.
func (e Edit) Bytes() ([]byte, error) {
	data, err := e.encoding.NewEncoder().Bytes([]byte(e.text))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s would be larger than the limit of 1 MiB", e.options.Path)
	}
	return data, err
}

// Save writes the file whole or not at all, through any symbolic link, and keeps its permissions.
// It refuses a config that does not load, and a file that has changed since it was read.
func (e Edit) Save() error {
	if !e.Changed() {
		return nil
	}
	if _, err := e.Load(); err != nil {
		return err
	}
	data, err := e.Bytes()
	if err != nil {
		return err
	}
	path := e.options.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err = e.replace(path, data); errors.Is(err, syscall.EBUSY) {
		return overwrite(path, e.saved, data)
	}
	return err
}

func (e Edit) replace(path string, data []byte) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // it has nothing to do after a success
	if info, err := os.Stat(path); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = pending.Chown(int(owner.Uid), int(owner.Gid)) // only root can, and only root needs to
	}
	if _, err := pending.Write(data); err != nil {
		return err
	}
	if err := e.CheckUnchanged(); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// overwrite is for a file that is mounted by itself, and so cannot be renamed over. A backup covers a crash half way.
func overwrite(path string, old, data []byte) error {
	backup := path + ".backup"
	if err := renameio.WriteFile(backup, old, 0o600); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("%w; the earlier config is in %s", err, backup)
	}
	return os.Remove(backup)
}
