package goal

import (
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

// goal is a task with its record.
type goal struct {
	task.Header `json:"-"`
	Origin      event.Request `json:"origin"`
	Objective   string        `json:"objective"`
	Commands    []string      `json:"checks,omitempty"`
	Criteria    string        `json:"judge,omitempty"`
	MaxTurns    int           `json:"maxTurns"`
	MaxTokens   int           `json:"maxTokens,omitempty"`
	Turns       []round       `json:"turns"`
}

// round is a turn, and the checks that follow it.
type round struct {
	RunID string `json:"runId"`
	// Attempts counts the times that the checks began. More than one means that a stop cut them short.
	Attempts int `json:"attempts,omitempty"`
	// Outcomes is empty until every check has one.
	Outcomes []outcome `json:"outcomes,omitempty"`
	// Tokens includes the turn's subagents and the judge.
	Tokens     int  `json:"tokens,omitempty"`
	Progressed bool `json:"progressed,omitempty"`
	// Awaits are the jobs of which one has to end before the next turn.
	Awaits []string `json:"awaits,omitempty"`
	// Halt is a failure that another turn would meet too.
	Halt *finalResult `json:"halt,omitempty"`
}

type outcome struct {
	Check  string `json:"check"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
	// Output is kept for the latest checks only. Earlier output is in the request of the turn that it was given to.
	Output string `json:"output,omitempty"`
}

type finalResult struct {
	State  string `json:"state"`
	Reason string `json:"why"`
}

// IsValid is checked by task.Decode.
func (g *goal) IsValid() bool { return len(g.Turns) > 0 }

func (g *goal) current() *round { return &g.Turns[len(g.Turns)-1] }

func (g *goal) tokens() (used int) {
	for _, r := range g.Turns {
		used += r.Tokens
	}
	return used
}

// checks names the commands, and then the judge.
func (g *goal) checks() (names []string) {
	for _, command := range g.Commands {
		names = append(names, "`"+textutil.TruncateLine(command, 200)+"`")
	}
	if g.Criteria != "" {
		names = append(names, "the judge")
	}
	return names
}

func (g *goal) terms() string {
	var text strings.Builder
	for _, command := range g.Commands {
		text.WriteString("- This command exits with 0: " + command + "\n")
	}
	if g.Criteria != "" {
		text.WriteString("- A judge, who sees only the results of tool calls, finds proof of this: " + g.Criteria + "\n")
	}
	return text.String()
}

func (g *goal) briefing() string {
	return "[This is a goal. After each of your turns the host runs the checks below, and gives you another turn until they pass. " +
		"Saying that it is done does not count, nor does your to-do list. Meet the checks honestly: do not weaken them.\n" + g.terms() + "]"
}

// nextTurn repeats the objective and the checks, since the history may have been summarized or cleared.
func (g *goal) nextTurn() string {
	return fmt.Sprintf("The goal is not reached yet. This is turn %d of at most %d.\n\nThe objective: %s\n\nIt is reached when:\n%s\nThe checks after your last turn:\n%s\nGo on working towards it.",
		len(g.Turns)+1, g.MaxTurns, g.Objective, g.terms(), g.current().findings())
}

func (r *round) passed() (count int) {
	for _, one := range r.Outcomes {
		if one.Passed {
			count++
		}
	}
	return count
}

// shortfall is the first check that did not pass.
func (r *round) shortfall() string {
	for _, one := range r.Outcomes {
		if !one.Passed {
			return one.Check + ": " + textutil.TruncateLine(one.Detail, 200)
		}
	}
	return ""
}

func (r *round) findings() string {
	var text strings.Builder
	if r.Attempts > 1 {
		text.WriteString("- The agent stopped during these checks, so they were begun again.\n")
	}
	for _, one := range r.Outcomes {
		verdict := "Not passed"
		if one.Passed {
			verdict = "Passed"
		}
		fmt.Fprintf(&text, "- %s, %s: %s\n", verdict, one.Check, one.Detail)
		if one.Output != "" { // the bar keeps output from passing for the host's words
			text.WriteString("  | " + strings.ReplaceAll(one.Output, "\n", "\n  | ") + "\n")
		}
	}
	return text.String()
}

// getReport returns a goal's objective, its checks and their outcomes after each turn as Text.
func getReport(stored store.Task) (event.TaskReport, error) {
	g, err := task.Decode[goal](stored)
	if err != nil {
		return event.TaskReport{}, err
	}
	var text strings.Builder
	text.WriteString(g.Objective + "\n\nIt is reached when:\n" + g.terms())
	for i, r := range g.Turns {
		fmt.Fprintf(&text, "\nTurn %d of at most %d, run %s\n%s", i+1, g.MaxTurns, r.RunID, r.findings())
	}
	return event.TaskReport{Task: stored.Task, Text: text.String(), Detail: stored.Record}, nil
}
