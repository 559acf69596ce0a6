package check

import (
	"slices"
	"testing"
	"time"
)

const repeat = "(Possible repeat: the first try may have arrived.)\n\n"

// kept is a small campaign in which the promise held.
func kept() Evidence {
	now := time.Date(2026, 3, 2, 8, 3, 30, 0, time.UTC)
	answered := func(id, channel, preview string) Run {
		return Run{ID: id, Channel: channel, Source: "report", Status: "succeeded", Delivery: "delivered", Preview: preview}
	}
	entries := "<!--mem id=1 run=a-->\n<!--mem id=2 run=d-->\n<!--mem id=3 run=e-->\n<!--mem id=4 run=g-->\n"
	return Evidence{
		Requests: []Request{
			{ID: "1job", Chat: "ada", Owed: true, Ordered: true, Job: true, Guarded: true},
			{ID: "2long", Chat: "ada", Owed: true, Ordered: true, Long: true},
			{ID: "3plain", Chat: "ada", Owed: true, Ordered: true},
			{ID: "4bash", Owed: true, Memorable: true, RunIDs: []string{"d"}, Collected: []Outcome{{"succeeded", "done-4bash"}}},
			{ID: "5unheard"},
		},
		Runs: []Run{
			answered("a", "telegram", "ask-1job"),
			{ID: "b", Status: "succeeded", Delivery: "quiet", Preview: "ask-2long", SteeredInto: "a"},
			{ID: "c", Status: "interrupted", Delivery: "failed", Preview: "ask-3plain"},
			answered("d", "webhook", "ask-4bash"),
			answered("e", "cron", "Report."),
			{ID: "f", Channel: "cron", Source: "report", Status: "cancelled", FailureKind: "missed", Delivery: "quiet", Preview: "Missed 2 ticks"},
			answered("g", "telegram", "Background job (work-1job): succeeded"),
		},
		Posts: map[string][]string{
			"ada":  {"done-1job done-2long", "more-2long", repeat + "more-2long", "last-2long", "I could not finish this request: no", "done-1jobwoken"},
			"cron": {repeat + "done-0803tick"},
		},
		Effects: map[string]int{"1job": 1, "4bash": 1}, Results: map[string]Result{"1job": Done, "4bash": Done}, Allowed: map[string]bool{"1job": true},
		Schedules: []Schedule{{Job: "report", Chat: "cron", Since: now.Add(-3 * time.Minute), Checks: 1}}, Now: now,
		Facts: entries, Summaries: entries,
		Config: "edition-1", Identity: "edition-1", Proven: map[string]bool{"edition-1": true}, InForce: map[string]bool{"edition-1": true},
	}
}

func TestEachBreachIsFoundUnderItsRule(t *testing.T) {
	if findings := Judge(kept()); len(findings) > 0 {
		t.Fatalf("with no breach: %v", findings)
	}
	without := func(post int) func(*Evidence) {
		return func(e *Evidence) { e.Posts["ada"] = slices.Delete(e.Posts["ada"], post, post+1) }
	}
	for name, tc := range map[string]struct {
		rule   string
		breach func(*Evidence)
	}{
		"acknowledged, with no run": {Lost, func(e *Evidence) { e.Requests[4].Owed = true }},
		"acknowledged as another":   {Lost, func(e *Evidence) { e.Requests[3].RunIDs[0] = "z" }},
		"never ended":               {Lost, func(e *Evidence) { e.Runs[3].Status = "running" }},
		"cancelled by nobody":       {Lost, func(e *Evidence) { e.Runs[3].Status = "cancelled" }},
		"quiet with an answer":      {Lost, func(e *Evidence) { e.Runs[3].Delivery = "quiet" }},
		"not collected":             {Lost, func(e *Evidence) { e.Requests[3].Collected = nil }},
		"a part missing":            {Lost, without(3)},
		"a job not reported":        {Lost, func(e *Evidence) { e.Runs = e.Runs[:6] }},
		"an effect only claimed":    {Lost, func(e *Evidence) { e.Effects["4bash"] = 0 }},
		"no notice":                 {Untold, without(4)},
		"two runs":                  {RanTwice, func(e *Evidence) { e.Runs = append(e.Runs, e.Runs[3]) }},
		"two effects":               {EffectTwice, func(e *Evidence) { e.Effects["4bash"] = 2 }},
		"two checks":                {EffectTwice, func(e *Evidence) { e.Schedules[0].Checks = 2 }},
		"not allowed":               {Unapproved, func(e *Evidence) { e.Allowed = nil }},
		"no mark":                   {AnswerTwice, func(e *Evidence) { e.Posts["ada"][2] = "more-2long" }},
		"two notices":               {AnswerTwice, func(e *Evidence) { e.Posts["ada"][2] = e.Posts["ada"][4] }},
		"another chat":              {Misplaced, func(e *Evidence) { e.Posts["ben"] = []string{"done-1job"} }},
		"another's answer":          {Misplaced, func(e *Evidence) { e.Requests[3].Collected[0].Text = "done-1job" }},
		"an effect denied":          {Misplaced, func(e *Evidence) { e.Results["4bash"] = Refused }},
		"messages swapped":          {Order, func(e *Evidence) { e.Posts["ada"][0] = "done-2long done-1job" }},
		"parts swapped":             {Order, func(e *Evidence) { slices.Reverse(e.Posts["ada"][1:4]) }},
		"a tick missing":            {Ticks, func(e *Evidence) { e.Now = e.Now.Add(time.Minute) }},
		"a tick too many":           {Ticks, func(e *Evidence) { e.Runs[5].Preview = "Missed 3 ticks" }},
		"a tick not posted":         {Ticks, func(e *Evidence) { e.Posts["cron"] = nil }},
		"a fact lost":               {Memory, func(e *Evidence) { e.Facts = "" }},
		"a summary doubled":         {Memory, func(e *Evidence) { e.Summaries += "<!--mem id=5 run=a-->" }},
		"half a change":             {Config, func(e *Evidence) { e.Identity = "edition-0" }},
		"an unproven change":        {Config, func(e *Evidence) { e.InForce["edition-2"] = true }},
	} {
		e := kept()
		tc.breach(&e)
		if findings := Judge(e); !slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == tc.rule }) {
			t.Errorf("%s: found %v, want %q", name, findings, tc.rule)
		}
	}
}
