package remote

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

// maxAnswerBytes is how much of an answer is kept.
const maxAnswerBytes = 1 << 20

// reply is what an agent has said so far to one message.
type reply struct {
	protocol.TaskInfo
	state protocol.TaskState
	// note is the message that came with the state, and said the agent's last one before it.
	note, said string
	order      []protocol.ArtifactID
	artifacts  map[protocol.ArtifactID][]byte
}

func (r *reply) take(update protocol.Event) {
	info := update.TaskInfo()
	r.TaskID, r.ContextID = cmp.Or(r.TaskID, info.TaskID), cmp.Or(r.ContextID, info.ContextID)
	switch update := update.(type) {
	case *protocol.Message:
		r.state, r.note = protocol.TaskStateCompleted, textOf(update.Parts)
	case *protocol.Task:
		r.order, r.artifacts = nil, nil
		for _, artifact := range update.Artifacts {
			r.keep(artifact, false)
		}
		for _, message := range update.History {
			if message != nil && message.Role == protocol.MessageRoleAgent {
				r.said = textOf(message.Parts)
			}
		}
		r.enter(update.Status)
	case *protocol.TaskStatusUpdateEvent:
		r.said = cmp.Or(r.note, r.said)
		r.enter(update.Status)
	case *protocol.TaskArtifactUpdateEvent:
		r.keep(update.Artifact, update.Append)
	}
}

func (r *reply) enter(status protocol.TaskStatus) {
	if r.state, r.note = status.State, ""; status.Message != nil {
		r.note = textOf(status.Message.Parts)
	}
}

func (r *reply) keep(artifact *protocol.Artifact, appends bool) {
	if artifact == nil {
		return
	}
	if r.artifacts == nil {
		r.artifacts = map[protocol.ArtifactID][]byte{}
	}
	text, known := r.artifacts[artifact.ID]
	if !known {
		r.order = append(r.order, artifact.ID)
	}
	if !appends {
		text = nil
	}
	r.artifacts[artifact.ID] = append(text, textOf(artifact.Parts)...)
}

// textOf joins text parts as they are, since a streamed answer is stored as one part for each piece.
func textOf(parts protocol.ContentParts) string {
	var text strings.Builder
	for _, part := range parts {
		if part == nil {
			continue
		}
		switch content := part.Content.(type) {
		case protocol.Text:
			text.WriteString(string(content))
		case protocol.Data:
			data, _ := json.Marshal(content.Value) // What was decoded encodes.
			fmt.Fprintf(&text, "\n%s\n", data)
		case protocol.URL:
			fmt.Fprintf(&text, "\n[A file, %q, is at %s]\n", part.Filename, content)
		case protocol.Raw:
			fmt.Fprintf(&text, "\n[A file, %q, of %d bytes was left out: only text is taken]\n", part.Filename, len(content))
		}
	}
	return text.String()
}

// waits reports whether the task needs something from the caller before it goes on.
func (r *reply) waits() bool {
	return r.state == protocol.TaskStateInputRequired || r.state == protocol.TaskStateAuthRequired
}

func (r *reply) settled() bool { return r.state.Terminal() || r.waits() }

// result puts the host's line first, where the other agent's text cannot pass for it.
func (r *reply) result(name string) tool.Result {
	var pieces []string
	for _, id := range r.order {
		pieces = append(pieces, strings.TrimSpace(string(r.artifacts[id])))
	}
	if note := strings.TrimSpace(r.note); note != "" && !slices.Contains(pieces, note) {
		pieces = append(pieces, note)
	}
	text := cmp.Or(strings.Join(pieces, "\n\n"), strings.TrimSpace(r.said), "(It sent no text.)")
	head := name + " answered."
	switch r.state {
	case protocol.TaskStateInputRequired:
		head = fmt.Sprintf("%s needs more. To answer, pass taskId %.256q.", name, r.TaskID)
	case protocol.TaskStateAuthRequired:
		head = name + " needs a sign-in that this tool cannot give."
	case protocol.TaskStateCanceled:
		head = name + " cancelled the task."
	case protocol.TaskStateRejected:
		head = name + " refused the task."
	case protocol.TaskStateFailed:
		head = name + " failed."
	}
	if r.ContextID != "" {
		head += fmt.Sprintf(" To continue this conversation, pass contextId %.256q.", r.ContextID)
	}
	isError := r.state != protocol.TaskStateCompleted && r.state != protocol.TaskStateInputRequired
	return tool.Result{Text: "[" + head + "]\n" + textutil.Middle(text, maxAnswerBytes), IsError: isError}
}
