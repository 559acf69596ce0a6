package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"uuid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// fullLedger takes its samples from the two agents by turns, so that a slow moment of the machine falls on both.
func (b *bench) fullLedger(ctx context.Context) ([]row, error) {
	keepAll := fmt.Sprintf("MONO_AGENT_ARTIFACT_RETENTION_MAX_COUNT=%d", 2*b.storedRuns+b.turns+b.launches)
	empty, emptyErr := b.newAgent(ctx, keepAll)
	full, fullErr := b.newAgent(ctx, keepAll)
	if err := errors.Join(emptyErr, fullErr); err != nil {
		return nil, err
	}
	defer os.RemoveAll(full.dir)
	oldest, err := full.seed(ctx, b.storedRuns)
	if err != nil {
		return nil, err
	}
	size, err := full.ledgerSize()
	if err != nil {
		return nil, err
	}
	var emptyLaunches, fullLaunches samples
	for range b.launches {
		if err := errors.Join(empty.timeLaunch(ctx, &emptyLaunches), full.timeLaunch(ctx, &fullLaunches)); err != nil {
			return nil, err
		}
	}
	emptyTurns, fullTurns, err := b.turnsOfBoth(ctx, empty, full)
	if err != nil {
		return nil, err
	}
	compare := func(what string, full, empty samples) row {
		return row{name: fmt.Sprintf("%s with %d runs stored", what, b.storedRuns), value: full.median() / empty.median(), format: inTimes, atMost: 1.5,
			note: fmt.Sprintf("%.2f ms with a ledger of %.0f MB, %.2f ms with a new one", full.median(), size/1e6, empty.median())}
	}
	// Retention would have taken the oldest first.
	return []row{compare("Launch", fullLaunches, emptyLaunches), compare("Turn", fullTurns, emptyTurns)}, full.run(ctx, answer, "runs", "show", oldest)
}

func (b *bench) turnsOfBoth(ctx context.Context, one, other *agent) (ofOne, ofOther samples, err error) {
	first, err := one.start(ctx)
	if err != nil {
		return nil, nil, err
	}
	second, err := other.start(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, first.stop())
	}
	talkFirst, talkSecond := first.talker(ctx, usualLength), second.talker(ctx, usualLength)
	for n := 0; n < b.turns && err == nil; n++ {
		err = errors.Join(ofOne.time(talkFirst), ofOther.time(talkSecond))
	}
	return ofOne, ofOther, errors.Join(err, first.stop(), second.stop())
}

// seed has the agent answer once, and stores that run count times more. It returns the id of the first.
func (a *agent) seed(ctx context.Context, count int) (string, error) {
	if err := a.timeLaunch(ctx, new(samples)); err != nil {
		return "", err
	}
	ledger, err := store.Open(a.stateDir, store.Options{})
	if err != nil {
		return "", err
	}
	defer ledger.Close()
	events, err := ledger.Events(store.EventFilter{})
	if err != nil {
		return "", err
	}
	var facts []event.Fact
	for _, one := range events[1:] {
		facts = append(facts, one.Fact)
	}
	// Ids are as scattered as real ones, but go in sorted, which is several times quicker.
	ids := make([]string, count)
	for n := range ids {
		ids[n] = uuid.New().String()
	}
	slices.Sort(ids)
	var taken atomic.Int64
	const writers = 250
	return events[0].RunID, together(writers, (count+writers-1)/writers, func() func() error {
		req := events[0].Fact.(event.Accepted).Request
		return func() error {
			n := int(taken.Add(1)) - 1
			if n >= count || ctx.Err() != nil {
				return ctx.Err()
			}
			req.ID, req.ConversationID = ids[n], "webhook:"+ids[n]
			_, err := ledger.Accept(req, req.ConversationID, facts...)
			return err
		}
	})
}

// ledgerSize is for an agent that has stopped, which leaves everything in one file.
func (a *agent) ledgerSize() (float64, error) {
	file, err := os.Stat(filepath.Join(a.stateDir, store.FileName))
	if err != nil {
		return 0, err
	}
	return float64(file.Size()), nil
}

// ledgerGrowth compares the two halves of one conversation. Growth by the square would make the second three times the first.
func (b *bench) ledgerGrowth(ctx context.Context) ([]row, error) {
	a, err := b.newAgent(ctx)
	if err != nil {
		return nil, err
	}
	conversation, half := newConversation(), b.longConversation/2
	var sizes []float64
	var times samples
	// The first turn also stores the system prompt.
	for _, turns := range []int{1, half, half} {
		h, err := a.start(ctx)
		if err != nil {
			return nil, err
		}
		times, err = timeEach(turns, func(int) error { return h.say(ctx, conversation) })
		stopErr := h.stop()
		size, sizeErr := a.ledgerSize()
		if err := errors.Join(err, stopErr, sizeErr); err != nil {
			return nil, err
		}
		sizes = append(sizes, size)
	}
	first, second := (sizes[1]-sizes[0])/float64(half), (sizes[2]-sizes[1])/float64(half)
	return []row{{name: fmt.Sprintf("Ledger growth over %d turns of one chat", b.longConversation), value: second / first, format: inTimes, atMost: 1.1,
		note: fmt.Sprintf("%.0f bytes a turn, then %.0f; p50 of the second half %.2f ms", first, second, times.median())}}, nil
}
