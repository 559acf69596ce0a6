package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	defaultDownloadTimeout = time.Minute
	downloadTries          = 3
)

// attachment is a file that Telegram holds.
type attachment struct {
	kind, id, name, mediaType string
	size                      int64
	speech                    bool
}

func attachmentOf(m *models.Message) *attachment {
	switch {
	case len(m.Photo) > 0:
		best := slices.MaxFunc(m.Photo, func(a, b models.PhotoSize) int { return a.Width*a.Height - b.Width*b.Height })
		return &attachment{"photo", best.FileID, "photo.jpg", "image/jpeg", int64(best.FileSize), false}
	case m.Voice != nil:
		return &attachment{"voice message", m.Voice.FileID, "voice.ogg", cmp.Or(m.Voice.MimeType, "audio/ogg"), m.Voice.FileSize, true}
	case m.Audio != nil:
		return &attachment{"audio file", m.Audio.FileID, m.Audio.FileName, m.Audio.MimeType, m.Audio.FileSize, true}
	case m.Video != nil:
		return &attachment{"video", m.Video.FileID, m.Video.FileName, m.Video.MimeType, m.Video.FileSize, false}
	case m.VideoNote != nil:
		return &attachment{"video message", m.VideoNote.FileID, "video.mp4", "video/mp4", int64(m.VideoNote.FileSize), true}
	case m.Document != nil:
		return &attachment{"file", m.Document.FileID, m.Document.FileName, m.Document.MimeType, m.Document.FileSize, false}
	}
	return nil
}

// collected is an attachment on disk. note is for the model.
type collected struct {
	attach.Saved
	transcript, note string
}

// collect saves an attachment, and transcribes speech. Its error is worded for the sender.
func (c *Channel) collect(ctx context.Context, key string, file *attachment) (collected, error) {
	var got collected
	var err error
	// A recording is the message itself. An audio file may be music, which the agent's tools can still work on.
	recording := file.speech && file.kind != "audio file"
	if recording && c.api.settings.Transcription.Endpoint == "" {
		return got, sorry("I cannot listen to a %s, so please type it. The owner can set telegram.transcription.endpoint to change that.", file.kind)
	}
	if got.Saved, err = c.download(ctx, key, file); err != nil {
		return got, c.excuse(ctx, file, err)
	}
	if got.note = got.Line(); !file.speech {
		return got, nil
	}
	got.transcript, err = attach.Transcribe(ctx, c.Config(), got.Saved)
	switch {
	case err == nil && recording:
		got.note += "\nThe message is a machine transcript of that recording."
	case err == nil:
		got.note, got.transcript = got.note+"\nIts machine transcript:\n"+got.transcript, ""
	case recording || ctx.Err() != nil:
		return collected{}, c.excuse(ctx, file, err)
	default:
		got.note += "\nYou cannot hear it, and should say so if that matters: " + err.Error()
	}
	return got, nil
}

func (c *Channel) excuse(ctx context.Context, file *attachment, err error) error {
	switch {
	case ctx.Err() != nil:
		return sorry("Cancelled before the %s was read.", file.kind)
	case errors.Is(err, attach.ErrTooLarge):
		return sorry("That %s is over my limit of %s (telegram.attachments.maxBytes). Please send a smaller one.", file.kind, size(int64(c.api.settings.Attachments.MaxBytes)))
	case refusedFor(err, "file is too big"):
		return sorry("That %s is over the 20 MB that Telegram lets a bot download. Please send a smaller one.", file.kind)
	}
	cause := c.Redact(c.api.describe(err))
	c.Log.Warn("telegram could not read an attachment", "error", cause)
	return sorry("I could not read that %s (%s). Please send it again.", file.kind, cause)
}

// download outlasts an outage: only the failures count that happen while polling works.
func (c *Channel) download(ctx context.Context, key string, file *attachment) (attach.Saved, error) {
	if file.size > int64(c.api.settings.Attachments.MaxBytes) {
		return attach.Saved{}, attach.ErrTooLarge
	}
	for tries, counted := 0, 0; ; tries++ {
		saved, err := c.downloadOnce(ctx, key, file)
		if c.health.isPolling() && !errors.Is(err, errUnreachable) {
			counted++
		}
		if err == nil || errors.Is(err, attach.ErrTooLarge) || errors.Is(err, bot.ErrorBadRequest) || counted == downloadTries || !retry.Sleep(ctx, backoff(tries, err)) {
			return saved, err
		}
	}
}

func (c *Channel) downloadOnce(ctx context.Context, key string, file *attachment) (saved attach.Saved, err error) {
	limits := c.api.settings.Attachments
	timeout := cmp.Or(time.Duration(limits.DownloadTimeoutMs)*time.Millisecond, defaultDownloadTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("it took longer than telegram.attachments.downloadTimeoutMs, %s", timeout)
		}
		cancel()
	}()
	held, err := c.api.GetFile(ctx, &bot.GetFileParams{FileID: file.id})
	if err != nil {
		return saved, err
	}
	if strings.HasPrefix(held.FilePath, "/") {
		return saved, errors.New("the Bot API server runs with --local, and offers no download")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.api.FileDownloadLink(held), nil)
	if err != nil {
		return saved, err
	}
	response, err := c.api.Do(request)
	if err != nil {
		return saved, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return saved, statusError(response.StatusCode)
	}
	return attach.Save(c.Config(), Name+":"+key, cmp.Or(file.name, path.Base(held.FilePath)), file.mediaType, response.Body, int64(limits.MaxBytes))
}
