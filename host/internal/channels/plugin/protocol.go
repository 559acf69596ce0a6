package plugin

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/channel"
)

// protocolVersion changes only when a plugin written for the last one would break. New members and methods do not change it.
const protocolVersion = 1

const (
	// maxFrameBytes has room for the largest file in base64.
	maxFrameBytes = 32 << 20
	maxFileBytes  = 20 << 20
	maxFiles      = 20
	maxIDBytes    = 200

	// The lengths of a post, in UTF-16 units.
	defaultTextLength = 4000
	minTextLength     = 160
	maxTextLength     = 1 << 20
)

// The error codes that this protocol adds to JSON-RPC's.
const (
	// codeTryAgain and codeHopeless both say that the request had no effect.
	codeTryAgain = 1
	codeHopeless = 2
)

type hello struct {
	Protocol int            `json:"protocol"`
	ID       string         `json:"id"`
	Agent    string         `json:"agent"`
	StateDir string         `json:"stateDir"`
	Config   map[string]any `json:"config"`
}

// abilities is the answer to hello.
type abilities struct {
	Protocol      int  `json:"protocol"`
	MaxTextLength int  `json:"maxTextLength"`
	Cards         bool `json:"cards"`
	Files         bool `json:"files"`
}

type sender struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type file struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Size      int64  `json:"size"`
	Data      []byte `json:"data"`
}

type message struct {
	ID        string `json:"id"`
	Chat      string `json:"chat"`
	Sender    sender `json:"sender"`
	Text      string `json:"text"`
	Context   string `json:"context"`
	Group     bool   `json:"group"`
	Mentioned bool   `json:"mentioned"`
	Files     []file `json:"files"`
}

// receipt answers a message. Whatever it says, the plugin may forget the message.
type receipt struct {
	Accepted bool   `json:"accepted"`
	Reason   string `json:"reason,omitempty"`
}

type press struct {
	Chat   string `json:"chat"`
	Ref    string `json:"ref"`
	Data   string `json:"data"`
	Sender sender `json:"sender"`
}

type report struct {
	State  channel.State `json:"state"`
	Detail string        `json:"detail"`
}

type post struct {
	Chat           string `json:"chat"`
	Text           string `json:"text"`
	Plain          bool   `json:"plain,omitempty"`
	File           *file  `json:"file,omitempty"`
	ReplyTo        string `json:"replyTo,omitempty"`
	Notification   bool   `json:"notification,omitempty"`
	PossibleRepeat bool   `json:"possibleRepeat,omitempty"`
}

type button struct {
	Label string `json:"label"`
	Data  string `json:"data"`
}

type card struct {
	Chat     string     `json:"chat"`
	Ref      string     `json:"ref,omitempty"`
	Text     string     `json:"text"`
	Code     string     `json:"code"`
	Buttons  [][]button `json:"buttons"`
	Silent   bool       `json:"silent,omitempty"`
	Progress bool       `json:"progress,omitempty"`
}

// checkID keeps out what the ledger would refuse, since such a message could never be acknowledged.
func checkID(member, id string) error {
	if strings.TrimSpace(id) == "" || len(id) > maxIDBytes || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("%s has to be one line of 1 to %d bytes", member, maxIDBytes)
	}
	return nil
}
