package turn

import (
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
)

// Failure is the error of a turn that cannot continue. Message is displayed to the sender.
type Failure struct {
	Kind    event.FailureKind
	Message string
	// Withdrawn means that this run's messages caused the failure, so later turns must omit them.
	Withdrawn bool
}

func (f *Failure) Error() string { return f.Message }

// NewFailure returns a Failure with a formatted Message.
func NewFailure(kind event.FailureKind, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
