// Package proxy is the HTTP proxy through which one confined command reaches what its policy allows.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

const (
	maxConnections = 256
	maxHeaderBytes = 64 << 10
	maxRefusals    = 5
	timeout        = 30 * time.Second
)

// Proxy serves CONNECT and plain HTTP.
type Proxy struct {
	policy   netpolicy.Policy
	resolver *net.Resolver
	plain    httputil.ReverseProxy
	server   http.Server
	ctx      context.Context
	stop     func()

	mu       sync.Mutex
	refusals []string
}

// New returns a proxy that lives until Close, or until ctx ends.
func New(ctx context.Context, policy netpolicy.Policy) *Proxy {
	p := &Proxy{policy: policy}
	p.ctx, p.stop = context.WithCancel(ctx)
	quiet := log.New(io.Discard, "", 0) // The command gets every error.
	transport := &http.Transport{DialContext: p.dial, DisableCompression: true, IdleConnTimeout: timeout}
	p.plain = httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// A Host header of the command's choosing would reach other sites on the same server.
			r.Out.Host, r.Out.URL.RawQuery = "", r.In.URL.RawQuery
		},
		Transport:    transport,
		ErrorLog:     quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, err) },
	}
	p.server = http.Server{
		Handler: http.HandlerFunc(p.handle), ErrorLog: quiet, ReadHeaderTimeout: timeout, MaxHeaderBytes: maxHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return p.ctx },
	}
	context.AfterFunc(p.ctx, func() {
		p.server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Serve answers on the listener until the proxy ends, and closes it.
func (p *Proxy) Serve(listener net.Listener) {
	_ = p.server.Serve(netutil.LimitListener(listener, maxConnections)) // It only fails by being closed.
}

// Close ends every connection, and returns the first few refusals: most clients do not show them.
func (p *Proxy) Close() (refusals []string) {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refusals)
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Scheme == "http" && r.URL.Host != "":
		// Without this, the start of a quick reply closes the request under the transport, which then cuts the reply off.
		_ = http.NewResponseController(w).EnableFullDuplex()
		p.plain.ServeHTTP(w, r)
	default:
		http.Error(w, "this is the sandbox's proxy: send CONNECT, or a whole http:// address", http.StatusBadRequest)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	remote, err := p.dial(p.ctx, "tcp", r.URL.Host)
	if err != nil {
		p.fail(w, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	defer context.AfterFunc(p.ctx, func() { remote.Close(); client.Close() })()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	go func() {
		early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
		_, _ = io.Copy(remote, io.MultiReader(early, client)) // However it ends, the remote side hears of it next.
		if tcp, ok := remote.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, remote)
}

func (p *Proxy) fail(w http.ResponseWriter, err error) {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	p.mu.Lock()
	if len(p.refusals) < maxRefusals && !slices.Contains(p.refusals, refused.Error()) {
		p.refusals = append(p.refusals, refused.Error())
	}
	p.mu.Unlock()
	http.Error(w, refused.Error(), http.StatusForbidden)
}
