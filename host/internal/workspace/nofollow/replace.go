package nofollow

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Replace writes a file and the folders that it needs, and keeps the mode and owner of the file that was there.
// It leaves either the old content or the new, unless the file is a mount point: that has to be overwritten.
func Replace(path string, data []byte) error {
	e, err := hold(path, true)
	if err != nil {
		return err
	}
	defer e.release()
	old, err := e.statRegular()
	if errors.Is(err, fs.ErrNotExist) {
		return e.swapIn(data, nil)
	}
	if err != nil {
		return err
	}
	// A rename would go around a read-only mode.
	if err := unix.Faccessat(e.folder, e.name, unix.W_OK, 0); err != nil {
		return err
	}
	// A writable file in a read-only file system is a mount point too.
	if err = e.swapIn(data, &old); errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EROFS) {
		return e.overwrite(data)
	}
	return err
}

func (e entry) swapIn(data []byte, old *unix.Stat_t) error {
	draft, mode := entry{e.folder, ".draft-" + rand.Text()}, uint32(0o666)
	if old != nil {
		mode = 0o600 // The old file may be private.
	}
	file, err := draft.open(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		// Only root may give a file away, and some file systems have no modes.
		_ = file.Chown(int(old.Uid), int(old.Gid))
		_ = file.Chmod(fs.FileMode(old.Mode).Perm())
	}
	if err = fill(file, data); err == nil {
		err = unix.Renameat(e.folder, draft.name, e.folder, e.name)
	}
	if err != nil {
		_ = unix.Unlinkat(e.folder, draft.name, 0) // The first error is the one to tell.
		return err
	}
	e.syncFolder()
	return nil
}

func (e entry) overwrite(data []byte) error {
	file, err := e.openRegular(unix.O_WRONLY)
	if err != nil {
		return err
	}
	return fill(file, data)
}

// fill makes data the whole of a file, and closes it. Cutting last means that the file is never empty.
func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	if err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// syncFolder makes a rename survive a power cut, where the file system supports that.
func (e entry) syncFolder() {
	if folder, err := (entry{e.folder, "."}).open(unix.O_RDONLY|unix.O_DIRECTORY, 0); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}
