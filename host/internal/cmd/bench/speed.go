package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// usualLength is the turns of a conversation, where its length is not what is measured.
const usualLength = 20

func (b *bench) launch(ctx context.Context) ([]row, error) {
	a, err := b.newAgent(ctx)
	if err != nil {
		return nil, err
	}
	var times, floor samples
	for range b.launches {
		if err := errors.Join(a.timeLaunch(ctx, &times), floor.time(func() error { return a.run(ctx, "mono-agent", "--version") })); err != nil {
			return nil, err
		}
	}
	return []row{{name: "Launch to ready", value: times.median(), format: inMillis, atMost: 40,
		note: fmt.Sprintf("--version %.1f ms; the first launch, which makes the ledger, %.1f ms", floor.median(), times[0])}}, nil
}

// timeLaunch holds the host to its word: a turn has to succeed at once.
func (a *agent) timeLaunch(ctx context.Context, times *samples) error {
	h, err := a.start(ctx)
	if err != nil {
		return err
	}
	*times = append(*times, millis(h.ready))
	return errors.Join(h.say(ctx, newConversation()), h.stop())
}

func (b *bench) ask(ctx context.Context) ([]row, error) {
	a, err := b.newAgent(ctx)
	if err != nil {
		return nil, err
	}
	ask := func(int) error { return a.run(ctx, answer, "ask", question) }
	alone, err := timeEach(b.launches, ask)
	if err != nil {
		return nil, err
	}
	h, err := a.start(ctx)
	if err != nil {
		return nil, err
	}
	attached, err := timeEach(b.launches, ask)
	if err := errors.Join(err, h.stop()); err != nil {
		return nil, err
	}
	return []row{{name: "One-shot ask", value: alone.median(), format: inMillis, atMost: 45,
		note: fmt.Sprintf("attached to a running host %.1f ms", attached.median())}}, nil
}

func (b *bench) turn(ctx context.Context) ([]row, error) {
	h, err := b.startNew(ctx)
	if err != nil {
		return nil, err
	}
	talk := h.talker(ctx, usualLength)
	before, beforeErr := h.usage()
	times, turnErr := timeEach(b.turns, func(int) error { return talk() })
	after, afterErr := h.usage()
	floor, floorErr := timeEach(b.turns, func(int) error { return b.model.callDirectly(ctx, h.caller) })
	syncs, syncErr := b.timeSyncs()
	if err := errors.Join(beforeErr, turnErr, afterErr, floorErr, syncErr, h.stop()); err != nil {
		return nil, err
	}
	floors := func(p int) string {
		return fmt.Sprintf("direct call %.2f ms; one fsync %.2f ms, and a turn has two", floor.percentile(p), syncs.percentile(p))
	}
	return []row{
		{name: "Turn, p50", value: times.median(), format: inMillis, atMost: 3, note: floors(50)},
		{name: "Turn, p99", value: times.percentile(99), format: inMillis, note: floors(99)},
		{name: "Host CPU per turn", value: (after.cpuMillis - before.cpuMillis) / float64(b.turns), format: inMillis, atMost: 3,
			note: fmt.Sprintf("the model is sent %.1f kB in a first turn", float64(len(*b.model.sample.Load()))/1000)},
	}, nil
}

// timeSyncs writes a page over another, as a commit does, to tell a slow disk from a slow host.
func (b *bench) timeSyncs() (samples, error) {
	file, err := os.Create(filepath.Join(b.dir, "sync"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	page := make([]byte, 4096)
	return timeEach(b.turns, func(int) error {
		_, err := file.WriteAt(page, 0)
		// File.Sync would flush the drive's cache too on macOS, which SQLite does not.
		return errors.Join(err, syscall.Fsync(int(file.Fd())))
	})
}

func (b *bench) parallel(ctx context.Context) ([]row, error) {
	h, err := b.startNew(ctx)
	if err != nil {
		return nil, err
	}
	perSecond := func(newCall func() func() error) (float64, error) {
		began := time.Now()
		err := together(callers, b.conversationTurns, newCall)
		return float64(callers*b.conversationTurns) / time.Since(began).Seconds(), err
	}
	rate, turnErr := perSecond(func() func() error { return h.talker(ctx, b.conversationTurns) })
	floor, floorErr := perSecond(func() func() error { return func() error { return b.model.callDirectly(ctx, h.caller) } })
	return []row{{name: fmt.Sprintf("%d conversations", callers), value: rate, format: "%.0f turns/s", atLeast: 500,
		note: fmt.Sprintf("direct calls %.0f/s", floor)}}, errors.Join(turnErr, floorErr, h.stop())
}
