// Package demo is the route demo:tour: a fixed script that drives the real tools, for someone who has no model yet.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

// label opens every answer, so that the script is never taken for a model on any surface.
const label = "[Scripted demo, not an AI]\n\n"

// wordPause paces the stream so that streaming can be seen.
const wordPause = 4 * time.Millisecond

// Tour plays the script. It keeps no state: its place follows from the history.
type Tour struct{}

// Generate implements model.Model.
func (Tour) Generate(ctx context.Context, req model.Request, stream func(event.Delta)) (model.Reply, error) {
	message := respond(req)
	if len(message.ToolCalls) == 0 {
		message.Text = label + message.Text
	}
	for word := range strings.SplitAfterSeq(message.Text, " ") {
		stream(event.Delta{Text: word})
		if !retry.Sleep(ctx, wordPause) {
			return model.Reply{}, context.Cause(ctx)
		}
	}
	return model.Reply{Message: message}, nil
}

func respond(req model.Request) event.Message {
	if len(req.Messages) == 1 && strings.HasPrefix(req.Messages[0].Text, "This is a readiness check") {
		return event.Message{Text: "ready"}
	}
	text, results := currentTurn(req.Messages)
	if offers(req.Tools, proposeTool) {
		return configureTurn(text, req.System, results)
	}
	message := chooseScene(text).play(results, req.Tools)
	if strings.Contains(req.System, briefRule) {
		message.Text = strings.Replace(message.Text, menu, briefMenu, 1)
	}
	return message
}

func offers(offered []tool.Spec, name string) bool {
	return slices.ContainsFunc(offered, func(spec tool.Spec) bool { return spec.Name == name })
}

// currentTurn returns the last user message, less the host's context line, and the tool results since.
func currentTurn(messages []event.Message) (text string, results []event.Message) {
	for _, message := range messages {
		switch message.Role {
		case event.User:
			_, text, _ = strings.Cut(message.Text, "]\n\n")
			results = nil
		case event.Tool:
			results = append(results, message)
		}
	}
	return text, results
}

type step struct {
	narration string
	tool      string
	arguments map[string]any
}

func (s step) message() event.Message {
	arguments, _ := json.Marshal(s.arguments) // the script holds only plain values
	return event.Message{Text: s.narration, ToolCalls: []event.ToolCall{{Name: s.tool, Arguments: arguments}}}
}

type scene struct {
	steps []step
	// closing is the answer once every step has its result.
	closing func(results []event.Message) string
}

func (s scene) play(results []event.Message, offered []tool.Spec) event.Message {
	if last := len(results) - 1; last >= 0 && results[last].IsError {
		if strings.Contains(results[last].Text, "the user rejected it") {
			return event.Message{Text: "You rejected it, so it never ran. A model would be told this, and change course:\n\n" + quote(results[last].Text) + "\n" + menu}
		}
		return event.Message{Text: fmt.Sprintf("The %s call did not go through:\n\n%s\n%s", results[last].ToolName, quote(results[last].Text), menu)}
	}
	if len(results) >= len(s.steps) {
		return event.Message{Text: s.closing(results)}
	}
	next := s.steps[len(results)]
	if !offers(offered, next.tool) {
		return event.Message{Text: fmt.Sprintf("This part needs the %s tool, which this agent's config does not offer.\n\n%s", next.tool, menu)}
	}
	return next.message()
}

// quote shows the first lines of a result as an indented code block, which its content cannot break out of.
func quote(result string) string {
	const maxLines = 12
	lines := strings.Split(strings.TrimSpace(result), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "…")
	}
	return "    " + strings.Join(lines, "\n    ") + "\n"
}
