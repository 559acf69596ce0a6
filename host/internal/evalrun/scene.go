package evalrun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"uuid"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/tool"
)

// request keeps a destination, which the model is told of. Nothing reads a trial's outbox.
func (t *trial) request() event.Request {
	c := t.Context
	req := event.Request{
		ConversationID: conversationID, Channel: cmp.Or(c.Channel, "ask"), Source: c.Source, Text: t.Message, Images: t.Images,
		From: c.From, Group: c.Group, Background: c.Background, Tools: c.Tools, Cause: c.Cause, DeliverTo: c.DeliverTo, Schema: compact(c.Schema),
	}
	if policy.Mode(c.Mode) == policy.Plan { // the other modes differ only in what they ask
		req.Mode = c.Mode
	}
	return req
}

// inherit records the history as one earlier run.
func (t *trial) inherit(history string) error {
	var facts []event.Fact
	redactor := t.runner.Redactor
	for _, turn := range t.History {
		if turn.User != "" || len(turn.Images) > 0 {
			facts = append(facts, event.UserSaid{Text: redactor.Text(turn.User), Images: turn.Images})
		}
		reply := event.Message{Role: event.Assistant, Text: redactor.Text(turn.Assistant)}
		var results []event.Fact
		for i, call := range recorded(turn.Calls) {
			if call.Arguments == nil {
				call.Arguments = json.RawMessage("{}")
			}
			call.ID, call.Arguments = fmt.Sprintf("call_%d_%d", len(facts), i), redactor.JSON(call.Arguments)
			call.Result.CallID, call.Result.Text, call.Result.Loads = call.ID, redactor.Text(call.Result.Text), t.loads(call.ToolCall)
			reply.ToolCalls, results = append(reply.ToolCalls, call.ToolCall), append(results, call.Result)
		}
		if reply.Text != "" || len(results) > 0 {
			facts = append(append(facts, event.Inherited{Message: reply}), results...)
		}
	}
	earlier := event.Request{ID: uuid.New().String(), ConversationID: conversationID, Channel: conversationID}
	_, err := t.ledger.Accept(earlier, history, append(facts, event.Finished{Status: event.Succeeded, Delivery: event.DeliveryQuiet})...)
	return err
}

// loads repeats a search of the history, so that the tools which it found are sent as they were then.
func (t *trial) loads(call event.ToolCall) []string {
	target := t.kit.Find(call.Name)
	if target == nil || !staysLive(target) {
		return nil
	}
	result, _ := target.Run(t.ctx, tool.Call{Arguments: call.Arguments}) // one that fails loads nothing
	return result.Loads
}

func recorded(calls []eval.Call) (tape []playback.Call) {
	for _, call := range calls {
		result := event.ToolFinished{Name: call.Tool, Outcome: event.ToolOK, Text: call.Text, Images: call.Images}
		if call.Error {
			result.Outcome = event.ToolError
		}
		tape = append(tape, playback.Call{Name: call.Tool, Arguments: compact(call.Arguments), Result: result})
	}
	return tape
}

// compact takes out the layout of the case's file.
func compact(arguments json.RawMessage) json.RawMessage {
	var line bytes.Buffer
	if json.Compact(&line, arguments) != nil {
		return arguments
	}
	return line.Bytes()
}

// Recall implements turn.Memory.
func (t *trial) Recall(context.Context, event.Request) (recalled event.Recalled, _ error) {
	for _, entry := range t.Context.Memory {
		recalled.Entries = append(recalled.Entries, event.Recollection{Text: t.runner.Redactor.Text(entry.Text), Created: cmp.Or(entry.Time.Time, t.now()), Untrusted: entry.Untrusted})
	}
	return recalled, nil
}

// Keep implements turn.Memory.
func (t *trial) Keep(context.Context, event.Request, string, bool) error { return nil }
