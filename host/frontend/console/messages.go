package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
)

const (
	maxUploads     = 8
	maxUploadBytes = 20 << 20
)

// message is the first part of a posted form. Its files follow.
type message struct {
	// ID is made by the page, which sends the message again until it hears that the agent has it.
	ID           string
	Conversation string
	Text         string
	Steer        bool
}

// upload is kept in the request's metadata, so that the page can show what was attached.
type upload struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func sendMessage(c call) (any, error) {
	c.Body = http.MaxBytesReader(c.w, c.Body, maxUploads*maxUploadBytes+2*maxJSONBytes)
	form, err := c.MultipartReader()
	if err != nil {
		return nil, invalid("a message is posted as a form: %v", err)
	}
	sent, err := readMessage(form)
	if err != nil {
		return nil, err
	}
	req := event.Request{ID: sent.ID, DedupeKey: sent.ID, ConversationID: sent.Conversation, Channel: event.WebChannel, Text: sent.Text, Steer: sent.Steer}
	if err := c.attach(form, &req); err != nil {
		return nil, err
	}
	_, err = c.agent.Submit(c.Context(), req)
	return done, err
}

func readMessage(form *multipart.Reader) (sent message, err error) {
	part, err := form.NextPart()
	if err != nil {
		return sent, invalid("the form holds no message: %v", err)
	}
	data, err := io.ReadAll(io.LimitReader(part, maxJSONBytes+1))
	switch {
	case len(data) > maxJSONBytes:
		return sent, refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the message is over %d MiB; attach it as a file", maxJSONBytes>>20)}
	case err != nil || json.Unmarshal(data, &sent) != nil || sent.ID == "" || sent.Conversation == "":
		return sent, invalid("the form has to open with JSON that has an id, a conversation and a text")
	case isSelfConfig(sent.Conversation):
		return sent, errTerminalOnly
	}
	return sent, nil
}

// attach saves the files where the agent's tools can read them. A repeat finds them in the same places.
func (c call) attach(form *multipart.Reader, req *event.Request) error {
	var uploads []upload
	var lines, names []string
	load := sync.OnceValues(c.agent.config)
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return invalid("the upload was cut short: %v", err)
		}
		if len(uploads) == maxUploads {
			return invalid("a message takes at most %d files; send the rest in another", maxUploads)
		}
		cfg, err := load()
		if err != nil {
			return fmt.Errorf("the agent's config says where files are kept, and it cannot be read: %w", err)
		}
		saved, err := attach.Save(cfg, req.ID, part.FileName(), part.Header.Get("Content-Type"), part, maxUploadBytes)
		if errors.Is(err, attach.ErrTooLarge) {
			return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("%s is over %d MiB; put it in the agent's workspace instead", part.FileName(), maxUploadBytes>>20)}
		}
		if err != nil {
			return err
		}
		uploads, lines, names = append(uploads, upload{saved.Name, saved.Size}), append(lines, saved.Line()), append(names, saved.Name)
		req.Images = append(req.Images, saved.Images...)
	}
	if len(uploads) == 0 {
		return nil
	}
	if strings.TrimSpace(req.Text) == "" {
		req.Text = "(sent " + strings.Join(names, ", ") + ")"
	}
	req.Background = strings.Join(lines, "\n")
	req.Metadata, _ = json.Marshal(map[string]any{"uploads": uploads}) // these types always encode
	return nil
}
