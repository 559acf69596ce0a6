// Package netpolicy decides which hosts sandbox.network lets commands and tools reach.
package netpolicy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// The values of Policy.Mode.
const (
	None      = "none"
	Localhost = "localhost"
	Allowlist = "allowlist"
	All       = "all"
)

const maxNameBytes = 253

// Policy is sandbox.network. The zero value allows every host, and an unknown mode none.
type Policy struct {
	Mode string
	// Allowlist holds host names, IP addresses and patterns like *.example.com, which leave out example.com itself.
	Allowlist []string
}

// Check says why a host may not be reached. It takes a name or an IP address without a port, and looks
// nothing up: where a name leads is for the caller to check as it connects.
func (p Policy) Check(host string) error {
	if p.Mode == "" || p.Mode == All {
		return nil
	}
	name := canonical(host)
	switch p.Mode {
	case Localhost:
		if IsLocal(host) {
			return nil
		}
		return fmt.Errorf(`%.253q cannot be reached: sandbox.network.mode is "localhost"; ask the owner to use "allowlist" and list it in sandbox.network.allowlist`, host)
	case Allowlist:
		if name != "" && slices.ContainsFunc(p.Allowlist, func(entry string) bool { return admits(entry, name) }) {
			return nil
		}
		return fmt.Errorf("%.253q cannot be reached: it is not in sandbox.network.allowlist; ask the owner to add it", host)
	}
	return fmt.Errorf("%.253q cannot be reached: sandbox.network.mode is %q; ask the owner to change it", host, p.Mode)
}

// IsLocal reports whether a host is localhost or a loopback address.
func IsLocal(host string) bool {
	name := canonical(host)
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}

func admits(entry, name string) bool {
	suffix, wild := strings.CutPrefix(entry, "*.")
	if !wild {
		return canonical(entry) == name
	}
	_, notAddress := netip.ParseAddr(name)
	return notAddress != nil && strings.HasSuffix(name, "."+canonical(suffix))
}

// canonical gives every spelling of one host the same form, and returns "" for what is no host.
func canonical(host string) string {
	if len(host) > 4*maxNameBytes {
		return ""
	}
	if inner, ok := strings.CutPrefix(host, "["); ok && strings.Contains(inner, ":") {
		host = strings.TrimSuffix(inner, "]")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return ""
		}
	}
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	if len(name) > maxNameBytes || slices.ContainsFunc(strings.Split(name, "."), badLabel) {
		return ""
	}
	return name
}

func badLabel(label string) bool {
	return label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
}
