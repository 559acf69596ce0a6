package event

func init() { register[HealthChanged]() }

const (
	// HealthChannel is the channel of the runs that record health notices.
	// The Source of a notice that quotes a run is that run's id, so the notice is deleted and redacted with it.
	HealthChannel = "health"
	// HealthConversationID has the health notices and the HealthChanged events.
	HealthConversationID = HealthChannel + ":notices"
)

// HealthChanged is transient and has no run. It says that a health problem started or cleared.
type HealthChanged struct{}

// Type implements Fact.
func (HealthChanged) Type() string { return "health.changed" }
