package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/forward"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/guard"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/proxy"
)

// Where the host's binary and the proxy's socket appear. /dev is the one folder that is never the host's.
const (
	innerBinary = "/dev/.sandbox/forward"
	innerSocket = "/dev/.sandbox/proxy"
)

// isolation leaves out --new-session: the command already has a session with no terminal, and has to stay
// in the process group that the host ends.
func (s *Sandbox) isolation(bwrap string) []string {
	argv := []string{bwrap, "--die-with-parent", "--cap-drop", "ALL", "--unshare-user-try", "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-uts"}
	if s.Network().Mode != netpolicy.All {
		argv = append(argv, "--unshare-net")
	}
	return argv
}

func (s *Sandbox) bubblewrap(c process.Command, v view) (process.Command, func() []string, error) {
	argv := slices.Concat(s.isolation(s.probed().program), mountArguments(v), []string{"--chdir", c.Dir})
	env := setVariables(c.Env, "TMPDIR="+tmp)
	if v.access(variable(env, "XDG_CACHE_HOME")) != writable {
		env = setVariables(env, "XDG_CACHE_HOME=")
	}
	// A shell is process 1, since bwrap does not wait for its own. That one would linger as an orphan in the
	// process group, and cost every command a round of polling.
	script := `"$@"; exit`
	release := func() []string { return nil }
	if s.proxied() {
		self, err := os.Executable()
		if err != nil {
			return c, nil, err
		}
		p := proxy.New(s.ctx, s.Network())
		socket, err := p.Await(v.stateDir)
		if err != nil {
			p.Close()
			return c, nil, fmt.Errorf("open the proxy's socket: %w", err)
		}
		argv = append(argv, "--ro-bind", self, innerBinary, "--ro-bind", socket, innerSocket)
		script = forward.SocketVariable + "=" + innerSocket + " " + innerBinary + " && " + script
		env, release = s.proxyVariables(env, forward.Port), p.Close
	}
	// bwrap itself is not confined, so it must not load what the command's environment names.
	c.Env = slices.DeleteFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "LD_") {
			argv = append(argv, "--setenv", name, value)
		}
		return strings.HasPrefix(name, "LD_")
	})
	c.Argv = slices.Concat(argv, []string{"--", "/bin/sh", "-c", script, "sandbox"}, c.Argv)
	return c, release, nil
}

func mountArguments(v view) []string {
	mounts := v.mounts()
	argv, seal := []string{"--proc", "/proc", "--dev", "/dev"}, []string{"--remount-ro", "/"}
	bind := map[access]string{readable: "--ro-bind", writable: "--bind"}
	for _, m := range mounts {
		switch {
		case m.path == "/":
			argv, seal = slices.Insert(argv, 0, bind[m.access], "/", "/"), nil
		case m.access >= readable:
			argv = append(argv, bind[m.access], m.path, m.path)
		case m.access == scratch:
			argv = append(argv, "--tmpfs", m.path)
		case isFolder(m.path):
			argv, seal = append(argv, "--tmpfs", m.path), append(seal, "--remount-ro", m.path)
		default:
			argv = append(argv, "--ro-bind", os.DevNull, m.path)
		}
	}
	if enclosing(mounts, v.workspace).access < readable {
		argv = append(argv, "--dir", v.workspace)
	}
	return slices.Concat(argv, linkArguments(v, mounts), seal)
}

// linkArguments makes granted paths work as they are spelled, such as /bin where it leads to /usr/bin.
func linkArguments(v view, mounts []mount) (argv []string) {
	spelled := slices.Concat(v.spelled, v.system().spelled)
	slices.Sort(spelled)
	var links []string
	for _, path := range spelled {
		if guard.Depth(path, links...) > 0 || enclosing(mounts, path).access >= readable {
			continue
		}
		if target := resolve(path); target != path {
			argv, links = append(argv, "--symlink", target, path), append(links, path)
		}
	}
	return argv
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
