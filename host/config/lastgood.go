package config

import (
	"encoding/json"
	"maps"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/textutil"
)

// maxLastGoodBytes allows for a config and a .env file in which JSON escapes every byte.
const maxLastGoodBytes = 12 * maxFileBytes

// lastGood leaves out the credentials of the .env file, so that a rotated key is never brought back.
type lastGood struct {
	Text      string            `json:"text"`
	Overrides map[string]string `json:"overrides"`
}

func (c *Config) lastGoodPath() string {
	return filepath.Join(c.StateDir(), "last-good-"+filepath.Base(c.Path))
}

// isFileOverride reports whether the .env file sets a key, other than a secret one, through this variable.
func isFileOverride(name string, v variable) bool {
	return v.at.file != "" && variableFields()[name] != nil && !isCredentialVariable(name)
}

// SaveLastGood keeps the config file as it was loaded, and the overrides of the .env file, in the state folder.
func (c *Config) SaveLastGood() error {
	kept := lastGood{Text: c.text, Overrides: map[string]string{}}
	for name, v := range c.env {
		if isFileOverride(name, v) {
			kept.Overrides[name] = v.value
		}
	}
	data, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.lastGoodPath(), data, 0o600)
}

func (c *Config) readLastGood() error {
	data, err := textutil.Read(c.lastGoodPath(), maxLastGoodBytes)
	if err != nil {
		return err
	}
	var kept lastGood
	if err := json.Unmarshal([]byte(data), &kept); err != nil {
		return err
	}
	c.text = kept.Text
	maps.DeleteFunc(c.env, isFileOverride)
	for name, value := range kept.Overrides {
		if _, isExported := c.env[name]; !isExported {
			c.env[name] = variable{value, origin{file: c.EnvFile, variable: name}}
		}
	}
	return nil
}
