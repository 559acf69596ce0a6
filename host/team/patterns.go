package team

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
)

// Sequential gives each member one turn, in order, with the task and the answer of the one before.
// The last turn is the result. On an error it returns the turns that were completed.
func (t Team) Sequential(ctx context.Context, task string) (turns []Turn, _ error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	for i, member := range t.Members {
		turn, err := t.send(ctx, member, fmt.Sprint("sequential/", i), event.Request{Text: brief(member, task, turns[max(0, i-1):])})
		if err != nil {
			return turns, err
		}
		turns = append(turns, turn)
	}
	return turns, nil
}

// Parallel gives all members the task at once, and returns a turn for each, in their order.
// One that fails has no Text, and does not stop the others.
func (t Team) Parallel(ctx context.Context, task string) ([]Turn, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	turns, errs := make([]Turn, len(t.Members)), make([]error, len(t.Members))
	var working sync.WaitGroup
	for i, member := range t.Members {
		working.Go(func() {
			turns[i], errs[i] = t.send(ctx, member, fmt.Sprint("parallel/", i), event.Request{Text: brief(member, task, nil)})
		})
	}
	working.Wait()
	return turns, errors.Join(errs...)
}

// HandOff gives the task to the first member. Each then either answers, which is the last turn, or hands over to another with a note.
func (t Team) HandOff(ctx context.Context, task string) (turns []Turn, _ error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	for at := 0; at >= 0; {
		if len(turns) == t.maxTurns() {
			return turns, ErrTurnLimit
		}
		member, others := t.Members[at], slices.Concat(t.Members[:at], t.Members[at+1:])
		text := brief(member, task, turns) + ` To finish the task, put your answer in "message" and leave "next" empty.`
		if len(others) > 0 {
			text += ` To hand it over, put a note in "message" and one of these in "next":` + roster(others)
		}
		turn, next, err := t.choose(ctx, member, fmt.Sprint("handoff/", len(turns)), text, others)
		if err != nil {
			return turns, err
		}
		turns, at = append(turns, turn), next
	}
	return turns, nil
}

// GroupChat has the members talk, each seeing all that was said. With no Moderator they take turns in order until MaxTurns.
func (t Team) GroupChat(ctx context.Context, task string) (turns []Turn, err error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	for {
		at := len(turns) % len(t.Members)
		if t.Moderator != nil {
			if at, err = t.moderate(ctx, task, turns); err != nil || at < 0 {
				return turns, err
			}
		}
		switch {
		case len(turns) < t.maxTurns():
		case t.Moderator == nil:
			return turns, nil
		default:
			return turns, ErrTurnLimit
		}
		member := t.Members[at]
		turn, err := t.send(ctx, member, fmt.Sprint("chat/", len(turns)), event.Request{Text: brief(member, task, turns)})
		if err != nil {
			return turns, err
		}
		turns = append(turns, turn)
	}
}

// moderate returns the next speaker, or -1 at the end.
func (t Team) moderate(ctx context.Context, task string, turns []Turn) (int, error) {
	text := "You moderate a team. The task:\n" + task + "\n\nThe members:" + roster(t.Members) + "\n\n"
	if len(turns) > 0 {
		text = quoted(turns[len(turns)-1:])
	}
	text += `Put your reason in "message", and who speaks now in "next". Leave "next" empty once the task is done.`
	_, next, err := t.choose(ctx, Member{Name: "the moderator", Agent: t.Moderator}, fmt.Sprint("moderator/", len(turns)), text, t.Members)
	return next, err
}
