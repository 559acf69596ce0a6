package transport

import (
	"net/http"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
)

func (a *Attempt) addVendorHeaders(header http.Header) {
	messages := a.Request.Messages
	switch {
	case a.Endpoint.Dialect == OpenCodeGo:
		// It demands an id that stays the same through a conversation, as the first message does.
		header.Set("X-Opencode-Session", hashID(messages[0].Text)[:32])
	case a.Endpoint.Dialect == Copilot:
		header.Set("Openai-Intent", "conversation-edits")
		// Copilot meters what a person asks apart from the steps that follow.
		header.Set("X-Initiator", "user")
		if messages[len(messages)-1].Role != event.User {
			header.Set("X-Initiator", "agent")
		}
		if HasImages(messages) {
			header.Set("Copilot-Vision-Request", "true")
		}
	case a.Endpoint.CodexAccount != "":
		header.Set("Chatgpt-Account-Id", a.Endpoint.CodexAccount)
		header.Set("Originator", "mono-agent")
	}
}

// Denied is a 401 that came before any of the reply, so the request can be sent again with another credential.
type Denied struct {
	Cause *model.Error
	// Said is the server's own words.
	Said string
}

func (d *Denied) Error() string { return d.Cause.Message }
func (d *Denied) Unwrap() error { return d.Cause }

func (r *refusal) asError(a *Attempt) error {
	failed := r.classify(a.Endpoint)
	if r.status == http.StatusUnauthorized && a.received == 0 {
		return &Denied{failed, r.message}
	}
	return failed
}
