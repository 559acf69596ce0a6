package acp

import (
	"encoding/base64"
	"maps"
	"net/url"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
)

const restartRemark = "The reply was cut off, and starts again."

// renderer turns a conversation's events into session updates. A replay and a live turn take the same path.
type renderer struct {
	workspace string
	update    func(acp.SessionUpdate)
	muted     bool
	// seen is the last stored event that was taken in.
	seen int64
	// own has the runs whose messages the editor wrote itself, and unfinished those that have not ended.
	own, unfinished map[string]bool
	// waiting has the approvals and forms that need an answer.
	waiting map[string]question
	// calls have no result yet. Those of an outside agent may overlap.
	calls map[string]call

	text, thought transcript.TextStream
	// missedThoughts says that the stream broke during this reply. Unlike text, a thought's piece has no offset to go by.
	missedThoughts bool
	lastReply      string
	// textGap and thoughtGap go before the next piece, if it would run on from another passage of its kind.
	textGap, thoughtGap string
	last                acp.SessionUpdate
	costUSD             float64
}

func newRenderer(workspace string, update func(acp.SessionUpdate)) *renderer {
	return &renderer{workspace: workspace, update: update, own: map[string]bool{}, unfinished: map[string]bool{}, waiting: map[string]question{}, calls: map[string]call{}}
}

// begin notes a message that the editor has put on its screen by itself.
func (t *renderer) begin(runID string) { t.own[runID], t.last = true, acp.SessionUpdate{} }

func (t *renderer) send(update acp.SessionUpdate) {
	if update.UsageUpdate == nil && update.CurrentModeUpdate == nil {
		t.last = update
	}
	if !t.muted {
		t.update(update)
	}
}

// show takes in one event. For the run that a prompt is waiting on, the response tells of a failure.
func (t *renderer) show(one event.Event, awaited bool) {
	t.seen = max(t.seen, one.Seq)
	switch fact := one.Fact.(type) {
	case event.Accepted:
		t.unfinished[one.RunID] = true
	case event.UserSaid:
		if !fact.Host && !t.own[one.RunID] {
			t.showUser(fact)
		}
	case event.Delta:
		t.stream(fact)
	case event.Resumed:
		t.retry()
	case event.ModelFailed:
		t.retry()
		if t.costUSD += fact.Usage.CostUSD; fact.Next != "" {
			t.note(fact.Route + " failed: " + fact.Error + ". Trying " + fact.Next + ".")
		}
	case event.ModelConsulted:
		t.costUSD += fact.Usage.CostUSD
	case event.ModelReplied:
		t.showReply(one.Seq, fact)
	case event.Warning:
		t.note("Warning: " + fact.Text)
	case event.Compacted:
		t.note("The earlier messages were summarized to fit the context window.")
	case event.Finished:
		t.finish(one.RunID, fact, awaited)
	default:
		t.showCall(one)
	}
}

func (t *renderer) showUser(said event.UserSaid) {
	if said.Text != "" {
		t.send(acp.UpdateUserMessageText(said.Text))
	}
	for _, image := range said.Images {
		t.send(acp.UpdateUserMessage(imageBlock(image)))
	}
}

func imageBlock(image event.Image) acp.ContentBlock {
	return acp.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType)
}

// stream passes over the pieces after a gap, which the whole reply then fills.
func (t *renderer) stream(piece event.Delta) {
	if !t.missedThoughts {
		t.think(t.thought.Append(t.thought.Len(), piece.Reasoning))
	}
	t.say(t.text.Append(piece.Offset, piece.Text))
}

func (t *renderer) retry() {
	t.text.Retry()
	t.thought.Retry()
}

func (t *renderer) showReply(seq int64, reply event.ModelReplied) {
	if chunk := t.thought.Complete(reply.Message.Reasoning); !chunk.Restart || t.missedThoughts {
		t.think(chunk)
	}
	t.say(t.text.Complete(reply.Message.Text))
	t.endPassage()
	t.lastReply = reply.Message.Text
	t.announce(seq, reply)
	if t.costUSD += reply.Usage.CostUSD; reply.ContextWindow > 0 {
		usage := &acp.SessionUsageUpdate{Used: int64(reply.Usage.Tokens()), Size: int64(reply.ContextWindow)}
		if t.costUSD > 0 {
			usage.Cost = &acp.Cost{Amount: t.costUSD, Currency: "USD"}
		}
		t.send(acp.SessionUpdate{UsageUpdate: usage})
	}
}

func (t *renderer) endPassage() { t.missedThoughts, t.textGap, t.thoughtGap = false, "\n\n", "\n\n" }

func (t *renderer) finish(runID string, end event.Finished, awaited bool) {
	if !t.unfinished[runID] { // an end that could not be stored at first comes twice
		return
	}
	delete(t.unfinished, runID)
	maps.DeleteFunc(t.waiting, func(_ string, asked question) bool { return asked.runID == runID })
	if chunk := t.text.Complete(end.Partial); !chunk.Restart {
		t.say(chunk)
	}
	t.thought.Reset()
	t.endPassage()
	// The answer is the last reply, unless the host wrote it or put a notice before it.
	t.say(transcript.Chunk{Text: strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(end.ClosingText()), strings.TrimSpace(t.lastReply)))})
	for _, file := range end.Files {
		t.send(acp.UpdateAgentMessage(acp.ResourceLinkBlock(file.Name, (&url.URL{Scheme: "file", Path: file.Path}).String())))
	}
	if end.Status != event.Succeeded && !awaited {
		t.remark("The run ended: " + end.Error)
	}
	t.endPassage()
	t.lastReply = ""
}

func (t *renderer) say(chunk transcript.Chunk) {
	text := chunk.Text
	if chunk.Restart {
		t.remark(restartRemark)
	}
	if text == "" {
		return
	}
	if t.last.AgentMessageChunk != nil {
		text = t.textGap + text
	}
	t.textGap = ""
	t.send(acp.UpdateAgentMessageText(text))
}

func (t *renderer) think(chunk transcript.Chunk) {
	text := chunk.Text
	if text == "" {
		return
	}
	if chunk.Restart {
		t.thoughtGap = "\n\n"
	}
	if t.last.AgentThoughtChunk != nil {
		text = t.thoughtGap + text
	}
	t.thoughtGap = ""
	t.send(acp.UpdateAgentThoughtText(text))
}

// remark puts the bridge's own words in the answer, and note among the thoughts.
func (t *renderer) remark(text string) {
	t.textGap = "\n\n"
	t.say(transcript.Chunk{Text: "[" + text + "]"})
	t.textGap = "\n\n"
}

func (t *renderer) note(text string) {
	t.think(transcript.Chunk{Text: "[" + text + "]", Restart: true})
	t.thoughtGap = "\n\n"
}
