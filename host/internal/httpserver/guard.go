package httpserver

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
)

// guard lets through only requests with a known Host and Origin and the right key, before anything is parsed.
// The first two stop a web page from using the owner's browser to reach a loopback port.
func (s Site) guard(block string, next http.Handler) http.Handler {
	settings, refuse := s.Settings, s.Refuse
	key := sha256.Sum256([]byte(settings.APIKey))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !KnownHost(settings, r.Host) {
			refuse(w, http.StatusForbidden, "this Host is not accepted; list it in "+block+".allowedHosts")
			return
		}
		if origin := r.Header.Get("Origin"); IsCrossOrigin(r) {
			if !slices.ContainsFunc(settings.AllowedOrigins, func(allowed string) bool { return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) }) {
				refuse(w, http.StatusForbidden, "this Origin is not accepted; list it in "+block+".allowedOrigins")
				return
			}
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Vary", "Origin")
			if r.Method == http.MethodOptions { // a browser sends its preflight with no key
				w.Header().Set("Access-Control-Allow-Headers", cmp.Or(r.Header.Get("Access-Control-Request-Headers"), "Authorization, Content-Type, Idempotency-Key"))
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		sent := sha256.Sum256([]byte(strings.TrimSpace(token)))
		open := s.OpenPath != "" && r.URL.Path == s.OpenPath && r.Method == http.MethodGet
		if settings.APIKey != "" && !open && (subtle.ConstantTimeCompare(sent[:], key[:]) != 1 || !strings.EqualFold(scheme, "Bearer")) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "the key is missing or wrong; send the header Authorization: Bearer <key>")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// IsCrossOrigin reports whether r has the Origin header of another site. It is stricter than http.CrossOriginProtection
// alone: it also checks GET, HEAD and OPTIONS, and Origin must match Host even if Sec-Fetch-Site is same-origin,
// which a DNS-rebinding page sends through a proxy that rewrites Host.
func IsCrossOrigin(r *http.Request) bool {
	switch r.Header.Get("Origin") {
	case "":
		return false
	case "http://" + r.Host, "https://" + r.Host:
		return http.NewCrossOriginProtection().Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header}) != nil
	}
	return true
}

// KnownHost reports whether a Host header names this listener, and not a stranger's domain that resolves to it.
func KnownHost(settings config.Listener, header string) bool {
	host := strings.TrimSuffix((&url.URL{Host: header}).Hostname(), ".")
	named := func(name string) bool { return strings.EqualFold(name, host) || strings.EqualFold(name, header) }
	if isLoopback(host) || named(settings.Host) || slices.ContainsFunc(settings.AllowedHosts, named) {
		return true
	}
	if isLoopback(settings.Host) {
		return false
	}
	_, err := netip.ParseAddr(host)
	machine, _ := os.Hostname() // with no name, only addresses and listed hosts get in
	return err == nil || (machine != "" && (named(machine) || named(machine+".local")))
}
