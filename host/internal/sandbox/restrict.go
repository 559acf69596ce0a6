package sandbox

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/process"
)

// Restriction narrows the file system of one command. Its paths are absolute.
type Restriction struct {
	// Hidden paths are invisible, except for the Open paths below them.
	Hidden []string
	// Open replaces Options.Open. Each path has to lie below one of those.
	Open []string
}

// WrapRestricted returns Wrap under the result of getRestriction, which is called for each confined command.
func (s *Sandbox) WrapRestricted(getRestriction func() (Restriction, error)) process.Wrapper {
	if s.policy == nil {
		return s.Wrap
	}
	return func(command process.Command) (process.Command, error) {
		restriction, err := getRestriction()
		if err != nil {
			return command, prepareFailed(err)
		}
		restrictedPolicy := *s.policy
		restrictedPolicy.hidden = withTargets(restriction.Hidden)
		// A command may have replaced an Open directory with a link to another audience's.
		restrictedPolicy.open = slices.DeleteFunc(restriction.Open, func(path string) bool { return resolve(path) != path })
		restricted := *s
		restricted.policy = &restrictedPolicy
		return restricted.Wrap(command)
	}
}
