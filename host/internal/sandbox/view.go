package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/sandbox/guard"
)

const tmp = "/tmp"

// access is what a command can do with a path of the host.
type access int

const (
	hidden access = iota
	// scratch is an empty, writable stand-in that ends with the command.
	scratch
	readable
	writable
)

// view is the file system as one command sees it.
type view struct {
	*policy
	guard.Rules
	secrets []string
	found   guard.Found
	// output is writable for one server, although it lies in an Open path.
	output []string
}

func (p *policy) view(found guard.Found) view {
	v := view{policy: p, Rules: p.rules(), found: found}
	v.secrets = slices.Concat(v.Sealed[:len(p.secret)], p.hidden)
	if os.Geteuid() == 0 {
		v.secrets = append(v.secrets, rootSecrets...)
	}
	return v
}

// access lets the more specific path win, and a protection win a tie.
func (v view) access(path string) access {
	in := func(trees ...string) int { return guard.Depth(path, trees...) }
	granted, system, home := max(in(v.readable...), in(v.open...)), in(v.system().resolved...), in(v.homes()...)
	switch secret := in(v.secrets...); {
	case secret > 0 && secret >= max(in(v.workspace), in(v.open...)):
		return hidden
	case in(v.output...) > 0 && !v.denied(path):
		return writable
	case in(tmp) > max(granted, system, home):
		return scratch
	case in("/run") > max(granted, system):
		return hidden // Services listen here, and a read-only socket can still be used.
	case v.Writable(path) && !v.denied(path):
		return writable
	case granted > 0 || system > 0 && system >= home:
		return readable
	case in(v.caches()...) > 0:
		return scratch
	}
	return hidden
}

func (v view) denied(path string) bool {
	_, found := v.found.Entries[path]
	// A Sealed tree is found too, and is no reason to refuse the workspace inside it.
	return found && !slices.Contains(v.Sealed, path) ||
		slices.ContainsFunc(v.denyWrite, func(p guard.Pattern) bool { return p.Covers(path) })
}

func (p *policy) homes() []string {
	if p.home == "" {
		return nil
	}
	return []string{p.home}
}

// caches are the places in the home that build tools insist on writing to.
func (p *policy) caches() []string {
	if p.home == "" {
		return nil
	}
	return below(p.home, ".cache", ".npm")
}

// mount gives a tree another access than the tree around it has.
type mount struct {
	path   string
	access access
}

// boundaries returns every path at which the access may change, parents first.
func (v view) boundaries() []string {
	paths := slices.Concat([]string{tmp, "/run", v.workspace}, v.homes(), v.caches(), v.system().resolved,
		v.readable, v.open, v.output, v.secrets, v.Sealed, slices.Collect(maps.Keys(v.found.Entries)))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// mounts lists the changes of access among the paths that exist, parents first.
func (v view) mounts() (mounts []mount) {
	for _, path := range v.boundaries() {
		m, outer := mount{path, v.access(path)}, enclosing(mounts, path)
		canBeMade := m.access == scratch && outer.access < readable
		if m.access == outer.access || !canBeMade && !v.mountable(path) {
			continue
		}
		if outer.access == writable {
			mounts = append(mounts, anchors(outer.path, path)...)
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// mountable leaves out links and what is missing, for which bubblewrap would leave an empty file behind.
func (v view) mountable(path string) bool {
	_, found := v.found.Entries[path]
	if !found && slices.Contains(v.Sealed, path) && !slices.Contains(v.secrets, path) && v.Writable(filepath.Dir(path)) {
		return false // A running command made it, and it is about to go.
	}
	_, err := os.Lstat(path)
	return (err == nil || found && os.IsPermission(err)) && resolve(path) == path
}

// anchors mounts each folder between top and path on itself. A mount point cannot be renamed, so the
// protected path cannot be carried off with its parent and replaced.
func anchors(top, path string) (mounts []mount) {
	for dir := filepath.Dir(path); dir != top; dir = filepath.Dir(dir) {
		mounts = append(mounts, mount{dir, writable})
	}
	slices.Reverse(mounts)
	return mounts
}

func enclosing(mounts []mount, path string) mount {
	outer := mount{"", hidden}
	for _, m := range mounts {
		if len(m.path) > len(outer.path) && guard.Within(path, m.path) {
			outer = m
		}
	}
	return outer
}
