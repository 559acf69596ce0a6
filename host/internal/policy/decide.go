package policy

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/tool"
)

// Decide judges a call by the tool lists, the deny rules, the protections, the ask rules, the allow rules and
// grants, and the mode, in that order. Plan mode refuses a change whatever allows it.
func (p *Policy) Decide(action Action, grants []Rule) Decision {
	if !p.Offers(action.Tool, action.OtherNames...) {
		return Decision{Deny, action.Tool + " is not among the tools offered here"}
	}
	c, err := p.read(action)
	if err != nil {
		return Decision{Deny, err.Error()}
	}
	denied, certainty := p.restriction(p.deny, c)
	if certainty == surely {
		return Decision{Deny, fmt.Sprintf("the deny rule %s matches", denied)}
	}
	if err := p.protection(c); err != nil {
		return Decision{Deny, err.Error()}
	}

	h := p.hear(c, grants)
	if asked, askCertainty := p.restriction(p.ask, c); askCertainty == surely {
		h.question = fmt.Sprintf("the ask rule %s matches", asked)
	} else if certainty == perhaps {
		h.question = fmt.Sprintf("the call cannot be fully known in advance, so the deny rule %s might match", denied)
	} else if askCertainty == perhaps {
		h.question = fmt.Sprintf("the call cannot be fully known in advance, so the ask rule %s might match", asked)
	}
	var strictest Decision
	for _, mode := range p.modes {
		if decision := h.under(mode); decision.Verdict > strictest.Verdict {
			strictest = decision
		}
	}
	return strictest
}

// certainty is how well a deny or ask rule fits a call.
type certainty int

const (
	never certainty = iota
	perhaps
	surely
)

func surelyIf(matches bool) certainty {
	if matches {
		return surely
	}
	return never
}

// restriction returns the deny or ask rule that fits best.
func (p *Policy) restriction(rules []Rule, c call) (found Rule, best certainty) {
	for _, rule := range rules {
		if fit := p.restricts(rule, c); fit > best {
			found, best = rule, fit
		}
	}
	return found, best
}

func (p *Policy) restricts(rule Rule, c call) certainty {
	if c.sends != nil && rule.tool == "Read" {
		return p.restricts(rule, c.reading())
	}
	// Changing a file shows the model its old text.
	reveals := rule.tool == "Read" && rule.path != "" && c.file != nil && p.paths.Exists(c.file.resolved)
	switch {
	case !rule.concerns(c.Action) && !reveals:
		return never
	case rule.wholeTool():
		return surely
	case c.file != nil:
		return surelyIf(p.guarded(rule.path).holdsFile(c.file))
	case c.script != nil:
		return c.script.mayRun(rule)
	case c.host == "":
		return perhaps
	}
	return surelyIf(underDomain(rule.domain, c.host))
}

// protection spares the owner a question about a call that the tool would refuse anyway.
func (p *Policy) protection(c call) (err error) {
	if c.sends != nil {
		return p.protection(c.reading())
	}
	if c.file == nil {
		return nil
	}
	if c.Effect == tool.Read {
		_, err = p.paths.Readable(c.file.given)
	} else {
		_, err = p.paths.Writable(c.file.given)
	}
	return err
}

// hearing is a call that nothing has refused yet.
type hearing struct {
	*Policy
	call
	// allowing holds the allow rules and grants that concern the tool.
	allowing []Rule
	// question is why the call needs approval in every mode, if it does.
	question string
	// changers returns the commands of a plain script that are not known to only read. It may walk folders.
	changers func() []command
}

func (p *Policy) hear(c call, grants []Rule) hearing {
	return hearing{
		Policy:   p,
		call:     c,
		allowing: slices.DeleteFunc(slices.Concat(p.allow, grants), func(rule Rule) bool { return !rule.concerns(c.Action) }),
		changers: sync.OnceValue(func() []command { return p.changersOf(c.script, c.workdir) }),
	}
}

func (h hearing) under(mode Mode) Decision {
	switch {
	case mode == Plan && !h.onlyReads():
		return Decision{Deny, "plan mode allows only reading, and this call could change something or reach a guarded path"}
	case h.question != "":
		return Decision{Ask, h.question}
	case mode == BypassPermissions:
		return Decision{Allow, "bypassPermissions mode allows whatever no rule stops"}
	case h.onlyReads() && !h.fetches: // A URL can carry data away.
		return Decision{Allow, "it only reads"}
	case !h.external() && (h.Tool == "JobStop" || h.Tool == "MonitorStop"):
		return Decision{Allow, "it only stops what this conversation started"}
	}
	inGit := h.file != nil && h.inGitFolder(h.file)
	if rule, ok := h.allowance(inGit); ok {
		return Decision{Allow, fmt.Sprintf("the rule %s allows it", rule)}
	}
	switch {
	case inGit:
		return Decision{Ask, "a change inside .git can make git run commands, so it needs approval"}
	case h.Effect == tool.Edit && !h.external() && (mode == AcceptEdits || mode == Auto):
		return Decision{Allow, fmt.Sprintf("%s mode allows edits", mode)}
	case mode == Auto:
		return Decision{Classify, "no rule allows it, so auto mode has a model judge it"}
	}
	return Decision{Ask, fmt.Sprintf("no rule allows it, so %s mode asks", mode)}
}

func (h hearing) onlyReads() bool {
	if h.script != nil {
		return h.script.plain && len(h.changers()) == 0
	}
	return h.Effect == tool.Read
}

// allowance returns a rule that admits the call. If several share the work, it returns the last.
func (h hearing) allowance(inGit bool) (Rule, bool) {
	for _, rule := range h.allowing {
		if h.admits(rule) && (!inGit || namesGitFolder(rule.path)) {
			return rule, true
		}
	}
	var last Rule
	if h.script == nil || !h.script.plain || !h.startsInside() {
		return last, false
	}
	for _, command := range h.changers() {
		var ok bool
		if last, ok = h.ruleFor(command); !ok {
			return last, false
		}
	}
	return last, true
}

func (h hearing) admits(rule Rule) bool {
	switch {
	case rule.wholeTool():
		return true
	case h.Opaque:
		return false
	case h.file != nil:
		return h.granted(rule.path).holds(h.file.resolved)
	case h.script != nil:
		return h.script.is(rule.exact) && h.startsInside()
	}
	return inDomain(rule.domain, h.host)
}

func (h hearing) ruleFor(c command) (Rule, bool) {
	for _, rule := range h.allowing {
		if rule.command.admits(c) {
			return rule, true
		}
	}
	return Rule{}, false
}

// startsInside matters because in another folder the same words run another Makefile, or remove other files.
func (h hearing) startsInside() bool {
	if h.workdir == "" {
		return true
	}
	_, err := h.paths.Readable(h.workdir)
	return err == nil
}
