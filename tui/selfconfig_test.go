package tui

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
	"github.com/mono-agent/mono-agent/wizard"
)

var proposeCall = call(transcript.ProposeTool, `{"rationale":"Be brief."}`)

func sampleProposal() *event.Proposal {
	return &event.Proposal{
		Rationale:  "You want short answers, and no shell commands.",
		Changes:    []event.SettingChange{{Key: "tools.disallowedTools", Before: `["WebFetch"]`, After: `["WebFetch","Bash"]`}},
		RoleBefore: "You look after my notes.\nExplain your reasoning.", RoleAfter: "You look after my notes.\nAnswer in three sentences or fewer.",
		Effects:       []string{"It would have blocked Bash in 7 of the last 50 runs.", "The prompt would stay the same size."},
		RehearsalRuns: 3, RehearsalCalls: 8,
	}
}

func (s *screen) wish(run, text string) {
	s.happen(run, event.Accepted{Request: event.Request{Text: text, Channel: event.SelfConfig}}, event.Started{}, event.UserSaid{Text: text},
		reply("", proposeCall), event.ToolStarted{CallID: proposeCall.ID, Name: proposeCall.Name})
}

func (s *screen) propose(proposal *event.Proposal) {
	s.enterSelfConfig()
	s.wish("a", "Be briefer, and stay out of the shell")
	asked := event.ApprovalAsked{ID: "1", Call: proposeCall, Channel: event.SelfConfig, Proposal: proposal, ExpiresAt: noon.Add(9 * time.Minute)}
	s.happen("a", asked)
	s.prompted("self-config:ada", asked)
	s.pause()
}

func (s *screen) settle(choice event.Choice) {
	settled := event.ApprovalSettled{ID: "1", Choice: choice, By: "tui"}
	s.prompted("self-config:ada", settled)
	s.happen("a", settled)
	s.press(tea.KeyLeft, 0) // clears the notice
}

func (s *screen) end(run string, ended event.ProposalEnded) {
	ended.CallID = proposeCall.ID
	s.happen(run, ended, event.ToolFinished{CallID: proposeCall.ID, Outcome: event.ToolOK, Text: ended.Detail}, reply("Noted."), event.Finished{Status: event.Succeeded})
}

// rehearsed puts a card in front whose rehearsal has ended so.
func (s *screen) rehearsed(results []client.Rehearsal, err error) {
	s.enterSelfConfig()
	asked := event.ApprovalAsked{ID: "1", Proposal: sampleProposal()}
	trial := &rehearsal{session: s.session, asked: asked}
	s.prompts.Add(s.proposalItem(asked, trial))
	trial.finish(results, err)
	s.pause()
}

var sampleRehearsals = []client.Rehearsal{
	{Request: "How full is the disk?", Before: "I ran `df`. It is **82%** full, mostly with 日本語 backups from March.", After: "I cannot run commands."},
	{Request: "Hello", Before: "Hello!", After: "Hello!"},
	{Request: "Sum up my notes", Before: "Three are open.", Error: "the budget is used up"},
}

func ending(choice event.Choice, ended event.ProposalEnded) func(*screen) {
	return func(s *screen) {
		s.propose(sampleProposal())
		s.settle(choice)
		s.end("a", ended)
	}
}

var selfConfigScenes = map[string]func(*screen){
	"selfconfig-map":  func(s *screen) { s.enterSelfConfig() },
	"selfconfig-card": func(s *screen) { s.propose(sampleProposal()) },
	"selfconfig-proving": func(s *screen) {
		s.propose(sampleProposal())
		s.settle(event.AllowOnce)
		s.write("and then")
		s.press(tea.KeyEnter, 0)
	},
	"selfconfig-rehearsal":   func(s *screen) { s.rehearsed(sampleRehearsals, nil) },
	"selfconfig-applied":     ending(event.AllowOnce, event.ProposalEnded{Outcome: event.ProposalApplied, Version: 4}),
	"selfconfig-rolled-back": ending(event.AllowOnce, event.ProposalEnded{Outcome: event.ProposalRolledBack, Detail: "Approved, but it did not work: no model answered in time."}),
	"selfconfig-refused": func(s *screen) {
		s.enterSelfConfig()
		s.wish("a", "Join Slack, and let git through")
		s.end("a", event.ProposalEnded{Outcome: event.ProposalRefused, Keys: []string{"permissions.allow", "slack", "slack.enabled"}})
	},
}

func init() { maps.Copy(scenes, selfConfigScenes) }

func TestProposalCardsFitWithoutTheLastClip(t *testing.T) {
	for _, name := range []string{"selfconfig-card", "selfconfig-rehearsal"} {
		s := newScreen(t, 80, 24)
		selfConfigScenes[name](s)
		for width := 1; width < 150; width += 7 {
			for height := 1; height < 30; height += 2 {
				lines := s.prompts.Draw(s.theme, width, height)
				if len(lines) > height || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > width }) {
					t.Fatalf("%s overflows %dx%d:\n%s", name, width, height, strings.Join(lines, "\n"))
				}
			}
		}
	}
}

func TestALongProposalIsPagedInFullOverItsButtons(t *testing.T) {
	proposal, words := sampleProposal(), make([]string, 600)
	for i := range words {
		words[i] = fmt.Sprintf("w%03d", i)
	}
	proposal.Changes[0].After = `"` + strings.Join(words[:200], " ") + `"`
	proposal.RoleBefore = strings.Join(words[200:], "\n")
	proposal.RoleAfter = proposal.RoleBefore + "\nOne more."
	s := newScreen(t, 80, 24)
	s.propose(proposal)
	s.expect(t, "7 of the last 50")
	seen := s.text()
	for strings.Contains(s.text(), "more below") {
		s.press(tea.KeyPgDown, 0)
		s.expect(t, "[ Reject ]", "Approve")
		seen += s.text()
	}
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(seen, word) }); i >= 0 {
		t.Errorf("%s was never shown", words[i])
	}
}

