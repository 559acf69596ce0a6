// Package policy decides whether a tool call may run. It looks at the disk only through Paths.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Mode says what happens to a call that no rule matches.
type Mode string

// The five modes, spelled as in permissions.mode.
const (
	Plan              Mode = "plan"
	Default           Mode = "default"
	AcceptEdits       Mode = "acceptEdits"
	Auto              Mode = "auto"
	BypassPermissions Mode = "bypassPermissions"
)

func (m Mode) check() error {
	if !slices.Contains([]Mode{Plan, Default, AcceptEdits, Auto, BypassPermissions}, m) {
		return fmt.Errorf("%q is not a permission mode; use plan, default, acceptEdits, auto or bypassPermissions", m)
	}
	return nil
}

// Verdict is what happens to a call. A greater one is stricter, and the zero value is none of them.
type Verdict int

// The verdicts. Classify leaves the call to the classifier model.
const (
	Allow Verdict = iota + 1
	Classify
	Ask
	Deny
)

func (v Verdict) String() string {
	return [...]string{"undecided", "allow", "classify", "ask", "deny"}[v]
}

// Decision is a verdict and its reason.
type Decision struct {
	Verdict Verdict
	// Reason is a clause in plain words, such as "the deny rule Bash(rm *) matches". It may quote the call.
	Reason string
}

// Action is a call to be decided.
type Action struct {
	Tool string
	// OtherNames is mcp__server and mcp__server__tool for an external MCP tool, and empty for any other.
	OtherNames []string
	Effect     tool.Effect
	Arguments  json.RawMessage
	// Opaque says that the arguments do not tell what the call does, as with some of an outside agent's.
	// Every deny and ask rule for the tool might then match, and only a rule for the whole tool allows it.
	Opaque bool
}

func (a Action) external() bool { return len(a.OtherNames) > 0 }

// Paths is what *workspace.Workspace knows about the disk.
type Paths interface {
	Resolve(path string) (string, error)
	Readable(path string) (string, error)
	Writable(path string) (string, error)
	Exists(path string) bool
	Survey(top string, visit func(workspace.Sighting) (enter bool)) error
}

// Options is the permissions block and the workspace that its paths start from.
type Options struct {
	Mode             Mode
	Allow, Ask, Deny []string
	Paths            Paths
}

// Policy never changes, and is safe for concurrent use.
type Policy struct {
	// modes and lists all apply: the strictest wins.
	modes            []Mode
	lists            []Lists
	allow, ask, deny []Rule
	paths            Paths
}

// New reports every bad rule at once, a line each. It does not use Paths yet.
func New(options Options) (*Policy, error) {
	problems := []error{options.Mode.check()}
	parse := func(list string, texts []string) (rules []Rule) {
		for i, text := range texts {
			rule, err := ParseRule(text)
			if err != nil {
				problems = append(problems, fmt.Errorf("permissions.%s[%d]: %w", list, i, err))
			}
			rules = append(rules, rule)
		}
		return rules
	}
	p := &Policy{
		modes: []Mode{options.Mode},
		allow: parse("allow", options.Allow),
		ask:   parse("ask", options.Ask),
		deny:  parse("deny", options.Deny),
		paths: options.Paths,
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return p, nil
}

// Lists is a pair of tool lists, as Offered reads them.
type Lists struct{ Allowed, Denied []string }

// Limit is what a request, a channel or a subagent asks for. Each part is optional.
type Limit struct {
	Mode  Mode
	Tools *Lists
}

// Narrow returns a policy that decides each call under both p and the limit, and keeps the stricter verdict.
// The rules stay. It fails only on an unknown mode.
func (p *Policy) Narrow(limit Limit) (*Policy, error) {
	narrowed := *p
	if limit.Mode != "" {
		if err := limit.Mode.check(); err != nil {
			return nil, err
		}
		narrowed.modes = append(slices.Clip(p.modes), limit.Mode)
	}
	if limit.Tools != nil {
		narrowed.lists = append(slices.Clip(p.lists), Lists{slices.Clone(limit.Tools.Allowed), slices.Clone(limit.Tools.Denied)})
	}
	return &narrowed, nil
}

// Offers reports whether a tool passes all the lists given to Narrow. Decide denies one that does not.
func (p *Policy) Offers(name string, otherNames ...string) bool {
	return !slices.ContainsFunc(p.lists, func(l Lists) bool {
		return !Offered(l.Allowed, l.Denied, name, len(otherNames) > 0, otherNames...)
	})
}
