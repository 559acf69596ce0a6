package health

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxRefusalCount = 10
	maxRuleBytes    = 300
	rulesNoteName   = "allowRules"
)

// refusal is the first call of a source that was refused because permissions.mode is unset.
type refusal struct {
	Tool string `json:"tool"`
	// RunID has the note rulesNoteName, with the rules that would allow the call, if they are short.
	// They quote the call's arguments, so they must be erased with the run.
	RunID string `json:"runId"`
	// AllowDigest discards the record when permissions.allow changes.
	AllowDigest string `json:"allowDigest"`
}

// RecordRefusal records that the permission mode refused a call of toolName in req, with nobody to approve it.
// It ignores a config that states its mode, and `ask`, whose caller reads the refusal.
func (m *Monitor) RecordRefusal(req event.Request, toolName string, rules []string) {
	cfg := m.Config()
	if cfg.IsSet("permissions.mode") || cfg.InCode() || req.Channel == "ask" {
		return
	}
	source := textutil.Head(strings.TrimSpace(req.Channel+" "+req.Source), 100)
	if !canAddRefusal(m.pruneRefusals(cfg), source) {
		return
	}
	ruleText := strings.Join(rules, "")
	if len(ruleText) <= maxRuleBytes && !strings.Contains(ruleText, "`") && m.Redactor.Text(ruleText) == ruleText {
		_ = m.Ledger.SetNote(store.GetRunNoteKey(req.ID, rulesNoteName), rules) // without it, Fix offers only the modes
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if canAddRefusal(m.state.Refusals, source) {
		m.state.Refusals[source] = refusal{Tool: toolName, RunID: req.ID, AllowDigest: computeDigest(cfg.Permissions.Allow...)}
		m.isDirty = true
		m.RequestCheck()
	}
}

func canAddRefusal(records map[string]refusal, source string) bool {
	_, exists := records[source]
	return !exists && len(records) < maxRefusalCount
}

// pruneRefusals deletes the records that cfg has resolved, and returns a copy of the others.
func (m *Monitor) pruneRefusals(cfg *config.Config) map[string]refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := len(m.state.Refusals)
	maps.DeleteFunc(m.state.Refusals, func(_ string, record refusal) bool {
		return cfg.IsSet("permissions.mode") || record.AllowDigest != computeDigest(cfg.Permissions.Allow...)
	})
	m.isDirty = m.isDirty || len(m.state.Refusals) != count
	return maps.Clone(m.state.Refusals)
}

func (m *Monitor) checkRefusals(cfg *config.Config) (problems []problem) {
	records := m.pruneRefusals(cfg)
	for _, source := range slices.Sorted(maps.Keys(records)) {
		record := records[source]
		var rules []string
		_, _ = m.Ledger.Note(store.GetRunNoteKey(record.RunID, rulesNoteName), &rules) // checkDatabase reports an error
		problems = append(problems, problem{key: client.ProblemPermission + "/" + source, quotedRunID: record.RunID,
			Kind: client.ProblemPermission, Summary: "call refused",
			Cause: fmt.Sprintf("a run of %s was refused %s: permissions.mode is not set, so the call needs approval, and nobody was there to ask", source, record.Tool),
			Fix:   describePermissionFix(cfg, rules)})
	}
	return problems
}

// describePermissionFix gives config lines that are valid as the first member of the object that it names.
func describePermissionFix(cfg *config.Config, rules []string) string {
	location, lineFormat := "after the first { of "+filepath.Base(cfg.Path), "`\"permissions\": {%s},`"
	if cfg.IsSet("permissions") {
		location, lineFormat = "to the permissions block of "+filepath.Base(cfg.Path), "`%s,`"
	}
	fix := fmt.Sprintf("Add one line %s, then run `mono-agent restart`.", location)
	if encoded, err := json.Marshal(slices.Concat(cfg.Permissions.Allow, rules)); err == nil && len(rules) > 0 {
		label := "To allow this call"
		if cfg.IsSet("permissions.allow") {
			label += ", replace the allow line"
		}
		fix += "\n" + label + ": " + fmt.Sprintf(lineFormat, `"allow": `+string(encoded))
	}
	fix += "\nTo allow every call: " + fmt.Sprintf(lineFormat, `"mode": "bypassPermissions"`)
	return fix + "\nTo keep refusing: " + fmt.Sprintf(lineFormat, `"mode": "default"`)
}
