package sandbox

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mono-agent/mono-agent/host/internal/sandbox/guard"
)

var update = flag.Bool("update", false, "rewrite the golden profile")

func TestProfile(t *testing.T) {
	options := optionsFor(`/Users/a "b") (\c`)
	options.Config.ReadableRoots = []string{"~/two\nlines"}
	options.Config.DenyWrite = append(options.Config.DenyWrite, "**/*.{pem,key}")
	p, err := newPolicy(options)
	must(t, err)
	p.system = func() system { return system{resolved: []string{"/usr", "/private/etc"}} }
	got := profileStart + fileRules(p.view(guard.Found{}), "/private/var/folders/own")
	for _, mode := range []string{"none", "localhost", "allowlist", "all"} {
		got += "\n; network " + mode + "\n" + networkRules(mode, 50000)
	}
	const golden = "testdata/profile.sb"
	if *update {
		must(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	if strings.TrimSpace(got) != readText(golden) {
		t.Errorf("the profile differs from %s (see -update):\n%s", golden, got)
	}
}

func TestGlobsBecomeEqualExpressions(t *testing.T) {
	names := []string{".env", ".env.local", ".envX", "a.pem", "a.key", "b.pem", "é.pem", "a,b", "a*", "a+(b)", "a", ""}
	for _, glob := range []string{".env.*", "*.{pem,key}", "?.pem", "[a-c].pem", "[!a].pem", "é*", `a\*`, "a,*", "a+(*)", "{a,{b,é}.pem}"} {
		expression := regexp.MustCompile("^" + globExpression(glob) + "$")
		for _, name := range names {
			if got := expression.MatchString(name); got != doublestar.MatchUnvalidated(glob, name) {
				t.Errorf("%s as %s on %q: got %v", glob, expression, name, got)
			}
		}
	}
}

func TestSeatbeltCommand(t *testing.T) {
	f := newFixture(t, nil, network("allowlist", "app.test"))
	f.goos, f.probed = darwin, func() probed { return probed{State{Effective: Native}, sandboxExec} }
	c, err := f.Wrap(f.command("echo"))
	must(t, err)
	private, port := variable(c.Env, "TMPDIR"), strings.TrimPrefix(variable(c.Env, "HTTPS_PROXY"), "http://127.0.0.1")
	profile := c.Argv[2]
	if got := strings.Join(c.Argv, " "); got != sandboxExec+" -p "+profile+" /bin/sh -c echo" ||
		!strings.Contains(profile, `"localhost`+port+`"`) || !strings.Contains(profile, quote(private)) || !isFolder(private) {
		t.Errorf("got %s in %q", got, c.Env)
	}
	if c.After(); isFolder(private) {
		t.Error("the temporary folder is left")
	}
}

func TestOnlyMktempNamesAreWritableInTheUserTemporaryDirectory(t *testing.T) {
	expression := regexp.MustCompile(mktempExpression)
	for name, expected := range map[string]bool{
		"T/tmp.Ab3dEf9h0J": true, "T/build.Ab3dEf9h/out/a.o": true,
		"T": false, "T/xcrun_db": false, "T/com.apple.Terminal/a": false, "T/mono-agent-sandbox-123456789/a": false, "C/tmp.Ab3dEf9h0J": false,
	} {
		if expression.MatchString("/private/var/folders/ab/cdef/"+name) != expected {
			t.Errorf("match of %s: expected %v", name, expected)
		}
	}
}
