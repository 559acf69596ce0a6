// Package goal pursues an objective over turns, until checks that the model does not control say that it is reached.
package goal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// Kind is the kind of a goal's task, and the Source of its turns.
const Kind = "goal"

const (
	maxObjectiveBytes = 16 << 10
	maxCheckBytes     = 4 << 10
	maxChecks         = 8
	maxActive         = 64
)

// Options are the services of the current config that a goal's checks use.
type Options struct {
	// GetWorkspace returns the paths that permission rules are resolved against.
	GetWorkspace func() policy.Paths
	// RunScript runs script as Bash would for origin.
	RunScript func(ctx context.Context, origin event.Request, script string) (process.Result, error)
	// CompletePrompt calls the model within the budget, and returns the facts that record its usage.
	CompletePrompt func(ctx context.Context, purpose, system, text string) (string, []event.Fact, error)
}

// Service runs an agent's goals.
type Service struct {
	task.Dependencies
	Options
	runner *task.Runner

	// mu serializes starting and ending goals.
	mu sync.Mutex
	// suspendedGoals maps a conversation ID to the ID of a goal that a local host has not resumed.
	suspendedGoals sync.Map
}

// NewService registers the goal kind with runner.
func NewService(runner *task.Runner, options Options) *Service {
	s := &Service{Dependencies: runner.Dependencies, Options: options, runner: runner}
	runner.Register(task.Kind{Name: Kind, Step: s.runStep, Resume: s.resumeGoal, Cancel: s.cancelGoal, Report: getReport})
	return s
}

