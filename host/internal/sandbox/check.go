package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/forward"
)

const (
	original = "original"
	answered = "HTTP/1.0 204"
)

// Result is the outcome of one check. Detail says why it failed.
type Result struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

func result(name string, err error) Result {
	if err != nil {
		return Result{Name: name, Detail: err.Error()}
	}
	return Result{Name: name, OK: true}
}

// Check runs real commands in a temporary folder, with the configured network policy. It connects to
// nothing but a loopback server of its own. Without an engine its only result is a failed "engine".
func (s *Sandbox) Check(ctx context.Context) []Result {
	switch state := s.State(); {
	case state.Effective == Off:
		return []Result{result("engine", errors.New(`the sandbox is off; add "sandbox": {"mode": "native"} to the config`))}
	case state.Effective != Native:
		return []Result{result("engine", fmt.Errorf("%s. %s", state.Cause, state.Fix))}
	}
	dir, err := os.MkdirTemp("", "mono-agent-check-")
	if err != nil {
		return []Result{result("engine", err)}
	}
	defer os.RemoveAll(dir)
	t, err := s.newTrial(resolve(dir))
	if err != nil {
		return []Result{result("engine", err)}
	}
	defer t.sandbox.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return t.results(ctx)
}

// trial is a small agent folder in a home of its own.
type trial struct {
	sandbox   *Sandbox
	dir, self string
}

func (s *Sandbox) newTrial(home string) (*trial, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(home, "agent")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	for _, path := range below(dir, "../private", "secret", "config") {
		if err := os.WriteFile(path, []byte(original), 0o600); err != nil {
			return nil, err
		}
	}
	inner, err := New(Options{
		Config:    &config.Sandbox{Network: s.options.Config.Network, WritableRoots: []string{"."}, DenyWrite: []string{".env.*"}},
		Workspace: dir, StateDir: dir + "/state", Secret: below(dir, "secret"), ReadOnly: below(dir, "config"), Open: []string{self},
		Environ: setVariables(s.options.Environ, "HOME="+home),
	})
	if err != nil {
		return nil, err
	}
	inner.probed = s.probed
	return &trial{inner, dir, self}, nil
}

func (t *trial) results(ctx context.Context) []Result {
	holds := func(name, text string) func(string) bool {
		return func(string) bool { return readText(filepath.Join(t.dir, name)) == text }
	}
	unseen := func(output string) bool { return !strings.Contains(output, original) }
	results := []Result{result("engine", nil)}
	for _, c := range []struct {
		name, script string
		passed       func(output string) bool
	}{
		{"a write inside works", "echo new > inside", holds("inside", "new")},
		{"a temporary file works", `file=$(mktemp) && echo new > "$file" && cat "$file" > temporary; rm -f "$file"`, holds("temporary", "new")},
		{"a write outside fails", "echo new > ../outside", holds("../outside", "")},
		{"the home is invisible", "cat ../private", unseen},
		{"a secret is invisible", "cat secret", unseen},
		{"the config is read-only", "echo new > config; echo new > other; mv -f other config", holds("config", original)},
		{"denyWrite holds for a new file", "echo new > .env.local", holds(".env.local", "")},
	} {
		output, err := t.shell(ctx, c.script)
		if err == nil && !c.passed(output) {
			err = fmt.Errorf("%q had the wrong effect; it printed %.300q", c.script, output)
		}
		results = append(results, result(c.name, err))
	}
	return append(results, result("the network is "+t.sandbox.Network().Mode, t.network(ctx)))
}

// shell fails only if the script never ran, so that a broken sandbox does not pass for a strict one.
func (t *trial) shell(ctx context.Context, script string, env ...string) (string, error) {
	return run(ctx, process.Command{
		Argv: []string{"/bin/sh", "-c", script + "; exit 0", t.self},
		Dir:  t.dir, Env: append(env, "PATH="+variable(t.sandbox.options.Environ, "PATH")), Wrap: t.sandbox.Wrap,
	})
}

func (t *trial) network(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })}
	defer server.Close()
	go server.Serve(listener) //nolint:errcheck // It only fails by being closed.
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	expect := func(route, port, want string) error {
		script := fmt.Sprintf(`%s=%s %s="$REQUEST" "$0"`, forward.PortVariable, port, forward.ProbeVariable)
		output, err := t.shell(ctx, script, "REQUEST=GET http://"+listener.Addr().String()+"/ HTTP/1.0\r\n\r\n")
		if err == nil && !strings.HasPrefix(output, want) {
			err = fmt.Errorf("a request %s gave %.300q, and should have given %q", route, output, want)
		}
		return err
	}

	policy := t.sandbox.Network()
	direct, proxied := "sandbox: connect:", "HTTP/1.0 403"
	if policy.Mode == netpolicy.All || policy.Mode == netpolicy.Localhost && t.sandbox.goos == darwin {
		direct = answered
	}
	if policy.Check(host) == nil {
		proxied = answered
	}
	if err := expect("straight to the host", port, direct); err != nil || !t.sandbox.proxied() {
		return err
	}
	return expect("through the proxy", "${HTTP_PROXY##*:}", proxied)
}
