package ollama

import (
	"encoding/json"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

type chunk struct {
	Error   json.RawMessage `json:"error"`
	Message message         `json:"message"`
	Done    bool            `json:"done"`
	Reason  string          `json:"done_reason"`
	Input   int             `json:"prompt_eval_count"`
	Output  int             `json:"eval_count"`
}

// minCallTokens is more than the markers around an empty reply, and less than the shortest tool call.
const minCallTokens = 10

type decoder struct {
	*transport.Attempt
	calls int
	spoke bool
}

func (d *decoder) Frame(data []byte) (transport.State, error) {
	var c chunk
	if err := d.Decode(data, &c); err != nil {
		return transport.Open, err
	}
	if transport.Present(c.Error) {
		return transport.Open, d.Refused(c.Error)
	}
	if c.Message.Thinking != "" {
		d.Keep(native{Thinking: true})
	}
	d.Reasoning(c.Message.Thinking)
	d.Text(c.Message.Content)
	d.spoke = d.spoke || c.Message.Content != "" || c.Message.Thinking != ""
	d.calls += len(c.Message.ToolCalls)
	if err := d.LimitCalls(d.calls); err != nil {
		return transport.Open, err
	}
	for _, call := range c.Message.ToolCalls {
		d.Progress(len(call.Function.Name) + len(call.Function.Arguments))
		d.Call(call.ID, call.Function.Name, string(call.Function.Arguments))
	}
	if !c.Done {
		return transport.Open, nil
	}
	d.Usage = event.Usage{InputTokens: c.Input, OutputTokens: c.Output}
	if err := d.ApplyFinishReason(c.Reason); err != nil {
		return transport.Closed, err
	}
	return transport.Closed, d.checkNothingDropped()
}

// checkNothingDropped notices a call that Ollama could not match to a tool: it counts the tokens and sends none of them.
func (d *decoder) checkNothingDropped() error {
	if d.spoke || d.calls > 0 || d.Truncated || len(d.Request.Tools) == 0 || d.Usage.OutputTokens < minCallTokens {
		return nil
	}
	return d.Fail(model.Unavailable, "wrote %d tokens that Ollama dropped, most likely a malformed call or one to a tool that is not offered; "+
		"try again or use a model that is better with tools", d.Usage.OutputTokens)
}
