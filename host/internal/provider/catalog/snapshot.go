package catalog

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
)

// MaxBytes limits a download from models.dev, and the file that it is converted to.
const MaxBytes = 64 << 20

// Snapshot is the data of one source. It is also the format of the downloaded file and of builtin.json.
type Snapshot struct {
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Providers is keyed by our built-in provider id where there is one.
	Providers map[string]*Provider `json:"providers"`

	source string
}

// Provider is one service and its models.
type Provider struct {
	// URL identifies the service when a config names it by baseUrl. No request is sent to it.
	URL string `json:"url,omitempty"`
	// Defaults lists default models, best first.
	Defaults []string          `json:"defaults,omitempty"`
	Aliases  map[string]string `json:"aliases,omitempty"`
	Models   map[string]Model  `json:"models,omitempty"`

	// namesByKey indexes Models by normalizeName. It is built at the first inexact lookup.
	namesByKey map[string]string
}

// GetDownloadPath returns the file that `models update` writes, or "" if HOME is unset.
func GetDownloadPath(cfg *config.Config) string {
	if cfg.Getenv("HOME") == "" {
		return ""
	}
	return cfg.Resolve("~/.mono-agent/models.json")
}

// readSnapshot returns an empty snapshot if path does not exist, and with an error if it is invalid.
func readSnapshot(path string) (Snapshot, error) {
	var snapshot Snapshot
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Snapshot{}, nil
	}
	if err == nil {
		defer file.Close()
		err = json.UnmarshalRead(io.LimitReader(file, MaxBytes), &snapshot)
	}
	if err != nil {
		return Snapshot{}, fmt.Errorf("%s is ignored because it cannot be read (%w); run `mono-agent models update`", path, err)
	}
	maps.DeleteFunc(snapshot.Providers, func(_ string, provider *Provider) bool { return provider == nil })
	return snapshot, nil
}

// findModel looks name up exactly, and then by normalizeName. p may be nil.
func (p *Provider) findModel(name string) (Model, bool) {
	if p == nil {
		return Model{}, false
	}
	if model, ok := p.Models[name]; ok {
		return model, true
	}
	if p.namesByKey == nil {
		p.namesByKey = make(map[string]string, len(p.Models))
		// The undated name wins its key; else the newest snapshot, which sorts last.
		for _, candidate := range slices.Sorted(maps.Keys(p.Models)) {
			key := normalizeName(candidate)
			if earlier := p.namesByKey[key]; earlier == "" || isSnapshotName(earlier) {
				p.namesByKey[key] = candidate
			}
		}
	}
	model, ok := p.Models[p.namesByKey[normalizeName(name)]]
	return model, ok
}

var datePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[-@]20\d\d-?\d\d-?\d\d$`) })

func isSnapshotName(name string) bool { return datePattern().MatchString(name) }

// normalizeName returns the key that a model's spellings share: claude-haiku-4.5 and claude-haiku-4-5-20251001 have the same.
func normalizeName(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "models/")
	// OpenRouter's routing variants select a host, and not another model.
	for _, suffix := range []string{":nitro", ":floor", ":exacto", ":online", "-latest"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return strings.ReplaceAll(datePattern().ReplaceAllString(name, ""), ".", "-")
}

func normalizeURL(address string) string {
	return strings.TrimSuffix(strings.TrimRight(strings.ToLower(address), "/"), "/v1")
}
