// Package project reads a workspace's instructions for agents, and keeps the record of what the owner has trusted.
package project

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/dotenv"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxEnvBytes = 1 << 20

// Record is what the owner has trusted of one agent. It is under the home folder, because a folder that came
// from elsewhere could vouch for itself.
type Record struct {
	// Instructions are the workspace's as they were when they were last trusted.
	Instructions string

	launchesPath, instructionsPath string
	launches                       []string
}

// OpenRecord trusts nothing if there is no home or no record.
func OpenRecord(cfg *config.Config, home string) Record {
	if !filepath.IsAbs(home) {
		return Record{}
	}
	r := Record{launchesPath: filepath.Join(home, ".mono-agent", "trusted", digest(cfg.Path))}
	r.instructionsPath = fmt.Sprintf("%s-%.16s.md", r.launchesPath, digest(cfg.Resolve(cfg.Runtime.Workspace)))
	launches, _ := os.ReadFile(r.launchesPath)
	instructions, _ := os.ReadFile(r.instructionsPath)
	r.launches, r.Instructions = strings.Fields(string(launches)), string(instructions)
	return r
}

// RecordOf opens the record that a host goes by. A HOME that the folder's own .env supplies does not count.
func RecordOf(cfg *config.Config) Record {
	home := cfg.Getenv("HOME")
	if home != os.Getenv("HOME") {
		text, _ := textutil.Read(cfg.EnvFile, maxEnvBytes) // with no file, it supplies nothing
		if variables, _ := dotenv.Parse(text); variables["HOME"].Value == home {
			return Record{}
		}
	}
	return OpenRecord(cfg, home)
}

// Trusts reports whether the owner has agreed to exactly this description of a launch.
func (r Record) Trusts(launch string) bool { return slices.Contains(r.launches, digest(launch)) }

// Add trusts more launches, and instructions in place of the earlier ones unless they are empty.
func (r Record) Add(launches []string, instructions string) error {
	if r.launchesPath == "" {
		return errors.New("HOME is not set, so the answer cannot be remembered")
	}
	known := slices.Clone(r.launches)
	for _, launch := range launches {
		known = append(known, digest(launch))
	}
	if err := os.MkdirAll(filepath.Dir(r.launchesPath), 0o700); err != nil {
		return err
	}
	if instructions != "" {
		if err := renameio.WriteFile(r.instructionsPath, []byte(instructions), 0o600); err != nil {
			return err
		}
	}
	return renameio.WriteFile(r.launchesPath, []byte(strings.Join(known, "\n")+"\n"), 0o600)
}

// Forget takes back all trust.
func (r Record) Forget() error {
	for _, path := range []string{r.launchesPath, r.instructionsPath} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
