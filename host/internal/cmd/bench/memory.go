package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// patience only bounds a measure that has already failed.
const patience = 2 * time.Minute

func (b *bench) atRest(ctx context.Context) ([]row, error) {
	h, err := b.startNew(ctx)
	if err != nil {
		return nil, err
	}
	retry.Sleep(ctx, b.settle)
	before, beforeErr := h.usage()
	began := time.Now()
	retry.Sleep(ctx, b.idle)
	after, afterErr := h.usage()
	share := 100 * (after.cpuMillis - before.cpuMillis) / millis(time.Since(began))
	return []row{
		{name: "Idle RSS", value: after.rssMiB, format: inMiB, atMost: 50, note: "the aim is under 31 MiB"},
		{name: "Idle RSS, anonymous", value: after.anonMiB, format: inMiB, atMost: 12},
		{name: "Idle CPU", value: share, format: "%.3f%%", atMost: 0.1, note: fmt.Sprintf("of one core, over %v", b.idle)},
	}, errors.Join(beforeErr, afterErr, h.stop())
}

func (b *bench) slowModel(ctx context.Context) ([]row, error) {
	h, err := b.startNew(ctx)
	if err != nil {
		return nil, err
	}
	gate, ended := make(chan struct{}), make(chan error, 1)
	b.model.gate.Store(&gate)
	go func() { ended <- together(b.waiting, 1, func() func() error { return h.talker(ctx, 1) }) }()
	for deadline := time.Now().Add(patience); b.model.held.Load() < int64(b.waiting) && len(ended) == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	retry.Sleep(ctx, b.hold)
	var heldErr error
	if held := b.model.held.Load(); held != int64(b.waiting) {
		heldErr = fmt.Errorf("%d of %d conversations were waiting on the model at once", held, b.waiting)
	}
	b.model.gate.Store(nil)
	close(gate)
	turnErr := <-ended
	used, usageErr := h.usage()
	return []row{{name: fmt.Sprintf("%d conversations waiting, peak RSS", b.waiting), value: used.peakMiB, format: inMiB, atMost: 200,
		note: "all were answered"}}, errors.Join(heldErr, turnErr, usageErr, h.stop())
}

// soak compares the second fifth of a long load with its last. The first fifth fills the caches and pools.
func (b *bench) soak(ctx context.Context) ([]row, error) {
	h, err := b.startNew(ctx)
	if err != nil {
		return nil, err
	}
	const length = 5
	rounds := b.soakTurns / (callers * length)
	operator := client.New(h.stateDir)
	var memory, goroutines, descriptors samples
	for range rounds {
		turnErr := together(callers, length, func() func() error { return h.talker(ctx, length) })
		used, usageErr := h.usage()
		info, infoErr := operator.Info(ctx)
		if err := errors.Join(turnErr, usageErr, infoErr); err != nil {
			return nil, errors.Join(err, h.stop())
		}
		memory, goroutines, descriptors = append(memory, used.anonMiB), append(goroutines, float64(info.Goroutines)), append(descriptors, used.descriptors)
	}
	operator.Close()
	flat := func(what, format string, seen samples) row {
		early, late := seen[rounds/5:2*rounds/5].median(), seen[rounds-rounds/5:].median()
		return row{name: fmt.Sprintf("%s over %d turns", what, b.soakTurns), value: late / early, format: inTimes, atMost: 1.1,
			note: fmt.Sprintf(format+", then "+format, early, late)}
	}
	return []row{flat("Anonymous memory", inMiB, memory), flat("Goroutines", "%.0f", goroutines), flat("Descriptors", "%.0f", descriptors)}, h.stop()
}
