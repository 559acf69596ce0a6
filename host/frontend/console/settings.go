package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	settingsFile  = "settings.json"
	maxStateBytes = 64 << 10
)

var (
	accents = []string{"violet", "ocean", "evergreen", "plum", "terracotta"}
	schemes = []string{"auto", "light", "dark"}
)

// Themes lists the words that Settings.Theme takes.
func Themes() []string { return slices.Concat(accents, schemes) }

// Settings say where the console listens, and how it looks.
type Settings struct {
	Host string `json:"host"`
	// A Port of 0 is any free one.
	Port int `json:"port"`
	// Theme names an accent, a scheme or one of each. A browser can choose its own scheme.
	Theme []string `json:"theme,omitempty"`
	// AllowedHosts are further names under which the console is reached, as through a proxy.
	AllowedHosts []string `json:"allowedHosts,omitempty"`
}

// Check says which flag is wrong.
func (s Settings) Check() error {
	if s.Host == "" {
		return errors.New("--host takes an address, such as 127.0.0.1, or 0.0.0.0 for every network")
	}
	if s.Port < 0 || s.Port > 65535 {
		return errors.New("--port takes a number from 1 to 65535, or 0 for any free port")
	}
	for _, word := range s.Theme {
		if !slices.Contains(Themes(), word) {
			return fmt.Errorf("there is no theme %q; --theme takes an accent (%s), a scheme (%s), or both as in ocean,dark", word, strings.Join(accents, ", "), strings.Join(schemes, ", "))
		}
	}
	for _, name := range s.AllowedHosts {
		if name == "" || strings.ContainsAny(name, "/ *") {
			return fmt.Errorf("--allow-host takes a name such as agent.example.org, and not %q", name)
		}
	}
	return nil
}

// themed returns the last of the options that Theme names, or else the first option.
func (s Settings) themed(options []string) string {
	for _, word := range slices.Backward(s.Theme) {
		if slices.Contains(options, word) {
			return word
		}
	}
	return options[0]
}

// Settings returns those that were saved, or the defaults.
func (c Console) Settings() (Settings, error) {
	settings := Settings{Host: "127.0.0.1", Port: 5050}
	if err := c.read(settingsFile, &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return settings, fmt.Errorf("%s cannot be read (%w); delete it to go back to the defaults", c.path(settingsFile), err)
	}
	return settings, nil
}

// Save keeps settings for the service.
func (c Console) Save(settings Settings) error { return c.write(settingsFile, settings) }

func (c Console) read(name string, into any) error {
	text, err := textutil.Read(c.path(name), maxStateBytes)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

func (c Console) write(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.path(name)), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(c.path(name), data, 0o600)
}
