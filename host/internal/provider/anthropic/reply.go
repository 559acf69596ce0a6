package anthropic

import (
	"cmp"
	"encoding/json"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

// streamEvent is an event, or with the type "message" a whole reply.
type streamEvent struct {
	message
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Message message         `json:"message"`
	Block   content         `json:"content_block"`
	Error   json.RawMessage `json:"error"`
	Delta   struct {
		content
		stop
	} `json:"delta"`
}

type message struct {
	stop
	Content []content `json:"content"`
	Usage   usage     `json:"usage"`
}

type stop struct {
	Reason  sdk.StopReason `json:"stop_reason"`
	Details struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
}

type usage struct {
	Input   int `json:"input_tokens"`
	Read    int `json:"cache_read_input_tokens"`
	Written int `json:"cache_creation_input_tokens"`
	Output  int `json:"output_tokens"`
}

// content is a block, or a delta to one.
type content struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
}

type block struct {
	start content
	// length is the size of a text block, and streamed the thinking or the arguments.
	length              int
	streamed, signature []byte
}

type decoder struct {
	*transport.Attempt
	blocks []*block
	stop   stop
	usage  usage
}

func (d *decoder) Frame(data []byte) (transport.State, error) {
	var e streamEvent
	if err := d.Decode(data, &e); err != nil {
		return transport.Open, err
	}
	if transport.Present(e.Error) {
		return transport.Open, d.Refused(e.Error)
	}
	switch e.Type {
	case "message_start":
		d.count(e.Message.Usage)
	case "content_block_start":
		d.open(e.Block)
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(d.blocks) {
			return transport.Open, d.Fail(model.Unavailable, "sent a piece of a block that it never began")
		}
		d.extend(d.blocks[e.Index], e.Delta.content)
	case "message_delta":
		d.count(e.Usage)
		if d.stop = e.Delta.stop; d.stop.Reason != "" {
			return transport.Stopped, nil
		}
	case "message":
		for _, c := range e.Content {
			d.open(c)
		}
		d.count(e.Usage)
		d.stop = e.stop
		return transport.Closed, d.LimitCalls(len(d.blocks))
	case "message_stop":
		return transport.Closed, nil
	}
	return transport.Open, d.LimitCalls(len(d.blocks))
}

// count takes running totals, of which an event may hold only some.
func (d *decoder) count(u usage) {
	d.usage = usage{max(u.Input, d.usage.Input), max(u.Read, d.usage.Read), max(u.Written, d.usage.Written), max(u.Output, d.usage.Output)}
}

func (d *decoder) open(c content) {
	b := &block{start: c}
	d.blocks = append(d.blocks, b)
	d.Progress(len(c.Name) + len(c.Input) + len(c.Data))
	d.extend(b, c)
}

func (d *decoder) extend(b *block, c content) {
	d.Reasoning(c.Thinking)
	d.Text(c.Text)
	d.Progress(len(c.PartialJSON) + len(c.Signature))
	b.length += len(c.Text)
	b.streamed = append(append(b.streamed, c.Thinking...), c.PartialJSON...)
	b.signature = append(b.signature, c.Signature...)
}

func (d *decoder) finish() error {
	u := d.usage
	d.Usage = event.Usage{InputTokens: u.Input + u.Read + u.Written, CacheReadTokens: u.Read, CacheWriteTokens: u.Written, OutputTokens: u.Output}
	if d.stop.Reason == sdk.StopReasonRefusal {
		return d.Declined(cmp.Or(d.stop.Details.Explanation, "the provider's safeguards stopped the reply"))
	}
	if err := d.ApplyFinishReason(string(d.stop.Reason)); err != nil {
		return err
	}
	var slots []transport.Slot
	for _, b := range d.blocks {
		switch {
		case b.start.Type == "text":
			slots = append(slots, transport.Slot{Length: b.length})
		case b.start.Type == "thinking" && len(b.signature) > 0:
			slots = append(slots, signed(map[string]string{"type": "thinking", "thinking": string(b.streamed), "signature": string(b.signature)}))
		case b.start.Type == "redacted_thinking":
			slots = append(slots, signed(map[string]string{"type": "redacted_thinking", "data": b.start.Data}))
		case b.start.Type == "tool_use" && d.Call(b.start.ID, b.start.Name, b.arguments()):
			slots = append(slots, transport.Slot{IsCall: true})
		}
	}
	d.KeepSlots(slots)
	return nil
}

// arguments ignores the {} that opens every streamed call, so that a call cut off there is seen to be.
func (b *block) arguments() string {
	if len(b.streamed) > 0 || string(b.start.Input) == "{}" {
		return string(b.streamed)
	}
	return string(b.start.Input)
}

func signed(block map[string]string) transport.Slot {
	data, _ := json.Marshal(block) // strings always encode
	return transport.Slot{Signed: data}
}
