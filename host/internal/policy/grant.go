package policy

import (
	"path"
	"slices"
	"strings"
)

// GrantFor returns the rules to store when a call is approved for longer than once. It returns none if no grant
// would spare the question, as under an ask rule or inside .git: offer only "once" then.
func (p *Policy) GrantFor(action Action) []Rule {
	c, err := p.read(action)
	if err != nil || action.Opaque {
		return nil
	}
	var rules []Rule
	for _, text := range p.hear(c, nil).grantTexts() {
		if rule, err := ParseRule(text); err == nil {
			rules = append(rules, rule)
		}
	}
	if p.Decide(action, rules).Verdict != Allow {
		return nil
	}
	return rules
}

func (h hearing) grantTexts() []string {
	switch {
	case h.external():
		return []string{slices.MaxFunc(h.OtherNames, func(a, b string) int { return len(a) - len(b) })}
	case h.script != nil:
		var texts []string
		for _, scope := range h.commandScopes() {
			texts = append(texts, h.Tool+"("+scope+")")
		}
		return texts
	case h.fetches:
		return []string{"WebFetch(" + domainPrefix + h.host + ")"}
	case h.file == nil:
		return []string{h.Tool}
	case h.onlyReads(), h.inGitFolder(h.file):
		return nil
	}
	return []string{"Edit(" + h.editScope() + ")"}
}

// editScope is the file's folder, unless that is the whole workspace or lies outside it.
func (h hearing) editScope() string {
	name, inside := below(h.spell(""), h.file.resolved)
	folder := path.Dir(name)
	switch {
	case !inside:
		return escapeGlob(h.file.resolved)
	case folder == ".":
		return "./" + escapeGlob(name)
	case !madeOf(folder[:1], alphanumeric):
		folder = "./" + folder
	}
	return escapeGlob(folder) + "/**"
}

func escapeGlob(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if strings.ContainsRune(globCharacters, r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// commandScopes gives each command that needs one a prefix. If one has none, the grant is for this text alone.
func (h hearing) commandScopes() (scopes []string) {
	exact := []string{exactPrefix + trimBlanks(h.script.text)}
	if !h.script.plain {
		return exact
	}
	for _, c := range h.changers() {
		if _, allowed := h.ruleFor(c); allowed {
			continue
		}
		scope, safe := safePrefix(c.words)
		if !safe {
			if scope = commandLine(c.words); len(h.script.commands) > 1 || c.fed() || !allLiteral(c.words) || !spellsOut(scope, c.words) {
				return exact
			}
		}
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// spellsOut reports whether a rule would read a scope as these words, and not as a keyword or an exact text.
func spellsOut(scope string, words []string) bool {
	rule, err := ParseRule("Bash(" + scope + ")")
	return err == nil && slices.Equal(rule.command, words)
}

// safePrefix knows the commands whose further arguments do more of the same. Those with an option that runs a
// program, such as git fetch --upload-pack or go test -exec, are left out.
func safePrefix(words []string) (string, bool) {
	for prefix := range strings.SplitSeq("git add,git commit,git status,git switch,mkdir,"+
		"gh issue list,gh issue view,gh pr checks,gh pr diff,gh pr list,gh pr view,gh run list,gh run view,docker ps,docker images", ",") {
		if start := strings.Fields(prefix); len(words) >= len(start) && slices.Equal(words[:len(start)], start) {
			return prefix + " *", true
		}
	}
	return "", false
}
