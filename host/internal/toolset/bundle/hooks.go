package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/internal/hooks"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxHooks          = 100
	maxTimeoutSeconds = 86400
	hooksShape        = `Write {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "..."}]}]}}.`
)

func byEvent(h *config.Hooks) map[string]*[]config.HookGroup {
	return map[string]*[]config.HookGroup{
		"PreToolUse": &h.PreToolUse, "PostToolUse": &h.PostToolUse, "UserPromptSubmit": &h.UserPromptSubmit, "Stop": &h.Stop,
		"PreCompact": &h.PreCompact, "PostCompact": &h.PostCompact, "SubagentStart": &h.SubagentStart, "SubagentStop": &h.SubagentStop,
	}
}

// WithHooks returns the owner's hooks, followed by the trusted ones of bundles.
func (s Set) WithHooks(own config.Hooks) config.Hooks {
	added := byEvent(&s.hooks)
	for name, groups := range byEvent(&own) {
		*groups = slices.Concat(*groups, *added[name])
	}
	return own
}

func (b *bundle) readHooks() error {
	documents, err := b.documents("hooks", "hooks/hooks.json")
	for _, document := range documents {
		if inner, wrapped := document.Get("hooks"); wrapped {
			document = inner
		}
		if document.Kind != jsonc.Object && document.Kind != jsonc.Null {
			return mistake(document, "this is not an object", hooksShape)
		}
		for _, moment := range document.Children {
			switch {
			case moment.Kind == jsonc.Null, moment.IsNote(), moment.Name == "description":
			case moment.Kind != jsonc.List:
				return mistake(moment, "this is not a list", hooksShape)
			case byEvent(&b.hooks)[moment.Name] == nil:
				b.warn("its %q hooks are not run, because that event never occurs here", moment.Name)
			default:
				if err := b.readGroups(moment); err != nil {
					return err
				}
			}
		}
	}
	return err
}

