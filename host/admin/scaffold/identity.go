package scaffold

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/selfconfig/role"
)

const (
	identityFile = "IDENTITY.md"
	skillsDir    = "skills"
	defaultRole  = "You are a personal assistant that works in this folder. Answer plainly, and use your tools when they help."
)

func (c Choices) identity() string {
	return "# " + strings.TrimSpace(c.Name) + "\n\n## Role\n\n" + strings.TrimSpace(c.Role) + "\n"
}

// CanSetRole reports whether the Role would be written. A new agent keeps an IDENTITY.md that is there already.
func (c Choices) CanSetRole() bool {
	_, err := os.Lstat(filepath.Join(c.Dir, identityFile))
	return !c.IsNew() || err != nil
}

// CheckRole says why a Role cannot be written.
func (c Choices) CheckRole(text string) error {
	var identity file
	if !c.IsNew() {
		identity = c.existing.identity
	}
	_, err := role.With([]byte(identity.raw), text)
	return err
}
