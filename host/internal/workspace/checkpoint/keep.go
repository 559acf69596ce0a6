package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/tools"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	maxRunBytes   = 64 << 20
	maxTotalBytes = 192 << 20
	// blockBytes is what even a small file takes of a disk.
	blockBytes = 4 << 10
)

// Keeper writes checkpoints. Its zero value is ready, and the file tools call it one at a time.
type Keeper struct {
	// room is what can be added to the folder that was counted, before it has to be counted again.
	room    int64
	counted artifact.Folder
}

func isKept(toolName string) bool { return toolName == "Write" || toolName == "Edit" }

// Wrap returns the tools, with a Write and an Edit that keep what they replace.
func (k *Keeper) Wrap(offered []tool.Tool, saved func() artifact.Folder) []tool.Tool {
	offered = slices.Clone(offered)
	for i, one := range offered {
		if isKept(one.Spec().Name) {
			offered[i] = keeping{one, k, saved}
		}
	}
	return offered
}

type keeping struct {
	tool.Tool
	keeper *Keeper
	saved  func() artifact.Folder
}

func (t keeping) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	turn := cmp.Or(call.Request.ID, call.RunID) // a subagent's edits belong to its parent's turn
	return t.Tool.Run(tools.BeforeChange(ctx, func(path string, content []byte) error {
		if err := t.keeper.keep(t.saved(), turn, path, content); err != nil {
			// Not wrapped: the tool would take the cause for one of the file's own.
			return errors.New("was not changed, because its checkpoint could not be saved: " + err.Error())
		}
		return nil
	}), call)
}

// keep copies a file only at a turn's first change of it, since no rewind ends inside a turn.
func (k *Keeper) keep(saved artifact.Folder, runID, path string, content []byte) error {
	if info, err := os.Lstat(path); (err == nil && !info.Mode().IsRegular()) || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return nil // The change is about to fail, and to say why.
	}
	dir := folderOf(saved, runID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	now, unreadable := look(path)
	change := record{Path: path, Before: now.state, Previous: now.state, After: stateOf(content), RunID: runID}
	name := filepath.Join(dir, string(stateOf([]byte(path)))+".json")
	earlier, err := readRecord(name)
	switch {
	case err == nil:
		change = earlier.then(change)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case unreadable != nil:
		change.Refused = "no copy was kept: the earlier file " + unreadable.Error()
	case now.state == absent:
		change.NewFolder = outermostMissing(filepath.Dir(path))
	case artifact.Size(dir)+now.info.Size() > maxRunBytes:
		change.Refused = fmt.Sprintf("no copy was kept: its turn had reached the limit of %d MiB", maxRunBytes>>20)
	default:
		change.Mode = now.info.Mode().Perm()
		if err := k.save(saved, change.copyPath(saved), now.content); err != nil {
			return err
		}
	}
	data, err := json.Marshal(change)
	if err != nil {
		return err
	}
	return k.save(saved, name, data)
}

func outermostMissing(dir string) (missing string) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return missing
		}
		missing = dir
	}
}

func (k *Keeper) save(saved artifact.Folder, path string, data []byte) error {
	size := int64(len(data)) + blockBytes
	if k.counted != saved || k.room < size {
		k.counted, k.room = saved, makeRoom(saved, filepath.Dir(path), maxTotalBytes)
	}
	k.room -= size
	if err := nofollow.Replace(path, data); err != nil {
		return err
	}
	return os.Chmod(path, 0o600)
}

// makeRoom deletes the checkpoints of the oldest turns until an eighth of the limit is free, and returns what is.
func makeRoom(saved artifact.Folder, inUse string, limit int64) (room int64) {
	type turn struct {
		dir      string
		at, size int64
	}
	var turns []turn
	runs, _ := os.ReadDir(saved.Replies()) // what cannot be listed cannot be deleted either
	room = limit
	for _, run := range runs {
		dir := folderOf(saved, run.Name())
		if info, err := os.Stat(dir); err == nil {
			files, _ := os.ReadDir(dir)
			size := artifact.Size(dir) + int64(len(files))*blockBytes
			turns, room = append(turns, turn{dir, info.ModTime().UnixNano(), size}), room-size
		}
	}
	slices.SortFunc(turns, func(a, b turn) int { return cmp.Compare(a.at, b.at) })
	for _, oldest := range turns {
		if room < limit/8 && oldest.dir != inUse && os.RemoveAll(oldest.dir) == nil {
			room += oldest.size
			_ = os.Remove(filepath.Dir(oldest.dir)) // It stays if it has reply files.
		}
	}
	return room
}
