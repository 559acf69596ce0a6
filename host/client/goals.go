package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode"
	"uuid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/uuidv5"
)

// Goal is an objective that the agent pursues over turns until its checks pass.
type Goal struct {
	// Request is the first turn, with the objective as its Text. Later turns keep its conversation, mode, model and destination.
	Request event.Request `json:"request"`
	// Checks are shell commands that have to exit with 0.
	Checks []string `json:"checks,omitempty"`
	// Judge is what a judge model has to find in the recorded tool results. With no check of either kind, it is the objective.
	Judge string `json:"judge,omitempty"`
	// MaxTurns and MaxTokens lower the limits of work.goals. Zero leaves them.
	MaxTurns  int `json:"maxTurns,omitempty"`
	MaxTokens int `json:"maxTokens,omitempty"`
}

// The states of a goal's task. It has ended in all but the first two.
const (
	GoalWorking  = "working"
	GoalChecking = "checking"
	GoalAchieved = "achieved"
	// GoalExhausted is a goal that reached its own limits or the config's budget.
	GoalExhausted = "exhausted"
	GoalStalled   = "stalled"
	GoalFailed    = "failed"
	GoalCancelled = "cancelled"
)

// StartGoal returns the goal's task once it and its first turn are durable. That turn is the task's RunID.
// With an ID or a DedupeKey in the request it is safe to repeat. While the conversation has another goal, the error matches channel.ErrBusy.
func (c *Client) StartGoal(ctx context.Context, goal Goal) (event.Task, error) {
	return call[event.Task](ctx, c, http.MethodPost, "/v1/goals", goal)
}

// RunAfter is the id of a goal's next turn, or of the run that carries out a plan which was accepted in the given run.
// It is known in advance so that a front end can Attend that run before it starts.
func RunAfter(runID string) string {
	const oidNamespace = "6ba7b812-9dad-11d1-80b4-00c04fd430c8"
	return uuidv5.Derive(uuid.MustParse(oidNamespace), "after "+runID)
}

// GoalUsage shows what ParseGoal reads.
const GoalUsage = `/goal OBJECTIVE [--check "COMMAND"]... [--judge "CRITERIA"] [--max-turns N] [--max-tokens N]`

// ParseGoal reads the text after /goal. Whatever is not an option becomes Request.Text, and the caller fills in the rest of the request.
// A value is in quotes, or else runs up to the next option. Nothing is expanded. The dashes and quotes that phones substitute are understood.
func ParseGoal(text string) (Goal, error) {
	var goal Goal
	objective, option, rest := cutOption(text)
	for option != "" {
		value, after, quoted, err := cutQuoted(strings.TrimSpace(rest))
		if err != nil {
			return Goal{}, fmt.Errorf("--%s: %w", option, err)
		}
		words, next, remaining := cutOption(after)
		if !quoted {
			value, words = words, ""
			if end := strings.IndexFunc(value, unicode.IsSpace); end >= 0 && strings.HasPrefix(option, "max-") {
				value, words = value[:end], value[end:]
			}
		}
		if err := goal.set(option, strings.TrimSpace(value)); err != nil {
			return Goal{}, err
		}
		objective, option, rest = strings.TrimSpace(objective+" "+strings.TrimSpace(words)), next, remaining
	}
	if goal.Request.Text = objective; objective == "" {
		return Goal{}, errors.New("a goal needs an objective: " + GoalUsage)
	}
	return goal, nil
}

func (g *Goal) set(option, value string) error {
	number, err := strconv.Atoi(value)
	switch {
	case value == "":
		return fmt.Errorf("--%s needs a value: %s", option, GoalUsage)
	case option == "check":
		g.Checks = append(g.Checks, value)
	case option == "judge":
		g.Judge = strings.TrimSpace(g.Judge + "\n" + value)
	case err != nil || number < 1:
		return fmt.Errorf("--%s takes a whole number above 0", option)
	case option == "max-turns":
		g.MaxTurns = number
	default:
		g.MaxTokens = number
	}
	return nil
}

// cutOption splits text around its first option. Any other word with dashes is text, as in "add a --verbose flag".
func cutOption(text string) (before, option, after string) {
	at := 0
	for word := range strings.FieldsSeq(text) {
		at += strings.Index(text[at:], word)
		spelled, _, _ := strings.Cut(word, "=")
		for _, dashes := range []string{"--", "—", "–"} {
			switch name, dashed := strings.CutPrefix(spelled, dashes); name {
			case "check", "judge", "max-turns", "max-tokens":
				if dashed {
					return strings.TrimSpace(text[:at]), name, strings.TrimPrefix(text[at+len(spelled):], "=")
				}
			}
		}
		at += len(word)
	}
	return strings.TrimSpace(text), "", ""
}

// cutQuoted takes a quoted value off the start of text, if one is there. Inside it, a backslash keeps the closing quote as text.
func cutQuoted(text string) (value, after string, quoted bool, err error) {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		rest, opens := strings.CutPrefix(text, pair[0])
		for opens {
			part, after, closes := strings.Cut(rest, pair[1])
			if !closes {
				return "", "", false, errors.New("the closing " + pair[1] + " is missing")
			}
			if kept, escaped := strings.CutSuffix(part, `\`); escaped {
				value, rest = value+kept+pair[1], after
				continue
			}
			if after != "" && strings.TrimLeftFunc(after, unicode.IsSpace) == after {
				return "", "", false, errors.New("text follows the closing " + pair[1] + "; put another kind of quote around the whole value")
			}
			return value + part, after, true, nil
		}
	}
	return "", text, false, nil
}
