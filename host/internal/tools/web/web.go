// Package web holds the WebFetch and WebSearch tools.
package web

import (
	"net"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Options is what the web tools need from the host. The functions are optional.
type Options struct {
	Config config.Web
	// Getenv gives the proxy variables and the search key.
	Getenv func(string) string
	// Network binds every request of both tools.
	Network netpolicy.Policy
	// CheckHost can refuse any host that WebFetch is about to reach, redirects included.
	// It gets a lower-case ASCII name or an IP address, without a port or a final dot.
	CheckHost func(host string) error

	// Env, Dir and Wrap are for the browser command.
	Env  []string
	Dir  string
	Wrap process.Wrapper

	// Spill saves a page that is too long to show, already redacted, where Read can reach it.
	Spill func(call tool.Call, whole []byte) (path string, err error)
	// Redact hides secrets. It sees text before any cut.
	Redact func(string) string
}

// Tools returns WebFetch and WebSearch, and does no I/O. WebSearch is a tool.RunScoped.
func Tools(options Options) []tool.Tool {
	dialer := net.Dialer{Timeout: connectTimeout}
	return toolsOn(system{lookup: net.DefaultResolver.LookupNetIP, dial: dialer.DialContext}, options)
}

func toolsOn(s system, options Options) []tool.Tool {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	if options.Redact == nil {
		options.Redact = func(text string) string { return text }
	}
	if options.CheckHost == nil {
		options.CheckHost = func(string) error { return nil }
	}
	f := fetcher{options, guard{options, s}}
	search := newSearcher(s, options)
	search.Tool = tool.New("WebSearch", "Search the web. Each query counts toward a small limit per run.", tool.Read, search.run)
	return []tool.Tool{tool.New("WebFetch", "Read a web page, as Markdown by default.", tool.Read, f.run), search}
}
