// Package attach keeps the files that people send, where the agent's tools can read them.
package attach

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
)

const sniffBytes = 512

// ErrTooLarge is a file that is over the limit given to Save.
var ErrTooLarge = errors.New("the file is too large")

// Saved is a file on disk.
type Saved struct {
	Path, Name, MediaType string
	Size                  int64
	// Images holds the file if it is a picture that a model can be shown. Append it to the request's.
	Images []event.Image
}

// Line tells the model of the file. It belongs in the request's Background.
func (s Saved) Line() string {
	return fmt.Sprintf("Attached file (%s, %d bytes), saved at %s", s.MediaType, s.Size, s.Path)
}

// Save stores at most limit bytes, durably. key names the message that brought the file: the same key, name
// and content lead to the same path. name and mediaType are the sender's, and may be empty.
func Save(cfg *config.Config, key, name, mediaType string, content io.Reader, limit int64) (Saved, error) {
	dir := artifact.Of(cfg).Attachments()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Saved{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Saved{}, err
	}
	defer root.Close()

	buffered := bufio.NewReader(content)
	start, err := buffered.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return Saved{}, err
	}
	_, notPicture := picture.Sniff(start)
	saved := Saved{MediaType: artifact.MediaType(mediaType, name, start)}
	saved.Name = diskName(name, saved.MediaType)

	identity, draft := sha256.New(), ".draft-"+rand.Text()
	fmt.Fprintf(identity, "%q", key)
	defer root.Remove(draft) //nolint:errcheck // It is gone once renamed, and Prune removes one that stays.
	if saved.Size, err = write(root, draft, io.TeeReader(buffered, identity), limit); err != nil {
		return Saved{}, err
	}
	relative := filepath.Join(fmt.Sprintf("%x", identity.Sum(nil)[:8]), saved.Name)
	if err := settle(root, draft, relative); err != nil {
		return Saved{}, err
	}
	saved.Path = filepath.Join(dir, relative)
	if notPicture == nil && saved.Size <= picture.MaxBytes {
		data, err := root.ReadFile(relative)
		if err != nil {
			return Saved{}, err
		}
		if image, err := picture.Sniff(data); err == nil {
			saved.MediaType, saved.Images = image.MediaType, []event.Image{image}
		}
	}
	return saved, nil
}

func write(root *os.Root, name string, content io.Reader, limit int64) (int64, error) {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, io.LimitReader(content, limit+1))
	if err == nil && size > limit {
		err = fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	if err == nil {
		err = file.Sync()
	}
	return size, cmp.Or(err, file.Close())
}

// settle gives a draft its name, so that the name survives a power cut as the request that holds it does.
func settle(root *os.Root, draft, relative string) error {
	folder := filepath.Dir(relative)
	if err := root.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := root.Rename(draft, relative); err != nil {
		return err
	}
	for _, changed := range []string{folder, "."} {
		if open, err := root.Open(changed); err == nil {
			_ = open.Sync() // Some file systems cannot sync a folder.
			open.Close()
		}
	}
	return root.Chtimes(folder, time.Time{}, time.Now())
}

// diskName needs no quotes in a shell, because models paste it into commands.
func diskName(name, mediaType string) string {
	name = strings.TrimLeft(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, artifact.SafeName(name)), "-.")
	if name = cmp.Or(name, "file"); filepath.Ext(name) == "" {
		name += extension(mediaType)
	}
	return name
}

// extension knows the usual types itself, because a system's list may be missing or start with a rare spelling.
func extension(mediaType string) string {
	usual := map[string]string{
		"audio/ogg": ".ogg", "audio/opus": ".ogg", "audio/mpeg": ".mp3", "audio/mp3": ".mp3", "audio/mp4": ".m4a", "audio/m4a": ".m4a",
		"audio/x-m4a": ".m4a", "audio/wav": ".wav", "audio/wave": ".wav", "audio/x-wav": ".wav", "audio/webm": ".webm", "audio/flac": ".flac",
		"video/mp4": ".mp4", "image/jpeg": ".jpg", "text/plain": ".txt", "application/octet-stream": "",
	}
	if found, ok := usual[mediaType]; ok {
		return found
	}
	if known, _ := mime.ExtensionsByType(mediaType); len(known) > 0 {
		return known[0]
	}
	return ""
}
