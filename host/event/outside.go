package event

func init() { register[Delegated]() }

// Delegated is durable before an outside agent is sent its prompt. The agent acts by itself from then on,
// so a run that is cut short after this is not sent again.
type Delegated struct {
	Route string `json:"route"`
}

// Type implements Fact.
func (Delegated) Type() string { return "model.delegated" }
