package goal

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxArgumentBytes = 1 << 10
	maxResultBytes   = 4 << 10
)

// result is a recorded tool call, as the judge is shown it.
type result struct {
	// ID is t2c5 for the fifth call of the second turn. A model's own ids may repeat.
	ID        string            `json:"id"`
	Tool      string            `json:"tool"`
	Arguments string            `json:"arguments"`
	Outcome   event.ToolOutcome `json:"outcome"`
	Text      string            `json:"result"`

	turn int
	call [sha256.Size]byte
}

// isHearsay reports whether a tool's results are only what a model has said.
func isHearsay(tool string) bool {
	return slices.Contains([]string{"Todo", "Plan", "Agent", "Advisor", "Remember", "MemoryRecall", "RunHistory", "SessionHistory"}, tool)
}

// toolResults reads the results of the goal's own turns, oldest first.
func (s *Service) toolResults(g *goal) (results []result, _ error) {
	for i, r := range g.Turns {
		events, err := s.Ledger.Events(store.EventFilter{RunID: r.RunID})
		if err != nil {
			return nil, err
		}
		var open []event.ToolCall
		count := 0
		for _, one := range events {
			switch fact := one.Fact.(type) {
			case event.ModelReplied:
				open = append(open, fact.Message.ToolCalls...) // an outside agent's calls overlap
			case event.ToolFinished:
				at := slices.IndexFunc(open, func(call event.ToolCall) bool { return call.ID == fact.CallID })
				if at < 0 {
					continue
				}
				arguments := string(open[at].Arguments)
				open, count = slices.Delete(open, at, at+1), count+1
				results = append(results, result{
					ID: fmt.Sprintf("t%dc%d", i+1, count), Tool: fact.Name, Arguments: textutil.Middle(arguments, maxArgumentBytes),
					Outcome: fact.Outcome, Text: textutil.Middle(fact.Text, maxResultBytes), turn: i + 1, call: sha256.Sum256([]byte(fact.Name + arguments)),
				})
			}
		}
	}
	return results, nil
}

// triedSomethingNew reports whether a call succeeded in a turn that had not succeeded in any before it.
func triedSomethingNew(results []result, turn int) bool {
	seen := map[[sha256.Size]byte]bool{}
	for _, one := range results {
		if one.Outcome != event.ToolOK || one.Tool == "Todo" {
			continue
		}
		if one.turn == turn && !seen[one.call] {
			return true
		}
		seen[one.call] = true
	}
	return false
}
