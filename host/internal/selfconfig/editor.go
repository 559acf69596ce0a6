// Package selfconfig lets an agent propose changes to itself: the host decides what may be proposed,
// the owner approves, and the host proves the change or rolls it back.
package selfconfig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"uuid"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Editor is the tool ProposeAgentConfiguration, and what the owner does with its proposals.
type Editor struct {
	Ledger   *store.Ledger
	Broker   *approval.Broker
	Redactor secret.Redactor
	Now      func() time.Time
	// Live returns the agent as it is running now.
	Live func() (*toolset.Toolbox, *turn.Runner)
	// Load reads the config from disk, and Reload puts it in force.
	Load   func() (*config.Config, error)
	Reload func(*config.Config) error

	// waiting holds the proposals that are before the owner, by approval id.
	waiting sync.Map
}

type waiting struct {
	*draft
	runID string
	// pending ends when the proposal is settled. rehearsing lets one rehearsal go at a time.
	pending    context.Context
	rehearsing sync.Mutex
}

// Spec implements tool.Tool. The effect is a read, so a proposal that a restart cut short is simply made again:
// a change that was half applied has been undone by then, and one that was applied leaves nothing to propose.
func (*Editor) Spec() tool.Spec {
	return tool.Spec{
		Name: "ProposeAgentConfiguration", Effect: tool.Read,
		Description: "Propose one change to this agent's config, its Role, or both. The owner approves or rejects it, and the result says what happened.",
		Schema: json.RawMessage(`{"type":"object","required":["rationale"],"properties":{` +
			`"rationale":{"type":"string","description":"Why, in a sentence or two for the owner"},` +
			`"patch":{"type":"array","description":"RFC 6902 operations on the config file","items":{"type":"object","required":["op","path"],"properties":{` +
			`"op":{"type":"string","enum":["add","replace","remove","move","copy","test"]},"path":{"type":"string"},"from":{"type":"string"},` +
			`"value":{"anyOf":[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"array","items":{"type":"string"}},{"type":"object","additionalProperties":true}]}}}},` +
			`"role":{"type":"string","description":"The whole new body of the Role section"}}}`),
	}
}

// Run implements tool.Tool.
func (e *Editor) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	ended, err := e.propose(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	ended.CallID, ended.Detail = call.ID, e.Redactor.Text(ended.Detail)
	if _, err := e.Ledger.Append(store.Entry{RunID: call.RunID, Facts: []event.Fact{ended}}); err != nil && ended.Outcome != event.ProposalApplied {
		return tool.Result{}, err
	}
	return tool.Result{Text: ended.Detail, IsError: ended.Outcome != event.ProposalApplied && ended.Outcome != event.ProposalRejected}, nil
}

func (e *Editor) propose(ctx context.Context, call tool.Call) (event.ProposalEnded, error) {
	box, _ := e.Live()
	history, err := confighistory.Open(box.Config.Options())
	if err != nil {
		return event.ProposalEnded{}, err
	}
	var d *draft
	args, err := parseArguments(call.Arguments)
	if err == nil {
		d, err = newDraft(box.Config, history, args)
	}
	if err != nil {
		keys, _ := errors.AsType[ownersAlone](err)
		return event.ProposalEnded{Outcome: event.ProposalRefused, Keys: keys, Detail: "Refused, and not shown to the owner: " + strings.TrimSuffix(err.Error(), ".") + "."}, nil
	}
	if err := e.assess(d); err != nil {
		return event.ProposalEnded{}, err
	}
	verdict, err := e.ask(ctx, call, d)
	switch {
	case err != nil:
		return event.ProposalEnded{}, err
	case verdict.Choice == event.Expired:
		return event.ProposalEnded{Outcome: event.ProposalRejected, Detail: "The owner did not answer in time. Nothing was changed."}, nil
	case !verdict.Choice.Allows():
		return event.ProposalEnded{Outcome: event.ProposalRejected, Detail: strings.TrimSpace("The owner rejected it. Nothing was changed. " + verdict.Reason)}, nil
	}
	return e.apply(ctx, call.RunID, history, d), nil
}

func (e *Editor) ask(ctx context.Context, call tool.Call, d *draft) (event.ApprovalSettled, error) {
	run, err := e.Ledger.Run(call.RunID)
	if err != nil {
		return event.ApprovalSettled{}, err
	}
	asked := event.ApprovalAsked{
		ID: uuid.New().String(), Call: event.ToolCall{ID: call.ID, Name: e.Spec().Name, Arguments: call.Arguments},
		Effect: string(tool.Edit), Why: "the agent proposes a change to itself", Proposal: new(event.Proposal),
		ExpiresAt: e.Now().Add(time.Duration(d.cfg.Permissions.ApprovalTimeoutMs) * time.Millisecond).UTC(),
	}
	shown, err := json.Marshal(d.proposal)
	if err == nil {
		err = json.Unmarshal(e.Redactor.JSON(shown), asked.Proposal)
	}
	if err != nil {
		return event.ApprovalSettled{}, err
	}
	pending, settled := context.WithCancel(ctx)
	defer settled()
	e.waiting.Store(asked.ID, &waiting{draft: d, runID: call.RunID, pending: pending})
	defer e.waiting.Delete(asked.ID)
	return e.Broker.Approve(ctx, run, asked)
}

func (e *Editor) apply(ctx context.Context, runID string, history *confighistory.History, d *draft) event.ProposalEnded {
	version, err := history.Apply(ctx, d.change, func() error {
		cfg, err := e.Load()
		if err == nil {
			err = e.proveReady(ctx, runID, d)
		}
		if err == nil {
			err = e.Reload(cfg)
		}
		return err
	})
	switch {
	case errors.Is(err, confighistory.ErrChanged):
		return event.ProposalEnded{Outcome: event.ProposalStale, Detail: "Approved, but " + err.Error() + ". Propose it again if it is still wanted."}
	case err != nil:
		return event.ProposalEnded{Outcome: event.ProposalRolledBack, Detail: "Approved, but it did not work: " + err.Error() + "."}
	}
	return event.ProposalEnded{Outcome: event.ProposalApplied, Version: version.Number,
		Detail: fmt.Sprintf("Approved, proven and in force as version %d. `mono-agent config rollback %d` undoes it.", version.Number, version.Number-1)}
}
