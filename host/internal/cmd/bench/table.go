package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// unknown is a figure that this system does not give. Arithmetic keeps it unknown.
var unknown = math.NaN()

const (
	verdictHolds   = "holds"
	verdictMissed  = "MISSED"
	verdictUnknown = "needs Linux"
)

// row is one line of the table.
type row struct {
	name  string
	value float64
	// format shows a figure with its unit.
	format string
	// A row has at most one of the two bounds, and a row with none is only shown.
	atMost, atLeast float64
	// note is the floor, or what the figure was made from.
	note string
}

const (
	inMillis = "%.2f ms"
	inMiB    = "%.1f MiB"
	inTimes  = "%.2fx"
)

func (r row) verdict() string {
	switch {
	case math.IsNaN(r.value):
		return verdictUnknown
	case r.atMost == 0 && r.atLeast == 0:
		return ""
	case r.value < r.atLeast, r.atMost > 0 && r.value > r.atMost:
		return verdictMissed
	}
	return verdictHolds
}

func printLine(out io.Writer, cells ...any) {
	fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("%-40s %12s  %-15s %-7s %s", cells...), " "))
}

func printHeading(out io.Writer) { printLine(out, "", "Measured", "Target", "", "Floor, or detail") }

func (r row) print(out io.Writer) {
	value, target, note := fmt.Sprintf(r.format, r.value), "", r.note
	if math.IsNaN(r.value) {
		value, note = "-", ""
	}
	exact := "%g" + r.format[strings.IndexByte(r.format, 'f')+1:]
	if r.atMost > 0 {
		target = fmt.Sprintf("<= "+exact, r.atMost)
	} else if r.atLeast > 0 {
		target = fmt.Sprintf(">= "+exact, r.atLeast)
	}
	printLine(out, r.name, value, target, r.verdict(), note)
}

// samples are figures of one kind. Times are in milliseconds.
type samples []float64

func (s samples) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

func (s samples) median() float64 { return s.percentile(50) }

// time adds how long one call takes.
func (s *samples) time(call func() error) error {
	began := time.Now()
	err := call()
	*s = append(*s, millis(time.Since(began)))
	return err
}

func timeEach(count int, call func(n int) error) (samples, error) {
	var times samples
	for n := range count {
		if err := times.time(func() error { return call(n) }); err != nil {
			return nil, err
		}
	}
	return times, nil
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
