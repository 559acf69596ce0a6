// Package backup copies an agent, running or stopped, into one archive that tar restores.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/store"
)

// lockWait bounds the wait for a write to memory, or a change to the config, to end.
const lockWait = 2 * time.Minute

// Options says where a backup goes and what it holds.
type Options struct {
	// Out is a file that does not exist yet, or a folder that does, in which the file is named after the agent and the time.
	Out string
	// Secrets adds .env and the other files of credentials that are inside the agent's folder.
	Secrets bool
}

// Report describes a backup. Its paths, File apart, start at the agent's folder unless they are outside it.
type Report struct {
	File  string    `json:"file"`
	Bytes int64     `json:"bytes"`
	Files int       `json:"files"`
	At    time.Time `json:"at"`
	// Included names each file or folder that was copied, and Secrets those files among them that are known to hold one.
	Included []string   `json:"included"`
	Secrets  []string   `json:"secrets"`
	LeftOut  []Omission `json:"leftOut"`
}

// Omission is something that a backup does not hold.
type Omission struct {
	Path   string `json:"path"`
	Reason Reason `json:"reason"`
}

// Reason is why something was left out.
type Reason string

// The reasons.
const (
	// Secret is a file of credentials.
	Secret Reason = "secret"
	// Outside is a part of the agent that is kept outside its folder.
	Outside Reason = "outside"
	// Workspace is the workspace, or anything else in the folder that the config does not name.
	Workspace Reason = "workspace"
	// Link is a symbolic link that was copied without what it leads to.
	Link Reason = "link"
	// Index is the memory index, which is made again from the files.
	Index Reason = "index"
)

// Write takes a backup. The file appears whole or not at all, is owner-only, and never replaces another.
func Write(ctx context.Context, cfg *config.Config, options Options) (Report, error) {
	at := time.Now().UTC().Truncate(time.Second)
	name := strings.ReplaceAll(cfg.SourceID(), "/", "-") + at.Format("-20060102-150405")
	out, err := destination(options.Out, name)
	if err != nil {
		return Report{}, err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(out), scratchPrefix)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return Report{}, fmt.Errorf("cannot write in %s: %w; name a folder that exists and is yours", filepath.Dir(out), failed.Err)
	}
	defer os.RemoveAll(scratch)

	draft := filepath.Join(scratch, "archive")
	to, err := newArchive(draft, name, at)
	if err != nil {
		return Report{}, err
	}
	defer to.file.Close()
	c := newCopier(cfg, options.Secrets, to)
	if err := c.copyAll(ctx, scratch); err != nil {
		return Report{}, err
	}
	c.report.File, c.report.At, c.report.Files = out, at, to.files
	if c.report.Bytes, err = to.finish(); err != nil {
		return Report{}, err
	}
	return c.report, publish(draft, out)
}

func destination(out, name string) (string, error) {
	if info, err := os.Stat(out); err == nil && info.IsDir() || strings.HasSuffix(out, "/") {
		out = filepath.Join(out, name+".tar.gz")
	}
	if _, err := os.Lstat(out); err == nil {
		return "", taken(out)
	}
	return filepath.Abs(out)
}

func taken(path string) error {
	return fmt.Errorf("%s exists, and a backup never replaces a file; give another name", path)
}

// copyAll takes the ledger first. A turn's memory and files are written before its end is recorded,
// so whatever the copy of the ledger refers to is on disk by the time that those are read.
func (c *copier) copyAll(ctx context.Context, scratch string) error {
	snapshot := filepath.Join(scratch, store.FileName)
	if err := store.Snapshot(ctx, c.cfg.StateDir(), snapshot); err == nil {
		if err := c.copyFile(ctx, snapshot, c.name(c.ledger)); err != nil {
			return err
		}
		c.report.Included = append(c.report.Included, c.name(c.ledger))
	} else if !errors.Is(err, store.ErrNoLedger) {
		return err
	}
	for _, group := range c.groups {
		if err := holding(ctx, group.lock, func() error { return c.copyRoots(ctx, group.roots) }); err != nil {
			return err
		}
	}
	return c.noteTheRest()
}

// holding runs work under another package's file lock. Where the lock's folder is missing, nothing has been written yet.
func holding(ctx context.Context, path string, work func() error) error {
	if _, err := os.Stat(filepath.Dir(path)); path == "" || err != nil {
		return work()
	}
	wait, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(path, flock.SetPermissions(0o600))
	defer lock.Close()
	if _, err := lock.TryLockContext(wait, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process still holds %s; try again when it is done: %w", path, err)
	} else if err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	return work()
}

// publish gives the draft its name, unless a file has taken that meanwhile.
func publish(draft, out string) error {
	err := os.Link(draft, out)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		// A disk formatted as FAT has no hard links.
		var claim *os.File
		if claim, err = os.OpenFile(out, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			claim.Close()
			if err = os.Rename(draft, out); err != nil {
				os.Remove(out)
			}
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return taken(out)
	}
	if folder, err := os.Open(filepath.Dir(out)); err == nil {
		_ = folder.Sync() // not every file system can
		folder.Close()
	}
	return err
}
