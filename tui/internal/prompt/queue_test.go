package prompt

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/theme"
)

var keys = map[string]tea.Msg{
	"enter": tea.KeyPressMsg{Code: tea.KeyEnter}, "esc": tea.KeyPressMsg{Code: tea.KeyEscape},
	"tab": tea.KeyPressMsg{Code: tea.KeyTab}, "shift+tab": tea.KeyPressMsg{Code: tea.KeyTab, Mod: tea.ModShift},
	"left": tea.KeyPressMsg{Code: tea.KeyLeft}, "right": tea.KeyPressMsg{Code: tea.KeyRight},
	"up": tea.KeyPressMsg{Code: tea.KeyUp}, "down": tea.KeyPressMsg{Code: tea.KeyDown}, "end": tea.KeyPressMsg{Code: tea.KeyEnd},
	"space": tea.KeyPressMsg{Code: tea.KeySpace, Text: " "}, "y": tea.KeyPressMsg{Code: 'y', Text: "y"},
	"paste": tea.PasteMsg{Content: "\t\x1b[C\ry\r"},
}

// person works a queue on a clock that moves only when they wait.
type person struct {
	*Queue
	clock   time.Time
	behind  Behind
	answers []string
}

func newPerson() *person {
	p := &person{clock: time.Unix(1e9, 0)}
	p.Queue = NewQueue(func() time.Time { return p.clock })
	return p
}

func (p *person) card(id string, bodyLines int) {
	labels := []string{"reject", "once", "always"}
	p.Add(Item{ID: id, Prompt: NewCard(Card{
		Title: id, Reason: "why", Buttons: []Button{{Label: labels[0]}, {Label: labels[1]}, {Label: labels[2]}},
		Body: func(theme.Theme, int) (lines []string) {
			for i := range bodyLines {
				lines = append(lines, fmt.Sprintf("line %d.", i))
			}
			return lines
		},
		Choose: func(button int, reason string) tea.Cmd {
			p.answers = append(p.answers, strings.TrimSpace(id+" "+labels[button]+" "+reason))
			return nil
		},
	})})
}

func (p *person) form(questions ...event.Question) {
	p.Add(Item{ID: "form", Prompt: NewForm(Form{Questions: questions, Finish: func(answers event.Answers) tea.Cmd {
		p.answers = append(p.answers, fmt.Sprintf("%v %q", answers.Answered, answers.Answers))
		return nil
	}})})
}

func (p *person) screen() string {
	if p.Len() == 0 {
		return ""
	}
	return ansi.Strip(strings.Join(p.Draw(theme.Dark(), 60, 14), "\n"))
}

func (p *person) wait(d time.Duration) {
	p.clock = p.clock.Add(d)
	p.Tick(Tick(p.clock))
	p.screen()
}

// press waits the gap before each key. A name that is no key is pasted.
func (p *person) press(gap time.Duration, names ...string) {
	for _, name := range names {
		msg, known := keys[name]
		if !known {
			msg = tea.PasteMsg{Content: name}
		}
		p.wait(gap)
		p.Input(msg, p.behind)
	}
}

func (p *person) gave() string { return strings.Join(p.answers, "; ") }

func options(labels ...string) (list []event.Option) {
	for _, label := range labels {
		list = append(list, event.Option{Label: label})
	}
	return list
}

func burst(t *rapid.T, p *person, longestGap time.Duration) {
	names := []string{"enter", "enter", "enter", "right", "right", "tab", "shift+tab", "left", "up", "down", "space", "y", "paste", "esc"}
	for range rapid.IntRange(1, 60).Draw(t, "keys") {
		p.press(time.Duration(rapid.Int64Range(0, int64(longestGap)).Draw(t, "gap")), rapid.SampledFrom(names).Draw(t, "key"))
	}
}

func seed(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNothingTypedAheadAnswersHoweverLongItGoesOn(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		p := newPerson()
		p.card("first", 1)
		if rapid.Bool().Draw(t, "form") {
			p.form(event.Question{Options: options("a", "b")[:rapid.IntRange(0, 2).Draw(t, "options")]})
		} else {
			p.card("second", 1)
		}
		want := ""
		switch rapid.SampledFrom([]string{"waits", "answered here", "answered elsewhere"}).Draw(t, "the first") {
		case "answered here":
			p.press(time.Second, "right", "enter")
			want = "first once"
		case "answered elsewhere":
			p.press(time.Second, "right")
			p.Remove("first")
		}
		if burst(t, p, Quiet-1); p.gave() != want {
			t.Fatalf("answered %q", p.gave())
		}
	})
}

func TestNoBurstApprovesAnUnlockedCard(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		p := newPerson()
		p.card("a", 1)
		p.card("b", 1)
		p.wait(time.Minute)
		if burst(t, p, afterKey-1); strings.Contains(p.gave(), "once") || strings.Contains(p.gave(), "always") {
			t.Fatalf("answered %q", p.gave())
		}
	})
}

