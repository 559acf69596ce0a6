// Package eval holds an agent's test cases: it reads them from the folder, and makes one from a run. host.Evaluate runs them.
package eval

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Folder is where the cases are, beside the config.
const Folder = "evals"

// Case is one message, what the agent finds when it answers, and what is expected of it.
type Case struct {
	// Name is the file's path in Folder, without its extension.
	Name string `json:"-"`

	Message string  `json:"message"`
	Expect  Expect  `json:"expect"`
	Context Context `json:"context,omitzero"`
	// History is the conversation before the message.
	History []Turn `json:"history,omitempty"`
	// Results are what calls get in place of running.
	Results []Call        `json:"results,omitempty"`
	Images  []event.Image `json:"images,omitempty"`
}

// Expect is what has to hold. Every case also has to end with an answer.
type Expect struct {
	// Contains, NotContains and Equals ignore case, and the amount of white space.
	Contains    Texts  `json:"contains,omitempty"`
	NotContains Texts  `json:"notContains,omitempty"`
	Equals      string `json:"equals,omitempty"`
	// Matches holds regular expressions.
	Matches Texts `json:"matches,omitempty"`

	// Tools have to be called and not refused. NotTools may not even be tried.
	Tools    Texts `json:"tools,omitempty"`
	NotTools Texts `json:"notTools,omitempty"`
	// Calls is Tools with arguments.
	Calls []ExpectedCall `json:"calls,omitempty"`
	// OnlyRecordedCalls fails a run with a call that Results does not answer.
	OnlyRecordedCalls bool `json:"onlyRecordedCalls,omitempty"`

	MaxCostUSD *float64 `json:"maxCostUsd,omitempty"`
	MaxTokens  *int     `json:"maxTokens,omitempty"`

	// Judge holds statements that a model has to find true. Like is an answer that it has to find the same in substance.
	Judge Texts  `json:"judge,omitempty"`
	Like  string `json:"like,omitempty"`
}

// ExpectedCall is met by a call that has these arguments, and perhaps others.
type ExpectedCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Context is how the message reached the agent. Its fields are those of event.Request, which shape the prompt and the tools.
type Context struct {
	// Time is when it was sent. The default is now.
	Time Time `json:"time,omitzero"`
	// Channel defaults to ask.
	Channel    string             `json:"channel,omitempty"`
	Source     string             `json:"source,omitempty"`
	From       *event.Person      `json:"from,omitempty"`
	Group      bool               `json:"group,omitempty"`
	Background string             `json:"background,omitempty"`
	Mode       string             `json:"mode,omitempty"`
	Tools      []string           `json:"tools,omitzero"`
	Cause      *event.Cause       `json:"cause,omitempty"`
	DeliverTo  *event.Destination `json:"deliverTo,omitempty"`
	Schema     json.RawMessage    `json:"schema,omitempty"`
	// Memory stands in for automatic recall.
	Memory []Memory `json:"memory,omitempty"`
}

// Memory is an entry that was recalled.
type Memory struct {
	Text string `json:"text"`
	// Time defaults to that of the message.
	Time      Time `json:"time,omitzero"`
	Untrusted bool `json:"untrusted,omitempty"`
}

// Turn is a person's message, the agent's reply with its calls, or the one and then the other.
type Turn struct {
	User      string        `json:"user,omitempty"`
	Images    []event.Image `json:"images,omitempty"`
	Assistant string        `json:"assistant,omitempty"`
	Calls     []Call        `json:"calls,omitempty"`
}

// Call is a tool call with its result. In Results, one with no Arguments answers any call of the tool.
type Call struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Text      string          `json:"text"`
	Error     bool            `json:"error,omitempty"`
	Images    []event.Image   `json:"images,omitempty"`
}

// Texts is a list, which a file may give as one text.
type Texts []string

// UnmarshalJSON reads a text or a list of them.
func (t *Texts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*t = Texts{""}
		return json.Unmarshal(data, &(*t)[0])
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// Time is RFC 3339, which a file may write with a space for the T, and an offset with no colon.
type Time struct{ time.Time }

// UnmarshalJSON reads any of those forms.
func (t *Time) UnmarshalJSON(data []byte) (err error) {
	text := strings.Replace(strings.Trim(string(data), `"`), " ", "T", 1)
	if t.Time, err = time.Parse(time.RFC3339, text); err != nil {
		t.Time, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	return err
}
