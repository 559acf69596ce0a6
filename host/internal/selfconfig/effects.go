package selfconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/executor"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/tools/readskill"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const recentRuns = 50

// pastRun is a recent run, with what its model said and what its tools gave back.
type pastRun struct {
	event.Run
	replies []event.Event
	calls   []playback.Call
}

func (e *Editor) recent() ([]pastRun, error) {
	runs, err := e.Ledger.Runs(store.RunFilter{ExceptChannels: []string{event.SelfConfig, event.MemoryChannel, event.Subagent, "fork", "goal"}, Limit: recentRuns})
	if err != nil {
		return nil, err
	}
	past := make([]pastRun, len(runs))
	for i, run := range runs {
		events, err := e.Ledger.Events(store.EventFilter{RunID: run.ID})
		if err != nil {
			return nil, err
		}
		past[i] = fold(run, events)
	}
	return past, nil
}

func fold(run event.Run, events []event.Event) pastRun {
	refused := func(call playback.Call) bool { return call.Result.Outcome == event.ToolRefused }
	past := pastRun{Run: run, calls: slices.DeleteFunc(playback.Calls(events), refused)}
	for _, one := range events {
		switch fact := one.Fact.(type) {
		case event.ModelReplied:
			past.replies = append(past.replies, one)
		case event.Finished:
			past.Text = fact.Text
		}
	}
	return past
}

// assess works out what a draft would do, from the ledger and not from the model's word.
func (e *Editor) assess(d *draft) error {
	box, runner := e.Live()
	past, err := e.recent()
	if err != nil {
		return err
	}
	today, err := runner.GetSpendToday()
	if err != nil {
		return err
	}
	effects := slices.Concat(d.toolEffects(box, past), d.limitEffects(box.Config, past, today), d.environmentEffects(box.Config))
	was := promptTokens(box.Sources.Persona.System(box.Dir, box.Sources.Skills.Prompt()), specsOf(box.Tools().Tools))
	if is := promptTokens(d.prefix(box)); is != was {
		effects = append(effects, fmt.Sprintf("The prompt would go from about %d tokens to %d (%+d) on every request.", was, is, is-was))
	} else {
		effects = append(effects, "The prompt would stay the same size.")
	}
	d.proposal.Effects = effects
	for _, run := range past {
		if run.Status == event.Succeeded && run.Text != "" && len(d.rehearsable) < maxRehearsed && len(run.replies) <= maxRehearsedSteps && e.hasHistory(run) {
			d.rehearsable = append(d.rehearsable, run)
			d.proposal.RehearsalRuns++
			d.proposal.RehearsalCalls += run.stepsAllowed()
		}
	}
	return nil
}

func ofTheLast(some, all int) string {
	switch {
	case all > 1:
		return fmt.Sprintf("%d of the last %d runs", some, all)
	case some == 1:
		return "the only run so far"
	}
	return "no run so far"
}

func specsOf(tools []tool.Tool) (specs []tool.Spec) {
	for _, one := range tools {
		specs = append(specs, one.Spec())
	}
	return specs
}

func promptTokens(system string, specs []tool.Spec) int {
	return prompt.Tokens(system) + prompt.ToolTokens(specs)
}

// prefix is what a model would be sent. A proposal can only take tools away, apart from the one that reads skills.
func (d *draft) prefix(box *toolset.Toolbox) (system string, specs []tool.Spec) {
	tools := slices.DeleteFunc(slices.Clone(box.Tools().Tools), func(one tool.Tool) bool { return one.Spec().Name == "ReadSkill" })
	if reader, needed := readskill.Tool(d.sources.Skills); needed {
		tools = append(tools, reader)
	}
	tools = slices.DeleteFunc(tools, func(one tool.Tool) bool { return !d.offers(one) })
	return d.sources.Persona.System(box.Dir, d.sources.Skills.Prompt()), specsOf(tools)
}

func (d *draft) offers(one tool.Tool) bool {
	aliases := executor.GetAliases(one)
	return policy.Offered(d.cfg.Tools.AllowedTools, d.cfg.Tools.DisallowedTools, one.Spec().Name, aliases != nil, aliases...)
}

