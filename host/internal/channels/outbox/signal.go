package outbox

import (
	"github.com/mono-agent/mono-agent/host/event"
)

// Signal is a value for Options.Wake. It needs a capacity of 1.
type Signal chan struct{}

// ObserveEvent signals s if recorded may have added a post. It does not block.
func (s Signal) ObserveEvent(recorded event.Event) {
	_, isRetry := recorded.Fact.(event.DeliveryRetried)
	if outcome, ok := recorded.Fact.(event.Finished); isRetry || (ok && outcome.Delivery != event.Delivered) {
		select {
		case s <- struct{}{}:
		default:
		}
	}
}
