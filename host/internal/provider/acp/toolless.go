package acp

import (
	"context"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

// toolless supervises a question of the host's own, such as a summary. It permits nothing, and stops an agent that acts unasked.
type toolless struct{ route string }

func (toolless) Objection() string                                   { return "" }
func (toolless) Delegating(string) error                             { return nil }
func (toolless) Announced(event.Message, external.Call) error        { return nil }
func (toolless) Permit(context.Context, external.Call) (bool, error) { return false, nil }
func (toolless) ListCallers() []string                               { return nil }

func (toolless) Finished(context.Context, event.ToolFinished) error { return nil }

func (t toolless) Started(call external.Call) error {
	if call.Effect == tool.Read {
		return nil
	}
	return &model.Error{Kind: model.Unavailable, Message: t.route + " was stopped, because it ran " + call.Name + " on a question that allows no tools"}
}
