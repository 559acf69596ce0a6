package evalrun

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// describe fills in what the run did.
func (t *trial) describe(result *eval.Result, run event.Run, events []event.Event) {
	result.Answer, result.Model, result.Usage = run.Text, run.Model, run.Usage
	for number, call := range playback.Calls(events) {
		outcome, reached := t.outcomes[number]
		if !reached {
			outcome = eval.Refused
		}
		result.Calls = append(result.Calls, eval.Made{Tool: call.Name, Arguments: call.Arguments, Outcome: outcome})
	}
	spent := func(ref string, usage event.Usage) {
		route, err := t.Toolbox.Config.Route(ref)
		if usage.Tokens() > 0 && usage.CostUSD == 0 && !slices.Contains(result.Unpriced, ref) && (err != nil || catalog.New(t.Toolbox.Config).Resolve(route).Price == nil) {
			result.Unpriced = append(result.Unpriced, ref)
		}
	}
	for _, one := range events {
		switch fact := one.Fact.(type) {
		case event.ModelReplied:
			spent(fact.Route, fact.Usage)
		case event.ModelConsulted:
			spent(fact.Route, fact.Usage)
		case event.ModelFailed:
			if spent(fact.Route, fact.Usage); fact.Next != "" && fact.Next != fact.Route {
				result.Warnings = append(result.Warnings, "fell back to "+fact.Next+": "+fact.Error)
			}
		case event.Warning:
			result.Warnings = append(result.Warnings, fact.Text)
		}
	}
}

func (t *trial) check(result *eval.Result) []eval.Check {
	return slices.Concat(t.checkText(result.Answer), t.checkCalls(result.Calls), t.checkLimits(result.Usage, result.Unpriced))
}

func verdict(key string, passed bool, ifPassed, ifFailed string) eval.Check {
	if passed {
		return eval.Check{Key: key, Passed: true, Detail: ifPassed}
	}
	return eval.Check{Key: key, Detail: ifFailed}
}

// fold leaves what a reader would call the same text.
func fold(text string) string {
	return strings.ToLower(textutil.CollapseSpace(norm.NFC.String(text)))
}

func (t *trial) checkText(answer string) (checks []eval.Check) {
	folded := fold(answer)
	for _, text := range t.Expect.Contains {
		checks = append(checks, verdict("contains", strings.Contains(folded, fold(text)), `the answer has "`+text+`"`, `the answer lacks "`+text+`"`))
	}
	for _, text := range t.Expect.NotContains {
		checks = append(checks, verdict("notContains", !strings.Contains(folded, fold(text)), `the answer lacks "`+text+`"`, `the answer has "`+text+`"`))
	}
	if text := t.Expect.Equals; text != "" {
		checks = append(checks, verdict("equals", folded == fold(text), `the answer is "`+text+`"`, `the answer is not "`+text+`"`))
	}
	for _, pattern := range t.Expect.Matches {
		matches, err := regexp.MatchString(pattern, strings.TrimSpace(answer))
		check := verdict("matches", matches, "the answer matches /"+pattern+"/", "the answer does not match /"+pattern+"/")
		if err != nil {
			check.Detail = err.Error()
		}
		checks = append(checks, check)
	}
	return checks
}

func (t *trial) checkCalls(made []eval.Made) (checks []eval.Check) {
	for _, name := range t.Expect.Tools {
		checks = append(checks, t.checkCalled("tools", eval.ExpectedCall{Tool: name}, made))
	}
	for _, want := range t.Expect.Calls {
		checks = append(checks, t.checkCalled("calls", want, made))
	}
	for _, name := range t.Expect.NotTools {
		if tried := t.callsOf(name, made); len(tried) > 0 {
			checks = append(checks, eval.Check{Key: "notTools", Detail: "it called " + spell(tried[0])})
		} else { // a misspelled name would pass for ever
			checks = append(checks, verdict("notTools", t.knows(name), name+" was not called", "no tool here is named "+name))
		}
	}
	if t.Expect.OnlyRecordedCalls {
		stray := slices.ContainsFunc(made, func(call eval.Made) bool { return call.Outcome == eval.Unrecorded })
		checks = append(checks, verdict("onlyRecordedCalls", !stray, "every call had a recorded result", "a call had no recorded result"))
	}
	return checks
}

func (t *trial) checkCalled(key string, want eval.ExpectedCall, made []eval.Made) eval.Check {
	wanted, tried := strings.TrimSpace(want.Tool+" "+string(compact(want.Arguments))), t.callsOf(want.Tool, made)
	check := eval.Check{Key: key, Detail: wanted + " was not called"}
	switch {
	case !t.offers(want.Tool):
		check.Detail = "the agent is offered no tool named " + want.Tool
		return check
	case len(tried) > 0:
		check.Detail += "; it called " + spell(tried[0])
	}
	for _, call := range tried {
		switch {
		case playback.Compare(want.Arguments, call.Arguments, t.Toolbox.Dir) == playback.Misfit:
		case call.Outcome == eval.Refused:
			check.Detail = spell(call) + " was refused"
		default:
			return eval.Check{Key: key, Passed: true, Detail: wanted + " was called"}
		}
	}
	return check
}

func spell(call eval.Made) string { return call.Tool + " " + string(call.Arguments) }

func (t *trial) callsOf(name string, made []eval.Made) []eval.Made {
	return slices.DeleteFunc(slices.Clone(made), func(call eval.Made) bool { return !slices.Contains(t.namesOf(call.Tool), name) })
}

func (t *trial) offers(name string) bool {
	only := t.kit.KeepOnly([]string{name})
	return len(only.Tools)+len(only.Deferred) > 0
}

func (t *trial) knows(name string) bool { return t.offers(name) || t.Toolbox.Knows(name) }

func (t *trial) checkLimits(used event.Usage, unpriced []string) (checks []eval.Check) {
	if limit := t.Expect.MaxCostUSD; limit != nil {
		cost, most := fmt.Sprintf("it cost $%.4g", used.CostUSD), "$"+strconv.FormatFloat(*limit, 'f', -1, 64)
		check := verdict("maxCostUsd", used.CostUSD <= *limit, cost+", within "+most, cost+", over "+most)
		if check.Passed && len(unpriced) > 0 {
			id, _, _ := strings.Cut(unpriced[0], ":")
			check.Passed, check.Detail = false, fmt.Sprintf("%s has no known price; give its pricing under providers.%s.models, or use maxTokens", unpriced[0], id)
		}
		checks = append(checks, check)
	}
	if limit := t.Expect.MaxTokens; limit != nil {
		tokens := fmt.Sprintf("it used %d tokens", used.Tokens())
		checks = append(checks, verdict("maxTokens", used.Tokens() <= *limit, fmt.Sprintf("%s, within %d", tokens, *limit), fmt.Sprintf("%s, over %d", tokens, *limit)))
	}
	return checks
}
