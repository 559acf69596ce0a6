package job

import (
	"bytes"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// maxBatchBytes keeps a batch within the size of a request, however much of it JSON has to escape.
const maxBatchBytes = 128 << 10

// batch is the lines of one turn, and the number that were dropped before them.
type batch struct {
	lines   []string
	dropped int
}

// lines gathers a monitor's standard output into the next batch. It never blocks the command: the oldest lines drop.
type lines struct {
	limits   config.Monitors
	redactor secret.Redactor
	now      func() time.Time
	onFlood  func()
	// arrived has a value when there may be something to take.
	arrived task.Signal

	mu sync.Mutex
	// partial is the line that has not ended, and excess counts its bytes past the limit.
	partial []byte
	excess  int
	waiting []line
	size    int
	dropped int
	rate    rate
}

// line is redacted only if it is taken, so that a flood costs little.
type line struct {
	raw string
	cut bool
}

func newLines(limits config.Monitors, redactor secret.Redactor, now func() time.Time, onFlood func()) *lines {
	limits.MaxBatchBytes = min(limits.MaxBatchBytes, maxBatchBytes)
	limits.MaxLineBytes = min(limits.MaxLineBytes, limits.MaxBatchBytes)
	return &lines{limits: limits, redactor: redactor, now: now, onFlood: onFlood, arrived: task.NewSignal(), rate: rate{began: now()}}
}

func (l *lines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	count, width := 0, l.limits.MaxLineBytes
	for piece := range bytes.Lines(data) {
		piece, ends := bytes.CutSuffix(piece, []byte("\n"))
		fits := min(len(piece), width-len(l.partial))
		l.partial = append(l.partial, piece[:fits]...)
		// A line without end floods too: each further line's worth of it counts as one.
		count += (l.excess+len(piece)-fits)/width - l.excess/width
		l.excess += len(piece) - fits
		if ends {
			count++
			l.endLine()
		}
	}
	if l.rate.floods(count, l.now(), l.limits) {
		l.onFlood()
	}
	if len(l.waiting) > 0 {
		l.arrived.Notify()
	}
	return len(data), nil
}

func (l *lines) endLine() {
	if len(bytes.TrimSpace(l.partial)) > 0 {
		l.add(line{string(bytes.TrimSuffix(l.partial, []byte("\r"))), l.excess > 0})
	}
	l.partial, l.excess = l.partial[:0], 0
}

func (l *lines) add(next line) {
	l.waiting, l.size = append(l.waiting, next), l.size+len(next.raw)
	for len(l.waiting) > l.limits.MaxBatchLines || l.size > l.limits.MaxBatchBytes {
		l.size, l.waiting = l.size-len(l.waiting[0].raw), l.waiting[1:]
		l.dropped++
	}
}

func (l *lines) take() batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := batch{dropped: l.dropped}
	for _, one := range l.waiting {
		text := presentable(l.redactor, one.raw, one.cut)
		if one.cut || len(text) > l.limits.MaxLineBytes {
			text = textutil.Head(text, l.limits.MaxLineBytes) + "…"
		}
		taken.lines = append(taken.lines, text)
	}
	l.waiting, l.size, l.dropped = nil, 0, 0
	return taken
}

// takeLast includes a line that the command never ended.
func (l *lines) takeLast() batch {
	l.mu.Lock()
	l.endLine()
	l.mu.Unlock()
	return l.take()
}

// putBack undoes a take whose batch could not be sent.
func (l *lines) putBack(unsent batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped > 0 { // the oldest lines drop first, and newer ones than these already have
		l.dropped += unsent.dropped + len(unsent.lines)
		return
	}
	newer := l.waiting
	l.waiting, l.size, l.dropped = nil, 0, unsent.dropped
	for _, text := range unsent.lines {
		l.add(line{raw: text})
	}
	for _, one := range newer {
		l.add(one)
	}
}

// rate counts lines in windows of a fixed length.
type rate struct {
	began         time.Time
	window, count int
	// streak is the number of windows over the limit that came just before this one.
	streak int
}

func (r *rate) floods(count int, now time.Time, limits config.Monitors) bool {
	limit := limits.RateLimit
	if window := int(now.Sub(r.began) / millis(limit.WindowMs)); window != r.window {
		if r.streak++; window > r.window+1 || r.count <= limit.MaxLinesPerWindow {
			r.streak = 0
		}
		r.window, r.count = window, 0
	}
	r.count += count
	return r.count > limit.MaxLinesPerWindow && r.streak+1 >= limit.SustainedWindows
}
