package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/internal/channels/httpbody"
)

const uploadTimeout = 5 * time.Minute

var (
	errNotAudio = errors.New("only audio can be uploaded: send an audio/* body, or multipart/form-data with an audio/* part named audio or file; pictures go in the JSON field images")
	errNoAudio  = errors.New("there is no audio in the request; send one recording that is not empty, in a form as the part named audio or file")
)

// readUpload takes the other fields from the form, or else from the query.
func (s *server) readUpload(w http.ResponseWriter, r *http.Request, key string) (body, int, error) {
	limit := int64(s.cfg.Webhook.MaxAttachmentBytes)
	tooLarge := fmt.Errorf("the upload is too large: the limit is %d bytes of audio (webhook.maxAttachmentBytes) and 1 MB of other fields", limit)
	if r.ContentLength > limit+httpbody.MaxBytes {
		httpbody.Decline(w, r)
		return body{}, http.StatusRequestEntityTooLarge, tooLarge
	}
	arrived, fields := httpbody.Expect(w, uploadTimeout), r.URL.Query()
	audio, err := s.receive(r, key, fields)
	if err == nil {
		// The server notices a caller who hangs up only once the body has been read to its end.
		_, err = io.CopyN(io.Discard, r.Body, httpbody.MaxBytes)
		if err == nil || errors.Is(err, io.EOF) {
			arrived()
			sent, err := fromFields(fields, audio)
			return sent, http.StatusBadRequest, err
		}
	}
	httpbody.Discard(w, r)
	_, overall := errors.AsType[*http.MaxBytesError](err)
	switch _, disk := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, attach.ErrTooLarge), overall:
		return body{}, http.StatusRequestEntityTooLarge, tooLarge
	case errors.Is(err, errNotAudio):
		return body{}, http.StatusUnsupportedMediaType, err
	case disk:
		return body{}, http.StatusInsufficientStorage, fmt.Errorf("the audio cannot be saved: %w", err)
	}
	return body{}, http.StatusBadRequest, fmt.Errorf("the upload cannot be read: %w", err)
}

// receive saves the audio, and adds a form's other parts to fields.
func (s *server) receive(r *http.Request, key string, fields url.Values) (audio attach.Saved, err error) {
	kind, limit := strings.ToLower(r.Header.Get("Content-Type")), int64(s.cfg.Webhook.MaxAttachmentBytes)
	if strings.HasPrefix(kind, "audio/") {
		return attach.Save(s.cfg, key, "audio", kind, r.Body, limit)
	}
	if !strings.HasPrefix(kind, "multipart/form-data") {
		return audio, errNotAudio
	}
	bounded := r.WithContext(r.Context())
	bounded.Body = http.MaxBytesReader(nil, r.Body, limit+httpbody.MaxBytes)
	form, err := bounded.MultipartReader()
	if err != nil {
		return audio, err
	}
	for room := httpbody.MaxBytes; ; {
		part, err := form.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // A form that is cut short gives a wrapped EOF.
			return audio, nil
		case err != nil:
			return audio, err
		case part.FormName() != "audio" && part.FormName() != "file":
			var value []byte
			value, err = io.ReadAll(http.MaxBytesReader(nil, part, int64(room)))
			room -= len(value)
			fields.Set(part.FormName(), string(value))
		case audio.Path != "":
			err = errors.New("it has two recordings; send one in each request")
		case !isAudio(part.Header.Get("Content-Type"), part.FileName()):
			err = errNotAudio
		default:
			audio, err = attach.Save(s.cfg, key, part.FileName(), part.Header.Get("Content-Type"), part, limit)
		}
		if err != nil {
			return audio, err
		}
	}
}

// isAudio goes by the name when the type says nothing, as with curl -F.
func isAudio(mediaType, name string) bool {
	if mediaType != "" && mediaType != "application/octet-stream" {
		return strings.HasPrefix(strings.ToLower(mediaType), "audio/")
	}
	return slices.Contains(strings.Fields(".aac .aif .aiff .amr .caf .flac .m4a .mp3 .mpga .oga .ogg .opus .wav .webm"), strings.ToLower(path.Ext(name)))
}

func fromFields(fields url.Values, audio attach.Saved) (body, error) {
	override := func(name string) any {
		if !fields.Has(name) {
			return nil
		}
		return fields.Get(name)
	}
	sent := body{
		Text: fields.Get("text"), ConversationID: fields.Get("conversationId"), Metadata: json.RawMessage(fields.Get("metadata")),
		Mode: override("mode"), Model: override("model"), Effort: override("effort"), audio: &audio,
	}
	if audio.Size == 0 {
		return sent, errNoAudio
	}
	return sent, nil
}

// repeats spares a second transcription of a request that has been taken already.
func (s *server) repeats(ctx context.Context, endpoint config.WebhookEndpoint, key string) bool {
	_, err := s.agent.Repeat(ctx, event.Request{Channel: Name, Source: endpoint.Name, DedupeKey: key})
	return err == nil
}

// transcribe adds what was said to the text. Without it the request still runs: the agent has the file.
func (s *server) transcribe(ctx context.Context, sent *body) (warnings []string) {
	said, err := attach.Transcribe(ctx, s.cfg, *sent.audio)
	if err != nil {
		return []string{err.Error()}
	}
	sent.Text = strings.TrimSpace(sent.Text + "\n\n" + said)
	return nil
}
