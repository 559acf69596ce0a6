package channel

import (
	"errors"
	"net/http"
)

// The reasons that an Agent gives. Test for them with errors.Is.
var (
	ErrInvalid   = errors.New("invalid request")
	ErrForbidden = errors.New("forbidden")
	ErrBusy      = errors.New("conversation is busy")
	ErrQueueFull = errors.New("queue is full")
	ErrNotFound  = errors.New("not found")
	ErrStopping  = errors.New("the agent is shutting down")
	ErrStorage   = errors.New("the ledger cannot be written")
)

var reasons = []struct {
	err    error
	code   string
	status int
}{
	{ErrInvalid, "invalid", http.StatusBadRequest},
	{ErrForbidden, "forbidden", http.StatusForbidden},
	{ErrBusy, "busy", http.StatusConflict},
	{ErrQueueFull, "queue_full", http.StatusTooManyRequests},
	{ErrNotFound, "not_found", http.StatusNotFound},
	{ErrStopping, "stopping", http.StatusServiceUnavailable},
	{ErrStorage, "storage", http.StatusInsufficientStorage},
}

// CodeOf returns the name of an Agent's error in JSON, and the HTTP status that goes with it.
func CodeOf(err error) (code string, status int) {
	for _, reason := range reasons {
		if errors.Is(err, reason.err) {
			return reason.code, reason.status
		}
	}
	return "internal", http.StatusInternalServerError
}

// ReasonOf undoes CodeOf. It returns nil for any other code.
func ReasonOf(code string) error {
	for _, reason := range reasons {
		if reason.code == code {
			return reason.err
		}
	}
	return nil
}
