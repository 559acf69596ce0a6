// Package checkpoint keeps what Write and Edit replace, and takes files and a conversation back to an earlier turn.
package checkpoint

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
)

const (
	folderName   = "checkpoints"
	maxFileBytes = 10 << 20
)

// state is the digest of a file's content, or one of these two.
type state string

const (
	absent  state = "absent"
	unknown state = "unknown"
)

var errTooLarge = fmt.Errorf("is over the limit of %d MiB", maxFileBytes>>20)

func stateOf(content []byte) state { return state(fmt.Sprintf("%x", sha256.Sum256(content))) }

// snapshot is a file as it is on disk.
type snapshot struct {
	state   state
	content []byte
	info    fs.FileInfo
}

// look follows no link. Its error completes a sentence about the file, and comes with the state unknown.
func look(path string) (snapshot, error) {
	file, err := nofollow.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return snapshot{state: absent}, nil
	}
	if err != nil {
		return snapshot{state: unknown}, fmt.Errorf("cannot be read (%w)", err)
	}
	defer file.Close()
	info, statErr := file.Stat()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err = errors.Join(statErr, err); err != nil {
		return snapshot{state: unknown}, fmt.Errorf("cannot be read (%w)", err)
	}
	if len(content) > maxFileBytes {
		return snapshot{state: unknown}, errTooLarge
	}
	return snapshot{stateOf(content), content, info}, nil
}

// record is what one or more turns did to one file.
type record struct {
	Path   string      `json:"path"`
	Before state       `json:"before"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	// NewFolder is the outermost folder that had to be made for the file.
	NewFolder string `json:"newFolder,omitempty"`
	// A record is written ahead of its change, which may then fail. So the file was left as After, or else as Previous.
	Previous state `json:"previous"`
	After    state `json:"after"`
	// Refused says why the file cannot go back.
	Refused string `json:"refused,omitempty"`
	// RunID is the run whose folder has the copy of Before.
	RunID string `json:"runId"`
}

func (r record) left(found state) bool {
	return found != unknown && (found == r.After || found == r.Previous)
}

// then adds a later change of the same file.
func (r record) then(later record) record {
	if r.Refused == "" && (!r.left(later.Before) || later.Refused == changedBetween) {
		r.Refused = changedBetween
	}
	r.Previous, r.After = later.Previous, later.After
	return r
}

const changedBetween = "something else changed it between the agent's edits"

// folderOf lies where retention deletes it with its run, and no tool reaches.
func folderOf(saved artifact.Folder, runID string) string {
	return filepath.Join(saved.Replies(), runID, folderName)
}

func readRecord(path string) (r record, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

func readRecords(dir string) ([]record, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []record
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			one, err := readRecord(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, fmt.Errorf("a checkpoint in %s is damaged (%w); delete that folder to go on without it", dir, err)
			}
			records = append(records, one)
		}
	}
	return records, err
}

func (r record) copyPath(saved artifact.Folder) string {
	return filepath.Join(folderOf(saved, r.RunID), string(r.Before))
}

// original is nil for a file that did not exist.
func (r record) original(saved artifact.Folder) ([]byte, error) {
	if r.Before == absent {
		return nil, nil
	}
	kept, _ := look(r.copyPath(saved)) // a failure has another state
	if kept.state != r.Before {
		return nil, errors.New("its kept copy is missing or damaged")
	}
	return kept.content, nil
}
