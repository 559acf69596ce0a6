package telegram

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

type fileArguments struct {
	Kind     string `json:"kind" enum:"document,photo" jsonschema:"Telegram compresses a photo."`
	ChatID   string `json:"chat_id,omitempty" jsonschema:"The chat's id, or id:topic. Default: the current chat."`
	Path     string `json:"path,omitempty"`
	Data     string `json:"data,omitempty" jsonschema:"Base64 content, in place of path. It needs filename."`
	Filename string `json:"filename,omitempty"`
	Caption  string `json:"caption,omitempty" jsonschema:"Plain text."`
}

func (s sender) file(ctx context.Context, arguments fileArguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	e, err := s.envelope(call, arguments.ChatID)
	if err != nil {
		return tool.Result{}, err
	}
	caption := s.Redact(arguments.Caption)
	if textutil.CountUTF16(caption) > maxCaption {
		return tool.Result{}, fmt.Errorf("caption is over %d characters; send the text as a message", maxCaption)
	}
	file, err := s.content(call, arguments)
	if err != nil {
		return tool.Result{}, err
	}
	file.Name = artifact.SafeName(s.Redact(cmp.Or(arguments.Filename, file.Name)))
	send := s.api.sendDocument
	if arguments.Kind == "photo" {
		if len(file.Data) > maxPhoto || !strings.HasPrefix(http.DetectContentType(file.Data), "image/") {
			return tool.Result{}, fmt.Errorf(`a photo is a picture of at most %s; send this with kind "document"`, size(maxPhoto))
		}
		send = s.api.sendPhoto
	}
	if err := patiently(ctx, func(ctx context.Context) error { return send(ctx, e, file, caption) }); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{
		Text:   fmt.Sprintf("Sent %s (%s) to %s.", file.Name, size(int64(len(file.Data))), e.to),
		Posted: posted(e, join("\n", fmt.Sprintf("[Sent the %s %s]", arguments.Kind, file.Name), caption)),
	}, nil
}

func (s sender) content(call tool.Call, arguments fileArguments) (replyfile.Content, error) {
	limit := s.api.maxUpload()
	switch {
	case (arguments.Path == "") == (arguments.Data == ""):
		return replyfile.Content{}, errors.New("give either path or data")
	case arguments.Path != "":
		return s.Files.Read(call.RunID, arguments.Path, replyfile.Limits{MaxBytes: limit, RunOutputOnly: s.api.settings.SendTools.PathScope == "run-output"})
	case arguments.Filename == "":
		return replyfile.Content{}, errors.New("data needs a filename")
	}
	encoded := strings.TrimRight(strings.Join(strings.Fields(arguments.Data), ""), "=")
	if int64(base64.RawStdEncoding.DecodedLen(len(encoded))) > limit {
		return replyfile.Content{}, fmt.Errorf("data is over the limit of %s (telegram.attachments.maxUploadBytes)", size(limit))
	}
	data, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return replyfile.Content{}, fmt.Errorf("data is not base64: %w", err)
	}
	return replyfile.Content{Data: data}, s.Files.Check(data)
}
