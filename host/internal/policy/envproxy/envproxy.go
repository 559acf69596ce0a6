// Package envproxy reads the proxy variables from an agent's own environment, which includes its .env.
package envproxy

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// For returns the proxy for an address, or nil.
func For(getenv func(string) string, address *url.URL) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	settings := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	return settings.ProxyFunc()(address)
}