// StartGoal implements client.StartGoal.
func (s *Service) StartGoal(ctx context.Context, definition client.Goal) (event.Task, error) {
	g, err := s.newGoal(definition)
	if err != nil {
		return event.Task{}, fmt.Errorf("%w: %w", channel.ErrInvalid, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if existing, err := s.Ledger.Task(g.ID); !errors.Is(err, store.ErrNotFound) {
		s.launchSuspendedGoal(existing.ConversationID)
		return existing.Task, err
	}
	if err := s.checkCapacity(g.ConversationID); err != nil {
		return event.Task{}, err
	}
	// The first turn is the user's own message, so hooks, skills and memory treat it as one.
	req := definition.Request
	req.Source, req.DedupeKey, req.Steer = Kind, g.ID+"/1", false
	req.Background = strings.TrimSpace(req.Background + "\n" + g.briefing())
	run, err := s.GetAgent().Submit(ctx, req)
	if err != nil {
		return event.Task{}, err
	}
	g.RunID = run.ID
	if err := s.saveTurn(g, run.ID); err != nil {
		_, _ = s.GetAgent().Cancel(ctx, run.ID) // The storage error is the one to report.
		return event.Task{}, fmt.Errorf("%w: %w", channel.ErrStorage, err)
	}
	s.runner.Launch(g.ID)
	return g.Task, nil
}

func (s *Service) newGoal(definition client.Goal) (*goal, error) {
	req, limits := definition.Request, s.GetConfig().Work.Goals
	switch {
	case strings.TrimSpace(req.Text) == "" || req.Compact:
		return nil, errors.New("a goal needs an objective")
	case len(req.Text) > maxObjectiveBytes || len(definition.Judge) > maxObjectiveBytes:
		return nil, fmt.Errorf("an objective and a judge's criteria have at most %d bytes each; put long text in a file that the agent can read", maxObjectiveBytes)
	case req.Channel == event.SelfConfig:
		return nil, errors.New("the SELF-CONFIG conversation cannot have a goal")
	case len(definition.Checks) > maxChecks:
		return nil, fmt.Errorf("a goal has at most %d commands as checks; join some with &&", maxChecks)
	case definition.MaxTurns < 0 || definition.MaxTokens < 0:
		return nil, errors.New("a goal's limits cannot be negative")
	case definition.MaxTurns > limits.MaxTurns:
		return nil, fmt.Errorf("a goal has at most %d turns; raise work.goals.maxTurns for more", limits.MaxTurns)
	case limits.MaxTokens > 0 && definition.MaxTokens > limits.MaxTokens:
		return nil, fmt.Errorf("a goal has at most %d tokens; raise work.goals.maxTokens for more", limits.MaxTokens)
	}
	for _, command := range definition.Checks {
		if err := s.validateCheck(req, command); err != nil {
			return nil, err
		}
	}
	digest := sha256.Sum256([]byte(req.Channel + "\n" + req.Source + "\n" + cmp.Or(req.DedupeKey, req.ID, uuid.New().String())))
	g := &goal{
		Origin: task.NewOrigin(req), Objective: s.Redactor.Text(req.Text), Commands: definition.Checks, Criteria: s.Redactor.Text(strings.TrimSpace(definition.Judge)),
		MaxTurns: cmp.Or(definition.MaxTurns, limits.MaxTurns), MaxTokens: cmp.Or(definition.MaxTokens, limits.MaxTokens),
	}
	if len(g.Commands) == 0 {
		g.Criteria = cmp.Or(g.Criteria, g.Objective)
	}
	g.Task = event.Task{ID: fmt.Sprintf("%s-%x", Kind, digest[:6]), Kind: Kind, Title: textutil.TruncateLine(g.Objective, 200), ConversationID: req.ConversationID, CreatedAt: s.Now().UTC()}
	return g, nil
}

func (s *Service) validateCheck(req event.Request, command string) error {
	switch {
	case strings.TrimSpace(command) == "" || len(command) > maxCheckBytes || strings.ContainsRune(command, 0):
		return fmt.Errorf("a check is a shell command of at most %d bytes", maxCheckBytes)
	case s.Redactor.Text(command) != command:
		return errors.New("a check holds one of the agent's secrets; have it read that from a variable in tools.env.pass")
	}
	if err := s.authorizeCheck(req, command); err != nil {
		return fmt.Errorf("the check %q cannot be run: %w", textutil.TruncateLine(command, 100), err)
	}
	return nil
}

// authorizeCheck applies the deny rules and plan mode to command. It needs no approval, because the user wrote it.
func (s *Service) authorizeCheck(req event.Request, command string) error {
	cfg := s.GetConfig()
	switch {
	case req.Group:
		return errors.New("in a group, a goal can have only a judge")
	case req.From != nil && !policy.Offered(cfg.Tools.AllowedTools, cfg.Tools.DisallowedTools, "Bash", false):
		return errors.New("this agent does not offer Bash, so in a chat a goal can have only a judge")
	}
	mode := policy.BypassPermissions
	if task.IsPlanMode(cfg, req) {
		mode = policy.Plan
	}
	denyPolicy, err := policy.New(policy.Options{Mode: mode, Deny: cfg.Permissions.Deny, Paths: s.GetWorkspace()})
	if err != nil {
		return err
	}
	arguments, _ := json.Marshal(map[string]string{"command": command}) // Strings always encode.
	if decision := denyPolicy.Decide(policy.Action{Tool: "Bash", Effect: tool.Execute, Arguments: arguments}, nil); decision.Verdict != policy.Allow {
		return errors.New(decision.Reason)
	}
	return nil
}

func (s *Service) checkCapacity(conversationID string) error {
	activeGoals, err := s.Ledger.Tasks(store.TaskFilter{Kind: Kind, Active: true})
	for _, other := range activeGoals {
		if other.ConversationID == conversationID {
			return fmt.Errorf("%w with the goal %q (%s); wait for it to end, or cancel it", channel.ErrBusy, other.Title, other.ID)
		}
	}
	if len(activeGoals) >= maxActive {
		return fmt.Errorf("%w: %d goals are being pursued; wait for one to end, or cancel it", channel.ErrQueueFull, len(activeGoals))
	}
	return err
}

// resumeGoal suspends the goal on a local host, which continues it, like a run, only once its conversation is used.
func (s *Service) resumeGoal(stored store.Task) {
	if s.IsLocal {
		s.suspendedGoals.Store(stored.ConversationID, stored.ID)
	} else {
		s.runner.Launch(stored.ID)
	}
}

// HandleCommit launches a suspended goal when a run of its conversation finishes. It does not block.
func (s *Service) HandleCommit(committed event.Event) {
	if _, isFinished := committed.Fact.(event.Finished); isFinished {
		s.launchSuspendedGoal(committed.ConversationID)
	}
}

func (s *Service) launchSuspendedGoal(conversationID string) {
	if id, isSuspended := s.suspendedGoals.LoadAndDelete(conversationID); isSuspended {
		s.runner.Launch(id.(string))
	}
}
