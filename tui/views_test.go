package tui

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

// showConfig and showAgents feed their views by hand, so that the goldens do not follow the schema or this machine.
func showConfig(f *folder) {
	f.press(tea.KeyF4, 0)
	v := f.front.(*settings)
	v.all = []setting{
		{key: "runtime.model", source: "json mono-agent.config.json:2", text: "ollama:qwen3", set: true},
		{key: "webhook.apiKey", source: "env MONO_AGENT_WEBHOOK_API_KEY", text: "(hidden)", set: true},
		{key: "runtime.workspace", source: "default", text: "."},
	}
	v.examining, v.report = false, &doctor.Report{OK: true, Sections: []doctor.Section{
		{Label: "Config", Status: doctor.OK, Details: []string{f.info.ConfigPath}, Warnings: []string{"an old spelling"}},
		{Label: "Models", Status: doctor.Waiting, Details: []string{"ollama:qwen3 does not answer; start Ollama"}},
	}}
	v.filter()
	v.findings.Show(v.describeReport(*v.report))
}

func showAgents(f *folder) {
	agent := func(label string, info client.Info) neighbour {
		info.Label, info.SourceID, info.Model, info.Mode = label, strings.ToLower(label), "ollama:qwen3", "default"
		n := neighbour{ConfigPath: filepath.Join(f.dir, info.SourceID, "mono-agent.config.json"), info: info}
		if info.Health != "" {
			n.Info = &info
		}
		return n
	}
	all := []neighbour{
		agent("Ada", client.Info{
			Health: "degraded", PID: -1, StartedAt: noon, Version: "1.0.0", Sandbox: "native", Waiting: 2, Runs: client.RunCounts{Running: 2},
			Today:    client.Spend{Tokens: 90_000, CostUSD: 4.2, BudgetUSD: 5},
			Channels: map[string]channel.Status{"slack": {State: channel.Degraded, Detail: "reconnecting"}},
		}),
		agent("Helpdesk", client.Info{Health: "ok"}), agent("Scout", client.Info{Today: client.Spend{Tokens: 2900}}), agent("Tutor", client.Info{}),
	}
	all[0].log, all[3].status = browse.Document{{Text: "level=INFO msg=ready"}}, service.Status{State: service.Failing}
	f.info.ConfigPath = all[0].ConfigPath
	f.press(tea.KeyF5, 0)
	f.front.(*agents).replace(all)
}

func then(play func(*folder), keys ...string) func(*folder) {
	return func(f *folder) {
		play(f)
		f.hit(keys...)
	}
}

func wide(play func(*folder)) func(*folder) {
	return func(f *folder) {
		play(f)
		f.resize(140, 32)
	}
}

var viewScenes = map[string]func(*folder){
	"runs-empty": func(f *folder) {
		f.hit("f3")
		f.await("No runs yet")
	},
	"runs":      then((*folder).openRuns, "down"),
	"runs-wide": wide((*folder).openRuns),
	"runs-search": func(f *folder) {
		then((*folder).openRuns, "/", "WEATHER")(f)
		f.await("1 of 1")
	},
	"run":              then((*folder).openRun, "jjjj"),
	"run-wide":         wide(then((*folder).openRun, "jjjj")),
	"run-conversation": then((*folder).openRun, "jj2 +"),
	"run-sent": func(f *folder) {
		then((*folder).openRun, "jjj3", "enter")(f)
		f.await("You are Ada.")
	},
	"run-fork":      then((*folder).openRun, "f"),
	"config":        showConfig,
	"config-report": then(showConfig, "2"),
	"config-wide":   wide(showConfig),
	"config-broken": func(f *folder) {
		f.writeConfig("{\"runtime\": {\"model\": \"demo:tour\",\n\"efort\": \"high\"}}")
		f.hit("f4")
		f.await("efort", "not valid")
	},
	"cron-empty": func(f *folder) {
		f.hit("f6")
		f.await("No jobs yet")
	},
	"cron":        showCron,
	"cron-wide":   wide(showCron),
	"agents":      showAgents,
	"agents-wide": wide(showAgents),
	"agents-stop": func(f *folder) {
		showAgents(f)
		v := f.front.(*agents)
		v.confirm(v.all[0], "Stop", "", nil)
		f.pause()
	},
}

