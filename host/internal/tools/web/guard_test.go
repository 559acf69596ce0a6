package web

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
)

func TestKindOf(t *testing.T) {
	for kind, addresses := range map[string]string{
		"":           "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
		"loopback":   "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
		"private":    "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fd00:ec2::254 ::ffff:10.0.0.1 64:ff9b::a00:1",
		"link-local": "169.254.169.254 fe80::1 fe80::1%eth0",
		"reserved": "0.0.0.0 0.1.2.3 100.64.0.1 100.100.100.200 168.63.129.16 192.0.0.192 192.0.2.1 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 " +
			"255.255.255.255 :: ::7f00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1%eth0 2002:7f00:1::1 fec0::1 ff02::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := kindOf(netip.MustParseAddr(address)); got != kind {
				t.Errorf("%s is %q, want %q", address, got, kind)
			}
		}
	}
}

func TestRefusedURLs(t *testing.T) {
	w := newWorld(t)
	w.names["inside.test"] = []string{"10.0.0.7"}
	w.names["mixed.test"] = []string{publicIP + " ::ffff:127.0.0.1"}
	for url, why := range map[string]string{
		"http://127.0.0.1/":                              "loopback address (127.0.0.1), which is refused; the owner can list the host in tools.web.fetch.allowPrivate",
		"http://[::ffff:7f00:1]/":                        "loopback",
		"http://INSIDE.test./":                           "private address (10.0.0.7)",
		"http://mixed.test/":                             "loopback",
		"http://2130706433/":                             "usual form",
		"http://0x7f.1/":                                 "usual form",
		"http://a,b.test/":                               "not a host name",
		"http://missing.test/":                           "was not found",
		"http://me:pw@example.com/":                      "user name or password",
		"file:///notes.txt":                              "http:// or https://",
		"example.com":                                    "http:// or https://",
		"http://exa mple.com/":                           "not a URL",
		"http://example.com/" + strings.Repeat("a", 9e3): "8 KiB",
	} {
		want(t, w.get(url), "ERROR", why)
	}
	w.wantDialled()
}

func TestConnectsToTheAddressThatWasJudged(t *testing.T) {
	w := site(t, redirectTo("http://example.com/again"))
	w.names["example.com"] = []string{publicIP, "10.0.0.7"}
	want(t, w.get("http://example.com/"), "ERROR after a redirect", "private")
	w.wantDialled(publicIP + ":80")
}

func TestTriesEachAddress(t *testing.T) {
	w := newWorld(t)
	w.names["example.com"] = []string{"2606:2800::1 " + publicIP}
	w.serve("[2606:2800::1]:443", reply("text/plain", "over IPv6"))
	want(t, w.get("https://example.com/"), "over IPv6")
	w.wantDialled(publicIP+":443", "[2606:2800::1]:443")
}

func TestCertificateIsChecked(t *testing.T) {
	w := newWorld(t)
	w.names["other.test"] = []string{publicIP}
	w.serve(publicIP+":443", reply("text/plain", "hello"))
	want(t, w.get("https://other.test/"), "ERROR", "certificate")
	w.wantDialled(publicIP + ":443")
}

func TestPrivateHostsThatAreAllowed(t *testing.T) {
	allowlist := func(hosts ...string) netpolicy.Policy { return netpolicy.Policy{Mode: "allowlist", Allowlist: hosts} }
	for name, test := range map[string]struct {
		allowPrivate []string
		network      netpolicy.Policy
		host, want   string
	}{
		"listed":                 {allowPrivate: []string{"NAS.home.test"}, host: "nas.home.test", want: "inside"},
		"listed by pattern":      {allowPrivate: []string{"*.home.test"}, host: "nas.home.test", want: "inside"},
		"only its address is":    {allowPrivate: []string{"10.0.0.7"}, host: "nas.home.test", want: "refused"},
		"mode all":               {network: netpolicy.Policy{Mode: "all"}, host: "nas.home.test", want: "refused"},
		"mode localhost":         {network: netpolicy.Policy{Mode: "localhost"}, host: "localhost", want: "inside"},
		"mode localhost, public": {network: netpolicy.Policy{Mode: "localhost"}, host: "example.com", want: "sandbox.network.mode"},
		"sandbox names it":       {network: allowlist("nas.home.test"), host: "nas.home.test", want: "inside"},
		"sandbox has a pattern":  {network: allowlist("*.home.test"), host: "nas.home.test", want: "refused"},
		"sandbox wins":           {allowPrivate: []string{"nas.home.test"}, network: netpolicy.Policy{Mode: "none"}, host: "nas.home.test", want: "sandbox.network.mode"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.options.Config.Fetch.AllowPrivate, w.options.Network = test.allowPrivate, test.network
			w.names["nas.home.test"] = []string{"10.0.0.7"}
			w.serve(test.host+":80", reply("text/plain", "inside"))
			want(t, w.get("http://"+test.host), test.want)
		})
	}
}

