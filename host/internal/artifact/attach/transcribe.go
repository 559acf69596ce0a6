package attach

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/discover"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	defaultModel       = "gpt-transcribe"
	defaultTimeout     = 2 * time.Minute
	maxTranscriptBytes = 512 << 10
)

// ErrNoTranscription is what Transcribe returns when no server is configured.
var ErrNoTranscription = errors.New("transcription is not set up; set telegram.transcription.endpoint")

// Transcribe has the server in telegram.transcription turn saved audio into text, which is never blank.
// The server is sent the key of the model provider at the same address, if there is one. Errors hold no key.
func Transcribe(ctx context.Context, cfg *config.Config, audio Saved) (string, error) {
	settings := cfg.Telegram.Transcription
	if settings.Endpoint == "" {
		return "", ErrNoTranscription
	}
	timeout := cmp.Or(time.Duration(settings.TimeoutMs)*time.Millisecond, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s; raise telegram.transcription.timeoutMs", timeout))
	defer cancel()
	text, err := transcribeWithModel(ctx, cfg, audio, cmp.Or(settings.Model, defaultModel))
	// A self-hosted server may lack OpenAI's model, and lists its own.
	if refused, ok := errors.AsType[*modelError](err); ok && settings.Model == "" {
		if model := findSpeechModel(ctx, cfg, refused.address); model != "" {
			text, err = transcribeWithModel(ctx, cfg, audio, model)
		}
	}
	if err != nil {
		return "", fmt.Errorf("transcription failed: %w", cmp.Or(context.Cause(ctx), err))
	}
	return text, nil
}

func transcribeWithModel(ctx context.Context, cfg *config.Config, audio Saved, model string) (string, error) {
	settings := cfg.Telegram.Transcription
	request, err := newRequest(ctx, settings.Endpoint, audio, model, settings.Language)
	if err != nil {
		return "", err
	}
	key := keyFor(cfg, request.URL)
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return send(request, secret.NewRedactor([]string{key}))
}

// modelError is a server's refusal that mentions the model.
type modelError struct {
	address *url.URL
	cause   error
}

func (e *modelError) Error() string { return e.cause.Error() + "; check telegram.transcription.model" }

// findSpeechModel returns the first transcription model that the server at address lists, or "".
func findSpeechModel(ctx context.Context, cfg *config.Config, address *url.URL) string {
	route := config.Route{Wire: config.WireChat, BaseURL: strings.TrimSuffix(address.String(), "/audio/transcriptions"), APIKey: keyFor(cfg, address)}
	names, _ := discover.Models(ctx, route) // without a list, the first refusal is reported
	for _, name := range names {
		lower := strings.ToLower(name)
		if name != defaultModel && (strings.Contains(lower, "whisper") || strings.Contains(lower, "transcribe")) {
			return name
		}
	}
	return ""
}

func newRequest(ctx context.Context, endpoint string, audio Saved, model, language string) (*http.Request, error) {
	address, err := url.Parse(endpoint)
	if err != nil {
		return nil, errors.New("telegram.transcription.endpoint is not a URL")
	}
	// A server's root or base URL stands for the usual path. Any other is taken as it is.
	if base := strings.TrimSuffix(address.Path, "/"); base == "" || strings.HasSuffix(base, "/v1") {
		address.Path = cmp.Or(base, "/v1") + "/audio/transcriptions"
	}
	file, err := nofollow.Open(audio.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	// Writes to a buffer do not fail.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("model", model)
	if language != "" && model == defaultModel {
		_ = form.WriteField("languages[]", language)
	}
	// OpenAI's current model takes only the plural field. Other servers ignore the model's name, and take only this one.
	if language != "" && (model != defaultModel || address.Hostname() != "api.openai.com") {
		_ = form.WriteField("language", language)
	}
	// Servers go by the extension, and do not all know the .oga of Telegram's voice notes.
	name := "audio" + strings.NewReplacer(".oga", ".ogg", ".opus", ".ogg").Replace(strings.ToLower(filepath.Ext(audio.Name)))
	part, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition("file", name)}, "Content-Type": {audio.MediaType}})
	if _, err := io.Copy(part, file); err != nil {
		return nil, err
	}
	form.Close()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), &body)
	if err == nil {
		request.Header.Set("Content-Type", form.FormDataContentType())
	}
	return request, err
}

func keyFor(cfg *config.Config, address *url.URL) string {
	for _, provider := range cfg.ProviderIDs() {
		route, err := cfg.Route(provider + ":" + defaultModel)
		if err == nil && route.APIKey != "" && strings.HasPrefix(route.BaseURL+"/", address.Scheme+"://"+address.Host+"/") {
			return route.APIKey
		}
	}
	return ""
}

func send(request *http.Request, redactor secret.Redactor) (string, error) {
	// A redirect would take the recording to a server that the owner did not name.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("cannot reach %s (%w); check telegram.transcription.endpoint", request.URL.Host, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxTranscriptBytes+1))
	if err != nil {
		return "", err
	}
	var reply struct {
		Text  *string
		Error struct{ Message string }
	}
	_ = json.Unmarshal(data, &reply) // What is not JSON has no text.
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "text/plain" && !json.Valid(data) {
		reply.Text = new(string(data))
	}
	switch {
	case response.StatusCode != http.StatusOK:
		said := textutil.CollapseSpace(redactor.Text(cmp.Or(reply.Error.Message, string(data))))
		err := fmt.Errorf("%s answered %s: %s", request.URL.Host, response.Status, textutil.Head(said, 200))
		if response.StatusCode != http.StatusTooManyRequests && strings.Contains(strings.ToLower(said), "model") {
			return "", &modelError{request.URL, err}
		}
		return "", err
	case len(data) > maxTranscriptBytes:
		return "", fmt.Errorf("the transcript is over the limit of %d KiB", maxTranscriptBytes>>10)
	case reply.Text == nil:
		return "", errors.New("the answer holds no text; telegram.transcription.endpoint has to speak OpenAI's transcription API")
	case strings.TrimSpace(*reply.Text) == "":
		return "", errors.New("no speech was recognised")
	}
	return strings.ToValidUTF8(strings.TrimSpace(*reply.Text), "\uFFFD"), nil
}
