package selfconfig

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/config"
)

const startingConfig = `{
  "agent": {"name": "Fern"}, // kept
  "runtime": {"model": "demo:tour", "effort": "low", "permissionMode": "acceptEdits", "session": {"rollover": "none"}},
  "tools": {"allowedTools": ["Read", "Bash"], "disallowedTools": ["Exec"]},
  "permissions": {"mode": "default", "allow": ["Read"], "ask": ["Bash"], "deny": ["Write"]},
  "budget": {"dailyTokens": 50},
  "sandbox": {"network": {"mode": "none"}},
  "webhook": {"port": 9}
}`

var (
	paths = strings.Fields(`/agent /agent/name /agent.name /runtime /runtime/model /runtime/effort /runtime/maxTurns /runtime/workspace
		/runtime/permissionMode /runtime/session /runtime/session/rollover /tools /tools/allowedTools /tools/allowedTools/0 /tools/allowedTools/-
		/tools/disallowedTools /tools/disallowedTools/0 /tools/disallowedTools/- /tools/env /permissions /permissions/mode /permissions/allow
		/permissions/allow/- /permissions/ask /permissions/ask/0 /permissions/deny /permissions/deny/0 /permissions/deny/- /budget
		/budget/dailyTokens /budget/runTokens /sandbox /sandbox/network /webhook /webhook/port /memory /future`)
	values = strings.Fields(`{} [] 0 9 60 "" "low" "daily" "plan" "bypassPermissions" "Read" "Grep" "*" ["*"] ["Read"] ["Bash","Write"]
		{"name":"Moss"} {"mode":"plan"} {"dailyTokens":9} {"model":"demo:tour"} {"pass":["KEY"]}`)
	// mayDiffer is written apart from the code's own list, so that the two check each other.
	mayDiffer = strings.Fields(`agent.name runtime.effort runtime.maxTurns runtime.session.rollover tools.allowedTools tools.disallowedTools
		permissions.mode permissions.allow permissions.ask permissions.deny budget.dailyTokens budget.runTokens`)
)

func drawPatch(t *rapid.T) json.RawMessage {
	operations := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) map[string]any {
		return map[string]any{
			"op":    rapid.SampledFrom([]string{"add", "replace", "remove", "move", "copy"}).Draw(t, "op"),
			"path":  rapid.SampledFrom(paths).Draw(t, "path"),
			"from":  rapid.SampledFrom(paths).Draw(t, "from"),
			"value": json.RawMessage(rapid.SampledFrom(values).Draw(t, "value")),
		}
	}), 1, 2).Draw(t, "operations")
	patch, _ := json.Marshal(operations)
	return patch
}

func TestNoPatchChangesAnythingOutsideTheAllowListOrLoosensAnything(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	load := func(content []byte) *config.Config {
		if err := os.WriteFile(filepath.Join(dir, config.FileName), content, 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(config.Options{Path: dir})
		if err != nil {
			t.Fatalf("%v in %s", err, content)
		}
		return cfg
	}
	before, accepted := load([]byte(startingConfig)), 0
	history, err := confighistory.Open(before.Options())
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		d, err := newDraft(before, history, arguments{Rationale: "x", Patch: drawPatch(t)})
		if err != nil {
			return
		}
		accepted++
		after := load(d.change.After.Config)
		load([]byte(startingConfig))
		was, is := before.Settings(), after.Settings()
		for i := range max(len(was), len(is)) {
			if was[i].Key != is[i].Key || (!reflect.DeepEqual(was[i].Value, is[i].Value) && !slices.Contains(mayDiffer, was[i].Key)) {
				t.Fatalf("%v became %v", was[i], is[i])
			}
		}
		if loosened(after) {
			t.Fatalf("this is looser: %s", d.change.After.Config)
		}
	})
	if accepted < 30 {
		t.Errorf("only %d patches were accepted, which shows too little", accepted)
	}
}

func loosened(cfg *config.Config) bool {
	other := func(list []string, known ...string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return !slices.Contains(known, item) })
	}
	rules := cfg.Permissions
	return other(cfg.Tools.AllowedTools, "Read", "Bash") || !slices.Contains(cfg.Tools.DisallowedTools, "Exec") ||
		other([]string{rules.Mode}, "default", "plan") || other(rules.Allow, "Read") || !slices.Contains(rules.Deny, "Write") ||
		!slices.Contains(slices.Concat(rules.Ask, rules.Deny), "Bash") || cfg.Budget.DailyTokens == 0 || cfg.Budget.DailyTokens > 50
}
