package transport

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"hash"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
)

var claudeModelPattern = lazyregexp.New(`(?i)claude|anthropic|\b(opus|sonnet|haiku|fable|mythos)\b`)

// isClaude reports whether the endpoint serves a Claude model, on any protocol.
func (e Endpoint) isClaude() bool { return claudeModelPattern().MatchString(e.Model) }

// prefixDigest is a running hash of a request: the system prompt, the tools and each message added so far.
// Claude's thinking signatures cover the same data, and the API rejects a block whose prefix has changed.
type prefixDigest struct{ hash hash.Hash }

// dropStaleThinking clears Native on each message of req whose digest does not match what now precedes it,
// and returns the digest of the resulting request. Retained thinking is part of the prefix, because a
// signature also covers the previous thinking block.
func dropStaleThinking(req model.Request) *prefixDigest {
	digest := &prefixDigest{sha256.New()}
	digest.addFields([]byte(req.System))
	for _, spec := range req.Tools {
		digest.addFields([]byte(spec.Name), []byte(spec.Description), spec.Schema)
	}
	for i := range req.Messages {
		message := &req.Messages[i]
		if message.Native != nil && message.Native.Digest != digest.bindState(message.Native.Data) {
			message.Native = nil
		}
		digest.addMessage(*message)
	}
	return digest
}

// bindState returns the digest of the prefix followed by state, so that redacting state also invalidates it.
func (d *prefixDigest) bindState(state json.RawMessage) string {
	sum := sha256.Sum256(append(d.hash.Sum(nil), canonicalizeJSON(state)...))
	return hex.EncodeToString(sum[:16])
}

func (d *prefixDigest) addMessage(message event.Message) {
	d.addFields([]byte(message.Role), []byte(message.Text), []byte(message.CallID), fmt.Append(nil, message.IsError))
	for _, image := range message.Images {
		d.addFields([]byte(image.MediaType), image.Data)
	}
	for _, call := range message.ToolCalls {
		d.addFields([]byte(call.ID), []byte(call.Name), canonicalizeJSON(call.Arguments))
	}
	if message.Native != nil {
		d.addFields([]byte(message.Native.Digest))
	}
}

func (d *prefixDigest) addFields(fields ...[]byte) {
	for _, field := range fields {
		fmt.Fprintf(d.hash, "%d:", len(field))
		d.hash.Write(field)
	}
	d.hash.Write([]byte{'\n'})
}

// canonicalizeJSON removes the differences in spacing, escaping and key order that storing data can introduce.
func canonicalizeJSON(data json.RawMessage) []byte {
	value := slices.Clone(data)
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return data
	}
	return value
}
