package event

func init() { register[Titled]() }

// Titled says that the conversation has a new title. It can follow the end of its run.
type Titled struct {
	// Title is empty when a person took it away.
	Title string `json:"title"`
	// ByPerson marks a title that the agent may not replace.
	ByPerson bool `json:"byPerson,omitempty"`
}

// Type implements Fact.
func (Titled) Type() string { return "conversation.titled" }
