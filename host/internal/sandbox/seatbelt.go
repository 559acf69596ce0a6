package sandbox

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/guard"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/proxy"
)

const (
	darwin      = "darwin"
	sandboxExec = "/usr/bin/sandbox-exec"
)

// profileStart is what any program needs. In a profile, the last rule that matches wins.
//
// (deny default) covers neither process-info-pidinfo, through which KERN_PROCARGS2 reads another process's environment,
// nor the fcntls F_MAKECOMPRESSED (80) and F_TRANSFEREXTENTS (110), which change a file through a read-only descriptor.
// confstr(3) asks com.apple.bsd.dirhelper for the per-user temporary directory.
const profileStart = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(deny process-info-pidinfo)
(allow process-info-pidinfo (target same-sandbox))
(deny system-fcntl (fcntl-command 80 110))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger"))
(allow mach-lookup (global-name "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
`

// userTemporaryRoot contains each user's temporary directory, in which mktemp(1) creates files whatever TMPDIR is.
const userTemporaryRoot = "/private/var/folders"

// mktempExpression matches PREFIX.XXXXXXXX, with eight or more random characters, in the per-user temporary directory.
// The rest of that directory stays hidden: it has other applications' files, and xcrun's cache of program paths,
// which unconfined commands trust.
var mktempExpression = "^" + userTemporaryRoot + `/[^/]+/[^/]+/T/[^/.]+\.` + strings.Repeat("[A-Za-z0-9]", 8) + "+(/.*)?$"

const allowTrust = `(allow mach-lookup (global-name "com.apple.trustd.agent"))` + "\n"

func (s *Sandbox) seatbelt(c process.Command, v view) (process.Command, func() []string, error) {
	private, err := os.MkdirTemp("", "mono-agent-sandbox-")
	if err != nil {
		return c, nil, err
	}
	private = resolve(private)
	c.Env = setVariables(c.Env, "TMPDIR="+private, "XDG_CACHE_HOME="+private, "npm_config_cache="+private+"/npm", "xcrun_db="+private+"/xcrun_db")
	port, refusals := 0, func() []string { return nil }
	if s.proxied() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			os.Remove(private)
			return c, nil, fmt.Errorf("open the proxy's port: %w", err)
		}
		p := proxy.New(s.ctx, s.Network())
		go p.Serve(listener)
		port, refusals = int(netip.MustParseAddrPort(listener.Addr().String()).Port()), p.Close
		c.Env = s.proxyVariables(c.Env, port)
	}
	profile := profileStart + fileRules(v, private) + networkRules(s.Network().Mode, port)
	c.Argv = slices.Concat([]string{s.probed().program, "-p", profile}, c.Argv)
	return c, func() []string {
		os.RemoveAll(private)
		return refusals()
	}, nil
}

func fileRules(v view, private string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "(allow file-read* file-write* (regex %s))\n", quote(mktempExpression))
	var rules []mount
	anchored := map[string]bool{}
	for _, path := range v.boundaries() {
		m, outer := mount{path, v.access(path)}, enclosing(rules, path)
		if m.access == scratch {
			m.access = hidden
		}
		// A hidden path that mktempExpression may match needs its own rule.
		if m.access == outer.access && (outer.path != "" || !guard.Within(path, userTemporaryRoot)) {
			continue
		}
		rules = append(rules, m)
		switch tree := "(subpath " + quote(path) + ")"; m.access {
		case writable:
			fmt.Fprintf(&text, "(allow file-read* file-write* file-link %s)\n", tree)
		case readable:
			fmt.Fprintf(&text, "(allow file-read* %s)\n(deny file-write* file-link %[1]s)\n", tree)
		default:
			fmt.Fprintf(&text, "(deny file-read* file-write* file-link %s)\n(allow file-read-metadata %[1]s)\n", tree)
		}
		for dir := filepath.Dir(path); outer.access == writable && guard.Within(dir, outer.path) && dir != "/"; dir = filepath.Dir(dir) {
			anchored[dir] = true
		}
	}
	if v.access(v.workspace) < readable {
		fmt.Fprintf(&text, "(allow file-read* (literal %s))\n", quote(v.workspace))
	}
	fmt.Fprintf(&text, "(allow file-read* file-write* (subpath %s))\n", quote(private))
	for _, pattern := range v.denyWrite {
		text.WriteString(patternRules(pattern, v))
	}
	// Rules go by name, so neither a folder above a protected path nor a link to one may be renamed.
	for path, target := range v.found.Entries {
		if target != "" {
			anchored[path] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(anchored)) {
		fmt.Fprintf(&text, "(deny file-write-unlink (literal %s))\n", quote(path))
	}
	return text.String()
}

// patternRules also refuses to make the writable folders that a pattern names on its way, since one that
// was filled under another name could be renamed into place.
func patternRules(pattern guard.Pattern, v view) string {
	var text strings.Builder
	expression, path := "^", ""
	for i, name := range pattern {
		path += "/" + name.Text
		switch {
		case !name.Glob:
			expression += "/" + regexp.QuoteMeta(name.Text)
		case name.Text == guard.AnyDepth:
			expression += "(/[^/]+)*"
		default:
			expression += "/" + globExpression(name.Text)
		}
		if !name.Glob && i < len(pattern)-1 && v.Writable(filepath.Dir(path)) {
			fmt.Fprintf(&text, "(deny file-write-create file-write-unlink (regex %s))\n", quote(expression+"$"))
		}
	}
	fmt.Fprintf(&text, "(deny file-write* file-link (regex %s))\n", quote(expression+"(/.*)?$"))
	return text.String()
}

// globExpression translates a valid glob for one name into a regular expression.
func globExpression(glob string) string {
	var text strings.Builder
	inClass, braces := false, 0
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
			text.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		case inClass && c == '!' && glob[i-1] == '[':
			text.WriteByte('^')
		case inClass || c == '[':
			inClass = c != ']'
			text.WriteByte(c)
		case c == '*':
			text.WriteString("[^/]*")
		case c == '?':
			text.WriteString("[^/]")
		case c == '{':
			braces++
			text.WriteByte('(')
		case c == ',' && braces > 0:
			text.WriteByte('|')
		case c == '}' && braces > 0:
			braces--
			text.WriteByte(')')
		default:
			text.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	return text.String()
}

// networkRules never allows Unix sockets, bar the system's resolver.
func networkRules(mode string, proxyPort int) string {
	switch mode {
	case netpolicy.All:
		return allowTrust + `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket (socket-domain AF_SYSTEM))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`
	case netpolicy.Localhost:
		return allowTrust + `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`
	case netpolicy.Allowlist:
		return allowTrust + fmt.Sprintf("(allow network-outbound (remote ip \"localhost:%d\"))\n", proxyPort)
	}
	return ""
}

// quote writes a Scheme string. Expressions use it too, because the form #"..." cannot hold a quote.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text) + `"`
}
