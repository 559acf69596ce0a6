package auth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	typeKey    = "api_key"
	typeSignIn = "oauth"

	// ownPrefix marks a sign-in that mono-agent made. Tokens can be renewed only by the client that they were
	// issued to, so ours and pi's are kept apart and neither program spoils the other's.
	ownPrefix = "mono-agent:"

	// never is pi's expiry for a token that has none.
	never = 1<<53 - 1
)

// entry is the fields of one credential that we know.
type entry struct {
	Type string            `json:"type"`
	Key  string            `json:"key"`
	Env  map[string]string `json:"env"`

	Access  string `json:"access"`
	Refresh string `json:"refresh"`
	// Expires is in Unix milliseconds.
	Expires float64 `json:"expires"`

	ClientID string `json:"clientId"`
	HostID   string `json:"hostId"`
	// Server is where the credential came from, unless that was the vendor's own.
	Server string `json:"authUrl"`

	// Only pi writes these.
	AccountID  string `json:"accountId"`
	Enterprise string `json:"enterpriseUrl"`
}

func (e entry) expiry() time.Time { return time.UnixMilli(int64(min(e.Expires, never))) }

// sharedNames are the names under which pi, too, would look for a provider's credential. The first is written.
func sharedNames(provider string) []string {
	switch provider {
	case "gemini":
		return []string{"google", "gemini"}
	case "google": // pi's entry of this name is Gemini's, so it is not for a server of the owner's own
		return []string{ownPrefix + provider}
	}
	return []string{provider}
}

func allNames(provider string) []string {
	return slices.Compact(append([]string{ownPrefix + provider}, sharedNames(provider)...))
}

var errMalformed = errors.New("is neither a key nor a sign-in")

// find returns a provider's entry and its name, which is empty if there is none.
func (d document) find(provider string) (name string, e entry, err error) {
	for _, name := range allNames(provider) {
		if d[name] == nil {
			continue
		}
		var e entry
		if json.Unmarshal(d[name], &e) != nil || (e.Type != typeKey && e.Type != typeSignIn) {
			return name, entry{}, errMalformed
		}
		// An entry with no secret only remembers a registration.
		if e.Key != "" || e.Access != "" || e.Refresh != "" {
			return name, e, nil
		}
	}
	return "", entry{}, nil
}

// own returns mono-agent's sign-in entry, with or without tokens.
func (d document) own(provider string) (e entry) {
	if json.Unmarshal(d[ownPrefix+provider], &e) != nil {
		return entry{}
	}
	return e
}

// with returns the file's new content. Other entries, and the fields that we do not know, stay as they are.
func (d document) with(changes map[string]*entry) map[string]any {
	content := map[string]any{}
	for name, raw := range d {
		content[name] = raw
	}
	for name, e := range changes {
		if delete(content, name); e != nil {
			content[name] = e.over(d[name])
		}
	}
	return content
}

func (e entry) over(old json.RawMessage) map[string]any {
	var kept map[string]json.RawMessage
	_ = json.Unmarshal(old, &kept) // what is not an object has no fields to keep
	fields := map[string]any{}
	for name, value := range kept {
		if !slices.Contains([]string{"key", "access", "refresh", "expires", "accountId", "enterpriseUrl"}, name) {
			fields[name] = value
		}
	}
	for name, value := range map[string]string{"type": e.Type, "key": e.Key, "clientId": e.ClientID, "hostId": e.HostID, "authUrl": e.Server} {
		if delete(fields, name); value != "" {
			fields[name] = value
		}
	}
	if e.Type == typeSignIn { // pi refuses the whole file if one of these is missing
		maps.Copy(fields, map[string]any{"access": e.Access, "refresh": e.Refresh, "expires": e.Expires})
	}
	return fields
}

// secrets lists every credential in the file, those of providers that we cannot call too.
func (d document) secrets(getenv func(string) string) []string {
	var secrets []string
	for _, raw := range d {
		var e entry
		var fields map[string]any
		// A field of the wrong type leaves the others filled in.
		_, _ = json.Unmarshal(raw, &e), json.Unmarshal(raw, &fields)
		key, _ := e.key(getenv)
		secrets = append(secrets, key, e.Access, e.Refresh)
		for name, value := range e.Env {
			if namesSecret(name) {
				secrets = append(secrets, value)
			}
		}
		for name, value := range fields {
			if text, ok := value.(string); ok && name != "key" && namesSecret(name) {
				secrets = append(secrets, text)
			}
		}
	}
	return secrets
}

func namesSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "password"}, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// key resolves a stored key as pi does, but for running commands: $NAME is a variable, and $$ and $! are escapes.
func (e entry) key(getenv func(string) string) (key string, err error) {
	if strings.HasPrefix(e.Key, "!") {
		return "", errors.New("is a shell command, which mono-agent does not run")
	}
	key = os.Expand(e.Key, func(name string) string {
		switch {
		case name == "$" || name == "!":
			return name
		case name[0] != '_' && !unicode.IsLetter(rune(name[0])):
			return "$" + name
		}
		value := cmp.Or(e.Env[name], getenv(name))
		if value == "" {
			// The name is not shown: it may be part of a key that has a $ in it.
			err = errors.New("names a variable that is not set")
		}
		return value
	})
	return strings.TrimSpace(key), err
}

func escapeKey(key string) string {
	if key = strings.ReplaceAll(key, "$", "$$"); strings.HasPrefix(key, "!") {
		return "$" + key
	}
	return key
}

// MaxKeyBytes is the longest key or token that is stored.
const MaxKeyBytes = 16 << 10

func checkKey(key string) error {
	switch {
	case key == "":
		return errors.New("is empty")
	case len(key) > MaxKeyBytes:
		return fmt.Errorf("is longer than the limit of %d KiB", MaxKeyBytes>>10)
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("has a space, line break or non-ASCII character in it")
	}
	return nil
}
