package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/internal/sandbox/guard"
)

const maxLinks = 40

// policy is the file part of the config. What it grants is resolved once, so that a link planted later
// cannot widen it. What it protects is resolved for each command.
type policy struct {
	workspace, home, stateDir string
	readable, writable, open  []string
	secret, readOnly          []string
	denyWrite                 []guard.Pattern
	// hidden is Restriction.Hidden. Unlike secret, the guard does not watch it.
	hidden []string
	// spelled holds the granted paths as they were written, links and all.
	spelled []string
	// system returns what programs need in order to run.
	system func() system
}

func newPolicy(o Options) (*policy, error) {
	for _, path := range slices.Concat([]string{o.Workspace, o.StateDir}, o.Secret, o.ReadOnly, o.Open) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("sandbox path %q is not absolute", path)
		}
	}
	p := &policy{stateDir: resolve(o.StateDir), secret: withTargets(append(slices.Clone(o.Secret), o.StateDir)), readOnly: withTargets(o.ReadOnly)}
	p.workspace = p.pin(o.Workspace)
	if home := variable(o.Environ, "HOME"); filepath.IsAbs(home) && resolve(home) != "/" {
		p.home = p.pin(home)
	}
	for _, path := range o.Open {
		p.open = append(p.open, p.pin(path))
	}
	var err error
	if p.writable, err = p.roots(o.Config.WritableRoots); err != nil {
		return nil, fmt.Errorf("sandbox.writableRoots: %w", err)
	}
	if p.readable, err = p.roots(slices.Concat(o.Config.ReadableRoots, o.Config.WritableRoots)); err != nil {
		return nil, fmt.Errorf("sandbox.readableRoots: %w", err)
	}
	for _, glob := range o.Config.DenyWrite {
		pattern, err := p.pattern(glob)
		if err != nil {
			return nil, fmt.Errorf("sandbox.denyWrite: %w", err)
		}
		p.denyWrite = append(p.denyWrite, pattern)
	}
	p.system = sync.OnceValue(func() system { return p.findSystem(variable(o.Environ, "PATH")) })
	return p, nil
}

// withTargets adds where links lead now, which stays protected while a command has the link removed.
func withTargets(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		if target := resolve(path); target != path {
			all = append(all, target)
		}
	}
	return all
}

func (p *policy) pin(path string) string {
	p.spelled = append(p.spelled, filepath.Clean(path))
	return resolve(path)
}

func (p *policy) roots(written []string) (roots []string, err error) {
	for _, path := range written {
		base, rest, err := p.start(path)
		if err != nil {
			return nil, err
		}
		if root := p.pin(filepath.Join(base, rest)); !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func (p *policy) pattern(glob string) (guard.Pattern, error) {
	base, rest, err := p.start(glob)
	if err != nil {
		return nil, err
	}
	return guard.Parse(base, rest)
}

// start splits a path from the config into the folder that it starts from and the rest.
func (p *policy) start(path string) (base, rest string, err error) {
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return "", "", fmt.Errorf(`%q is not a path; write "." for the workspace`, path)
	case filepath.IsAbs(path):
		return "/", path, nil
	case path != "~" && !strings.HasPrefix(path, "~/"):
		return p.workspace, path, nil
	case p.home == "":
		return "", "", fmt.Errorf("%q needs HOME, which is not set; write the full path", path)
	}
	return p.home, "." + path[1:], nil
}

// rules is what the guard has to hold: denyWrite, and the agent's own files.
func (p *policy) rules() guard.Rules {
	rules := guard.Rules{Patterns: slices.Clone(p.denyWrite), Roots: p.writable, Workspace: p.workspace}
	for _, path := range slices.Concat(p.secret, p.readOnly) {
		rules.Patterns = append(rules.Patterns, guard.Literal(path))
		rules.Sealed = append(rules.Sealed, resolve(path))
	}
	return rules
}

// Roots returns the resolved roots, or nothing when the sandbox is off. A writable root is also readable.
func (s *Sandbox) Roots() (readable, writable []string) {
	if s.policy == nil {
		return nil, nil
	}
	return slices.Clone(s.policy.readable), slices.Clone(s.policy.writable)
}

// DeniesWrite reports whether sandbox.denyWrite forbids a file at a resolved path, be it there yet or not.
func (s *Sandbox) DeniesWrite(path string) bool {
	if s.policy == nil {
		return false
	}
	found, err := guard.Rules{Patterns: s.policy.denyWrite, Roots: s.policy.writable}.Scan()
	return err != nil || slices.ContainsFunc(found.Patterns, func(p guard.Pattern) bool { return p.Claims(path) })
}

// Permit says why the roots or denyWrite keep a file tool from a resolved path. It holds with or without
// an engine.
func (s *Sandbox) Permit(path string, write bool) error {
	switch p := s.policy; {
	case p == nil:
	case !write && guard.Depth(path, p.readable...) == 0 && guard.Depth(path, p.open...) == 0:
		return fmt.Errorf("%s is outside the sandbox's readable roots (%s); ask the owner to add it to sandbox.readableRoots", path, strings.Join(p.readable, ", "))
	case write && guard.Depth(path, p.writable...) == 0:
		return fmt.Errorf("%s is outside the sandbox's writable roots (%s); ask the owner to add it to sandbox.writableRoots", path, strings.Join(p.writable, ", "))
	case write && s.DeniesWrite(path):
		return fmt.Errorf("%s is protected by sandbox.denyWrite; ask the owner to change it", path)
	}
	return nil
}

// resolve follows the links in an absolute path, also where it or their targets do not exist.
func resolve(path string) string {
	at, pending := "/", strings.Split(path, "/")
	for links := 0; len(pending) > 0; {
		next := filepath.Join(at, pending[0])
		pending = pending[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			at = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			at = "/"
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return at
}

func variable(environ []string, name string) (value string) {
	for _, entry := range environ {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			value = text
		}
	}
	return value
}

// setVariables returns the environment with these entries. One that has no value removes its name.
func setVariables(environ []string, entries ...string) []string {
	environ = slices.Clone(environ)
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		environ = slices.DeleteFunc(environ, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if value != "" {
			environ = append(environ, entry)
		}
	}
	return environ
}
