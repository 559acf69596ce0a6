// Package confighistory keeps the history of an agent's config and identity, and changes the two as one.
package confighistory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/config"
)

const (
	maxKept      = 200
	maxFileBytes = 1 << 20
	// ByHand is the author of a change that was found on disk.
	ByHand = "hand"
)

// Pair is the bytes of a config and of the identity that it names. Nil is a file that does not exist.
type Pair struct {
	Config []byte `json:"config"`
	// IdentityPath is as the config writes it, so that a folder that is moved or copied keeps to its own files.
	IdentityPath string `json:"identityPath"`
	Identity     []byte `json:"identity"`
}

func (p Pair) equal(q Pair) bool {
	return bytes.Equal(p.Config, q.Config) && bytes.Equal(p.Identity, q.Identity)
}

// Version is one state of the pair.
type Version struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	// By is self-config, configure, rollback, recovery or hand.
	By   string `json:"by"`
	Note string `json:"note,omitempty"`
}

type record struct {
	Version
	Pair
}

// History is the versions of one config.
type History struct {
	options config.Options
	// place locates the files. Its settings are not used, since the config may be broken.
	place *config.Config
	dir   string
}

// Open needs no valid config, and writes nothing.
func Open(options config.Options) (*History, error) {
	place, err := config.Locate(options)
	if err != nil {
		return nil, err
	}
	return &History{options, place, filepath.Join(place.StateDir(), "versions", filepath.Base(place.Path))}, nil
}

// Read returns the pair as it is on disk.
func (h *History) Read(identityPath string) (Pair, error) {
	settings, configErr := readFile(h.place.Path)
	identity, identityErr := readFile(h.place.Resolve(identityPath))
	return Pair{settings, identityPath, identity}, errors.Join(configErr, identityErr)
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is not a file of at most 1 MiB", path)
	}
	return os.ReadFile(path)
}

func (h *History) numbers() []int {
	entries, _ := os.ReadDir(h.dir) // no folder, no versions
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (h *History) path(number int) string {
	return filepath.Join(h.dir, fmt.Sprintf("%06d.json", number))
}

func (h *History) load(number int) (found record, err error) {
	data, err := os.ReadFile(h.path(number))
	if errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("there is no version %d; see `mono-agent config history`", number)
	}
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	return found, err
}

// latest is the zero record when there is no version yet.
func (h *History) latest() record {
	numbers := h.numbers()
	if len(numbers) == 0 {
		return record{}
	}
	found, _ := h.load(numbers[len(numbers)-1]) // an unreadable version is followed by a new one
	found.Number = numbers[len(numbers)-1]
	return found
}

// keep adds a version unless the pair is the latest one already. It needs the lock.
func (h *History) keep(pair Pair, by, note string) (Version, error) {
	last := h.latest()
	if last.Number > 0 && last.equal(pair) {
		return last.Version, nil
	}
	if last.Number == 0 {
		note = cmp.Or(note, "as first seen")
	}
	next := record{Version{last.Number + 1, time.Now().UTC(), by, note}, pair}
	if err := save(h.path(next.Number), next); err != nil {
		return Version{}, fmt.Errorf("keep a version of the config: %w", err)
	}
	_ = os.Remove(h.path(next.Number - maxKept)) // there is none until the history is full
	h.removeDrafts()
	return next.Version, nil
}

// removeDrafts deletes what a crash in save has left, which is a copy of the config that would outlast its version.
func (h *History) removeDrafts() {
	entries, _ := os.ReadDir(h.dir) // the next version tries again
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			_ = os.Remove(filepath.Join(h.dir, entry.Name()))
		}
	}
}

// save is owner-only, because a config can hold secrets.
func save(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	_ = folder.Sync() // not every file system can
	return folder.Close()
}

// Notice records what is on disk if it differs from the latest version. While a change is being applied it does nothing.
func (h *History) Notice(by string) error {
	return h.ifUnlocked(func() error { return h.notice(by, "") })
}

func (h *History) notice(by, note string) error {
	identityPath := cmp.Or(h.latest().IdentityPath, "IDENTITY.md")
	if cfg, err := config.Load(h.options); err == nil {
		identityPath = cfg.Context.IdentityPath
	}
	pair, err := h.Read(identityPath)
	if err == nil && pair.Config != nil {
		_, err = h.keep(pair, by, note)
	}
	return err
}

// List returns the versions, newest first, after noticing any edit by hand.
func (h *History) List() ([]Version, error) {
	if err := h.Notice(ByHand); err != nil {
		return nil, err
	}
	versions := []Version{}
	for _, number := range h.numbers() {
		found, err := h.load(number)
		if err != nil {
			found.Version = Version{Number: number, Note: "unreadable: " + err.Error()}
		}
		versions = append([]Version{found.Version}, versions...)
	}
	return versions, nil
}
