package event

import "encoding/json"

// Role says who wrote a message.
type Role string

// The three authors of a conversation.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation, in a form that every model can be sent.
type Message struct {
	Role   Role    `json:"role"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`

	// Set on assistant messages.
	Reasoning string     `json:"reasoning,omitempty"`
	ToolCalls []ToolCall `json:"toolCalls,omitempty"`
	Native    *Native    `json:"native,omitempty"`

	// Set on tool messages.
	CallID   string `json:"callId,omitempty"`
	ToolName string `json:"toolName,omitempty"`
	IsError  bool   `json:"isError,omitempty"`
}

// Image is a PNG, JPEG, GIF or WebP picture.
type Image struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// File is a copy that the host keeps of a file that goes out with an answer.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	// Path is where the copy is. It is for the host, and not for whoever gets the answer.
	Path string `json:"path"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object, because servers refuse a history that holds anything else.
	Arguments json.RawMessage `json:"arguments"`
	// Malformed holds what the model wrote when that was not a JSON object. Such a call is never run.
	Malformed string `json:"malformed,omitempty"`
	// Redacted says that a known secret was taken out of Arguments. Such a call is not what the model meant, and is never run.
	Redacted bool `json:"redacted,omitempty"`
}

// Native is provider state that has to return unchanged with its turn, such as signed thinking.
// It is sent only to the route that wrote it.
type Native struct {
	Route string          `json:"route"`
	Data  json.RawMessage `json:"data"`
	// Digest is a hash of Data and the request that produced it, for a model that rejects Data after any other prefix.
	Digest string `json:"digest,omitempty"`
}

// Usage counts what model calls consumed.
type Usage struct {
	// InputTokens is the whole prompt, cache reads and writes included.
	InputTokens      int `json:"inputTokens"`
	CacheReadTokens  int `json:"cacheReadTokens,omitempty"`
	CacheWriteTokens int `json:"cacheWriteTokens,omitempty"`
	// OutputTokens includes reasoning.
	OutputTokens int `json:"outputTokens"`
	// CostUSD is zero for a route with no known price.
	CostUSD float64 `json:"costUsd"`
}

// Tokens is the total that budgets count.
func (u Usage) Tokens() int { return u.InputTokens + u.OutputTokens }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		CacheReadTokens:  u.CacheReadTokens + v.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CostUSD:          u.CostUSD + v.CostUSD,
	}
}
