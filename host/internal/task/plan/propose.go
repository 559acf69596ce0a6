package plan

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/uuidv5"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxDocumentBytes = 32 << 10
	maxTitleBytes    = 200
	// maxRevisions bounds a task's record. The next revision begins a new plan.
	maxRevisions = 20

	toolName = "Plan"
	// planModePrompt joins the system prompt of a run that has the Plan tool.
	planModePrompt = "You are in plan mode: you can read, and change nothing. If the request needs changes, look into it and then call Plan."

	cannotRun = "nothing can be changed, because permissions.mode in the config is plan. To have a plan carried out, the owner has to set another mode there"
)

type draft struct {
	Title    string `json:"title" jsonschema:"One line"`
	Document string `json:"document" jsonschema:"The whole plan in Markdown: the aim, the steps, the files, and how to verify it"`
}

// newPlanTool returns the Plan tool. Its effect is a read, so after a restart it runs again, and goes on from what it had recorded.
func (s *Service) newPlanTool() tool.Tool {
	return tool.New(toolName, "Submit a plan, or a revision of it, for the user's approval. "+
		"An accepted plan is carried out by a new run that sees nothing but the document, so put everything it needs there.", tool.Read, s.propose)
}

func (s *Service) propose(ctx context.Context, d draft) (tool.Result, error) {
	call := tool.CallOf(ctx)
	switch d.Title = textutil.Head(textutil.CollapseSpace(d.Title), maxTitleBytes); {
	case d.Title == "" || strings.TrimSpace(d.Document) == "":
		return tool.Result{}, errors.New("a plan needs a title and a document")
	case len(d.Document) > maxDocumentBytes:
		return tool.Result{}, fmt.Errorf("the document has %d bytes and the limit is %d; shorten it", len(d.Document), maxDocumentBytes)
	}
	approvalID := uuidv5.Derive(uuid.Nil(), "plan "+call.RunID+"/"+strconv.Itoa(call.Number))
	past, err := s.recorded(call.RunID, approvalID)
	if err != nil {
		return tool.Result{}, err
	}
	if past.accepted && past.verdict.ID == "" {
		return tool.Result{}, errors.New("a plan was already accepted in this run, and it cannot be revised; end your turn")
	}
	written, err := s.revise(call, d, approvalID)
	if err != nil {
		return tool.Result{}, err
	}
	s.runner.Launch(written.ID)
	if past.revised != written {
		if err := s.record(call.RunID, event.PlanRevised{Plan: written}); err != nil {
			return tool.Result{}, err
		}
	}
	verdict, err := s.ask(ctx, call, written, approvalID, past)
	if errors.Is(err, approval.ErrNoSubscriber) {
		verdict, err = event.ApprovalSettled{ID: approvalID, Choice: event.Expired, Reason: "nobody was there to ask"}, nil
	}
	if err == nil {
		err = s.saveVerdict(written.ID, verdict)
	}
	switch {
	case err != nil:
		return tool.Result{}, err
	case verdict.Choice.Allows():
		return s.carryOut(ctx, call, written, past)
	case verdict.Choice != event.Reject:
		return tool.Result{Text: "The plan is recorded, but nobody was there to approve it, so it will not be carried out. Say so, and give the plan as your answer."}, nil
	case verdict.Reason == "":
		return tool.Result{Text: "The user rejected the plan and gave no reason. Ask what they want changed."}, nil
	}
	return tool.Result{Text: "The user rejected the plan, and said: " + verdict.Reason + "\nRevise it and call Plan again, unless they want you to stop."}, nil
}

// history is what a run has recorded of its plan. asked and verdict are those of the call in hand.
type history struct {
	revised  event.Plan
	accepted bool
	asked    event.Event
	verdict  event.ApprovalSettled
}

func (s *Service) recorded(runID, approvalID string) (past history, _ error) {
	events, err := s.Ledger.Events(store.EventFilter{RunID: runID})
	for _, one := range events {
		switch fact := one.Fact.(type) {
		case event.PlanRevised:
			past.revised = fact.Plan
		case event.PlanAccepted:
			past.accepted = true
		case event.ApprovalAsked:
			if fact.ID == approvalID {
				past.asked = one
			}
		case event.ApprovalSettled:
			if fact.ID == approvalID {
				past.verdict = fact
			}
		}
	}
	return past, err
}

