// Package fakeauth has a sign-in server for tests. It plays OpenAI, GitHub and OpenRouter, and refuses what they refuse.
package fakeauth

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
)

// GitHubApp is the one OAuth app that is registered.
const GitHubApp = "Ov23owner"

type fields = map[string]any

// Behaviour is how the server and the person at the browser act.
type Behaviour struct {
	// Lifetime is that of access tokens, in seconds. Zero is an hour at OpenAI, and no end at GitHub.
	Lifetime int
	// Decline refuses consent. WithholdPlan gives it without the use of the ChatGPT plan. WrongNonce answers another sign-in.
	Decline, WithholdPlan, WrongNonce bool
	// Down answers every request with 503.
	Down bool
	// OnRefresh is called during a refresh, once the old token is spent.
	OnRefresh func()
}

// Counts is what the server has done.
type Counts struct{ Registrations, Refreshes, Revocations int }

// Server is a sign-in server on loopback. It stops when the test ends.
type Server struct {
	URL string

	mu        sync.Mutex
	behaviour Behaviour
	counts    Counts
	// codes holds the request that each unused code approved.
	codes map[string]url.Values
	// hosts has the host id of each registered client.
	hosts map[string]string
	// refreshable has the client of each unspent refresh token.
	refreshable map[string]string
	valid       map[string]bool
	issued      []string
}

// Start starts a server.
func Start(t testing.TB, behaviour Behaviour) *Server {
	s := &Server{behaviour: behaviour, codes: map[string]url.Values{}, hosts: map[string]string{}, refreshable: map[string]string{}, valid: map[string]bool{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"GET /api/accounts/authorize": s.authorizeOpenAI, "POST /api/accounts/oauth/token": s.tokenOpenAI, "POST /api/accounts/oauth/revoke": s.revokeOpenAI,
		"POST /login/device/code": s.deviceGitHub, "GET /login/device": s.approveGitHub, "POST /login/oauth/access_token": s.tokenGitHub,
		"GET /auth": s.authorizeOpenRouter, "POST /api/v1/auth/keys": s.keyOpenRouter,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handle) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, handle func(*http.Request) (int, any)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.behaviour.Down {
		http.Error(w, "<html>down</html>", http.StatusServiceUnavailable)
		return
	}
	if r.Method == http.MethodPost && (r.UserAgent() != "mono-agent" || r.Header.Get("Authorization") != "" || r.Header.Get("Accept") != "application/json") {
		http.Error(w, "not a public client that names itself and asks for JSON", http.StatusForbidden)
		return
	}
	status, answer := handle(r)
	if status == http.StatusFound {
		w.Header().Set("Location", answer.(string))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the client may have gone
}

// Behave changes the server's behaviour.
func (s *Server) Behave(behaviour Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = behaviour
}

// Counts returns what the server has done so far.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

// Accepts reports whether a model server would take a key or an access token.
func (s *Server) Accepts(secret string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.valid[secret]
}

// Issued lists every key and token that the server has given out.
func (s *Server) Issued() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.issued...)
}

// Withdraw ends every access token early, and with grants every refresh token too.
func (s *Server) Withdraw(grants bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.valid)
	if grants {
		clear(s.refreshable)
	}
}

// Approve visits a page as a signed-in person, and returns the address that the browser is sent on to, if any.
func (s *Server) Approve(page, code string) string {
	if code != "" {
		page += "?user_code=" + url.QueryEscape(code)
	}
	req := httptest.NewRequest(http.MethodGet, page, nil)
	req.RequestURI = ""
	if "http://"+req.Host != s.URL {
		panic("authtest: the page is on another server: " + page)
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		panic("authtest: the page is refused: " + page)
	}
	return resp.Header.Get("Location")
}

// Browse is Approve in a browser on this machine, which follows the way back. It suits LoginOptions.Show.
func (s *Server) Browse(page, code string) {
	if back := s.Approve(page, code); back != "" {
		resp, err := http.Get(back)
		if err != nil {
			panic(err)
		}
		resp.Body.Close()
	}
}

func (s *Server) issue(prefix string) string {
	s.issued = append(s.issued, prefix+rand.Text())
	return s.issued[len(s.issued)-1]
}

func (s *Server) tokens(client string, lifetime int) fields {
	access := s.issue("access-")
	s.valid[access] = true
	answer := fields{"access_token": access, "token_type": "bearer"}
	if lifetime > 0 {
		refresh := s.issue("refresh-")
		s.refreshable[refresh] = client
		answer["refresh_token"], answer["expires_in"] = refresh, lifetime
	}
	return answer
}

// spend uses a refresh token up. A second use ends every sign-in, as it does where reuse is taken for theft.
func (s *Server) spend(r *http.Request) bool {
	token := r.PostFormValue("refresh_token")
	if client := s.refreshable[token]; client == "" || client != r.PostFormValue("client_id") {
		clear(s.refreshable)
		return false
	}
	delete(s.refreshable, token)
	s.counts.Refreshes++
	if s.behaviour.OnRefresh != nil {
		s.behaviour.OnRefresh()
	}
	return true
}

// redeem uses a code up, and returns the request that it approved.
func (s *Server) redeem(code string) url.Values {
	defer delete(s.codes, code)
	return s.codes[code]
}
