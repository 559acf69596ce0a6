package policy

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

func parseDomain(scope string) (string, error) {
	domain, ok := strings.CutPrefix(scope, domainPrefix)
	domain = strings.TrimSpace(domain)
	if !ok || !isHost(strings.TrimPrefix(domain, "*.")) {
		return "", errors.New("names no domain; write WebFetch(domain:example.com) or WebFetch(domain:*.example.com), with no scheme, port or path")
	}
	return domain, nil
}

// inDomain reads hosts as the network allowlist does, whatever their case, final dot or script.
func inDomain(domain, host string) bool {
	return netpolicy.Policy{Mode: netpolicy.Allowlist, Allowlist: []string{domain}}.Check(host) == nil
}

// underDomain is for deny and ask rules: whoever blocks example.com means www.example.com too.
func underDomain(domain, host string) bool {
	return inDomain(domain, host) || inDomain("*."+domain, host)
}

func isHost(host string) bool { return inDomain(host, host) }

func hostOf(address string) string {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || !isHost(parsed.Hostname()) {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
}

// CheckHost refuses a host that a WebFetch deny rule covers. It is for redirects, which Decide does not see.
func (p *Policy) CheckHost(host string) error {
	for _, rule := range p.deny {
		if rule.domain != "" && underDomain(rule.domain, host) {
			return fmt.Errorf("%s cannot be reached: the deny rule %s matches", host, rule)
		}
	}
	return nil
}
