package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// loopbackResolver asks a DNS server that gives 127.0.0.1 for every name.
func loopbackResolver(t *testing.T) *net.Resolver {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { server.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, from, err := server.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			m.Response, m.Authoritative = true, true
			if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
				}}
			}
			answer, _ := m.Pack()
			_, _ = server.WriteTo(answer, from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
}

func start(t *testing.T, allowlist ...string) (p *Proxy, send func(request string) net.Conn) {
	p = New(t.Context(), netpolicy.Policy{Mode: netpolicy.Allowlist, Allowlist: allowlist})
	p.resolver = loopbackResolver(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go p.Serve(listener)
	return p, func(request string) net.Conn {
		conn, err := net.Dial("tcp", listener.Addr().String())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, request)
		must(t, err)
		return conn
	}
}

func TestRequests(t *testing.T) {
	var hits atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		fmt.Fprint(w, "saw ", r.Host, r.URL, r.Header["Proxy-Authorization"])
	}))
	defer site.Close()
	_, port, _ := net.SplitHostPort(site.Listener.Addr().String())
	p, send := start(t, "127.0.0.1", "*.app.test")
	for request, want := range map[string]string{
		"GET http://127.0.0.1:P#/a?b;c HTTP/1.0\nHost: other.test\nProxy-Authorization: x\n\n": "saw 127.0.0.1:P#/a?b;c []",
		"CONNECT 127.0.0.1:P# HTTP/1.0\n\nGET /early HTTP/1.0\n\n":                             "saw /early",
		"GET http://other.test:P#/ HTTP/1.0\nHost: 127.0.0.1\n\n":                              "not in sandbox.network.allowlist",
		"CONNECT other.test:P# HTTP/1.0\n\n":                                                   "not in sandbox.network.allowlist",
		"GET http://a.app.test:P#/ HTTP/1.0\n\n":                                               "not a public address",
		"CONNECT a.app.test:P# HTTP/1.0\n\n":                                                   "not a public address",
		"CONNECT other.test HTTP/1.0\n\n":                                                      "missing port",
		"GET / HTTP/1.0\n\n":                                                                   "400",
	} {
		fill := strings.NewReplacer("P#", port, "\n", "\r\n").Replace
		if got, _ := io.ReadAll(send(fill(request))); !strings.Contains(string(got), fill(want)) {
			t.Errorf("%q got %q, want %q", request, got, want)
		}
	}
	if refusals := p.Close(); hits.Load() != 2 || len(refusals) != 2 {
		t.Errorf("the site had %d requests; refusals: %q", hits.Load(), refusals)
	}
}

func TestCloseEndsTunnels(t *testing.T) {
	site, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer site.Close()
	p, send := start(t, "127.0.0.1")
	client := send("CONNECT " + site.Addr().String() + " HTTP/1.0\r\n\r\n")
	remote, err := site.Accept()
	must(t, err)
	defer remote.Close()
	_, err = client.Read(make([]byte, 1))
	must(t, err)
	p.Close()
	for _, end := range []net.Conn{client, remote} {
		_, err = io.ReadAll(end)
		must(t, err)
	}
}

// This test only classifies: it connects to nothing.
func TestWhereANameMayLead(t *testing.T) {
	for addresses, allowed := range map[string]bool{
		"192.0.2.1 2001:db8::1 64:ff9b::c000:201": true,
		"127.0.0.1 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255": false,
		":: ::1 fe80::1 fd00::1 64:ff9b::a00:1 2002:a00:1:: ::a00:1":                                                 false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if err := checkAddress("app.test", netip.MustParseAddr(address)); (err == nil) != allowed {
				t.Errorf("%s: got %v", address, err)
			}
		}
	}
	if checkAddress("localhost", netip.MustParseAddr("::1")) != nil || checkAddress("localhost", netip.MustParseAddr("192.0.2.1")) == nil {
		t.Error("localhost has to lead to loopback")
	}
}
