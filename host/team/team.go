// Package team has several agents work on one task: in sequence, in parallel, by hand-off or in a group chat.
//
// A team adds no loop of its own. Each turn is an ordinary run of a member's conversation, under that agent's policy and in its ledger.
package team

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

const defaultMaxTurns = 10

// ErrTurnLimit is a hand-off or a moderated chat that reached MaxTurns with no end. The turns so far come with it.
var ErrTurnLimit = errors.New("the team reached MaxTurns before it was done")

// Agent answers requests, and remembers the earlier ones. A *host.Conversation is one.
type Agent interface {
	Send(ctx context.Context, req event.Request) (event.Run, error)
}

// Member is an agent as the others know it.
type Member struct {
	Name string
	// Description says what it is good at. The member is told it, and so is whoever picks the next to work.
	Description string
	Agent       Agent
}

// Team is a list of members, each with a name and a conversation of its own.
type Team struct {
	Members []Member
	// Moderator, if it is set, picks each speaker of a group chat and ends the chat.
	Moderator Agent
	// MaxTurns bounds a hand-off or a group chat. The default is 10.
	MaxTurns int
	// Key names one piece of work. With the same Key and conversations, a repeat after a crash reuses the turns that were taken.
	Key string
}

// Turn is one member's answer.
type Turn struct {
	Member, Text string
	// Run has the turn's id and usage.
	Run event.Run
}

func (t Team) check() error {
	if len(t.Members) == 0 {
		return errors.New("the team has no members")
	}
	for i, member := range t.Members {
		switch {
		case strings.TrimSpace(member.Name) == "" || strings.ContainsAny(member.Name, "\r\n") || member.Agent == nil:
			return fmt.Errorf("member %d needs a Name of one line and an Agent", i+1)
		case t.index(member.Name) != i:
			return fmt.Errorf("two members are named %q; rename one", member.Name)
		}
	}
	if t.MaxTurns < 0 {
		return errors.New("MaxTurns cannot be negative")
	}
	return nil
}

func (t Team) index(name string) int {
	for i, member := range t.Members {
		if member.Name == name {
			return i
		}
	}
	return -1
}

func (t Team) maxTurns() int { return cmp.Or(t.MaxTurns, defaultMaxTurns) }

// send is one step of the work. The same step of the same Key is the same run.
func (t Team) send(ctx context.Context, to Member, step string, req event.Request) (Turn, error) {
	if req.Source = "team"; t.Key != "" {
		req.DedupeKey = t.Key + "/" + step
	}
	run, err := to.Agent.Send(ctx, req)
	if err != nil {
		err = fmt.Errorf("%s: %w", to.Name, err)
	}
	return Turn{Member: to.Name, Text: run.Text, Run: run}, err
}

// choice is an answer that names who is next, or nobody.
type choice struct {
	Message string `json:"message"`
	Next    string `json:"next"`
}

// choose has an agent name one of some members, or "" for none.
func (t Team) choose(ctx context.Context, by Member, step, text string, among []Member) (Turn, int, error) {
	names := []string{""}
	for _, member := range among {
		names = append(names, member.Name)
	}
	listed, _ := json.Marshal(names) // strings always encode
	schema := `{"type":"object","properties":{"message":{"type":"string"},"next":{"enum":` + string(listed) + `}},"required":["message","next"]}`
	turn, err := t.send(ctx, by, step, event.Request{Text: text, Schema: json.RawMessage(schema)})
	if err != nil {
		return turn, -1, err
	}
	var chosen choice
	if err := json.Unmarshal([]byte(turn.Text), &chosen); err != nil || (chosen.Next != "" && t.index(chosen.Next) < 0) {
		return turn, -1, fmt.Errorf("%s: the answer does not name a member: %.200q", by.Name, turn.Text)
	}
	turn.Text = chosen.Message
	return turn, t.index(chosen.Next), nil
}