func TestAProposalIsOnlyText(t *testing.T) {
	const bad = "x\x1b]0;title\a\x1b[2J\u202e\ry"
	s := newScreen(t, 100, 60)
	check := func() {
		if shown := regexp.MustCompile(`\x1b\[[0-9;]*m`).ReplaceAllString(s.View().Content, ""); strings.ContainsAny(shown, "\x1b\a\r\u202e") {
			t.Fatalf("a control character reached the screen: %q", shown)
		}
	}
	s.propose(&event.Proposal{Rationale: bad, Changes: []event.SettingChange{{Key: bad, Before: bad}}, RoleBefore: bad, RoleAfter: "y", Effects: []string{bad}})
	check()
	s.settle(event.AllowOnce)
	s.end("a", event.ProposalEnded{Outcome: bad, Detail: bad, Keys: []string{bad}})
	s.press('o', tea.ModCtrl)
	check()
	s.rehearsed([]client.Rehearsal{{Request: bad, Before: bad, After: bad + "z"}, {Error: bad}}, nil)
	check()
}

func TestARehearsalCanBeCancelledAndTurnedFrom(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.propose(sampleProposal())
	s.press('r', tea.ModCtrl)
	s.expect(t, "Rehearsing 3 recent requests", "esc cancel the rehearsal")
	s.press(tea.KeyEscape, 0)
	s.expect(t, "was cancelled", "at most 8 model calls", "esc reject with a reason")

	s = newScreen(t, 80, 24)
	s.rehearsed(nil, errors.New("the host has gone"))
	s.expect(t, "failed: the host has gone", "at most 8 model calls")

	s = newScreen(t, 50, 50)
	s.rehearsed(sampleRehearsals, nil)
	s.expect(t, "│ Before ─", "│ With the change ─", "!─ │ With")
	s.press(tea.KeyEscape, 0)
	s.expect(t, "tools.disallowedTools", "See the rehearsal again")
}

func TestSecretsStayInTheEditorAndOutOfItsHistory(t *testing.T) {
	for _, pasted := range []string{"password=swordfish", "/compact password=swordfish", strings.Repeat("line\n", 20) + "password=swordfish"} {
		s := newScreen(t, 80, 24)
		s.enterSelfConfig()
		s.route(tea.PasteMsg{Content: pasted})
		s.press(tea.KeyEnter, 0)
		if s.expect(t, "Held back"); s.chat.editor.Text() != pasted || s.chat.busy() {
			t.Errorf("%q left the editor", pasted)
		}
		s.press('c', tea.ModCtrl)
		if s.press(tea.KeyUp, 0); s.chat.typing() {
			t.Errorf("the history kept %q", s.chat.editor.Text())
		}
	}

	s := newScreen(t, 80, 24)
	s.propose(sampleProposal())
	s.press(tea.KeyEscape, 0)
	s.write("use password=swordfish")
	s.press(tea.KeyEnter, 0)
	s.expect(t, "Held back", "Apply this change")
}

func TestOnlyQuittingLeavesSelfConfig(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.enterSelfConfig()
	for _, name := range []string{"new", "resume", "replay", "agents"} {
		if _, found := s.allCommands().named(name); found {
			t.Errorf("/%s is on offer", name)
		}
	}
	if _, found := s.allCommands().bound(tea.KeyPressMsg{Code: 'd', Mod: tea.ModCtrl}); found {
		t.Error("ctrl+d is a command")
	}
	for _, code := range []rune{tea.KeyF3, tea.KeyF5, tea.KeyTab} {
		if s.press(code, 0); s.front != view(s.chat) {
			t.Fatalf("key %d changed the view", code)
		}
	}
	s.write("done")
	s.press(tea.KeyEnter, 0)
	if sent := s.chat.outbox.messages[0].request; sent.Channel != event.SelfConfig || sent.ConversationID != "self-config:ada" {
		t.Errorf("sent %+v", sent)
	}
}

func TestTheMapCoversAnEarlierConversationUntilItIsRead(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.converse(1)
	s.enterSelfConfig()
	s.expect(t, "Never enter a secret", "pgup shows it", "!question 0?")
	s.press(tea.KeyPgUp, 0)
	s.expect(t, "!Never enter a secret", "question 0?")
}

func TestRefusedKeysLeadToSectionsThatExist(t *testing.T) {
	for key, section := range guidedSections {
		if !slices.Contains(wizard.Sections(), section) {
			t.Errorf("%s leads to %q", key, section)
		}
	}
}

func TestReplayTellsAProposalsOutcome(t *testing.T) {
	for want, ended := range map[string]event.ProposalEnded{
		"✓ applied as version 4 · Be brief.": {Outcome: event.ProposalApplied, Version: 4},
		"⊘ rejected · Be brief.":             {Outcome: event.ProposalRejected},
		"⊘ stale, not applied · Be brief.":   {Outcome: event.ProposalStale},
		"✗ rolled back · Be brief.":          {Outcome: event.ProposalRolledBack},
	} {
		var run transcript.Timeline
		for _, fact := range []event.Fact{reply("", proposeCall), event.ToolStarted{CallID: proposeCall.ID}, ended, event.ToolFinished{CallID: proposeCall.ID, Outcome: event.ToolOK}} {
			run.Add(event.Event{Fact: fact})
		}
		if label := timeline.FormatLabel(run.Steps[len(run.Steps)-1]); label.Sign+" "+label.Text != want {
			t.Errorf("got %+v, want %s", label, want)
		}
	}
}
