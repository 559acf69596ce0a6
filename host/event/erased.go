package event

func init() { register[Erased]() }

// DeletedRunID is the ID of the run that a repeated dedupe key returns after its conversation was deleted.
// That run is cancelled, and is not in the ledger.
const DeletedRunID = "(deleted)"

// Erased is transient and has no run. It says that a conversation was deleted, or that a fact was redacted from its events,
// so a subscriber must discard the events that it has cached and read them again.
type Erased struct{}

// Type implements Fact.
func (Erased) Type() string { return "conversation.erased" }