func TestOnTheRealDialler(t *testing.T) {
	server := httptest.NewServer(reply("text/plain", "inside"))
	defer server.Close()
	var options Options
	want(t, run(t.Context(), Tools(options)[0], "", args{"url": server.URL}), "ERROR", "loopback")
	options.Config.Fetch.AllowPrivate = []string{"127.0.0.1"}
	want(t, run(t.Context(), Tools(options)[0], "", args{"url": server.URL}), "inside", "!ERROR")
}

func TestRulesHoldOnRedirects(t *testing.T) {
	for target, why := range map[string]string{
		"http://127.0.0.1/":          "loopback",
		"http://DENIED.test.:8080/":  "a rule denies it",
		"http://ｄenied.test/":        "a rule denies it",
		"ftp://example.com/":         "http:// or https://",
		"http://me:pw@example.com/x": "user name",
	} {
		w := site(t, redirectTo(target))
		w.options.CheckHost = func(host string) error {
			if host == "denied.test" {
				return errors.New("a rule denies it")
			}
			return nil
		}
		want(t, w.get("http://example.com/"), "ERROR after a redirect", why)
		if w.wantDialled(publicIP + ":80"); len(w.lookups) != 1 {
			t.Errorf("%s: looked up %q", target, w.lookups)
		}
	}
	w := site(t, redirectTo("http://other.test/"))
	w.options.Network = netpolicy.Policy{Mode: "allowlist", Allowlist: []string{"example.com"}}
	w.routes["example.com:80"] = w.routes[publicIP+":80"]
	want(t, w.get("http://example.com/"), "ERROR after a redirect", "sandbox.network.allowlist")
}

// proxy starts a CONNECT proxy that needs a password, and returns the targets that it has been asked for.
func (w *world) proxy() (asked func() []string) {
	var targets []string
	w.env["HTTP_PROXY"], w.env["https_proxy"] = "http://me:pw@proxy.test:3128", "me:pw@proxy.test:3128"
	w.serve("proxy.test:3128", func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		targets = append(targets, r.Host)
		server := w.routes[strings.Replace(r.Host, "example.com", publicIP, 1)]
		w.mu.Unlock()
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" || server == "" {
			out.WriteHeader(http.StatusForbidden)
			return
		}
		client, buffered, _ := http.NewResponseController(out).Hijack()
		defer client.Close()
		relay(client, buffered, server)
	})
	return func() []string {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.Clone(targets)
	}
}

func relay(client net.Conn, from *bufio.ReadWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(server, from) }()
	_, _ = io.Copy(client, server)
}

func TestThroughAProxy(t *testing.T) {
	w := site(t, func(out http.ResponseWriter, r *http.Request) { fmt.Fprint(out, "plain for "+r.Host) })
	w.serve(publicIP+":443", redirectTo("https://inside.test/"))
	w.names["inside.test"] = []string{"10.0.0.7"}
	asked := w.proxy()

	want(t, w.get("http://example.com/"), "plain for example.com")
	want(t, w.get("https://example.com/"), "ERROR after a redirect", "private")
	want(t, w.get("http://inside.test/"), "ERROR", "private")
	want(t, w.get("https://only-the-proxy-knows.test/"), "ERROR", "not found")
	want(t, w.get("http://example.com:81/"), "ERROR the proxy answered HTTP 403", "!pw")
	if got := asked(); !slices.Equal(got, []string{publicIP + ":80", "example.com:443", publicIP + ":81"}) {
		t.Errorf("the proxy was asked for %q", got)
	}
	w.env["NO_PROXY"] = "example.com"
	want(t, w.get("http://example.com/"), "plain for example.com")
	w.wantDialled("proxy.test:3128", "proxy.test:3128", "proxy.test:3128", publicIP+":80")
}