// verdicts decides a call as things are, and as they would be. A tool that is gone already counts as denied in both.
func (d *draft) verdicts(box *toolset.Toolbox, call event.ToolCall) (was, is policy.Verdict) {
	target := box.Tools().Find(call.Name)
	if target == nil {
		return policy.Deny, policy.Deny
	}
	action := executor.NewAction(target, call)
	if was, is = box.Policy.Decide(action, nil).Verdict, policy.Deny; d.offers(target) {
		is = d.policy.Decide(action, nil).Verdict
	}
	return was, is
}

func (d *draft) toolEffects(box *toolset.Toolbox, past []pastRun) (effects []string) {
	verbs := map[policy.Verdict]string{policy.Deny: "blocked", policy.Ask: "asked before", policy.Classify: "had a model judge"}
	runs := map[string]int{}
	for _, run := range past {
		changes := map[string]bool{}
		for _, call := range run.calls {
			if was, is := d.verdicts(box, call.ToolCall); is > was {
				changes[verbs[is]+" "+call.Name] = true
			}
		}
		for change := range changes {
			runs[change]++
		}
	}
	for _, change := range slices.Sorted(maps.Keys(runs)) {
		effects = append(effects, fmt.Sprintf("It would have %s in %s.", change, ofTheLast(runs[change], len(past))))
	}
	if len(effects) == 0 && len(past) > 0 && (d.changes("tools") || d.changes("permissions")) {
		effects = append(effects, fmt.Sprintf("It would have affected a tool call in %s.", ofTheLast(0, len(past))))
	}
	return effects
}

func (d *draft) changes(block string) bool {
	return slices.ContainsFunc(d.proposal.Changes, func(change event.SettingChange) bool { return strings.HasPrefix(change.Key, block+".") })
}

func (d *draft) limitEffects(live *config.Config, past []pastRun, today store.Spend) (effects []string) {
	stopped := func(key string, was, is int, used func(pastRun) int) {
		if is == was || is == 0 || len(past) == 0 {
			return
		}
		over := len(slices.DeleteFunc(slices.Clone(past), func(run pastRun) bool { return used(run) <= is }))
		effects = append(effects, fmt.Sprintf("The new %s was passed in %s.", key, ofTheLast(over, len(past))))
	}
	budget := d.cfg.Budget
	stopped("runtime.maxTurns", live.Runtime.MaxTurns, d.cfg.Runtime.MaxTurns, func(run pastRun) int { return len(run.replies) })
	stopped("budget.runTokens", live.Budget.RunTokens, budget.RunTokens, func(run pastRun) int { return run.Usage.Tokens() })
	if budget.DailyTokens != live.Budget.DailyTokens || budget.DailyUSD != live.Budget.DailyUSD {
		effect := fmt.Sprintf("Today's use so far is %d tokens and $%.2f.", today.Tokens, today.CostUSD)
		if (budget.DailyTokens > 0 && today.Tokens >= budget.DailyTokens) || (budget.DailyUSD > 0 && today.CostUSD >= budget.DailyUSD) {
			effect += " That is over the new budget, so the agent would stop answering until midnight."
		}
		effects = append(effects, effect)
	}
	return effects
}

// environmentEffects names the changes that would not take hold, and the edits by hand that would come into force with them.
func (d *draft) environmentEffects(live *config.Config) (effects []string) {
	proposed := func(key string) bool {
		return slices.ContainsFunc(d.proposal.Changes, func(change event.SettingChange) bool { return change.Key == key })
	}
	running := map[string]string{}
	for _, setting := range live.Settings() {
		running[setting.Key] = fmt.Sprint(setting.Value)
	}
	for _, setting := range d.cfg.Settings() {
		switch {
		case proposed(setting.Key) && setting.Source == config.SourceEnv:
			effects = append(effects, fmt.Sprintf("%s would not change: %s overrides it.", setting.Key, setting.Origin))
		case !proposed(setting.Key) && setting.Source == config.SourceJSON && running[setting.Key] != fmt.Sprint(setting.Value):
			effects = append(effects, setting.Key+" was edited by hand, and would come into force too.")
		}
	}
	if old := live.DisplayName(); proposed("agent.name") && strings.Contains(d.sources.Persona.Identity, "# "+old+"\n") {
		effects = append(effects, "The identity file's heading would still say "+old+"; edit it there to change what the model is told.")
	}
	for _, inert := range d.cfg.Inert() {
		if proposed(inert.Key) || d.changes(inert.Key) {
			effects = append(effects, inert.Key+" "+inert.Message+".")
		}
	}
	return effects
}
