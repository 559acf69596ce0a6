// Package recall joins memory to runs: automatic recall, the stamp on what a run saves, and the memory tools.
package recall

import (
	"cmp"
	"context"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
)

// newOrigin returns the stamp for what req's run saves, which belongs to the run's audience.
func newOrigin(req event.Request, hasExternalText bool) memory.Origin {
	origin := memory.Origin{
		RunID: req.ID, Channel: req.Channel, Conversation: req.ConversationID, Audience: cmp.Or(req.Audience, event.OwnerAudience), Private: true,
		Untrusted: hasExternalText || req.Background != "" || req.Cause != nil || req.Channel == "webhook" || req.Channel == "a2a",
	}
	if req.From != nil {
		origin.Person = req.From.ID
	}
	return origin
}

// Turns implements turn.Memory.
type Turns struct {
	Memory *memory.Memory
	Now    func() time.Time
}

// Recall is automatic recall.
func (t Turns) Recall(ctx context.Context, req event.Request) (event.Recalled, error) {
	if req.Channel == event.SelfConfig {
		return event.Recalled{}, nil
	}
	result, err := t.Memory.Recall(ctx, req.Text, req.Audience)
	return event.Recalled{Entries: recollections(result.Hits), Degraded: result.Degraded}, err
}

// Keep saves a turn. Of a job, a webhook or another agent only the answer counts, since no person wrote the request.
func (t Turns) Keep(ctx context.Context, req event.Request, answer string, hasExternalText bool) error {
	turn := memory.Turn{Origin: newOrigin(req, hasExternalText), Question: req.Text, Answer: answer, At: t.Now()}
	switch {
	case req.Channel == event.SelfConfig:
		return nil
	case req.Channel == "cron", req.Channel == "webhook", req.Channel == "a2a", req.Cause != nil:
		turn.Question = ""
	}
	return t.Memory.Keep(ctx, turn)
}

func recollections(hits []memory.Hit) (entries []event.Recollection) {
	for _, hit := range hits {
		entries = append(entries, event.Recollection{ID: hit.ID, Text: hit.Text, Created: hit.Created, Score: hit.Score, Untrusted: hit.Origin.Untrusted})
	}
	return entries
}
