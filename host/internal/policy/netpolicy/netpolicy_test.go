package netpolicy

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	list := []string{"Example.com", "*.cdn.test.", "bücher.test", "192.0.2.7", "2001:db8::1", "*.2.8", "*.", ""}
	for name, c := range map[string]struct {
		policy           Policy
		allowed, refused []string
		names            string
	}{
		"zero":    {policy: Policy{}, allowed: []string{"example.com", "10.0.0.1"}},
		"all":     {policy: Policy{Mode: All, Allowlist: list}, allowed: []string{"other.test"}},
		"none":    {policy: Policy{Mode: None, Allowlist: list}, refused: []string{"example.com", "localhost", ""}, names: "sandbox.network.mode"},
		"unknown": {policy: Policy{Mode: "some"}, refused: []string{"example.com"}, names: "sandbox.network.mode"},
		"localhost": {
			policy:  Policy{Mode: Localhost, Allowlist: list},
			allowed: []string{"localhost", "LocalHost.", "127.0.0.1", "127.9.9.9", "::1", "[::1]", "::ffff:127.0.0.1"},
			refused: []string{"example.com", "localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", "10.0.0.1", "localhost..", ""},
			names:   "sandbox.network.mode",
		},
		"allowlist": {
			policy: Policy{Mode: Allowlist, Allowlist: list},
			allowed: []string{"example.com", "EXAMPLE.com.", "a.cdn.test", "a.b_c.CDN.test", "xn--bcher-kva.test", "BÜCHER.test",
				"192.0.2.7", "::ffff:192.0.2.7", "[2001:DB8:0::1]"},
			refused: []string{"www.example.com", "example.com.other.test", "cdn.test", ".cdn.test", "xcdn.test", "other.test/.cdn.test",
				"other.test\x00.cdn.test", "example.com:443", "192.0.2.8", "::1%.cdn.test", "localhost", "", ".", strings.Repeat("a.", 5000) + "cdn.test"},
			names: "sandbox.network.allowlist",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, host := range c.allowed {
				if err := c.policy.Check(host); err != nil {
					t.Errorf("%q: %v", host, err)
				}
			}
			for _, host := range c.refused {
				if err := c.policy.Check(host); err == nil || !strings.Contains(err.Error(), c.names) || len(err.Error()) > 500 {
					t.Errorf("%.80q: got %.600v, want a short refusal that names %s", host, err, c.names)
				}
			}
		})
	}
}
