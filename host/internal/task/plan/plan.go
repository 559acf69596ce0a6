// Package plan holds the Plan tool, with which a run in plan mode submits its plan for approval, and the Todo tool.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/approval"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/task/goal"
	"github.com/mono-agent/mono-agent/host/internal/turn"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

// Kind is the kind of a plan's task.
const Kind = "plan"

// The states of a plan are those of its latest revision.
const (
	proposed   = "proposed"
	accepted   = "accepted"
	rejected   = "rejected"
	unanswered = "unanswered"
)

// Service stores an agent's plans and to-do lists.
type Service struct {
	task.Dependencies
	runner *task.Runner
	broker *approval.Broker

	// mu is held from loading a plan to saving it.
	mu sync.Mutex
}

// NewService registers the plan and to-do kinds with runner.
func NewService(runner *task.Runner, broker *approval.Broker) *Service {
	s := &Service{Dependencies: runner.Dependencies, runner: runner, broker: broker}
	runner.Register(task.Kind{Name: Kind, Step: s.watchRun, Cancel: s.cancelPlan, Report: getPlanReport})
	runner.Register(task.Kind{Name: TodoKind, Report: getTodoReport})
	return s
}

// ExtendToolset adds Plan and Todo to toolset where cfg and req call for them.
func (s *Service) ExtendToolset(cfg *config.Config, req event.Request, toolset turn.Toolset) turn.Toolset {
	if req.Parent != nil { // A subagent neither starts runs nor shares its parent's list.
		return toolset
	}
	// tools.allowedTools is ignored, as for ReadSkill, because a list of the tools with effects would omit these two.
	isAllowed := func(name string) bool {
		return policy.Offered(nil, cfg.Tools.DisallowedTools, name, true) && (req.Tools == nil || slices.Contains(req.Tools, name))
	}
	// A goal starts its own turns, so none of them can submit a plan.
	if task.IsPlanMode(cfg, req) && req.Source != goal.Kind && isAllowed(toolName) {
		toolset = toolset.Include(s.newPlanTool())
		toolset.System += "\n\n" + planModePrompt
	}
	if (cfg.Work.TodoEverywhere || req.Source == Kind || req.Source == goal.Kind) && isAllowed("Todo") {
		toolset = toolset.Include(s.newTodoTool())
	}
	return toolset
}

// plan is a task with its record. Its RunID is the run that wrote the latest revision.
type plan struct {
	task.Header `json:"-"`
	Revisions   []revision `json:"revisions"`
}

type revision struct {
	event.Plan
	// ApprovalID derives from the call that wrote the revision.
	ApprovalID string `json:"approvalId"`
	State      string `json:"state"`
	Reason     string `json:"reason,omitempty"`
}

// IsValid is checked by task.Decode.
func (p *plan) IsValid() bool { return len(p.Revisions) > 0 }

func (p *plan) latest() *revision { return &p.Revisions[len(p.Revisions)-1] }

// savePlan derives p's header from its latest revision. It requires s.mu.
func (s *Service) savePlan(p *plan) error {
	last := p.latest()
	p.Title, p.State = last.Title, last.State
	p.Summary = strings.TrimSuffix(fmt.Sprintf("revision %d: %s", last.Revision, textutil.Head(textutil.CollapseSpace(last.Reason), 300)), ": ")
	return s.runner.Save(p)
}

func (s *Service) updatePlan(id string, update func(*plan)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := task.Load[plan](s.Ledger.Reader, Kind, id)
	if err != nil {
		return err
	}
	update(p)
	return s.savePlan(p)
}

// saveVerdict applies verdict to the revision that it refers to, if the plan id has one.
func (s *Service) saveVerdict(id string, verdict event.ApprovalSettled) error {
	return s.updatePlan(id, func(p *plan) {
		index := slices.IndexFunc(p.Revisions, func(r revision) bool { return r.ApprovalID == verdict.ID })
		if index < 0 {
			return
		}
		switch r := &p.Revisions[index]; {
		case verdict.Choice.Allows():
			r.State = accepted
		case verdict.Choice == event.Reject:
			r.State, r.Reason = rejected, verdict.Reason
		default:
			r.State, r.Reason = unanswered, cmp.Or(verdict.Reason, "nobody answered in time")
		}
	})
}

// watchRun implements task.Kind.Step: it ends the plan when its run ends. It cancels a run that calls tools after acceptance.
func (s *Service) watchRun(ctx context.Context, stored store.Task) error {
	mustStop := false
	for runEvent, err := range s.GetAgent().Watch(ctx, stored.RunID) {
		switch fact := runEvent.Fact.(type) {
		case event.PlanAccepted:
			mustStop = true
		case event.UserSaid: // A user who steers the run still gets an answer.
			mustStop = mustStop && fact.SteeredBy == ""
		case event.ModelReplied:
			if mustStop && len(fact.Message.ToolCalls) > 0 {
				_, err = s.GetAgent().Cancel(ctx, stored.RunID)
			}
		}
		if err != nil && !errors.Is(err, channel.ErrNotFound) {
			return err
		}
	}
	return s.endPlan(stored.Task)
}

// endPlan does not end a plan that a run later than header.RunID has revised.
func (s *Service) endPlan(header event.Task) error {
	return s.updatePlan(header.ID, func(p *plan) {
		if p.RunID != header.RunID || !p.EndedAt.IsZero() {
			return
		}
		p.EndedAt = s.Now().UTC()
		if last := p.latest(); last.State == proposed {
			last.State, last.Reason = unanswered, "its run ended first"
		}
	})
}

// cancelPlan cancels the run that is writing the plan and the run that is queued to execute it.
func (s *Service) cancelPlan(ctx context.Context, stored store.Task) error {
	if err := s.runner.CancelRunAndSuccessor(ctx, stored.RunID); err != nil {
		return err
	}
	return s.endPlan(stored.Task)
}

// getPlanReport returns the latest document as Text, and all revisions as Detail.
func getPlanReport(stored store.Task) (event.TaskReport, error) {
	p, err := task.Decode[plan](stored)
	if err != nil {
		return event.TaskReport{}, err
	}
	return event.TaskReport{Task: stored.Task, Text: p.latest().Document, Detail: stored.Record}, nil
}
