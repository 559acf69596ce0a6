package config

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
)

// InCode reports whether the config came from Options.Text, and so has no file.
func (c *Config) InCode() bool { return c.inCode }

// readText is for a config in code, whose problems have no file or line.
func (l *loader) readText(text string) {
	if l.cfg.text = text; len(text) > maxFileBytes {
		l.report(Problem{Message: "the config is larger than the limit of 1 MiB"})
	} else if root := l.parseJSON("", text, origin{}); root != nil {
		l.build(root)
		l.confine()
	}
}

// confine replaces the open defaults that existing folders rely on. A config in code gets only what it names.
func (l *loader) confine() {
	c := l.cfg
	if !c.IsSet("traceability.globalDiscovery") {
		c.Traceability.GlobalDiscovery = false
	}
	if c.IsSet("tools.allowedTools") {
		return
	}
	c.Tools.AllowedTools = []string{}
	for _, rule := range slices.Concat(c.Permissions.Allow, c.Permissions.Ask) {
		if name, _, _ := strings.Cut(strings.TrimSpace(rule), "("); !slices.Contains(c.Tools.AllowedTools, name) {
			c.Tools.AllowedTools = append(c.Tools.AllowedTools, name)
		}
	}
	if len(c.Tools.AllowedTools) == 0 { // MCP, skill and memory tools pass over the allow list
		c.Tools.DisallowedTools = []string{"*"}
	}
}

// addOwnModels refuses a model that no reference could reach.
func (l *loader) addOwnModels() {
	l.cfg.models = map[string]model.Model{}
	for _, ref := range slices.Sorted(maps.Keys(l.cfg.givenModels)) {
		_, _, m := splitRef(ref)
		switch modern := l.cfg.modernRef(ref); {
		case m != nil:
		case l.cfg.givenModels[ref] == nil:
			m = &mistake{"it is nil", "Give it a value, or remove it."}
		case modern != ref:
			m = &mistake{fmt.Sprintf("its name is an old spelling of %q", modern), "Give it another provider."}
		default:
			l.cfg.models[ref] = ownModel{l.cfg.givenModels[ref]}
			continue
		}
		l.report(Problem{Message: fmt.Sprintf("the program's model %q: %s", ref, m.message), Fix: m.fix})
	}
}

// ownModel holds a program's model to what the built-in ones promise, so that a bad call costs one step and not the conversation.
type ownModel struct{ model.Model }

func (o ownModel) Generate(ctx context.Context, req model.Request, stream func(event.Delta)) (model.Reply, error) {
	reply, err := o.Model.Generate(ctx, req, stream)
	reply.Message.ToolCalls = slices.Clone(reply.Message.ToolCalls)
	for i := range reply.Message.ToolCalls {
		call := &reply.Message.ToolCalls[i]
		var object map[string]json.RawMessage
		if json.Unmarshal(call.Arguments, &object) != nil || object == nil {
			call.Arguments, call.Malformed = json.RawMessage("{}"), call.Malformed+string(call.Arguments)
		}
	}
	return reply, err
}

func (o ownModel) ContextWindow(ctx context.Context) int {
	if sized, ok := o.Model.(model.Sized); ok {
		return sized.ContextWindow(ctx)
	}
	return 0
}
