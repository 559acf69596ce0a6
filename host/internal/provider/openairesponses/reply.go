package openairesponses

import (
	"cmp"
	"encoding/json"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// paragraph parts the messages, and the summaries, of one reply.
const paragraph = "\n\n"

type streamEvent struct {
	Type     string          `json:"type"`
	Object   string          `json:"object"`
	Index    *int            `json:"output_index"`
	ItemID   string          `json:"item_id"`
	Summary  int             `json:"summary_index"`
	Delta    string          `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response json.RawMessage `json:"response"`
	Error    json.RawMessage `json:"error"`
}

type response struct {
	Status     string            `json:"status"`
	Error      json.RawMessage   `json:"error"`
	Output     []json.RawMessage `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Read    int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

type item struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Phase     string `json:"phase"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Encrypted string `json:"encrypted_content"`
	Content   []part `json:"content"`
	Summary   []part `json:"summary"`
}

type part struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

// progress is how much of an output item has been passed on.
type progress struct {
	length, summary int
	done            bool
}

// place finds an output item by its index or, as llama.cpp sends none, by its id.
type place struct {
	index int
	id    string
}

type decoder struct {
	*transport.Attempt
	items          map[place]*progress
	unindexed      bool
	slots          []transport.Slot
	spoke, thought bool
}

func (d *decoder) Frame(data []byte) (transport.State, error) {
	var e streamEvent
	if err := d.Decode(data, &e); err != nil {
		return transport.Open, err
	}
	switch e.Type {
	case "response.output_text.delta":
		d.text(d.at(e.Index, e.ItemID), e.Delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.reasoning(d.at(e.Index, e.ItemID), e.Summary, e.Delta)
	case "response.function_call_arguments.delta", "response.refusal.delta":
		d.at(e.Index, e.ItemID).length += len(e.Delta)
		d.Progress(len(e.Delta))
	case "response.output_item.done":
		return transport.Open, d.finishItem(e.Index, e.Item)
	case "response.completed", "response.incomplete", "response.failed":
		return transport.Closed, d.finish(e.Response)
	case "error":
		return transport.Open, d.Refused(data)
	case "":
		if e.Object == "response" || transport.Present(e.Error) {
			return transport.Closed, d.finish(data)
		}
	}
	return transport.Open, d.LimitCalls(len(d.items))
}

func (d *decoder) at(index *int, id string) *progress {
	key := place{id: id}
	if d.unindexed = d.unindexed || (index == nil && id != ""); index != nil && !d.unindexed {
		key = place{index: *index}
	}
	if d.items[key] == nil {
		d.items[key] = &progress{}
	}
	return d.items[key]
}

func (d *decoder) text(p *progress, piece string) {
	if piece == "" {
		return
	}
	if p.length == 0 && d.spoke {
		piece = paragraph + piece
	}
	p.length, d.spoke = p.length+len(piece), true
	d.Text(piece)
}

func (d *decoder) reasoning(p *progress, summary int, piece string) {
	if piece == "" {
		return
	}
	if (p.length == 0 || p.summary != summary) && d.thought {
		piece = paragraph + piece
	}
	p.length, p.summary, d.thought = p.length+len(piece), summary, true
	d.Reasoning(piece)
}

// finishItem takes a whole item, and passes on its content unless that was streamed.
func (d *decoder) finishItem(index *int, data json.RawMessage) error {
	var it item
	if err := d.Decode(data, &it); err != nil {
		return err
	}
	p := d.at(index, cmp.Or(it.ID, it.CallID))
	if p.done {
		return nil
	}
	streamed := p.length > 0
	p.done = true
	switch it.Type {
	case "message":
		for _, c := range it.Content {
			if c.Refusal != "" {
				return d.Declined(c.Refusal)
			}
			if !streamed {
				d.text(p, c.Text)
			}
		}
		d.slots = append(d.slots, transport.Slot{Length: p.length, Phase: it.Phase})
	case "reasoning":
		for i, s := range it.Summary {
			if !streamed {
				d.reasoning(p, i, s.Text)
			}
		}
		// Without its encrypted content an item is only an id, which the server has not stored.
		if it.Encrypted != "" {
			d.slots = append(d.slots, transport.Slot{Signed: data})
		}
	case "function_call":
		d.Progress(len(it.Name) + max(len(it.Arguments)-p.length, 0))
		if d.Call(it.CallID, it.Name, it.Arguments) {
			d.slots = append(d.slots, transport.Slot{IsCall: true})
		}
	}
	return d.LimitCalls(len(d.items))
}

func (d *decoder) finish(data []byte) error {
	var r response
	if err := d.Decode(data, &r); err != nil {
		return err
	}
	u := r.Usage
	d.Usage = event.Usage{InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.Details.Read, CacheWriteTokens: u.Details.Written}
	switch {
	case transport.Present(r.Error):
		return d.Refused(r.Error)
	case r.Status != "completed" && r.Status != "incomplete":
		return d.BrokeOff(r.Status)
	}
	if err := d.ApplyFinishReason(r.Incomplete.Reason); err != nil {
		return err
	}
	if r.Status == "incomplete" && !d.Truncated {
		return d.BrokeOff(cmp.Or(r.Incomplete.Reason, r.Status))
	}
	for i, output := range r.Output {
		if err := d.finishItem(&i, output); err != nil {
			return err
		}
	}
	// Reasoning is refused later unless what it led to follows it.
	for len(d.slots) > 0 && d.slots[len(d.slots)-1].Signed != nil {
		d.slots = d.slots[:len(d.slots)-1]
	}
	d.KeepSlots(d.slots)
	// Ollama and llama.cpp call a reply completed when the limit stopped it.
	d.Truncated = d.Truncated || (d.Request.MaxTokens > 0 && u.Output == outputLimit(d.Request))
	return nil
}
