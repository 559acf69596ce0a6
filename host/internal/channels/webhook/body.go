package webhook

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/internal/channels/httpbody"
	"github.com/mono-agent/mono-agent/host/internal/schema/jsoninput"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// body keeps the overrides loose, because an invalid one is ignored and not refused.
type body struct {
	Text           string          `json:"text"`
	ConversationID string          `json:"conversationId"`
	Images         []string        `json:"images"`
	Metadata       json.RawMessage `json:"metadata"`
	Mode           any             `json:"mode"`
	Model          any             `json:"model"`
	Effort         any             `json:"effort"`
	audio          *attach.Saved
}

// readBody returns the HTTP status that goes with its error. key names an upload on disk.
func (s *server) readBody(w http.ResponseWriter, r *http.Request, key string) (body, int, error) {
	kind := strings.ToLower(r.Header.Get("Content-Type"))
	switch family, _, _ := strings.Cut(kind, "/"); family {
	case "audio", "multipart":
		return s.readUpload(w, r, key)
	case "image", "video":
		httpbody.Decline(w, r)
		return body{}, http.StatusUnsupportedMediaType, errNotAudio
	}
	data, status, err := httpbody.Read(w, r)
	if err != nil {
		return body{}, status, err
	}
	parsed, err := parseBody(data)
	return parsed, http.StatusBadRequest, err
}

func parseBody(data []byte) (parsed body, err error) {
	text, err := textutil.Decode(data)
	if err != nil {
		return parsed, fmt.Errorf("the body is not JSON text: %w", err)
	}
	err = jsoninput.Decode([]byte(text), &parsed)
	if errors.Is(err, jsoninput.ErrNotObject) && !json.Valid([]byte(text)) {
		return parsed, errors.New(`the body is not JSON; send an object such as {"text":"Hello"}`)
	}
	if errors.Is(err, jsoninput.ErrNotObject) {
		return parsed, errors.New(`the body has to be a JSON object such as {"text":"Hello"}`)
	}
	if err != nil {
		return parsed, err
	}
	if strings.TrimSpace(parsed.Text) == "" {
		return parsed, errors.New(`text is missing or blank; send an object such as {"text":"Hello"}`)
	}
	return parsed, nil
}

func (b body) images() ([]event.Image, error) {
	var images []event.Image
	for i, encoded := range b.Images {
		if _, data, isURL := strings.Cut(encoded, ";base64,"); isURL {
			encoded = data
		}
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("image %d is not base64 or a base64 data URL", i+1)
		}
		images = append(images, event.Image{Data: data})
	}
	return images, nil
}
