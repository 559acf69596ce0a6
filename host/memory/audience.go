package memory

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
)

// GetAudience returns who may recall an entry with this origin. An entry with no stamp is shared. A stamp without
// the audience field, as earlier releases wrote, gets the audience that its other fields imply.
func (o Origin) GetAudience() event.Audience {
	isCaller := slices.Contains([]string{"webhook", "openaiApi", "a2a"}, o.Channel)
	isTerminal := slices.Contains([]string{"tui", "ask", event.ACPChannel, event.WebChannel}, o.Channel)
	switch {
	case o.Audience != "":
		return o.Audience
	case o.Channel == "" && !o.Private:
		return event.SharedAudience
	case o.Private && o.Person != "" && !isTerminal:
		return event.UserAudience(o.Person)
	case o.Private:
		return event.OwnerAudience
	case o.Person != "":
		return event.GroupAudience(o.Conversation)
	case isCaller:
		return event.CallerAudience(o.Channel)
	}
	return event.OwnerAudience
}

// IsShared reports whether every audience may recall an entry with this origin.
func (o Origin) IsShared() bool { return o.GetAudience() == event.SharedAudience }

// getIndexAudience returns the value of search.Doc.Audience, which is empty for a shared entry.
func (o Origin) getIndexAudience() string {
	if o.IsShared() {
		return ""
	}
	return string(o.GetAudience())
}
