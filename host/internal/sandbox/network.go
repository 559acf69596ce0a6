package sandbox

import (
	"slices"
	"strconv"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

func (s *Sandbox) proxied() bool {
	mode := s.Network().Mode
	return mode == netpolicy.Localhost || mode == netpolicy.Allowlist
}

// proxyVariables sends loopback requests to the host only where the policy allows that. Otherwise they
// reach the servers that the command itself has started.
func (s *Sandbox) proxyVariables(env []string, port int) []string {
	address, direct := "http://127.0.0.1:"+strconv.Itoa(port), "localhost,127.0.0.1,::1"
	if network := s.Network(); network.Mode == netpolicy.Localhost || slices.ContainsFunc(network.Allowlist, netpolicy.IsLocal) {
		direct = ""
	}
	return setVariables(env,
		"HTTP_PROXY="+address, "http_proxy="+address, "HTTPS_PROXY="+address, "https_proxy="+address,
		"NO_PROXY="+direct, "no_proxy="+direct, "ALL_PROXY=", "all_proxy=", "NODE_USE_ENV_PROXY=1")
}
