package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The providers that have a sign-in.
const (
	openRouter = "openrouter"
	copilot    = "github-copilot"
	chatGPT    = "openai-codex"
)

const loginPatience = 15 * time.Minute

// vendor is how one provider signs in. It is zero for a provider that takes only keys.
type vendor struct {
	server string
	signIn func(context.Context, *attempt) (entry, error)
	// renew is nil where the sign-in ends in an ordinary key, and revoke where a client cannot revoke.
	renew  func(ctx context.Context, server string, e entry) (entry, error)
	revoke func(ctx context.Context, server string, e entry) error
}

func vendorOf(provider string) vendor {
	switch provider {
	case openRouter:
		return vendor{server: "https://openrouter.ai", signIn: signInOpenRouter}
	case copilot:
		return vendor{server: "https://github.com", signIn: signInGitHub, renew: renewGitHub}
	case chatGPT:
		return vendor{server: "https://auth.openai.com", signIn: signInChatGPT, renew: renewChatGPT, revoke: revokeChatGPT}
	}
	return vendor{}
}

// serverOf keeps a refresh token from going anywhere but back to its issuer.
func (v vendor) serverOf(e entry) string { return cmp.Or(e.Server, v.server) }

// CanSignIn reports whether Login works for a provider.
func CanSignIn(provider string) bool { return vendorOf(provider).signIn != nil }

// TakesKey reports whether SaveKey works for a provider.
func TakesKey(provider string) bool { return provider != chatGPT }

// LoginOptions is how a sign-in reaches the person.
type LoginOptions struct {
	// Show is called once with the http or https page to open, and the code to enter there if there is one. It must not block.
	Show func(page, code string)
	// ReadPasted is optional, and is not called where there is a code. It waits for the address that the browser was sent back to,
	// for a browser on another machine, and has to return when ctx ends. complaint says what was wrong with the last address.
	// io.EOF leaves the browser to finish the sign-in, and any other error ends it.
	ReadPasted func(ctx context.Context, complaint string) (string, error)
	// ClientID is the owner's OAuth app, which github-copilot needs. Empty is the variable GITHUB_COPILOT_CLIENT_ID.
	ClientID string
	// Server replaces the vendor's sign-in server, as for GitHub Enterprise. The provider then needs a baseUrl too.
	Server string
}

// attempt is one sign-in under way.
type attempt struct {
	LoginOptions
	store *Store
	// earlier is the entry of the last sign-in, or of the last try at one.
	earlier entry
}

// Login signs in to a provider through a browser, and stores the result. A running host uses it from its next call.
func (s *Store) Login(ctx context.Context, provider string, options LoginOptions) error {
	provider, err := s.storable(provider)
	if err != nil {
		return err
	}
	vendor := vendorOf(provider)
	if vendor.signIn == nil {
		return fmt.Errorf("%s has no sign-in; store an API key for it", provider)
	}
	options.Server = cmp.Or(strings.TrimRight(options.Server, "/"), vendor.server)
	if !isSafeAddress(options.Server) || strings.ContainsAny(options.Server, "?#") {
		return errors.New("the sign-in server has to be a plain https:// address, or http:// on this machine")
	}
	// Find out now, and not after the person has approved, that the file cannot take the result.
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	doc, err := s.read()
	if unlock(); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, loginPatience, errors.New("it was not finished within 15 minutes; start again"))
	defer cancel()
	e, err := vendor.signIn(waiting, &attempt{options, s, doc.own(provider)})
	if err != nil {
		return fmt.Errorf("the sign-in to %s failed: %w", provider, cmp.Or(context.Cause(waiting), err))
	}
	if options.Server != vendor.server {
		e.Server = options.Server
	}
	return s.put(ctx, provider, e)
}

func isSafeAddress(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || checkKey(address) != nil {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, u.Hostname())
}

// SaveKey stores a provider's API key in place of any credential that it had. It does not try the key.
func (s *Store) SaveKey(ctx context.Context, provider, key string) error {
	provider, err := s.storable(provider)
	if err != nil {
		return err
	}
	if !TakesKey(provider) {
		return fmt.Errorf("%s takes a ChatGPT sign-in and no key; an API key is for the provider openai", provider)
	}
	key = strings.TrimSpace(key)
	if err := checkKey(key); err != nil {
		return fmt.Errorf("the key %w, so nothing was stored; give the key alone", err)
	}
	return s.put(ctx, provider, entry{Type: typeKey, Key: escapeKey(key)})
}

// storable returns the current spelling of a provider that would use a stored credential.
func (s *Store) storable(provider string) (string, error) {
	route, err := s.Provider(provider)
	if err == nil && !route.TakesStored {
		err = fmt.Errorf("%s takes no stored credential; if its server needs a key, set providers.%[1]s.apiKeyEnv", route.Provider)
	}
	return route.Provider, err
}

func (s *Store) put(ctx context.Context, provider string, e entry) error {
	s.learn(e.Access, e.Refresh)
	changes := map[string]*entry{ownPrefix + provider: &e}
	if e.Type == typeKey {
		changes[ownPrefix+provider] = nil
		changes[sharedNames(provider)[0]] = &e
	}
	return s.save(ctx, changes)
}

// Departure is the outcome of a Logout.
type Departure struct {
	// Removed is false if nothing was stored.
	Removed bool
	// Revoked means that the vendor has confirmed the end of the sign-in. Otherwise a copy of the credential still works.
	Revoked bool
}

// Logout removes a provider's stored credentials, pi's too. The provider need not be one that the config knows.
func (s *Store) Logout(ctx context.Context, provider string) (Departure, error) {
	if doc, err := s.read(); len(doc) == 0 {
		return Departure{}, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return Departure{}, err
	}
	defer unlock()
	doc, err := s.read()
	if name, _, _ := doc.find(provider); name == "" {
		return Departure{}, err
	}
	changes, own := map[string]*entry{}, doc.own(provider)
	for _, name := range allNames(provider) {
		changes[name] = nil
	}
	if own.HostID != "" {
		changes[ownPrefix+provider] = &entry{Type: typeSignIn, HostID: own.HostID}
	}
	if err := s.write(ctx, changes); err != nil {
		return Departure{}, err
	}
	vendor := vendorOf(provider)
	return Departure{Removed: true, Revoked: vendor.revoke != nil && own.Refresh != "" && vendor.revoke(ctx, vendor.serverOf(own), own) == nil}, nil
}