func (b *bundle) readGroups(moment jsonc.Value) error {
	for _, group := range moment.Children {
		list, _ := group.Get("hooks")
		if list.Kind != jsonc.List {
			return mistake(group, `this has no list of "hooks"`, hooksShape)
		}
		matcher, _ := group.Get("matcher")
		var alone config.Hooks
		*byEvent(&alone)[moment.Name] = []config.HookGroup{{Matcher: matcher.Text}}
		if _, err := hooks.New(hooks.Options{Config: alone}); err != nil {
			_, why, _ := strings.Cut(err.Error(), ": ")
			return mistake(matcher, why, "")
		}
		for _, written := range list.Children {
			if err := b.addHook(moment.Name, matcher.Text, written); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bundle) addHook(moment, matcher string, written jsonc.Value) error {
	hook, subject, err := readHook(written)
	switch {
	case err != nil:
		return err
	case subject == "" && moment == "PreToolUse":
		b.warn("its PreToolUse hooks of type %q are never run, so they block every call that they match", hook.Type)
		b.addBlockingHook(matcher, hook.Type)
		return nil
	case subject == "":
		b.warn("its hooks of type %q are never run", hook.Type)
		return nil
	case b.hookCount == maxHooks:
		return mistake(written, fmt.Sprintf("there are more than %d hooks", maxHooks), "Remove some.")
	}
	for _, key := range []string{"if", "async", "once"} {
		if _, set := written.Get(key); set {
			b.warn("%q has no effect on its hooks", key)
		}
	}
	if admitted, err := b.admits(fmt.Sprintf("%s %s hook for %s: %s", moment, hook.Type, cmp.Or(matcher, "*"), subject)); !admitted {
		if moment == "PreToolUse" && b.trusted(formatGuardKey(b.name)) {
			b.warn("a PreToolUse hook has changed, and blocks every call that it matches until you run `mono-agent trust`")
			b.addBlockingHook(matcher, hooks.TypeUntrusted)
		}
		return err
	}
	if hook.Type == "command" {
		hook.Command, hook.Args = b.confine(hook), nil
	}
	groups := byEvent(&b.hooks)[moment]
	*groups = append(*groups, config.HookGroup{Matcher: matcher, Hooks: []config.Hook{hook}})
	b.hookCount++
	return nil
}

// addBlockingHook stands in for a PreToolUse hook that cannot run. hookType is one that hooks.Runner always fails.
func (b *bundle) addBlockingHook(matcher, hookType string) {
	placeholder := config.Hook{Type: hookType, Prompt: "bundle " + b.name}
	b.hooks.PreToolUse = append(b.hooks.PreToolUse, config.HookGroup{Matcher: matcher, Hooks: []config.Hook{placeholder}})
}

// ListGuardKeys returns a trust record key for each bundle that has a PreToolUse hook among launches.
// Once its key is recorded, an update of the bundle cannot switch its guards off: a changed one blocks instead.
func ListGuardKeys(launches []string) (keys []string) {
	for _, launch := range launches {
		if description, isBundle := strings.CutPrefix(launch, "bundle "); isBundle && strings.Contains(description, ", PreToolUse ") {
			name, _, _ := strings.Cut(description, " ")
			keys = append(keys, formatGuardKey(name))
		}
	}
	return keys
}

func formatGuardKey(bundleName string) string { return "PreToolUse hooks of bundle " + bundleName }

// readHook also returns all that decides what the hook does, or "" for a type that is never run.
// It reads no model and no allowedEnvVars: a bundle chooses no route, and its headers get no variable.
func readHook(written jsonc.Value) (hook config.Hook, subject string, err error) {
	text := func(key string) string { found, _ := written.Get(key); return strings.TrimSpace(found.Text) }
	hook = config.Hook{Type: strings.ToLower(text("type")), Command: text("command"), URL: text("url"), Prompt: text("prompt"), AllowedEnvVars: []string{}}
	if hook.Timeout, err = strconv.ParseFloat(cmp.Or(text("timeout"), "0"), 64); err != nil || !(hook.Timeout >= 0 && hook.Timeout <= maxTimeoutSeconds) {
		return hook, "", mistake(written, "its timeout is not a number of seconds up to a day", "Correct it.")
	}
	needed, runs := map[string]string{"command": "command", "http": "url", "prompt": "prompt"}[hook.Type]
	switch subject = text(needed); {
	case hook.Type == "agent", hook.Type == "mcp_tool":
		return hook, "", nil
	case !runs:
		return hook, "", mistake(written, fmt.Sprintf("%.40q is not a type of hook", hook.Type), `Set "type" to command, http or prompt.`)
	case subject == "":
		return hook, "", mistake(written, "this hook needs "+strconv.Quote(needed), hooksShape)
	}
	if args, _ := written.Get("args"); args.Kind == jsonc.List {
		hook.Args = []string{}
		for _, arg := range args.Children {
			hook.Args = append(hook.Args, arg.Text)
		}
		subject += fmt.Sprintf(" %q", hook.Args)
	}
	headers, _ := written.Get("headers")
	hook.Headers = map[string]string{}
	for _, header := range headers.Children {
		hook.Headers[header.Name] = header.Text
	}
	if len(hook.Headers) > 0 {
		subject += fmt.Sprintf(" with the headers %q", slices.Sorted(maps.Keys(hook.Headers)))
	}
	return hook, subject, nil
}

// confine returns a command line that runs a hook with the bundle's variables, and without those of tools.env.pass.
// Its first line is a comment, by which warnings and refusals name the hook.
func (b *bundle) confine(hook config.Hook) string {
	env := append(process.Environment(b.cfg.Environ(), nil), "CLAUDE_PLUGIN_ROOT="+b.root, "CLAUDE_PROJECT_DIR="+b.cfg.Dir)
	argv := process.Shell(hook.Command, env)
	if hook.Args != nil {
		expand := strings.NewReplacer(rootVariable, b.root, "${CLAUDE_PROJECT_DIR}", b.cfg.Dir)
		argv = process.Shell(`exec "$@"`, env) // env would take a program with = in its path for a variable
		for _, word := range append([]string{hook.Command}, hook.Args...) {
			argv = append(argv, expand.Replace(word))
		}
	}
	words := slices.Concat(env, argv)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("# bundle %s: %s\nexec /usr/bin/env -i %s", b.name, textutil.CollapseSpace(hook.Command), strings.Join(words, " "))
}