// revise adds a revision to the conversation's plan, unless this call has already done so. An accepted plan takes no more.
func (s *Service) revise(call tool.Call, d draft, approvalID string) (event.Plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &plan{}
	p.Task = event.Task{ID: Kind + "-" + approvalID[:8] + approvalID[9:13], Kind: Kind, ConversationID: call.ConversationID, CreatedAt: s.Now().UTC()}
	newest, err := s.Ledger.Tasks(store.TaskFilter{Kind: Kind, ConversationID: call.ConversationID, Limit: 1})
	if err != nil {
		return event.Plan{}, err
	}
	for _, stored := range newest {
		switch earlier, err := task.Decode[plan](stored); {
		case err != nil:
		case earlier.latest().ApprovalID == approvalID:
			return earlier.latest().Plan, nil
		case earlier.State != accepted && len(earlier.Revisions) < maxRevisions:
			p = earlier
		}
	}
	written := event.Plan{ID: p.ID, Revision: len(p.Revisions) + 1, Title: d.Title, Document: d.Document, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(d.Document)))}
	p.Revisions = append(p.Revisions, revision{Plan: written, ApprovalID: approvalID, State: proposed})
	p.RunID, p.EndedAt = call.RunID, time.Time{}
	return written, s.savePlan(p)
}

func (s *Service) ask(ctx context.Context, call tool.Call, written event.Plan, approvalID string, past history) (event.ApprovalSettled, error) {
	switch {
	case past.verdict.ID != "":
		return past.verdict, nil
	case past.asked.Fact != nil:
		return s.broker.Reopen(ctx, past.asked)
	}
	run, err := s.Ledger.Run(call.RunID)
	if err != nil {
		return event.ApprovalSettled{}, err
	}
	rules := s.GetConfig().Permissions
	why := "accepting starts a run that carries out this plan in " + rules.Mode + " mode"
	if policy.Mode(rules.Mode) == policy.Plan {
		why = "accepting only records this plan: " + cannotRun
	}
	return s.broker.Approve(ctx, run, event.ApprovalAsked{
		ID: approvalID, Call: event.ToolCall{ID: call.ID, Name: toolName, Arguments: call.Arguments}, Effect: string(tool.Execute), Why: why, Plan: &written,
		ExpiresAt: s.Now().Add(time.Duration(rules.ApprovalTimeoutMs) * time.Millisecond).UTC(),
	})
}

// carryOut queues the one run of an accepted plan behind the run that wrote it.
func (s *Service) carryOut(ctx context.Context, call tool.Call, written event.Plan, past history) (tool.Result, error) {
	fact := event.PlanAccepted{ID: written.ID, Revision: written.Revision}
	facts, told := []event.Fact{}, "The user accepted the plan. A new run carries it out as soon as you end this one. Call no more tools, and answer in one short sentence."
	if policy.Mode(s.GetConfig().Permissions.Mode) == policy.Plan {
		facts = append(facts, event.Warning{Code: "plan_only", Text: "The plan was accepted, but " + cannotRun + "."})
		told = "The user accepted the plan, but " + cannotRun + ". Call no more tools, and tell the user that."
	} else {
		text := "The user has accepted this plan. Carry it out, and keep track of the steps with Todo.\n\n# " + written.Title + "\n\n" + written.Document
		req := task.NewRequest(call.Request, event.Task{ID: written.ID, Kind: Kind}, "run", text)
		req.ID, req.Mode, req.Fresh, req.Steer = client.RunAfter(call.RunID), "", true, false
		req.Env, req.Schema = call.Request.Env, call.Request.Schema
		run, err := s.GetAgent().Submit(ctx, req)
		if errors.Is(err, channel.ErrStopping) {
			<-ctx.Done() // with no result on record, the next host runs this call again
		}
		if err != nil {
			return tool.Result{}, fmt.Errorf("the user accepted the plan, but its run could not be started: %w", err)
		}
		fact.RunID = run.ID
	}
	if past.accepted {
		return tool.Result{Text: told}, nil
	}
	return tool.Result{Text: told}, s.record(call.RunID, append(facts, fact)...)
}

func (s *Service) record(runID string, facts ...event.Fact) error {
	_, err := s.Ledger.Append(store.Entry{RunID: runID, Facts: facts})
	return err
}
