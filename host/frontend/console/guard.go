package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/frontend/console/internal/login"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// pagePolicy lets the page run its own scripts and nothing else. With no trusted type, no string can become HTML.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; frame-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard refuses what another site makes a browser send.
func (s *server) guard(next http.Handler) http.Handler {
	names := config.Listener{Host: s.settings.Host, AllowedHosts: s.settings.AllowedHosts}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-DNS-Prefetch-Control", "off")
		header.Set("Cache-Control", "no-store")
		switch {
		case !httpserver.KnownHost(names, r.Host):
			refuse(w, refusal{http.StatusForbidden, "the console does not go by this name; restart it with --allow-host NAME"})
		case httpserver.IsCrossOrigin(r):
			refuse(w, refusal{http.StatusForbidden, "only the console's own page may call it; a proxy has to pass the Host header on"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// token is sent as a header and not as a cookie, which every other server on this machine would be sent too.
func token(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (s *server) private(handle func(call) (any, error)) http.Handler {
	return s.answer(func(c call) (any, error) {
		if !s.logins.Valid(token(c.Request)) {
			return nil, refusal{http.StatusUnauthorized, "this browser is not signed in; `mono-agent web status` prints a login link"}
		}
		return handle(c)
	})
}

func (s *server) login(c call) (any, error) {
	var sent struct{ Code string }
	if err := c.decode(&sent); err != nil {
		return nil, err
	}
	session, err := s.logins.Redeem(sent.Code)
	if errors.Is(err, login.ErrBadCode) {
		return nil, refusal{http.StatusForbidden, err.Error()}
	}
	if err == nil {
		s.log.Info("a browser signed in", "from", c.RemoteAddr)
	}
	return map[string]string{"token": session}, err
}

func (s *server) logout(c call) (any, error) { return done, s.logins.End(token(c.Request)) }
