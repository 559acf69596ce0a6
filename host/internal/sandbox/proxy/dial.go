package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

// refusal is the policy's no, as against a failure of the network.
type refusal struct{ error }

// dial judges the very address that it connects to, so a name cannot change its answer after the check.
func (p *Proxy) dial(ctx context.Context, network, target string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	if err := p.policy.Check(host); err != nil {
		return nil, refusal{err}
	}
	dialer := net.Dialer{Timeout: timeout, Resolver: p.resolver, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(host, to.Addr().Unmap())
	}}
	return dialer.DialContext(ctx, network, target)
}

// checkAddress lets a private address through only if the owner's policy names it outright.
func checkAddress(host string, address netip.Addr) error {
	_, notLiteral := netip.ParseAddr(host)
	switch local := netpolicy.IsLocal(host); {
	case notLiteral == nil, local && address.IsLoopback(), !local && isPublic(address):
		return nil
	}
	return refusal{fmt.Errorf("%q cannot be reached: it leads to %s, which is not a public address; ask the owner to put that address in sandbox.network.allowlist, and use it in place of the name", host, address)}
}

func isPublic(address netip.Addr) bool {
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if in("64:ff9b::/96") { // NAT64 carries an IPv4 address in its last bytes.
		return isPublic(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	}
	reserved := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "2001::/32", "2002::/16"}
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || in("2000::/3")) && !slices.ContainsFunc(reserved, in)
}
