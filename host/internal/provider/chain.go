package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/internal/provider/external"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/model"
)

// maxLoneWait is the longest Retry-After that is sat out when no other route is left to try.
const maxLoneWait = time.Minute

// Chain is the routes of one run, in the order to try them. It is for one goroutine.
type Chain struct {
	links []link
	retry config.Retry
}

type link struct {
	*route
	effort   string
	attempts int
	// needsPrice is set under a dollar budget.
	needsPrice bool
}

// Chain returns the primary route and then the fallbacks. A model or effort that is not empty replaces the primary's.
func (r *Routes) Chain(ref, effort string) (*Chain, error) {
	runtime := r.cfg.Runtime
	primary := config.Fallback{Model: cmp.Or(ref, runtime.Model), Effort: cmp.Or(effort, runtime.Effort), Attempts: runtime.Retry.PrimaryAttempts}
	chain := &Chain{retry: runtime.Retry}
	for _, entry := range append([]config.Fallback{primary}, runtime.Fallbacks...) {
		found, err := r.find(entry.Model)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(chain.links, func(l link) bool { return l.Ref == found.Ref && l.effort == entry.Effort }) {
			chain.links = append(chain.links, link{found, entry.Effort, max(1, entry.Attempts), r.cfg.Budget.DailyUSD > 0})
		}
	}
	return chain, nil
}

// CheckPrimary says why a call on the primary route is bound to fail, or returns nil.
func (r *Routes) CheckPrimary() error {
	primary, err := r.find(r.cfg.Runtime.Model)
	if err != nil {
		return err
	}
	return cmp.Or(Unusable(r.store, primary.Route), CheckPrice(r.cfg, catalog.New(r.cfg), primary.Route))
}

// Window is that of the route which will be tried first.
func (c *Chain) Window(ctx context.Context) Window { return c.links[0].window(ctx) }

// Observer follows the attempts at one reply.
type Observer struct {
	Stream func(event.Delta)
	// Failed is told of each failed attempt. An error from it ends the chain.
	Failed func(event.ModelFailed) error
	// Supervisor follows the calls of an outside agent. Without one, such an agent may use no tools.
	Supervisor external.Supervisor
}

// Answer is a reply with the route that gave it. Its usage is priced and its call ids are unique in the history.
type Answer struct {
	model.Reply
	Route    string
	Effort   string
	Duration time.Duration
	// Outside says that an outside agent wrote it.
	Outside bool
}

// Generate tries each route until one answers. That route then leads for the rest of the run,
// so that a tool loop does not wait on a dead primary at every step. When all fail the error is a *Failure.
func (c *Chain) Generate(ctx context.Context, req model.Request, observer Observer) (Answer, error) {
	var failure Failure
	links := c.links // the classifier may use the chain while an outside agent waits
	for i, current := range links {
		next := ""
		if i+1 < len(links) {
			next = links[i+1].Ref
		}
		answer, err := c.tryRoute(ctx, current, next, req, observer)
		if err == nil {
			c.links = slices.Concat(links[i:], links[:i])
			return answer, nil
		}
		var failed *model.Error
		if !errors.As(err, &failed) {
			return Answer{}, err
		}
		failure.routes = append(failure.routes, failed)
		if _, failure.acted = errors.AsType[*external.Unrepeatable](err); failure.acted {
			break
		}
	}
	return Answer{}, &failure
}

func (c *Chain) tryRoute(ctx context.Context, current link, next string, req model.Request, observer Observer) (Answer, error) {
	for attempt := 1; ; attempt++ {
		answer, err := current.attempt(ctx, req, observer)
		if err == nil {
			return answer, nil
		}
		if ctx.Err() != nil {
			return Answer{}, context.Cause(ctx)
		}
		failed := &model.Error{Kind: model.Unavailable, Message: current.Ref + " failed: " + err.Error()}
		if !errors.As(err, &failed) && current.agent != nil { // the supervisor stopped it
			return Answer{}, err
		}
		record := event.ModelFailed{Route: current.Ref, Kind: string(failed.Kind), Error: failed.Message, Next: next, Usage: failed.Usage}
		record.Usage.CostUSD = computeCost(current.getEntry().Price, failed.Usage)
		if _, acted := errors.AsType[*external.Unrepeatable](err); acted {
			record.Next = ""
			return Answer{}, cmp.Or(observer.Failed(record), err)
		}
		wait, willRetry := c.retryAfter(failed, attempt, next != "")
		if willRetry = willRetry && attempt < current.attempts; willRetry {
			record.Next, record.WaitMs = current.Ref, wait.Milliseconds()
		}
		if err := observer.Failed(record); err != nil {
			return Answer{}, err
		}
		if !willRetry {
			return Answer{}, failed
		}
		if !retry.Sleep(ctx, wait) {
			return Answer{}, context.Cause(ctx)
		}
	}
}

// retryAfter sits out a short Retry-After, and prefers another route to a long one.
func (c *Chain) retryAfter(failed *model.Error, attempt int, hasFallback bool) (time.Duration, bool) {
	if failed.Kind != model.Unavailable && failed.Kind != model.RateLimited {
		return 0, false
	}
	longest := millis(c.retry.MaxBackoffMs)
	backoff := retry.Policy{InitialDelay: millis(c.retry.BackoffMs), MaxDelay: longest}.ComputeDelay(attempt - 1)
	if !hasFallback {
		longest = max(longest, maxLoneWait)
	}
	return max(backoff, failed.RetryAfter), failed.RetryAfter <= longest
}

func (l link) attempt(ctx context.Context, req model.Request, observer Observer) (_ Answer, err error) {
	entry := l.getEntry()
	if err := requirePrice(l.Route, entry); err != nil && l.needsPrice {
		return Answer{}, err
	}
	if entry.OutputLimit > 0 {
		req.MaxTokens = min(req.MaxTokens, entry.OutputLimit)
	}
	req.Effort = l.effort
	began := time.Now()
	var reply model.Reply
	if l.agent == nil {
		reply, err = l.model.Generate(ctx, req, observer.Stream)
	} else if err = refusalOf(l.Route); err == nil {
		req.Tools, req.Effort = nil, ""
		reply, err = l.agent.Generate(ctx, req, observer.Stream, observer.Supervisor)
	}
	if err != nil {
		return Answer{}, err
	}
	reply.Message.Role = event.Assistant
	makeCallIDsUnique(reply.Message.ToolCalls, req.Messages)
	if reply.Usage.Tokens() == 0 { // budgets have to hold on a server that reports no usage
		reply.Usage = reply.Usage.Plus(prompt.EstimateUsage(req, reply.Message))
	}
	reply.Usage.CostUSD = computeCost(entry.Price, reply.Usage)
	return Answer{Reply: reply, Route: l.Ref, Effort: req.Effort, Duration: time.Since(began), Outside: l.agent != nil}, nil
}

// makeCallIDsUnique is for servers that call every step's first call "call_0": others refuse a history with repeats.
func makeCallIDsUnique(calls []event.ToolCall, history []event.Message) {
	if len(calls) == 0 {
		return
	}
	taken := map[string]bool{"": true}
	for _, message := range history {
		taken[message.CallID] = true
	}
	for i := range calls {
		if taken[calls[i].ID] {
			calls[i].ID = "call_" + rand.Text()[:16]
		}
		taken[calls[i].ID] = true
	}
}
