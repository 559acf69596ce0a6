// Package evalrun runs eval cases through the real turn, each on a ledger of its own, with a stand-in for every tool.
package evalrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const conversationID = "eval"

// Agent is what the cases are put to.
type Agent struct {
	// Runner lends its routes, prompt, tool definitions and limits. Its ledger, hooks, desk and memory are never used.
	Runner   *turn.Runner
	Toolbox  *toolset.Toolbox
	Settings conversation.Settings
	// Judge is the config whose only route is the judge's.
	Judge *config.Config
	// Scratch is a folder that the caller deletes.
	Scratch string
}

// RunAll returns the results so far if ctx ends.
func (a Agent) RunAll(ctx context.Context, cases []eval.Case, options eval.Options) (results []eval.Result, _ error) {
	done, next := make([]chan eval.Result, len(cases)), make(chan int, len(cases))
	for i := range cases {
		done[i] = make(chan eval.Result, 1)
		next <- i
	}
	close(next)
	var workers sync.WaitGroup
	defer workers.Wait()
	for range min(max(options.Parallel, 1), len(cases)) {
		workers.Go(func() {
			for i := range next {
				if ctx.Err() == nil {
					done[i] <- a.run(ctx, cases[i], options.Timeout)
				}
				close(done[i])
			}
		})
	}
	for i := range cases {
		result := <-done[i]
		if ctx.Err() != nil {
			return results, context.Cause(ctx)
		}
		if results = append(results, result); options.OnResult != nil {
			options.OnResult(result)
		}
	}
	return results, nil
}

// trial is one run of one case.
type trial struct {
	Agent
	eval.Case
	ledger *store.Ledger
	runner *turn.Runner
	// ctx is the turn's, and stop ends it with a reason.
	ctx  context.Context
	stop context.CancelCauseFunc

	kit  turn.Toolset
	tape *playback.Tape
	// outcomes has those of the calls that reached a stand-in, by their number.
	outcomes map[int]eval.Outcome
}

func (a Agent) run(ctx context.Context, one eval.Case, timeout time.Duration) eval.Result {
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the case passed its time limit of %v; raise --timeout if it needs longer", timeout))
		defer cancel()
	}
	t := &trial{Agent: a, Case: one, tape: playback.New(recorded(one.Results), a.Toolbox.Dir), outcomes: map[int]eval.Outcome{}}
	t.Context.Time.Time = cmp.Or(t.Context.Time.Time, a.Runner.Now())
	t.ctx, t.stop = context.WithCancelCause(ctx)
	defer t.stop(nil)

	result := eval.Result{Name: one.Name, Checks: []eval.Check{}, Calls: []eval.Made{}}
	if err := t.try(ctx, &result); err != nil {
		result.Error = err.Error()
	}
	result.Error, result.Passed = a.Runner.Redactor.Text(result.Error), result.Error == ""
	for i, check := range result.Checks {
		result.Checks[i].Detail, result.Passed = a.Runner.Redactor.Text(check.Detail), result.Passed && check.Passed
	}
	return result
}

func (t *trial) now() time.Time { return t.Context.Time.Time }

func (t *trial) try(ctx context.Context, result *eval.Result) error {
	dir, err := os.MkdirTemp(t.Scratch, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if t.ledger, err = store.Open(dir, store.Options{Now: t.now}); err != nil {
		return err
	}
	defer t.ledger.Close()
	if t.runner, err = t.newRunner(); err != nil {
		return err
	}
	run, err := t.answer(result)
	if err != nil {
		return err
	}
	events, err := t.ledger.Events(store.EventFilter{RunID: run.ID})
	if err != nil {
		return err
	}
	if t.describe(result, run, events); run.Status != event.Succeeded {
		return errors.New(run.Error)
	}
	result.Checks = append(result.Checks, t.check(result)...)
	result.Checks = append(result.Checks, t.judge(ctx, result)...)
	return nil
}

// newRunner names each part that it takes from the real one, so that nothing which has an effect comes along.
func (t *trial) newRunner() (*turn.Runner, error) {
	own, mode := t.Runner, policy.BypassPermissions
	if policy.Mode(own.Permissions.Mode) == policy.Plan {
		mode = policy.Plan
	}
	refusals, policyErr := policy.New(policy.Options{Mode: mode, Deny: own.Permissions.Deny, Paths: t.Toolbox.Workspace})
	noHooks, hooksErr := hooks.New(hooks.Options{})
	return &turn.Runner{
		Ledger: t.ledger, Routes: own.Routes, Toolsets: t, Memory: t, Policy: refusals, Hooks: noHooks, Broker: approval.NewBroker(t.ledger, own.Redactor, t.now),
		Permissions: own.Permissions, Runtime: own.Runtime, Budget: own.Budget, Location: own.Location, Now: t.now, Redactor: own.Redactor,
		Spill: func(tool.Call, []byte) (string, error) { return "", errors.ErrUnsupported },
	}, errors.Join(policyErr, hooksErr)
}

func (t *trial) answer(result *eval.Result) (event.Run, error) {
	req := t.request()
	t.kit = t.Runner.Toolsets.GetToolset(t.ctx, req)
	manager, err := conversation.NewManager(conversation.Options{
		Ledger: t.ledger, Turns: t, Publish: func(...event.Event) {}, Now: t.now, Redactor: t.runner.Redactor, Log: slog.New(slog.DiscardHandler),
	}, t.Settings)
	if err != nil {
		return event.Run{}, err
	}
	defer t.runner.Wait()
	defer manager.Stop(t.ctx)
	if err := t.inherit(manager.GetHistoryID(conversationID)); err != nil {
		return event.Run{}, err
	}
	defer t.approveAll()()
	defer func(began time.Time) { result.DurationMs = time.Since(began).Milliseconds() }(time.Now())
	run, err := manager.Submit(t.ctx, req)
	if err != nil {
		return run, err
	}
	return manager.Wait(context.WithoutCancel(t.ctx), run.ID)
}

// Run implements conversation.Turns.
func (t *trial) Run(_ context.Context, run event.Run, req event.Request, journal turn.Journal) turn.Outcome {
	return t.runner.Run(t.ctx, run, req, journal)
}

// approveAll says yes to what the policy still asks, which is a call that a deny rule only might match.
func (t *trial) approveAll() (leave func()) {
	_, leave = t.runner.Broker.Subscribe("", func(one event.Event) {
		if asked, ok := one.Fact.(event.ApprovalAsked); ok {
			go func() {
				if err := t.runner.Broker.Decide(event.ApprovalSettled{ID: asked.ID, Choice: event.AllowOnce, By: conversationID}); err != nil {
					t.stop(err)
				}
			}()
		}
	})
	return leave
}
