package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/model"
)

// renewAhead keeps a request from setting out with a token that is about to expire.
const renewAhead = 2 * time.Minute

// Credential is what a route is called with.
type Credential struct {
	Secret string
	Source Source
	// CodexAccount is set for a ChatGPT sign-in of pi's, which is good only at Codex's own backend.
	CodexAccount string
}

// Credential returns a route's credential, and renews a sign-in that is due. refused is a secret that the server has just
// answered with 401, or empty: if the result has that same secret, there is no other. A failure is a *model.Error.
func (s *Store) Credential(ctx context.Context, route config.Route, refused string) (Credential, error) {
	found, err := s.choose(route)
	if err == nil && found.due(refused) {
		found, err = s.renew(ctx, route, found, refused)
	}
	if err == nil {
		return found.Credential, nil
	}
	kind := model.Unauthorized
	if errors.Is(err, errPostponed) {
		kind = model.Unavailable
	}
	return Credential{}, &model.Error{Kind: kind, Message: route.Ref + " " + err.Error()}
}

var errPostponed = errors.New("could not renew its sign-in")

func (c choice) due(refused string) bool {
	return c.renewable != nil && (c.Secret == refused || time.Until(c.renewable.expiry()) < renewAhead)
}

// postpone carries on with a token that has time left, when a renewal fails for a reason that may pass.
func (c choice) postpone(refused string, cause error) (choice, error) {
	if c.Secret != refused && time.Now().Before(c.renewable.expiry()) {
		return c, nil
	}
	return c, fmt.Errorf("%w: %w", errPostponed, cause)
}

// renew holds the lock throughout, since a refresh token works once and a second use can end the sign-in.
func (s *Store) renew(ctx context.Context, route config.Route, stale choice, refused string) (choice, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return stale.postpone(refused, err)
	}
	defer unlock()
	found, err := s.choose(route)
	if err != nil || found.renewable == nil || found.renewable.Access != stale.Secret {
		return found, err // someone else was first
	}
	// Once the request is out, its answer is the only copy of the sign-in, so a cancelled run waits for it.
	ctx = context.WithoutCancel(ctx)
	old, vendor := *found.renewable, vendorOf(route.Provider)
	next, err := vendor.renew(ctx, vendor.serverOf(old), old)
	if refusal, ok := errors.AsType[*refusal](err); ok && refusal.final() {
		next = old
		next.Refresh, next.Expires = "", 0
		s.keep(ctx, route.Provider, next)
		return found, fmt.Errorf("is no longer signed in (%w); run %s", err, loginCommand(route.Provider))
	}
	if err != nil {
		return found.postpone(refused, err)
	}
	s.learn(next.Access, next.Refresh)
	s.keep(ctx, route.Provider, next)
	found.Secret = next.Access
	return found, nil
}

// keep saves a renewal. On a full disk it stays in memory, and the next renewal tries the file again.
func (s *Store) keep(ctx context.Context, provider string, next entry) {
	err := s.write(ctx, map[string]*entry{ownPrefix + provider: &next})
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.unsaved[provider] = unsaved{spent: s.parsed.own(provider).Refresh, entry: next}
	} else {
		delete(s.unsaved, provider)
	}
}

// unsaved is a renewal that could not be written.
type unsaved struct {
	// spent is the refresh token that the file still has.
	spent string
	entry
}

// latest returns the file's entry, or what it has been renewed to in memory.
func (s *Store) latest(provider string, e entry) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, ok := s.unsaved[provider]; ok && kept.spent == e.Refresh {
		return kept.entry
	}
	return e
}