func TestAnsweringAnUnlockedCard(t *testing.T) {
	const brisk, slow = 200 * time.Millisecond, 500 * time.Millisecond
	for _, test := range []struct {
		gap        time.Duration
		keys, want string
	}{
		{brisk, "enter", "a reject"},
		{brisk, "right enter", "a once"},
		{brisk, "right right right right enter", "a always"},
		{brisk, "left enter", "a reject"},
		{slow, "tab enter", "a once"},
		{slow, "shift+tab enter", "a always"},
		{brisk, "tab enter enter enter", ""},
		{slow, "y right enter", ""},
		{time.Second, "right y enter", "a reject"},
		{time.Second, "right paste enter", "a reject"},
		{brisk, "right esc esc", "a reject"},
		{brisk, "right esc y space because enter", "a reject y because"},
		{brisk, "esc " + strings.Repeat("x", maxRunes+1) + " enter", "a reject"},
		{slow, "esc tab right enter", "a once"},
	} {
		p := newPerson()
		p.card("a", 1)
		p.wait(Quiet)
		if p.press(test.gap, strings.Fields(test.keys)...); p.gave() != test.want {
			t.Errorf("%.40s, %v apart: got %q, want %q", test.keys, test.gap, p.gave(), test.want)
		}
	}
}

func TestAHeldArrowKeepsTheCardLocked(t *testing.T) {
	p := newPerson()
	p.card("a", 1)
	p.press(660*time.Millisecond, "right")
	p.press(time.Second/2, slices.Repeat([]string{"right"}, 600)...)
	if p.press(time.Second, "enter"); p.gave() != "a reject" {
		t.Errorf("got %q", p.gave())
	}
}

func TestAStalledScreenIsNoPause(t *testing.T) {
	p := newPerson()
	p.card("a", 1)
	early := Tick(p.clock.Add(Quiet / 3))
	p.clock = p.clock.Add(time.Minute)
	p.Tick(early)
	p.Input(keys["right"], p.behind)
	if p.press(afterTab, "enter"); p.gave() != "" {
		t.Errorf("got %q", p.gave())
	}
}

func TestALongBodyScrollsUnderTheButtons(t *testing.T) {
	p := newPerson()
	p.card("a", 100)
	if screen := p.screen(); !strings.Contains(screen, "↓ 91 more below") || !strings.Contains(screen, "[ reject ]") {
		t.Errorf("at the top:\n%s", screen)
	}
	p.press(time.Second, "end")
	if screen := p.screen(); !strings.Contains(screen, "line 99.") || !strings.Contains(screen, "[ reject ]") || strings.Contains(screen, "below") {
		t.Errorf("at the end:\n%s", screen)
	}
}

func TestWhatCannotBeSeenCannotBeAllowed(t *testing.T) {
	p := newPerson()
	p.card("a", 5)
	p.press(time.Second, "right")
	p.wait(time.Second)
	p.Draw(theme.Dark(), 60, 5)
	if p.Input(keys["enter"], p.behind); p.gave() != "" {
		t.Errorf("got %q", p.gave())
	}
}

func TestTheTimerStopsWithTheQueue(t *testing.T) {
	p := newPerson()
	p.card("a", 1)
	if p.Tick(Tick(p.clock)) == nil {
		t.Error("a locked card has no timer")
	}
	if p.Remove("a"); p.Tick(Tick(p.clock)) != nil {
		t.Error("an empty queue set a timer")
	}
}

func TestAnsweringAForm(t *testing.T) {
	one, many := event.Question{Options: options("red", "green")}, event.Question{Options: options("a", "a", "c"), MultiSelect: true}
	for _, test := range []struct {
		questions  []event.Question
		keys, want string
	}{
		{[]event.Question{one}, "enter", `true [["red"]]`},
		{[]event.Question{one}, "up down enter", `true [["green"]]`},
		{[]event.Question{one}, "y space teal enter", `true [["y teal"]]`},
		{[]event.Question{one}, "down down enter", ""},
		{[]event.Question{one}, "down down teal up enter", `true [["green"]]`},
		{[]event.Question{one, one}, "enter esc", `false []`},
		{[]event.Question{{MultiSelect: true}}, "enter up tab space y enter", `true [["y"]]`},
		{[]event.Question{many}, "enter", ""},
		{[]event.Question{many}, "space down down space down more enter", `true [["a" "c" "more"]]`},
		{[]event.Question{one, many}, "enter space shift+tab down enter enter", `true [["green"] ["a"]]`},
		{[]event.Question{{Options: options("\x1b[2Jraw")}}, "enter", `true [["\x1b[2Jraw"]]`},
	} {
		p := newPerson()
		p.form(test.questions...)
		p.wait(Quiet)
		if p.press(afterTab, strings.Fields(test.keys)...); p.gave() != test.want {
			t.Errorf("%s: got %s, want %s\n%s", test.keys, p.gave(), test.want, p.screen())
		}
	}
}

func TestAFormLeavesTypingToADraftThatWasBegun(t *testing.T) {
	p := newPerson()
	p.behind = Behind{Editor: true, Drafting: true}
	p.form(event.Question{Options: options("red")})
	p.wait(Quiet)
	if _, pass := p.Input(keys["y"], p.behind); !pass {
		t.Error("the form took the rest of the draft")
	}
	if p.press(time.Second, "down", "teal", "enter"); p.gave() != `true [["teal"]]` {
		t.Errorf("got %s", p.gave())
	}
}

func TestManyOptionsScroll(t *testing.T) {
	for _, multi := range []bool{false, true} {
		p := newPerson()
		p.form(event.Question{Question: "Which?", MultiSelect: multi, Options: options(strings.Split("abcdefghijklmnopqrstuvwxyZ", "")...)})
		p.press(time.Second, slices.Repeat([]string{"down"}, 25)...)
		if screen := p.screen(); !strings.Contains(screen, " Z ") || !strings.Contains(screen, "option 26 of 26") || !strings.Contains(screen, "Which?") {
			t.Errorf("multi-select %v:\n%s", multi, screen)
		}
	}
}
