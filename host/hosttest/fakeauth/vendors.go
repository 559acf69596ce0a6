package fakeauth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

const (
	resource = "https://api.openai.com/v1"
	scopes   = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct"
)

func invalid(code string) (int, any) { return http.StatusBadRequest, fields{"error": code} }

func proves(verifier string, request url.Values) bool {
	sum := sha256.Sum256([]byte(verifier))
	return len(verifier) >= 43 && request.Get("code_challenge_method") == "S256" && request.Get("code_challenge") == base64.RawURLEncoding.EncodeToString(sum[:])
}

func (s *Server) sendBack(address string, request, answer url.Values) (int, any) {
	if !strings.HasPrefix(address, "http://127.0.0.1:") || strings.Contains(address, "?") {
		return invalid("invalid_redirect_uri")
	}
	if s.behaviour.Decline {
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", rand.Text())
		s.codes[answer.Get("code")] = request
	}
	return http.StatusFound, address + "?" + answer.Encode()
}

func (s *Server) authorizeOpenAI(r *http.Request) (int, any) {
	q := r.URL.Query()
	host, answer := q.Get("ext_agent_host_id"), url.Values{"state": {q.Get("state")}}
	switch {
	case q.Get("response_type") != "code" || q.Get("scope") != scopes || q.Get("resource") != resource || q.Get("state") == "" || q.Get("nonce") == "",
		!strings.HasPrefix(host, "urn:uuid:") || !strings.HasSuffix(q.Get("redirect_uri"), "/auth/callback"):
		return invalid("invalid_request")
	case q.Get("client_id") == "dynamic_agent_client" && q.Get("agent_name_hint") == "mono-agent":
		s.counts.Registrations++
		answer.Set("client_id", "oaiapp_"+rand.Text())
		q.Set("client_id", answer.Get("client_id"))
		s.hosts[q.Get("client_id")] = host
	case s.hosts[q.Get("client_id")] != host || q.Has("agent_name_hint"):
		return invalid("invalid_client")
	}
	return s.sendBack(q.Get("redirect_uri"), q, answer)
}

func (s *Server) tokenOpenAI(r *http.Request) (int, any) {
	client, lifetime := r.PostFormValue("client_id"), cmp.Or(s.behaviour.Lifetime, 3600)
	switch grant := r.PostFormValue("grant_type"); {
	case r.PostFormValue("resource") != resource || r.PostForm.Has("scope"):
		return invalid("invalid_request")
	case grant == "refresh_token" && s.spend(r):
		return http.StatusOK, s.tokens(client, lifetime)
	case grant == "refresh_token":
		return http.StatusUnauthorized, fields{"error": fields{"code": "refresh_token_reused", "message": r.PostFormValue("refresh_token") + " is spent"}}
	case grant != "authorization_code":
		return invalid("unsupported_grant_type")
	}
	request := s.redeem(r.PostFormValue("code"))
	if !proves(r.PostFormValue("code_verifier"), request) || request.Get("client_id") != client || request.Get("redirect_uri") != r.PostFormValue("redirect_uri") {
		return invalid("invalid_grant")
	}
	answer, nonce := s.tokens(client, lifetime), request.Get("nonce")
	if s.behaviour.WrongNonce {
		nonce = rand.Text()
	}
	answer["id_token"] = "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"nonce":"`+nonce+`"}`)) + ".c2ln"
	if answer["scope"] = scopes; s.behaviour.WithholdPlan {
		answer["scope"] = "openid profile email"
	}
	return http.StatusOK, answer
}

func (s *Server) revokeOpenAI(r *http.Request) (int, any) {
	token := r.PostFormValue("token")
	if s.refreshable[token] != r.PostFormValue("client_id") {
		return invalid("invalid_client")
	}
	delete(s.refreshable, token)
	s.counts.Revocations++
	return http.StatusOK, nil
}

const userCode = "WDJB-MJHT"

func (s *Server) deviceGitHub(r *http.Request) (int, any) {
	if r.PostFormValue("client_id") != GitHubApp {
		return http.StatusNotFound, fields{"error": "Not Found"}
	}
	s.codes[userCode] = url.Values{"device_code": {rand.Text()}}
	return http.StatusOK, fields{
		"device_code": s.codes[userCode].Get("device_code"), "user_code": userCode, "verification_uri": s.URL + "/login/device", "expires_in": 900, "interval": 1,
	}
}

func (s *Server) approveGitHub(r *http.Request) (int, any) {
	request := s.codes[r.FormValue("user_code")]
	if request == nil {
		return invalid("unknown code")
	}
	request.Set("approved", "yes")
	return http.StatusOK, nil
}

// tokenGitHub answers errors with 200, as GitHub does. The first poll is always too early.
func (s *Server) tokenGitHub(r *http.Request) (int, any) {
	request, code := s.codes[userCode], ""
	switch grant := r.PostFormValue("grant_type"); {
	case r.PostFormValue("client_id") != GitHubApp:
		code = "incorrect_client_credentials"
	case grant == "refresh_token" && s.spend(r):
	case grant == "refresh_token":
		code = "bad_refresh_token"
	case grant != "urn:ietf:params:oauth:grant-type:device_code" || request == nil || request.Get("device_code") != r.PostFormValue("device_code"):
		code = "incorrect_device_code"
	case s.behaviour.Decline:
		code = "access_denied"
	case !request.Has("approved") || !request.Has("polled"):
		request.Set("polled", "yes")
		code = "authorization_pending"
	default:
		s.redeem(userCode)
	}
	if code != "" {
		return http.StatusOK, fields{"error": code}
	}
	return http.StatusOK, s.tokens(GitHubApp, s.behaviour.Lifetime)
}

// authorizeOpenRouter passes no state back.
func (s *Server) authorizeOpenRouter(r *http.Request) (int, any) {
	return s.sendBack(r.FormValue("callback_url"), r.URL.Query(), url.Values{})
}

func (s *Server) keyOpenRouter(r *http.Request) (int, any) {
	var body map[string]string
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&body) != nil ||
		body["code_challenge_method"] != "S256" || !proves(body["code_verifier"], s.redeem(body["code"])) {
		return http.StatusForbidden, fields{"error": fields{"code": 403, "message": "Invalid code or code_verifier"}}
	}
	key := s.issue("sk-or-v1-")
	s.valid[key] = true
	return http.StatusOK, fields{"key": key}
}
