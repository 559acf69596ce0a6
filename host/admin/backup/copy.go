package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// A shorter secret is often a placeholder, and an ordinary word.
	minSecretBytes   = 8
	maxSettingsBytes = 1 << 20
)

// copier carries a plan out, and keeps the report.
type copier struct {
	plan
	withSecrets bool
	to          *archive
	done        map[string]bool
	report      Report
}

func newCopier(cfg *config.Config, withSecrets bool, to *archive) *copier {
	return &copier{newPlan(cfg), withSecrets, to, map[string]bool{"": true}, Report{Included: []string{}, Secrets: []string{}, LeftOut: []Omission{}}}
}

func (c *copier) leaveOut(path string, reason Reason) {
	c.report.LeftOut = append(c.report.LeftOut, Omission{c.name(path), reason})
}

// copyRoots follows a link that the config names, since an agent may keep its identity or its memory elsewhere that way.
func (c *copier) copyRoots(ctx context.Context, roots []string) error {
	for _, root := range roots {
		if c.done[root] {
			continue
		}
		c.done[root] = true
		info, err := os.Stat(root)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case filepath.IsAbs(c.name(root)):
			c.leaveOut(root, Outside)
		case err != nil:
			return err
		default:
			before := c.to.files
			if err := c.copyTree(ctx, root, info); err != nil {
				return err
			}
			if c.to.files > before {
				c.report.Included = append(c.report.Included, c.name(root))
			}
		}
	}
	return nil
}

func (c *copier) copyTree(ctx context.Context, path string, info fs.FileInfo) error {
	switch {
	case path == c.index:
		c.leaveOut(path, Index)
	case info.IsDir():
		return c.copyFolder(ctx, path)
	case info.Mode()&fs.ModeSymlink != 0:
		return c.copyLink(path)
	case !info.Mode().IsRegular(): // such as the operator's socket
	case c.isCredentials(path, info) && !c.withSecrets:
		c.leaveOut(path, Secret)
	default:
		if c.isCredentials(path, info) || c.holdsSecret(path) {
			c.report.Secrets = append(c.report.Secrets, c.name(path))
		}
		return c.copyFile(ctx, path, c.name(path))
	}
	return nil
}

func (c *copier) copyFolder(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := c.to.folder(c.name(dir)); err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if c.isRoot(path) || slices.Contains(c.transient, path) || strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		info, err := entry.Info()
		if err == nil {
			err = c.copyTree(ctx, path, info)
		}
		// A running agent removes drafts and old runs as it goes.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// copyLink does not follow: a command may have made the link, and it may lead anywhere.
func (c *copier) copyLink(path string) error {
	if c.leadsToRoot(path) {
		return nil // it is a folder in the archive
	}
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	c.leaveOut(path, Link)
	return c.to.link(c.name(path), target)
}

func (c *copier) copyFile(ctx context.Context, path, name string) error {
	// What was a file a moment ago may be a link or a pipe by now.
	flags := os.O_RDONLY | syscall.O_NONBLOCK
	if !c.isRoot(path) {
		flags |= syscall.O_NOFOLLOW
	}
	file, err := os.OpenFile(path, flags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return c.to.regular(ctx, name, info, file)
}

func (c *copier) holdsSecret(path string) bool {
	if !slices.Contains(c.settings, path) {
		return false
	}
	text, err := textutil.Read(path, maxSettingsBytes)
	if _, isUndecodable := errors.AsType[*textutil.LineError](err); isUndecodable {
		return true // The file cannot be searched, so it is reported as sensitive.
	}
	return slices.ContainsFunc(c.secrets, func(secret string) bool { return len(secret) >= minSecretBytes && strings.Contains(text, secret) })
}

// noteTheRest reports the workspace, and whatever else in the folder is not the agent's.
func (c *copier) noteTheRest() error {
	if workspace := c.cfg.Resolve(c.cfg.Runtime.Workspace); filepath.IsAbs(c.name(workspace)) {
		c.leaveOut(workspace, Workspace)
	}
	return c.noteOthersIn(c.cfg.Dir)
}

func (c *copier) noteOthersIn(dir string) error {
	if c.isRoot(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); c.leadsToRoot(path) && c.to.folders[filepath.Join(c.to.top, c.name(path))] {
			err = errors.Join(err, c.noteOthersIn(path))
		} else if !c.isRoot(path) && !strings.HasPrefix(entry.Name(), scratchPrefix) {
			c.leaveOut(path, Workspace)
		}
	}
	return err
}
