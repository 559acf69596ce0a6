package auth

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
)

// Source is where a credential comes from.
type Source string

// The sources. Those of the config and the environment come before the file's.
const (
	None        Source = "none"
	Config      Source = "config"
	Environment Source = "environment"
	StoredKey   Source = "stored-key"
	SignIn      Source = "sign-in"
)

// Status is what is known of a provider's credential without asking anyone. It holds no secret.
type Status struct {
	Provider string `json:"provider"`
	// Ready means that a call can be tried: there is a usable credential, or the server may need none.
	Ready  bool   `json:"ready"`
	Source Source `json:"source"`
	// Variable is set for Environment.
	Variable string `json:"variable,omitempty"`
	// Expires is when a sign-in that cannot be renewed ends.
	Expires time.Time `json:"expires,omitzero"`
	// Problem says why there is no usable credential, and the fix. It reads on from a provider's or a route's name.
	Problem string `json:"problem,omitempty"`
}

// Origin names the source for people.
func (s Status) Origin() string {
	return map[Source]string{
		None: "no credential", Config: "the key in the config", Environment: "the key in " + s.Variable,
		StoredKey: "a stored key", SignIn: "a stored sign-in",
	}[s.Source]
}

// Status says whether a route has a credential, and from where. It uses no network and changes nothing.
func (s *Store) Status(route config.Route) Status {
	found, err := s.choose(route)
	status := Status{Provider: route.Provider, Ready: err == nil || !route.KeyRequired, Source: found.Source, Expires: found.ends}
	if found.Source == Environment {
		status.Variable = route.APIKeyEnv
	}
	if err != nil && (found.Source != None || route.KeyRequired) {
		status.Problem = err.Error()
	}
	return status
}

// Provider resolves a provider's id, old spellings included, to a route of no particular model.
func (s *Store) Provider(id string) (config.Route, error) {
	if id == "" || strings.ContainsAny(id, ": ") {
		return config.Route{}, errors.New("name a provider alone, such as anthropic or openrouter")
	}
	// The demo has this one model, and every other provider takes any name.
	return s.cfg.Route(id + ":tour")
}

// choice is the credential that a route would be called with now.
type choice struct {
	Credential
	// renewable is the entry of a sign-in that we can renew.
	renewable *entry
	ends      time.Time
}

// choose sets the source even where it finds the credential unusable.
func (s *Store) choose(route config.Route) (choice, error) {
	// The file is read even for a route that has a key, so that a new login is redacted at once.
	doc, err := s.read()
	none := choice{Source: None}
	switch {
	case route.APIKey != "" && route.APIKey == strings.TrimSpace(s.cfg.Getenv(route.APIKeyEnv)):
		return choice{Secret: route.APIKey, Source: Environment}, nil
	case route.APIKey != "":
		return choice{Secret: route.APIKey, Source: Config}, nil
	case !route.TakesStored:
		return none, missing(route)
	case err != nil:
		return none, fmt.Errorf("has no credential, since %w", err)
	}
	name, e, err := doc.find(route.Provider)
	if name == "" {
		return none, missing(route)
	}
	found := choice{Source: StoredKey}
	if e.Type == typeSignIn {
		found.Source = SignIn
	}
	if err == nil {
		err = s.fill(&found, route, name, e)
	}
	if err != nil {
		return found, fmt.Errorf("has an entry in %s that %w; run %s", s.path, err, loginCommand(route.Provider))
	}
	return found, nil
}

func loginCommand(provider string) string { return "`mono-agent auth login " + provider + "`" }

func missing(route config.Route) error {
	fix := "set the provider's apiKeyEnv"
	switch {
	case route.APIKeyEnv != "":
		fix = "put " + route.APIKeyEnv + "=... in the agent's .env file"
	case route.TakesStored && route.Provider == chatGPT:
		return errors.New("is not signed in; run " + loginCommand(route.Provider))
	}
	if route.TakesStored {
		fix += ", or run " + loginCommand(route.Provider)
	}
	return errors.New("has no API key; " + fix)
}

func (s *Store) fill(found *choice, route config.Route, name string, e entry) (err error) {
	switch {
	case cmp.Or(e.Server, e.Enterprise) != "" && !route.CustomURL:
		return fmt.Errorf("is for another server than the vendor's own, and providers.%s.baseUrl is not set", route.Provider)
	case e.Type == typeKey:
		found.Secret, err = e.key(s.cfg.Getenv)
	case name == ownPrefix+route.Provider && vendorOf(route.Provider).renew != nil:
		e = s.latest(route.Provider, e)
		if found.Secret = e.Access; e.Refresh != "" {
			found.renewable = &e
		} else {
			err = found.endAt(e, "has expired or was revoked")
		}
	default:
		err = found.borrow(route, e)
	}
	if err != nil {
		return err
	}
	return checkKey(found.Secret)
}

// borrow uses another program's sign-in as far as that can be done without passing for the program.
func (c *choice) borrow(route config.Route, e entry) error {
	switch route.Provider {
	case openRouter:
		c.Secret = e.Access
	case copilot:
		// pi keeps the GitHub token here. Its access token is one for editors.
		c.Secret = e.Refresh
	case chatGPT:
		c.Secret, c.CodexAccount = e.Access, e.AccountID
		if checkKey(e.AccountID) != nil {
			return errors.New("names no ChatGPT account")
		}
		return c.endAt(e, "has expired, and only the program that made it can renew it")
	default:
		return errors.New("is another program's subscription sign-in, which mono-agent cannot use")
	}
	return nil
}

func (c *choice) endAt(e entry, expired string) error {
	if !time.Now().Before(e.expiry()) {
		return errors.New(expired)
	}
	if e.Expires < never {
		c.ends = e.expiry()
	}
	return nil
}
