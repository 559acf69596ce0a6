package continuation

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const keyNote = "continuations/key"

// ledgerKey is what the tokens that outlast a restart are derived from, so that none has to be stored.
func ledgerKey(ledger *store.Ledger) ([]byte, error) {
	var key string
	found, err := ledger.Note(keyNote, &key)
	if err == nil && !found {
		key = rand.Text()
		err = ledger.SetNote(keyNote, key)
	}
	return []byte(key), err
}

func derive(key []byte, parts ...string) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%q", parts)
	return mcp.TokenPrefix + hex.EncodeToString(mac.Sum(nil))
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func fingerprint(parts ...string) string { return digest(fmt.Sprintf("%q", parts)) }

func sameToken(sent, wanted string) bool {
	return wanted != "" && hmac.Equal([]byte(digest(sent)), []byte(digest(wanted)))
}

// resultToken needs mu.
func (s *Service) resultToken(r *record) string { return derive(s.key, "result", r.ID, r.life()) }

// OperatorToken opens the list on the port.
func (s *Service) OperatorToken() (token string, err error) {
	err = s.withLock(func() error {
		token = derive(s.key, "operator")
		return nil
	})
	return token, err
}

// grants are the claim tokens of the calls in flight. They die with the process, as those calls do.
type grants struct {
	key      []byte
	mu       sync.Mutex
	byDigest map[string]*grant
}

type grant struct {
	// draft has what the claimant cannot choose.
	draft record
	calls int
}

func newGrants() grants { return grants{key: []byte(rand.Text()), byDigest: map[string]*grant{}} }

func (g *grants) issue(draft record) (token string, end func()) {
	token = derive(g.key, draft.Fingerprint)
	name := digest(token)
	g.mu.Lock()
	defer g.mu.Unlock()
	held := cmp.Or(g.byDigest[name], &grant{draft: draft})
	g.byDigest[name] = held
	held.calls++
	return token, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if held.calls--; held.calls == 0 {
			delete(g.byDigest, name)
		}
	}
}

func (g *grants) find(token string) (draft record, found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if held := g.byDigest[digest(token)]; held != nil {
		return held.draft, true
	}
	return record{}, false
}

// AttachClaims returns tools with claims added to those of the servers in tools.continuationServers, which run under network.
func (s *Service) AttachClaims(cfg *config.Config, network netpolicy.Policy, tools []tool.Tool) []tool.Tool {
	servers := cfg.Tools.ContinuationServers
	if len(servers) == 0 || !On(cfg) {
		return tools
	}
	tools = slices.Clone(tools)
	for index, candidate := range tools {
		if mcpTool, ok := candidate.(mcp.Tool); ok && slices.Contains(servers, mcpTool.Server()) {
			tools[index] = mcpTool.WithClaims(s.newClaimer(network))
		}
	}
	return tools
}

func (s *Service) newClaimer(network netpolicy.Policy) mcp.Claimer {
	return func(ctx context.Context, server mcp.Server, call tool.Call) (mcp.Claim, func(), error) {
		select {
		case <-s.started: // A resumed run can get here first.
		case <-ctx.Done():
			return mcp.Claim{}, nil, context.Cause(ctx)
		}
		listening := s.GetListenerStatus()
		if listening.State != channel.Running {
			return mcp.Claim{}, nil, errors.New(cmp.Or(listening.Detail, "continuations are off"))
		}
		if err := CheckNetwork(s.GetConfig(), network); err != nil && server.IsChild() {
			return mcp.Claim{}, nil, err
		}
		draft := draftFor(server.Name, call.Request)
		token, end := s.grants.issue(draft)
		return mcp.Claim{URL: listening.URL + claimPath, Token: token, Fingerprint: draft.Fingerprint, Mode: draft.Mode}, end, nil
	}
}

func draftFor(server string, req event.Request) record {
	mode := modeReply
	if req.MayBeQuiet() {
		mode = modeNotify
	}
	return record{Origin: task.NewOrigin(req),
		Server: server, Mode: mode, Fingerprint: fingerprint("server", server, req.ID), ConversationID: req.ConversationID, OriginRunID: req.ID}
}
