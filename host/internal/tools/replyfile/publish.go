package replyfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/tool"
)

const maxFiles = 20

type publisher struct {
	Source
	awaited func(runID string) bool
}

type arguments struct {
	Path      string `json:"path"`
	Name      string `json:"name,omitempty" jsonschema:"The name to show"`
	MediaType string `json:"mediaType,omitempty" arg:"hidden"`
}

// Tool returns PublishReplyFile. It only reads: the outbox does the sending.
// awaited reports whether a run's files may still have to be delivered.
func Tool(source Source, awaited func(runID string) bool) tool.Tool {
	return tool.New("PublishReplyFile", "Attach a finished file to your answer in a chat. Up to 20 MiB.", tool.Read, publisher{source, awaited}.publish)
}

func (p publisher) publish(ctx context.Context, args arguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	content, err := p.Read(call.RunID, args.Path, Limits{})
	if err != nil {
		return tool.Result{}, err
	}
	file := event.File{Name: cmp.Or(artifact.SafeName(args.Name), content.Name, "file"), Size: int64(len(content.Data)), SHA256: checksum(content.Data)}
	file.MediaType = artifact.MediaType(cmp.Or(args.MediaType, content.MediaType), file.Name, content.Data)
	switch {
	case p.Redact(file.Name) != file.Name:
		return tool.Result{}, errors.New("the file cannot be sent: its name holds one of the owner's secrets")
	case slices.ContainsFunc(call.Published, func(earlier event.File) bool { return earlier.SHA256 == file.SHA256 && earlier.Name == file.Name }):
		return tool.Result{Text: file.Name + " is already attached to your answer."}, nil
	case len(call.Published) >= maxFiles:
		return tool.Result{}, fmt.Errorf("an answer takes at most %d files; put the rest in one archive, in a later answer", maxFiles)
	}
	if file.Path, err = p.keep(call.RunID, file, content.Data); err != nil {
		return tool.Result{}, err
	}
	text := fmt.Sprintf("%s (%s, %d bytes) will be sent after your answer.", file.Name, file.MediaType, file.Size)
	if !call.Request.DeliverTo.PostsAnswer() && !call.Request.AnswersOnWeb() {
		text = fmt.Sprintf("unsupported_destination: this answer goes to no chat, so %s will not be uploaded. Say where the file is.", file.Name)
	}
	return tool.Result{Text: text, Files: []event.File{file}}, nil
}
