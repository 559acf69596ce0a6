package console

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
)

func downloadFile(c call) (any, error) {
	run, _, err := c.run()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(run.Files, func(file event.File) bool { return file.SHA256 == c.PathValue("digest") })
	if i < 0 {
		return nil, missing("file")
	}
	data, err := replyfile.Load(run.Files[i])
	if err != nil {
		return nil, refusal{http.StatusGone, err.Error()}
	}
	return c.sendBytes(data)
}

func downloadImage(c call) (any, error) {
	e, err := c.event()
	if err != nil {
		return nil, err
	}
	var images []event.Image
	switch fact := e.Fact.(type) {
	case event.UserSaid:
		images = fact.Images
	case event.ToolFinished:
		images = fact.Images
	}
	index, err := strconv.Atoi(c.PathValue("index"))
	if err != nil || index < 0 || index >= len(images) {
		return nil, missing("image")
	}
	return c.sendBytes(images[index].Data)
}

// sendBytes names no type that a browser would run, whatever the file holds.
func (c call) sendBytes(data []byte) (any, error) {
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", "attachment")
	c.w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = c.w.Write(data) // fails only when the browser has gone
	return nil, nil
}
