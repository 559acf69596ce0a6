package a2a

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"uuid"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
)

// maxIDBytes is the limit of a message's id and of a context's.
const maxIDBytes = 256

// receipt is the metadata of a task's run.
type receipt struct {
	// Digest tells a repeat from another message with the same id. The recorded text cannot, since it is redacted.
	Digest   string         `json:"digest"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

// HopsKey is where a message's metadata counts the agents that it has reached, so that two which ask each other come to an end.
const HopsKey = "mono-agent/hops"

// Hops returns that count for a request. It is zero for one that no agent sent.
func Hops(req event.Request) int {
	var mine receipt
	if req.Channel != Name || json.Unmarshal(req.Metadata, &mine) != nil {
		return 0
	}
	hops, _ := mine.Metadata[HopsKey].(float64)
	return int(min(max(hops, 1), math.MaxInt16))
}

// accept returns once the message is durable, with its own run or with that of its first sending.
func (t *tasks) accept(ctx context.Context, sent *protocol.SendMessageRequest) (event.Run, error) {
	if err := cmp.Or(checkVersion(ctx), checkMessage(sent)); err != nil {
		return event.Run{}, err
	}
	message := sent.Message
	if message.TaskID != "" {
		_, err := t.find(ctx, message.TaskID)
		return event.Run{}, cmp.Or(err, fault(protocol.ErrUnsupportedOperation, "a task takes one message; send the next with its contextId and no taskId"))
	}
	text, err := textOf(message.Parts)
	if err != nil {
		return event.Run{}, err
	}
	sum := sha256.Sum256([]byte(text))
	mine := receipt{hex.EncodeToString(sum[:]), message.Metadata}
	req := event.Request{
		ID: uuid.New().String(), ConversationID: conversationPrefix + cmp.Or(message.ContextID, uuid.New().String()),
		Channel: Name, Source: t.namespace, Text: text, DedupeKey: message.ID,
	}
	req.Metadata, _ = json.Marshal(mine) // What was decoded encodes.
	run, err := t.agent.Submit(ctx, req)
	if errors.Is(err, channel.ErrForbidden) {
		markForbidden(ctx)
	}
	if err != nil || run.ID == req.ID {
		return run, faultOf(err)
	}
	first, err := t.agent.Request(ctx, run.ID)
	if err != nil {
		return run, faultOf(err)
	}
	var theirs receipt
	if json.Unmarshal(first.Metadata, &theirs) != nil || theirs.Digest != mine.Digest || (message.ContextID != "" && first.ConversationID != req.ConversationID) {
		return run, fault(protocol.ErrInvalidParams, "another message had this messageId; give each message its own, such as a UUID")
	}
	return run, nil
}

func checkMessage(sent *protocol.SendMessageRequest) error {
	switch message := sent.Message; {
	case message == nil:
		return fault(protocol.ErrInvalidParams, "message is missing")
	case message.ID == "":
		return fault(protocol.ErrInvalidParams, "messageId is missing; give each message its own, such as a UUID")
	case len(message.ID) > maxIDBytes || len(message.ContextID) > maxIDBytes:
		return fault(protocol.ErrInvalidParams, fmt.Sprintf("messageId and contextId can have %d bytes each", maxIDBytes))
	case message.Role != protocol.MessageRoleUser:
		return fault(protocol.ErrInvalidParams, `role has to be "ROLE_USER", or "user" with the JSON-RPC methods of 0.3`)
	case sent.Config != nil && sent.Config.PushConfig != nil:
		return errNoPush()
	}
	return nil
}

func textOf(parts protocol.ContentParts) (string, error) {
	var texts []string
	for i, part := range parts {
		if part == nil {
			return "", fault(protocol.ErrInvalidParams, fmt.Sprintf("part %d is null", i+1))
		}
		if _, isText := part.Content.(protocol.Text); !isText {
			return "", fault(protocol.ErrUnsupportedContentType, fmt.Sprintf("part %d is not text, and this agent takes only text", i+1))
		}
		texts = append(texts, part.Text())
	}
	return strings.Join(texts, "\n"), nil
}
