package task

// Signal wakes one receiver. Notifications that precede a receive are coalesced into one.
type Signal chan struct{}

// NewSignal returns a Signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// Notify does not block.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
