package openaichat

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// chunk is a streamed piece or a whole reply.
type chunk struct {
	Error   json.RawMessage `json:"error"`
	Object  string          `json:"object"`
	Choices []choice        `json:"choices"`
	Usage   *usage          `json:"usage"`
	Groq    struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
}

type choice struct {
	Delta   *delta          `json:"delta"`
	Message *delta          `json:"message"`
	Finish  string          `json:"finish_reason"`
	Error   json.RawMessage `json:"error"`
	// NativeFinish is the upstream provider's reason. OpenRouter reports some failures as "stop" in Finish.
	NativeFinish string `json:"native_finish_reason"`
}

type delta struct {
	Content          content         `json:"content"`
	ReasoningContent string          `json:"reasoning_content"`
	Reasoning        string          `json:"reasoning"`
	Details          []fields        `json:"reasoning_details"`
	Refusal          string          `json:"refusal"`
	ToolCalls        []fragment      `json:"tool_calls"`
	Extra            json.RawMessage `json:"extra_content"`
}

// content is a string, or Mistral's list of text and thinking parts.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string  `json:"text"`
		Thinking content `json:"thinking"`
	}
	err := json.Unmarshal(data, &parts)
	for _, p := range parts {
		c.text += p.Text
		c.thinking += p.Thinking.text
	}
	return err
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	CacheHits  int `json:"prompt_cache_hit_tokens"`
	Details    struct {
		Read    int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	// Cost is OpenRouter's number. Other servers use the name for other shapes and units.
	Cost any `json:"cost"`
}

type decoder struct {
	*transport.Attempt
	state   transport.State
	calls   calls
	kept    native
	details details
	refusal strings.Builder
}

func (d *decoder) Frame(data []byte) (transport.State, error) {
	if string(data) == "[DONE]" {
		return transport.Closed, nil
	}
	var c chunk
	if err := d.Decode(data, &c); err != nil {
		return transport.Open, err
	}
	if transport.Present(c.Error) {
		return transport.Open, d.Refused(c.Error)
	}
	if c.Object == "error" {
		return transport.Open, d.Refused(data)
	}
	if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil {
		d.count(u)
	}
	for _, ch := range c.Choices {
		if err := d.choice(ch); err != nil {
			return transport.Open, err
		}
	}
	return d.state, d.LimitCalls(len(d.calls))
}

func (d *decoder) count(u *usage) {
	d.Usage = event.Usage{
		InputTokens:      u.Prompt,
		CacheReadTokens:  max(u.Details.Read, u.CacheHits),
		CacheWriteTokens: u.Details.Written,
		// Gemini counts thinking only in the total.
		OutputTokens: max(u.Completion, u.Total-u.Prompt),
	}
	if cost, ok := u.Cost.(float64); ok && d.Endpoint.Dialect == transport.OpenRouter {
		d.Usage.CostUSD = max(cost, 0)
	}
}

func (d *decoder) choice(c choice) error {
	if transport.Present(c.Error) {
		return d.Refused(c.Error)
	}
	switch {
	case c.Delta != nil:
		d.delta(c.Delta)
	case c.Message != nil:
		// These calls are whole, so each is its own whatever its index says.
		for i := range c.Message.ToolCalls {
			c.Message.ToolCalls[i].Index = new(len(d.calls) + i)
		}
		d.delta(c.Message)
		d.state = transport.Stopped
	}
	if c.Finish == "" {
		return nil
	}
	d.state = transport.Stopped
	return cmp.Or(d.ApplyFinishReason(c.Finish), d.ApplyUpstreamFinishReason(c.NativeFinish))
}

func (d *decoder) delta(piece *delta) {
	switch {
	case piece.ReasoningContent != "":
		d.kept.Field = inReasoningContent
	case piece.Reasoning != "":
		d.kept.Field = inReasoning
	case piece.Content.thinking != "":
		d.kept.Field = inContent
	}
	d.Reasoning(cmp.Or(piece.ReasoningContent, piece.Reasoning, piece.Content.thinking))
	d.Text(piece.Content.text)
	d.refusal.WriteString(piece.Refusal)
	d.Progress(len(piece.Refusal))
	for _, detail := range piece.Details {
		d.Progress(d.details.add(detail))
	}
	if transport.Present(piece.Extra) {
		d.kept.Extra = piece.Extra
	}
	for _, f := range piece.ToolCalls {
		d.Progress(len(f.Function.Name) + len(f.Function.Arguments))
		d.calls.add(f)
	}
}

func (d *decoder) finish() error {
	if d.refusal.Len() > 0 {
		return d.Declined(d.refusal.String())
	}
	d.kept.Details, d.kept.CallExtras = d.details.whole(), map[int]json.RawMessage{}
	position := 0
	for _, c := range d.calls {
		if !d.Call(c.id, c.name, string(c.arguments)) {
			continue
		}
		if c.extra != nil {
			d.kept.CallExtras[position] = c.extra
		}
		position++
	}
	if k := d.kept; k.Field != "" || k.Extra != nil || len(k.Details)+len(k.CallExtras) > 0 {
		d.Keep(k)
	}
	return nil
}
