package mcp

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
)

// TokenPrefix opens every continuation token, before 64 hex digits. There are too many for a redactor to learn each.
const TokenPrefix = "mact_"

var tokenPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(TokenPrefix + "[0-9a-f]{64}") })

// MaskTokens hides the continuation tokens in a server's words.
func MaskTokens(text string) string {
	if !strings.Contains(text, TokenPrefix) {
		return text
	}
	return tokenPattern().ReplaceAllLiteralString(text, secret.Mask)
}

// Claim lets a server promise a result for later.
type Claim struct{ URL, Token, Fingerprint, Mode string }

// Claimer gives a claim that holds until end is called. A stdio server reads it once, at its start,
// so each call of one run has to get the same.
type Claimer func(ctx context.Context, server Server, call tool.Call) (claim Claim, end func(), err error)

// WithClaims returns the tool with its calls carrying a claim.
func (t Tool) WithClaims(claimer Claimer) Tool {
	t.claimer = claimer
	return t
}

// IsChild reports whether the host starts the server, in the sandbox if there is one.
func (s Server) IsChild() bool { return s.transport == stdio }

// CheckClaims says why a claim's token may not be sent to the server.
func (s Server) CheckClaims() error {
	if address, err := url.Parse(s.url); s.IsChild() || err == nil && netpolicy.IsLocal(address.Hostname()) {
		return nil
	}
	return errors.New("only a stdio server, or one on this machine's loopback, is given a claim")
}

// openClaim lets a call go ahead without a claim, and then tells the model not to expect a later result.
func (t Tool) openClaim(f *flight) (end func()) {
	if t.claimer == nil {
		return func() {}
	}
	err := t.backend.CheckClaims()
	if err == nil {
		f.claim, end, err = t.claimer(f.ctx, t.backend.Server, f.call)
	}
	if err != nil {
		f.notes += "\n[This server cannot deliver a result later: " + err.Error() + "]"
		return func() {}
	}
	return end
}

// claimIn returns the parts of the claim that a context carries, under the names that spell gives them.
func claimIn(ctx context.Context, spell func(part string) string) map[string]string {
	f := flightOf(ctx)
	if f == nil || f.claim.Token == "" {
		return map[string]string{}
	}
	return map[string]string{spell("URL"): f.claim.URL, spell("TOKEN"): f.claim.Token, spell("FINGERPRINT"): f.claim.Fingerprint, spell("MODE"): f.claim.Mode}
}

func claimVariable(part string) string { return "MONO_AGENT_CONTINUATION_CLAIM_" + part }

func claimHeader(part string) string { return "X-Mono-Agent-Continuation-Claim-" + part }
