package traces

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// identity is what a run's ids are made from, so that they are the same at every export.
// A collector keeps one span for each id, whatever its project, and a caller may choose a run's id. Hence the project and the time.
type identity string

func identify(project string, run event.Run) identity {
	return identity(fmt.Sprintf("%q %q %d", project, run.ID, run.ReceivedAt.UnixMilli()))
}

func (i identity) sum(part string, number int64) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", i, part, number))
	return sum[:]
}

func (i identity) trace() traceID             { return traceID(i.sum("trace", 0)) }
func (i identity) run() spanID                { return spanID(i.sum("run", 0)) }
func (i identity) call(number int) spanID     { return spanID(i.sum("call", int64(number))) }
func (i identity) event(e event.Event) spanID { return spanID(i.sum("event", e.Seq)) }

// place is where a run's spans go: in a trace of their own, or for a subagent under the call that began it.
type place struct {
	trace   traceID
	parent  spanID
	session string
}

func locate(ledger *store.Reader, project string, run event.Run, parent *event.Parent) (place, error) {
	own := place{trace: identify(project, run).trace(), session: run.ConversationID}
	if parent == nil {
		return own, nil
	}
	above, err := ledger.Run(parent.RunID)
	if errors.Is(err, store.ErrNotFound) {
		return own, nil // retention has deleted it
	}
	if err != nil {
		return own, err
	}
	ids := identify(project, above)
	shared := place{trace: ids.trace(), parent: ids.run(), session: above.ConversationID}
	events, err := ledger.Events(store.EventFilter{RunID: above.ID})
	for _, one := range events {
		if child, ok := one.Fact.(event.SubagentStarted); ok && child.RunID == run.ID {
			shared.parent = ids.call(child.CallNumber)
		}
	}
	return shared, err
}