func TestViewsMatchTheirGoldensAndFitAnySize(t *testing.T) {
	for name, play := range viewScenes {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			play(f)
			path := filepath.Join("testdata", name+".golden")
			if *update {
				if err := os.WriteFile(path, []byte(f.text()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || f.text() != string(want) {
				t.Errorf("%s differs (%v); run with -update if this is right:\n%s", path, err, f.text())
			}
			for _, width := range []int{1, 2, 3, 5, 8, 13, 21, 40, 79, 120, 200} {
				for _, height := range []int{1, 2, 3, 5, 7, 8, 12, 15, 24, 60} {
					f.fits(t, width, height)
				}
			}
		})
	}
}

func (f *folder) fits(t *testing.T, width, height int) {
	f.resize(width, height)
	own, _ := f.front.draw(width, height)
	if all := strings.Count(f.View().Content, "\n") + 1; all != height || len(own) != height {
		t.Fatalf("%dx%d has %d lines, and the view alone %d", width, height, all, len(own))
	}
	// From this width a frame has to close, and so cannot have been clipped.
	for _, line := range own {
		plain := ansi.Strip(line)
		if width >= 13 && (ansi.StringWidth(line) > width || strings.HasPrefix(plain, " │") && !strings.HasSuffix(plain, "│")) {
			t.Fatalf("%dx%d overflows: %q", width, height, plain)
		}
	}
}

func TestTabsAreReachedByKeyCommandAndClick(t *testing.T) {
	f := newFolder(t)
	for _, step := range []struct {
		keys []string
		want string
	}{
		{[]string{"tab"}, "[F3"}, {[]string{"tab"}, "[F4"}, {[]string{"esc"}, "[F2"}, {[]string{"/agents", "enter"}, "[F5"},
		{[]string{"tab"}, "[F6"}, {[]string{"tab"}, "[F7"}, {[]string{"tab"}, "[F8"}, {[]string{"tab"}, "[F2"}, {[]string{"a draft", "tab"}, "[F2"},
	} {
		f.hit(step.keys...)
		f.expect(t, step.want)
	}
	f.press(tea.KeyTab, tea.ModShift)
	f.expect(t, "[F8")
	before, _, _ := strings.Cut(f.text(), "Chat")
	f.route(tea.MouseClickMsg{Button: tea.MouseLeft, X: ansi.StringWidth(before)})
	f.expect(t, "[F2", "❯ a draft")
}

func TestRunsAreFilteredAndPaged(t *testing.T) {
	f := newFolder(t)
	for i := range runsPerPage {
		f.record(fmt.Sprint("tick-", i), "cron", fmt.Sprint("tick ", i, "."), succeeded)
	}
	f.history()
	f.hit("f3")
	f.await("1 of 200+")
	f.hit("G")
	f.await("200 of 203")
	f.hit("G")
	f.await("tick 0.")

	for _, filter := range [][]string{{"c", "Channel ─", "slack", "1 of 2 "}, {"m", "Model ─", "spare", "No run matches"}, {"c", "Channel ─", "all", "1 of 1 "}} {
		f.hit(filter[0])
		f.await(filter[1])
		f.hit(filter[2], "enter")
		f.await(filter[3])
	}
	f.hit("esc", "s")
	f.await("Status ─")
	f.hit("failed", "enter")
	f.await("1 of 1 ", "Pay the invoice")
}

func TestTheCursorStaysOnItsRunAsOthersArrive(t *testing.T) {
	f := newFolder(t)
	then((*folder).openRuns, "down")(f)
	f.record("new", "cron", "the newest")
	f.hit("r")
	f.await("3 of 4", "Run badc0de0")
}

func TestSteppingRetellsTheConversationUpToTheStep(t *testing.T) {
	f := newFolder(t)
	f.openRun()
	f.resize(80, 60)
	f.hit("2")
	f.expect(t, "Sunny.", "┃ Fix the greeting", "!main.go  2ms")
	f.hit("G")
	f.expect(t, "main.go  2ms", "│   All green.")
	f.hit("left", "left", "left")
	f.expect(t, "main.go  2ms", "!│   All green.")
}

func TestSearchGoesFromStepToStepAndWraps(t *testing.T) {
	f := newFolder(t)
	f.openRun()
	f.hit("/", "GO TEST", "enter")
	f.expect(t, "step 4 of 7", "match 1 of 1")
	for _, step := range [][2]string{{"n", "step 5"}, {"n", "step 4"}, {"N", "step 5"}} {
		f.hit(step[0])
		f.expect(t, step[1])
	}
	f.hit("/", "(nowhere", "enter", "n")
	f.expect(t, "No step has", "step 5")
	f.hit("esc", "esc")
	f.expect(t, "Runs")
}

func TestPlayingKeepsTheRunsPaceAndStopsAtTheEnd(t *testing.T) {
	f := newFolder(t)
	f.openRun()
	run := f.replay.replayScreen.(*runScreen)
	if f.hit("++"); run.pause() != time.Second/4 {
		t.Errorf("a step of one second lasts %v at 4x", run.pause())
	}
	f.hit("++++ ")
	f.await("playing at 16x", "step 7 of 7", "paused at 16x")
}

func TestAViewThatIsLeftDoesNothing(t *testing.T) {
	f := newFolder(t)
	f.openRuns()
	if !f.replay.list.watch.on() {
		t.Error("the list does not watch for runs")
	}
	f.hit("f5")
	f.await("○ stopped")
	v := f.front.(*agents)
	if !v.poll.on || f.replay.list.watch.on() {
		t.Error("only the agents should be kept current")
	}
	if f.hit("f2"); v.poll.on {
		t.Error("the agents are polled behind the chat")
	}
}

func TestConfigPutsWhatIsSetFirstAndHidesSecrets(t *testing.T) {
	f := newFolder(t)
	f.writeConfig(`{"runtime":{"model":"demo:tour"},"budget":{"dailyUsd":7}}`)
	f.config.Environ = []string{"MONO_AGENT_WEBHOOK_API_KEY=swordfish-0123456789"}
	f.hit("f4")
	f.await("budget.dailyUsd", "webhook.apiKey", "(hidden)", "!checking")
	f.hit("/", "webhook apikey", "enter")
	f.expect(t, "env MONO_AGENT_WEBHOOK_API_KEY", "!budget", "!swordfish")
	f.hit("/", "swordfish", "enter")
	f.expect(t, "No setting matches")
	f.writeConfig(`{"runtime":`)
	f.hit("r")
	f.await("✗ mono-agent.config.json:1", "not valid")
}

func TestReplayedTextIsOnlyText(t *testing.T) {
	const bad = "x\x1b]0;title\a\x1b[2J\u009b2J\u202e\ry"
	quoted, _ := json.Marshal(bad)
	f := newFolder(t)
	f.resize(140, 60)
	odd := call(bad, fmt.Sprintf(`{%s:%[1]s}`, quoted))
	answer := f.priced(1, 0, reply(bad, odd))
	answer.Route, answer.Message.Reasoning = bad, bad
	f.record(bad, bad, bad, answer, event.ApprovalAsked{Call: odd, Why: bad}, event.ApprovalSettled{Choice: event.Choice(bad), By: bad, Reason: bad},
		event.ToolFinished{CallID: bad, Name: bad, Outcome: event.ToolRefused, Text: bad}, event.Warning{Code: bad, Text: bad},
		event.Finished{Status: event.Failed, FailureKind: event.FailureKind(bad), Error: bad, Delivery: event.Delivered})
	styling := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	for _, step := range [][2]string{{"f3", "1 of 1"}, {"enter", "step 1"}, {"j", "step 2"}, {"j", "step 3"}, {"j", "step 4"}, {"j", "step 5"}, {"3", "System"}, {"f", "Fork"}} {
		f.hit(step[0])
		f.await(step[1])
		if shown := styling.ReplaceAllString(f.View().Content, ""); strings.ContainsAny(shown, "\x1b\a\r\u009b\u202e") {
			t.Fatalf("a control character reached the screen: %q", shown)
		}
	}
}
