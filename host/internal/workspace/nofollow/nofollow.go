// Package nofollow reaches files by absolute paths that were resolved and judged a moment ago. It follows no
// symbolic link, so a command that swaps a folder for one in the meantime cannot lead it elsewhere.
// os.Root would not do: it follows links that stay inside the root, where the agent's secrets are.
package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// These complete a sentence that starts with the file's name.
var (
	errLink    = errors.New("changed while it was being opened: a link now stands in its path; try again")
	errFolder  = errors.New("is a folder, not a file; Glob lists what it holds")
	errSpecial = errors.New("is a pipe, socket or device, not a regular file")
)

// entry is a name in a folder that is held open.
type entry struct {
	folder int
	name   string
}

// hold opens the folders on the way to a path, one by one.
func hold(path string, makeFolders bool) (entry, error) {
	top, err := unix.Open("/", passThrough|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return entry{}, err
	}
	e := entry{top, "."}
	for name := range strings.FieldsFuncSeq(filepath.Clean(path), func(r rune) bool { return r == '/' }) {
		if e.name != "." {
			inner, err := e.enter(makeFolders)
			if e.release(); err != nil {
				return entry{}, err
			}
			e.folder = inner
		}
		e.name = name
	}
	return e, nil
}

func (e entry) release() { unix.Close(e.folder) }

func (e entry) enter(create bool) (int, error) {
	fd, err := e.openAt(passThrough|unix.O_DIRECTORY, 0)
	if !create || !errors.Is(err, fs.ErrNotExist) {
		return fd, err
	}
	if err := unix.Mkdirat(e.folder, e.name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return -1, err
	}
	return e.enter(false)
}

func (e entry) openAt(flags int, mode uint32) (int, error) {
	for {
		fd, err := unix.Openat(e.folder, e.name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			if _, why := e.statRegular(); errors.Is(why, errLink) {
				err = errLink
			}
		}
		return fd, err
	}
}

func (e entry) open(flags int, mode uint32) (*os.File, error) {
	fd, err := e.openAt(flags, mode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

func (e entry) statRegular() (stat unix.Stat_t, err error) {
	if err := unix.Fstatat(e.folder, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return stat, err
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return stat, nil
	case unix.S_IFLNK:
		return stat, errLink
	case unix.S_IFDIR:
		return stat, errFolder
	}
	return stat, errSpecial
}

// openRegular looks before it opens, because merely opening a pipe or a device can block or act, and again
// afterwards, because the file may have been swapped.
func (e entry) openRegular(flags int) (*os.File, error) {
	if _, err := e.statRegular(); err != nil {
		return nil, err
	}
	file, err := e.open(flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errSpecial
	}
	return file, nil
}

// Open opens a regular file for reading.
func Open(path string) (*os.File, error) {
	e, err := hold(path, false)
	if err != nil {
		return nil, err
	}
	defer e.release()
	return e.openRegular(unix.O_RDONLY)
}

// List returns the names in a folder, in order.
func List(path string) (names []string, err error) {
	defer func() {
		if err != nil {
			err = &fs.PathError{Op: "list", Path: path, Err: err}
		}
	}()
	e, err := hold(path, false)
	if err != nil {
		return nil, err
	}
	defer e.release()
	folder, err := e.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err = folder.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}
