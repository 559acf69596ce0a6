package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/process"
)

func TestNetworkModes(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	plain, secure := httptest.NewServer(hello), httptest.NewTLSServer(hello)
	defer plain.Close()
	defer secure.Close()
	for name, c := range map[string]struct {
		network         func(*Options)
		reached, direct bool
		note            string
	}{
		"none":      {network: network("none")},
		"all":       {network: network("all"), reached: true, direct: true},
		"localhost": {network: network("localhost"), reached: true},
		"listed":    {network: network("allowlist", "127.0.0.1"), reached: true},
		"unlisted":  {network: network("allowlist", "localhost"), note: "sandbox.network.allowlist"},
	} {
		t.Run(name, func(t *testing.T) {
			f := confined(t, nil, c.network)
			for _, url := range []string{plain.URL, secure.URL} {
				output, note := f.sh("curl -fsk " + url)
				if (output == "hello") != c.reached || !strings.Contains(note, c.note) || (note == "") != (c.note == "") {
					t.Errorf("%s printed %q with the note %q", url, output, note)
				}
			}
			if output, _ := f.sh("curl -fs --noproxy '*' " + plain.URL); (output == "hello") != c.direct {
				t.Errorf("past the proxy it printed %q", output)
			}
		})
	}
}

func TestTheForwarderLeavesNoTrace(t *testing.T) {
	f := confined(t, nil, func(o *Options) {
		network("allowlist", "app.test")(o)
		o.StateDir += "/" + strings.Repeat("long", 40)
	})
	f.expect("env | grep _SANDBOX; ls -l /proc/$$/fd | grep socket; echo $NO_PROXY", "localhost,127.0.0.1,::1")
	c := f.command(`printf '[%s]' "$@"`)
	long := strings.Repeat("é", 9000)
	c.Argv = append(c.Argv, "sh", "", "a b", long)
	if output, err := run(t.Context(), c); err != nil || output != "[][a b]["+long+"]" {
		t.Errorf("got %.80q, %v", output, err)
	}
}

func TestCheck(t *testing.T) {
	for _, change := range []func(*Options){
		network("none"), network("localhost"), network("allowlist", "app.test"), network("allowlist", "127.0.0.1"), network("all"),
	} {
		results := confined(t, nil, change).Check(t.Context())
		for _, r := range results {
			if !r.OK || len(results) != 9 {
				t.Errorf("%+v, of %d", r, len(results))
			}
		}
	}
}

func TestCheckSeesThroughAnEngineThatConfinesNothing(t *testing.T) {
	f := fakeEngine(t, `while [ "$1" != -- ]; do shift; done; shift; exec "$@"`, nil)
	var failed []string
	for _, r := range f.Check(t.Context()) {
		if !r.OK {
			failed = append(failed, r.Name)
		}
	}
	want := "a write outside fails, the home is invisible, a secret is invisible, the config is read-only, the network is none"
	if got := strings.Join(failed, ", "); got != want {
		t.Errorf("failed: %s", got)
	}
}

func BenchmarkTrue(b *testing.B) {
	for _, mode := range []string{"plain", "none", "localhost", "allowlist", "all"} {
		b.Run(mode, func(b *testing.B) {
			f := confined(b, agentFiles(), network(mode, "app.test"))
			c := f.command("")
			if c.Argv = []string{"true"}; mode == "plain" {
				c.Wrap = nil
			}
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				if result, err := process.Run(b.Context(), c); err != nil || result.Exit.Code != 0 {
					b.Fatalf("%s, %v", result.Output.Head, err)
				}
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(times[0].Seconds()*1000, "best-ms")
		})
	}
}
