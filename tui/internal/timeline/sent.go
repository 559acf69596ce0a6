package timeline

import (
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

// Sent describes the request that a step answered. The tools go last, since they are long and seldom change.
func Sent(step int, route string, req model.Request) browse.Document {
	var d browse.Document
	d.Add("", Joined(fmt.Sprintf("Sent for step %d to %s", step+1, transcript.Route(route)), req.Effort,
		transcript.Count(len(req.Messages), "message"), transcript.Count(len(req.Tools), "tool")), browse.Muted)
	d.Head("System", browse.Accent)
	d.Field("", req.System)
	for i, message := range req.Messages {
		title := Joined(fmt.Sprintf("Message %d", i+1), string(message.Role), message.ToolName)
		if message.IsError {
			title += " · error"
		}
		d.Head(title, browse.Accent)
		describeSent(&d, message)
	}
	for _, tool := range req.Tools {
		d.Head("Tool "+tool.Name, browse.Accent)
		d.Field("", tool.Description)
		d.Add("", string(tool.Schema), browse.Muted)
	}
	return d
}

func describeSent(d *browse.Document, message event.Message) {
	d.Add("", message.Reasoning, browse.Muted)
	d.Field("", message.Text)
	describeImages(d, message.Images)
	for _, call := range message.ToolCalls {
		d.Add("", call.Name+" "+string(call.Arguments), browse.Code)
	}
}
