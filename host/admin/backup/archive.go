package backup

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// archive is a .tar.gz whose entries are owner-only and under one top folder, so that unpacking it
// beside or inside a live agent overwrites nothing.
type archive struct {
	file    *os.File
	buffer  *bufio.Writer
	gzip    *gzip.Writer
	tar     *tar.Writer
	top     string
	at      time.Time
	folders map[string]bool
	files   int
}

func newArchive(name, top string, at time.Time) (*archive, error) {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	a := &archive{file: file, buffer: bufio.NewWriterSize(file, 64<<10), top: top, at: at, folders: map[string]bool{".": true}}
	// Turns wait while memory is copied, so speed counts for more than size.
	a.gzip, _ = gzip.NewWriterLevel(a.buffer, gzip.BestSpeed) // the level is valid
	a.tar = tar.NewWriter(a.gzip)
	return a, nil
}

func (a *archive) add(name string, header tar.Header) error {
	header.Name = path.Join(a.top, name)
	if parent := path.Dir(header.Name); !a.folders[parent] {
		if err := a.folder(path.Dir(name)); err != nil {
			return err
		}
	}
	if header.Typeflag == tar.TypeDir {
		header.Name += "/"
	}
	header.Uid, header.Gid = os.Getuid(), os.Getgid()
	header.ModTime = header.ModTime.Truncate(time.Second) // tar would round it, perhaps into the future
	return a.tar.WriteHeader(&header)
}

func (a *archive) folder(name string) error {
	if a.folders[path.Join(a.top, name)] {
		return nil
	}
	a.folders[path.Join(a.top, name)] = true
	return a.add(name, tar.Header{Typeflag: tar.TypeDir, Mode: 0o700, ModTime: a.at})
}

func (a *archive) link(name, target string) error {
	return a.add(name, tar.Header{Typeflag: tar.TypeSymlink, Linkname: target, Mode: 0o700, ModTime: a.at})
}

// regular takes as much as the file held when it was opened.
func (a *archive) regular(ctx context.Context, name string, info fs.FileInfo, content io.Reader) error {
	if err := a.add(name, tar.Header{Size: info.Size(), Mode: int64(info.Mode()&0o100 | 0o600), ModTime: info.ModTime()}); err != nil {
		return err
	}
	for left := info.Size(); left > 0 && ctx.Err() == nil; {
		copied, err := io.CopyN(a.tar, content, min(left, 4<<20))
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s was rewritten while it was being copied; try again", name)
		} else if err != nil {
			return err
		}
		left -= copied
	}
	a.files++
	return ctx.Err()
}

// finish returns the archive's size once it is on disk.
func (a *archive) finish() (int64, error) {
	for _, step := range []func() error{a.tar.Close, a.gzip.Close, a.buffer.Flush, a.file.Sync} {
		if err := step(); err != nil {
			return 0, err
		}
	}
	return a.file.Seek(0, io.SeekCurrent)
}
