package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/policy/envproxy"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

// refusal is a failure that a second try would only repeat.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// guard is the transport of WebFetch. It judges each hop, and connects only to the addresses that it judged.
type guard struct {
	Options
	system
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	addresses, err := g.admit(request.Context(), request.URL)
	if err != nil {
		return nil, err
	}
	proxy, err := envproxy.For(g.Getenv, request.URL)
	if err != nil {
		return nil, refusal{err}
	}
	dial := g.dial
	switch {
	case addresses == nil:
	case proxy == nil:
		dial = pinned(dial, addresses)
	case request.URL.Scheme == "http":
		// Given the name, the proxy would look it up again and could get another answer. With HTTPS
		// that is harmless: whatever it then reached would fail the certificate check.
		dial, proxy = pinned(g.tunnel(proxy), addresses), nil
	}
	return g.transport(dial, proxy).RoundTrip(request)
}

// admit returns the public addresses of a URL's host, or nil for a host that may be at any address.
func (g guard) admit(ctx context.Context, target *url.URL) ([]netip.Addr, error) {
	host, err := g.permit(target)
	if err != nil {
		return nil, refusal{err}
	}
	if g.mayBePrivate(host) {
		return nil, nil
	}
	addresses, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, ip := range addresses {
		if kind := kindOf(ip); kind != "" {
			return nil, refusal{fmt.Errorf("%s is at a %s address (%s), which is refused; the owner can list the host in tools.web.fetch.allowPrivate", host, kind, ip.Unmap())}
		}
	}
	return addresses, nil
}

// permit applies the rules that go by name. They come before the lookup, which itself tells the name to others.
func (g guard) permit(target *url.URL) (string, error) {
	host, err := hostOf(target)
	if err != nil {
		return "", err
	}
	if err := g.Network.Check(host); err != nil {
		return "", err
	}
	return host, g.CheckHost(host)
}

func (g guard) mayBePrivate(host string) bool {
	listed := slices.Clone(g.Config.Fetch.AllowPrivate)
	switch g.Network.Mode {
	case netpolicy.Localhost:
		return netpolicy.IsLocal(host)
	case netpolicy.Allowlist:
		// A pattern such as *.github.io covers names that strangers control, so only a full name counts.
		for _, entry := range g.Network.Allowlist {
			if !strings.HasPrefix(entry, "*") {
				listed = append(listed, entry)
			}
		}
	}
	return netpolicy.Policy{Mode: netpolicy.Allowlist, Allowlist: listed}.Check(host) == nil
}

func (g guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	addresses, err := g.lookup(ctx, "ip", host)
	failure, _ := errors.AsType[*net.DNSError](err)
	if failure != nil && failure.IsNotFound || err == nil && len(addresses) == 0 {
		return nil, refusal{fmt.Errorf("the host %s was not found; check its spelling", host)}
	}
	return addresses, err
}

// pinned ignores the name that it is asked to dial. It tries IPv4 first: a broken IPv6 route tends to hang.
func pinned(dial dialFunc, addresses []netip.Addr) dialFunc {
	ordered := slices.SortedStableFunc(slices.Values(addresses), func(a, b netip.Addr) int {
		return a.Unmap().BitLen() - b.Unmap().BitLen()
	})
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		var first error
		for _, ip := range ordered {
			conn, err := dial(ctx, network, net.JoinHostPort(ip.Unmap().String(), port))
			if err == nil {
				return conn, nil
			}
			if first == nil {
				first = err
			}
		}
		return nil, first
	}
}
