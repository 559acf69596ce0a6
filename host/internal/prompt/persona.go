package prompt

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxPersonaBytes = 256 << 10

// Persona is the owner's own words for the system prompt.
type Persona struct {
	Soul, Identity string
}

// ReadPersona reads the identity and the soul. A file that the config names has to exist.
func ReadPersona(cfg *config.Config) (Persona, error) {
	identity, identityErr := readPart(cfg, "context.identityPath", cfg.Context.IdentityPath)
	soul, soulErr := readPart(cfg, "context.soulPath", cfg.Context.SoulPath)
	if identity == "" {
		identity = "You are " + cfg.DisplayName() + ", a helpful assistant."
	}
	return Persona{soul, identity}, errors.Join(identityErr, soulErr)
}

func readPart(cfg *config.Config, key, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := textutil.Read(cfg.Resolve(path), maxPersonaBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !cfg.IsSet(key):
		return "", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %s does not exist; create it, or correct the path", key, cfg.Resolve(path))
	case err != nil:
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return text, nil
}
