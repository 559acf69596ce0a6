// Package noderepl holds the NodeRepl tool: JavaScript in a node process that lasts for one run.
package noderepl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	timeLimit    = 2 * time.Minute
	maxCodeBytes = 1 << 20
	shownBytes   = 20_000
)

var errTimedOut = errors.New("timed out")

// Options is what NodeRepl needs from the host. The functions are optional, and are those of tools.Options.
type Options struct {
	// Dir is the workspace: relative paths and require start there.
	Dir    string
	Env    []string
	Wrap   process.Wrapper
	Spill  func(call tool.Call, whole []byte) (path string, err error)
	Redact func(string) string

	GetFileScope func(tool.Call) (*workspace.Workspace, process.Wrapper)
}

type arguments struct {
	Code string `json:"code"`
}

type repl struct {
	tool.Tool
	options Options
	node    string
	limit   time.Duration

	mu   sync.Mutex
	runs map[string]*runState
}

// runState is what one run keeps between its calls.
type runState struct {
	// turn is held for the whole of a call.
	turn sync.Mutex
	// session is guarded by repl.mu, so that EndRun need not wait for a call.
	session *session
}

// Tool returns NodeRepl, which is a tool.RunScoped, or false if node is not on the PATH of Env.
func Tool(options Options) (tool.Tool, bool) {
	node, err := process.LookPath("node", "", options.Env)
	if err != nil {
		return nil, false
	}
	if options.Redact == nil {
		options.Redact = func(text string) string { return text }
	}
	r := &repl{options: options, node: node, limit: timeLimit, runs: map[string]*runState{}}
	r.Tool = tool.New("NodeRepl", "Run JavaScript in Node.js, with await and require. Returns output and the last value. Variables last until you answer.", tool.Execute, r.run)
	return r, true
}

// EndRun implements tool.RunScoped.
func (r *repl) EndRun(runID string) {
	r.mu.Lock()
	state := r.runs[runID]
	delete(r.runs, runID)
	r.mu.Unlock()
	if state == nil {
		return
	}
	if s := r.swap(state, nil); s != nil {
		s.stop()
	}
}

func (r *repl) run(ctx context.Context, args arguments) (tool.Result, error) {
	call := tool.CallOf(ctx)
	switch {
	case strings.TrimSpace(args.Code) == "":
		return tool.Result{}, errors.New("code is empty; give the JavaScript to run")
	case len(args.Code) > maxCodeBytes:
		return tool.Result{}, fmt.Errorf("code is over the limit of %d MiB; put the data in a file and read that", maxCodeBytes>>20)
	}
	state := r.stateOf(call.RunID)
	state.turn.Lock()
	defer state.turn.Unlock()
	s, notice, err := r.sessionOf(call, state)
	if err != nil {
		return tool.Result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.limit, errTimedOut)
	defer cancel()
	answer, alive := s.evaluate(ctx, args.Code)

	text := r.fit(call, strings.TrimRight(answer.output.text(r.options.Redact), "\n"))
	if !alive {
		r.swap(state, nil)
		text += "\n[" + r.ending(ctx, s) + ". The state was lost: the next call starts afresh.]"
	} else if answer.failed && strings.Contains(text, "Cannot use import statement") {
		text += "\n[Use require() or await import() instead.]"
	}
	return tool.Result{Text: notice + cmp.Or(strings.TrimLeft(text, "\n"), "[no output]"), IsError: answer.failed}, nil
}

func (r *repl) stateOf(runID string) *runState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs[runID] == nil {
		r.runs[runID] = &runState{}
	}
	return r.runs[runID]
}

// swap replaces a run's session, and returns the one that it had.
func (r *repl) swap(state *runState, next *session) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous := state.session
	state.session = next
	return previous
}

// sessionOf starts node if it is not running. The notice tells of one that ended between two calls.
func (r *repl) sessionOf(call tool.Call, state *runState) (s *session, notice string, err error) {
	r.mu.Lock()
	s = state.session
	r.mu.Unlock()
	if s != nil && !s.hasEnded() {
		return s, "", nil
	}
	if s != nil {
		notice = fmt.Sprintf("[Node ended after the last call (%s). The state was lost, and this code ran afresh.]\n", s.exit)
	}
	options := r.options
	options.Env = process.WithVariables(options.Env, call.Request.Env)
	if options.GetFileScope != nil {
		_, options.Wrap = options.GetFileScope(call)
	}
	if s, err = startSession(r.node, options); err != nil {
		return nil, "", err
	}
	r.mu.Lock()
	state.session = s
	ended := r.runs[call.RunID] != state
	r.mu.Unlock()
	if ended {
		s.stop()
		return nil, "", errors.New("the run has ended")
	}
	return s, notice, nil
}

func (r *repl) ending(ctx context.Context, s *session) string {
	switch {
	case errors.Is(context.Cause(ctx), errTimedOut):
		return fmt.Sprintf("Timed out after %s and was stopped", r.limit)
	case ctx.Err() != nil:
		return "Cancelled before it finished"
	case s.exit.Note != "":
		return fmt.Sprintf("Node ended (%s; %s)", s.exit, r.options.Redact(s.exit.Note))
	}
	return fmt.Sprintf("Node ended (%s)", s.exit)
}

func (r *repl) fit(call tool.Call, whole string) string {
	if len(whole) <= shownBytes {
		return whole
	}
	advice := "Print less to see the rest."
	if r.options.Spill != nil {
		if path, err := r.options.Spill(call, []byte(whole)); err != nil {
			advice = fmt.Sprintf("Saving the whole output failed: %v.", err)
		} else {
			advice = "Read or Grep the saved output: " + path
		}
	}
	return textutil.Middle(whole, shownBytes) + "\n[" + advice + "]"
}
