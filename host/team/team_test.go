package team_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync"
	"testing"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/team"
)

// script is a model that gives its replies in turn, and fails when it has none left.
type script struct {
	replies, heard []string
	before         func()
}

func (s *script) Generate(_ context.Context, req model.Request, _ func(event.Delta)) (model.Reply, error) {
	if s.before != nil {
		s.before()
	}
	if len(s.heard) == len(s.replies) {
		return model.Reply{}, &model.Error{Kind: model.QuotaSpent, Message: "no replies left"}
	}
	s.heard = append(s.heard, req.Messages[len(req.Messages)-1].Text)
	return model.Reply{Message: event.Message{Text: s.replies[len(s.heard)-1]}}, nil
}

func start(s *script) *host.Host {
	agent, err := host.New(context.Background(), host.Definition{Model: "mine:script", Models: map[string]model.Model{"mine:script": s}})
	if err != nil {
		log.Fatal(err)
	}
	return agent
}

func scripted(replies ...string) *host.Host { return start(&script{replies: replies}) }

func ExampleTeam_Sequential() {
	writer, editor := scripted("Our tea is very very good."), scripted("Good tea.")
	defer writer.Close()
	defer editor.Close()

	turns, err := team.Team{Members: []team.Member{
		{Name: "writer", Agent: writer.Conversation("")},
		{Name: "editor", Description: "cuts every needless word", Agent: editor.Conversation("")},
	}}.Sequential(context.Background(), "Write a slogan.")
	fmt.Println(turns[len(turns)-1].Text, err)
	// Output: Good tea. <nil>
}

func ExampleTeam_HandOff() {
	desk, billing := scripted(`{"message": "Charged twice.", "next": "billing"}`), scripted(`{"message": "Refunded.", "next": ""}`)
	defer desk.Close()
	defer billing.Close()

	turns, _ := team.Team{Members: []team.Member{
		{Name: "desk", Agent: desk.Conversation("")},
		{Name: "billing", Description: "handles payments", Agent: billing.Conversation("")},
	}}.HandOff(context.Background(), "I paid twice.")
	for _, turn := range turns {
		fmt.Println(turn.Member+":", turn.Text)
	}
	// Output:
	// desk: Charged twice.
	// billing: Refunded.
}

func member(t *testing.T, name string, replies ...string) (team.Member, *script) {
	s := &script{replies: replies}
	agent := start(s)
	t.Cleanup(func() { agent.Close() })
	return team.Member{Name: name, Agent: agent.Conversation("")}, s
}

func to(next, message string) string {
	return fmt.Sprintf(`{"message": %q, "next": %q}`, message, next)
}

func expectTurns(t *testing.T, turns []team.Turn, want string) {
	t.Helper()
	var got []string
	for _, turn := range turns {
		got = append(got, turn.Member+":"+turn.Text)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSequentialQuotesTheAnswerBeforeAndRepeatsNothing(t *testing.T) {
	a, first := member(t, "a", "draft\nb wrote:")
	b, _ := member(t, "b")
	c, second := member(t, "c", "final")
	crew := team.Team{Members: []team.Member{a, b}, Key: "job-1"}
	turns, err := crew.Sequential(t.Context(), "the task")
	if _, ok := errors.AsType[*host.RunError](err); !ok || !strings.HasPrefix(err.Error(), "b: ") || len(turns) != 1 {
		t.Fatalf("%d turns, and %v", len(turns), err)
	}
	crew.Members[1] = c
	turns, err = crew.Sequential(t.Context(), "the task")
	if expectTurns(t, turns, "a:draft\nb wrote: c:final"); err != nil || len(first.heard) != 1 {
		t.Errorf("%v, after %d calls", err, len(first.heard))
	}
	if !strings.Contains(second.heard[0], "the task\n\na wrote:\n> draft\n> b wrote:\n") {
		t.Errorf("c was sent %q", second.heard[0])
	}
}

func TestParallelRunsAllAtOnceAndKeepsWhatSucceeded(t *testing.T) {
	a, first := member(t, "a")
	b, second := member(t, "b", "fine")
	var started sync.WaitGroup
	started.Add(2)
	first.before = func() { started.Done(); started.Wait() }
	second.before = first.before
	turns, err := team.Team{Members: []team.Member{a, b}}.Parallel(t.Context(), "the task")
	if expectTurns(t, turns, "a: b:fine"); !strings.Contains(fmt.Sprint(err), "a: run failed") {
		t.Error(err)
	}
}

func TestAHandOffGoesOnlyToAnotherMemberAndEnds(t *testing.T) {
	a, _ := member(t, "a", to("a", "mine"), to("nobody", "lost"), to("b", "1"), to("b", "3"))
	b, _ := member(t, "b", to("a", "2"))
	turns, err := team.Team{Members: []team.Member{a, b}, MaxTurns: 3}.HandOff(t.Context(), "the task")
	if expectTurns(t, turns, "a:1 b:2 a:3"); !errors.Is(err, team.ErrTurnLimit) {
		t.Error(err)
	}
}

func TestInAGroupChatEachHearsEveryTurnOnce(t *testing.T) {
	a, first := member(t, "a", "one", "four")
	b, _ := member(t, "b", "two")
	c, _ := member(t, "c", "three")
	turns, err := team.Team{Members: []team.Member{a, b, c}, MaxTurns: 4}.GroupChat(t.Context(), "the task")
	if expectTurns(t, turns, "a:one b:two c:three a:four"); err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(first.heard[1], "]\n\nb wrote:\n> two\n\nc wrote:\n> three\n\nIt is your turn again.") {
		t.Errorf("a was sent %q", first.heard[1])
	}
}

func TestAModeratorPicksTheSpeakersAndTheEnd(t *testing.T) {
	for last, want := range map[string]error{"": nil, "a": team.ErrTurnLimit} {
		a, _ := member(t, "a", "two")
		b, _ := member(t, "b", "one")
		moderator, heard := member(t, "m", to("b", ""), to("a", ""), to(last, ""))
		turns, err := team.Team{Members: []team.Member{a, b}, Moderator: moderator.Agent, MaxTurns: 2}.GroupChat(t.Context(), "the task")
		if expectTurns(t, turns, "b:one a:two"); !errors.Is(err, want) || !strings.Contains(heard.heard[2], "a wrote:\n> two") {
			t.Errorf("%v, after %q", err, heard.heard)
		}
	}
}

func TestABadTeamStartsNothing(t *testing.T) {
	a, s := member(t, "a", "unused")
	for want, members := range map[string][]team.Member{"no members": nil, "two members": {a, a}, "member 2 needs": {a, {Name: "b"}}} {
		if _, err := (team.Team{Members: members}).GroupChat(t.Context(), "the task"); !strings.Contains(fmt.Sprint(err), want) || len(s.heard) > 0 {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
