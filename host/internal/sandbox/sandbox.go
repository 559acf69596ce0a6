// Package sandbox has the operating system confine commands. Linking it is all that a program has to do:
// the helper that runs inside the sandbox takes over before main.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/sandbox/guard"
)

const maxNotes = 10

// Options holds absolute paths. Secret, ReadOnly and Open mean what they do in workspace.Options. A Secret
// or ReadOnly path that appears while a command runs is taken for the command's work and set aside, so the
// host has to make its own folders first.
type Options struct {
	// Config is nil when nothing is confined.
	Config                 *config.Sandbox
	Workspace              string
	Secret, ReadOnly, Open []string
	// StateDir is a folder for the sandbox alone, such as .mono-agent/sandbox. It is made when needed.
	StateDir string
	// Environ is the host's environment, of which HOME and PATH are used.
	Environ []string
	Log     *slog.Logger
}

// Sandbox is safe for concurrent use.
type Sandbox struct {
	options Options
	// policy is nil when the sandbox is off.
	policy *policy
	goos   string
	probed func() probed
	ctx    context.Context
	close  func()
}

// New does no slow work: the engine is probed on first use.
func New(options Options) (*Sandbox, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Sandbox{options: options, goos: runtime.GOOS}
	if options.Config != nil && options.Config.Mode != Off {
		var err error
		if s.policy, err = newPolicy(options); err != nil {
			return nil, err
		}
	}
	s.probed = sync.OnceValue(s.probe)
	s.ctx, s.close = context.WithCancel(context.Background())
	return s, nil
}

// Recover undoes what the commands of a killed host left. Call it before reading .env or the config.
func Recover(stateDir string, log *slog.Logger) error {
	notes, err := guard.Recover(stateDir)
	warn(log, notes)
	if err != nil {
		return fmt.Errorf("undo what interrupted commands left: %w", err)
	}
	return nil
}

// Close cuts off the proxy of commands that still run, and refuses new ones.
func (s *Sandbox) Close() error {
	s.close()
	return nil
}

// Network is the policy for web and send tools.
func (s *Sandbox) Network() netpolicy.Policy {
	if s.policy == nil {
		return netpolicy.Policy{}
	}
	network := s.options.Config.Network
	return netpolicy.Policy{Mode: cmp.Or(network.Mode, netpolicy.None), Allowlist: network.Allowlist}
}

// Wrap is a process.Wrapper. Protected files that appear before the command ends are set aside, which
// Exit.Note reports. For a process that runs for days, use Server.
func (s *Sandbox) Wrap(c process.Command) (process.Command, error) {
	if native, err := s.confines(); !native {
		return c, err
	}
	before, undo, err := s.watch()
	if err != nil {
		return c, prepareFailed(err)
	}
	confined, release, err := s.confine(c, s.policy.view(before))
	if err != nil {
		undo()
		return c, err
	}
	confined.After = func() string { return summary(slices.Concat(release(), undo())) }
	return confined, nil
}

// confines reports whether commands are confined, and if not, whether they may run all the same.
func (s *Sandbox) confines() (bool, error) {
	switch state := s.State(); {
	case state.Effective == Off:
		return false, nil
	case s.ctx.Err() != nil:
		return false, prepareFailed(errors.New("the agent is stopping"))
	case state.Effective == Unsafe:
		s.options.Log.Warn("UNSAFE: running a command with no sandbox, as sandbox.fallback allows", "cause", state.Cause, "fix", state.Fix)
		return false, nil
	case state.Effective == Blocked:
		return false, prepareFailed(fmt.Errorf("the command was not run, because there is no sandbox and sandbox.fallback is fail-closed: %s. For the owner: %s", state.Cause, state.Fix))
	}
	if err := os.MkdirAll(s.policy.stateDir, 0o700); err != nil {
		return false, prepareFailed(err)
	}
	return true, nil
}

// watch finds the protected paths, and returns what to call once the command is over.
func (s *Sandbox) watch() (before guard.Found, undo func() (notes []string), err error) {
	if s.goos == darwin { // Its profiles refuse by name, so there is nothing to undo.
		before, err = s.policy.rules().Scan()
		return before, func() []string { return nil }, err
	}
	w, err := guard.Begin(s.policy.stateDir, s.policy.rules())
	if err != nil {
		return before, nil, err
	}
	warn(s.options.Log, w.Recovered)
	return w.Before, func() []string {
		notes := w.End()
		warn(s.options.Log, notes)
		return notes
	}, nil
}

// confine rewrites a command for the engine. release frees what it needed, and tells what the proxy refused.
func (s *Sandbox) confine(c process.Command, v view) (confined process.Command, release func() []string, err error) {
	program, err := process.LookPath(c.Argv[0], c.Dir, c.Env)
	if err != nil {
		return c, nil, err
	}
	c.Argv, c.Dir = slices.Concat([]string{program}, c.Argv[1:]), resolve(c.Dir)
	if c.Dir != v.workspace && v.access(c.Dir) < readable {
		return c, nil, prepareFailed(fmt.Errorf("the working folder %s is not visible in the sandbox; use the workspace, or ask the owner to add it to sandbox.readableRoots", c.Dir))
	}
	if target := resolve(program); v.access(target) < readable {
		return c, nil, prepareFailed(fmt.Errorf("the program %s is not visible in the sandbox; ask the owner to add its folder to sandbox.readableRoots", target))
	}
	engine := s.bubblewrap
	if s.goos == darwin {
		engine = s.seatbelt
	}
	if confined, release, err = engine(c, v); err != nil {
		return c, nil, prepareFailed(err)
	}
	return confined, release, nil
}

func prepareFailed(err error) error { return fmt.Errorf("sandbox_prepare_failed: %w", err) }

func warn(log *slog.Logger, notes []string) {
	for _, note := range notes {
		log.Warn("the sandbox undid a change", "detail", note)
	}
}

func summary(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	if len(notes) > maxNotes {
		notes = append(notes[:maxNotes], fmt.Sprintf("and %d more", len(notes)-maxNotes))
	}
	return "sandbox: " + strings.Join(notes, "\nsandbox: ")
}
