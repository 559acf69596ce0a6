package slack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
)

const (
	maxFileBytes    = 20 << 20
	maxFiles        = 10
	maxDownloads    = 4
	downloadTimeout = time.Minute
)

type incomingFile struct {
	Name, MediaType, URL string
	Size                 int
}

// fetchFile returns the line that tells the model of a message's nth file, or why it is missing.
func (c *slackChannel) fetchFile(ctx context.Context, key string, n int, file incomingFile) (line string, images []event.Image) {
	saved, err := c.download(ctx, key, n, file)
	if err == nil {
		return saved.Line(), saved.Images
	}
	cause := c.Redact(explain(err))
	if errors.Is(err, attach.ErrTooLarge) {
		cause = fmt.Sprintf("it is larger than %d MiB", maxFileBytes>>20)
	}
	if c.life.Err() == nil {
		c.Log.Warn("slack: cannot fetch a file", "message", key, "error", cause)
	}
	return fmt.Sprintf("The attached file %q could not be fetched, so tell the sender: %s.", tidyName(file.Name), cause), nil
}

func (c *slackChannel) download(ctx context.Context, key string, n int, file incomingFile) (saved attach.Saved, err error) {
	switch {
	case n >= maxFiles:
		return saved, fmt.Errorf("only the first %d files of a message are", maxFiles)
	case file.Size > maxFileBytes:
		return saved, attach.ErrTooLarge
	case file.URL == "":
		return saved, errors.New("Slack gave no address for it")
	}
	select {
	case c.downloads <- struct{}{}:
		defer func() { <-c.downloads }()
	case <-ctx.Done():
		return saved, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	err = retry.Policy{InitialDelay: 500 * time.Millisecond, MaxDelay: time.Second, MaxAttempts: 3}.Do(ctx, func() error {
		from, into := io.Pipe()
		c.tasks.Go(func() { into.CloseWithError(c.api.GetFileContext(ctx, file.URL, into)) })
		saved, err = attach.Save(c.Config(), Name+":"+key, file.Name, file.MediaType, from, maxFileBytes)
		_ = from.Close()
		if errors.Is(err, attach.ErrTooLarge) {
			return retry.Permanent(err)
		}
		return err
	})
	return saved, err
}

// upload shows nothing until its last call, so any failure before that is known not to have arrived.
func (c *slackChannel) upload(ctx context.Context, at place, file event.File, possibleRepeat bool) error {
	data, err := replyfile.Load(file)
	if err != nil {
		return &channel.SendError{Permanent: true, Message: err.Error()}
	}
	slot, err := c.api.GetUploadURLExternalContext(ctx, slackapi.GetUploadURLExternalParameters{FileName: file.Name, FileSize: len(data)})
	if err == nil {
		err = c.api.UploadToURL(ctx, slackapi.UploadToURLParameters{UploadURL: slot.UploadURL, Filename: file.Name, Reader: bytes.NewReader(data)})
	}
	if err != nil {
		if refused, ok := errors.AsType[*channel.SendError](c.outcome(err)); ok {
			return refused
		}
		return &channel.SendError{Message: "cannot upload " + file.Name + ": " + err.Error()}
	}
	share := slackapi.CompleteUploadExternalParameters{Files: []slackapi.FileSummary{{ID: slot.FileID, Title: file.Name}}, Channel: at.Channel, ThreadTimestamp: at.Thread}
	if possibleRepeat {
		share.InitialComment = chat.RepeatNotice
	}
	_, err = c.api.CompleteUploadExternalContext(ctx, share)
	return err
}
