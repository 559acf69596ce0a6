package job

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/secret"
)

// No other text in these tests has a Z, so any piece of the secret shows.
const key = "ZZZZ-ZZZZ-ZZZZ-ZZZZ"

func TestOutputStaysWithinItsLimitAndShowsNoPieceOfASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 5000).Draw(t, "limit")
		piece := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{key, "é", "\xff", "\x00", "word\n"}), 1, 8).Draw(t, "piece"), "")
		o := newOutput("", limit, secret.NewRedactor([]string{key}))
		fmt.Fprint(o, "first", strings.Repeat(piece, rapid.SampledFrom([]int{1, 100, 3000, 20_000}).Draw(t, "times")), "last", key[:7])
		soFar := o.textSoFar()
		fmt.Fprint(o, key[7:])
		for _, text := range []string{soFar, o.text(), preview(o.text(), limit/4)} {
			if !utf8.ValidString(text) || strings.ContainsAny(text, "Z\x00") {
				t.Fatalf("unfit output %q", text)
			}
		}
		if text := o.text(); len(text) > limit || len(soFar) > limit || (limit > 100 && !strings.HasPrefix(text, "first")) {
			t.Fatalf("%d bytes under a limit of %d: %q", len(text), limit, text)
		}
	})
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	o := newOutput("", 1000, secret.Redactor{})
	for n := range 100_000 {
		fmt.Fprintln(o, n)
	}
	text := o.text()
	if !strings.HasPrefix(text, "0\n1\n") || !strings.HasSuffix(text, "99998\n99999\n") || !strings.Contains(text, "of 588890 bytes") || len(text) < 950 {
		t.Errorf("kept %q", text)
	}
}

func limits(lines, bytes, width int) config.Monitors {
	m := config.Monitors{MaxBatchLines: lines, MaxBatchBytes: bytes, MaxLineBytes: width}
	m.RateLimit.WindowMs, m.RateLimit.MaxLinesPerWindow, m.RateLimit.SustainedWindows = 1000, 3, 3
	return m
}

func TestEveryLineIsSentInOrderOrCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bounds := limits(rapid.IntRange(1, 9).Draw(t, "lines"), rapid.IntRange(4, 30).Draw(t, "bytes"), 10)
		l := newLines(bounds, secret.Redactor{}, time.Now, func() {})
		var printed []string
		for n := range rapid.IntRange(1, 120).Draw(t, "count") {
			printed = append(printed, fmt.Sprint(n))
		}
		seen := 0
		check := func(b batch) {
			seen += b.dropped + len(b.lines)
			if len(b.lines) > bounds.MaxBatchLines || len(strings.Join(b.lines, "")) > bounds.MaxBatchBytes || !slices.Equal(b.lines, printed[seen-len(b.lines):seen]) {
				t.Fatalf("batch %+v does not end at line %d", b, seen)
			}
		}
		for piece := range slices.Chunk([]byte(strings.Join(printed, "\r\n\n")), rapid.IntRange(1, 70).Draw(t, "chunk")) {
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0:
				check(l.take())
			case 1:
				unsent := l.take()
				_, _ = l.Write(piece)
				l.putBack(unsent)
				continue
			}
			_, _ = l.Write(piece)
		}
		if check(l.takeLast()); seen != len(printed) {
			t.Fatalf("%d of %d lines are accounted for", seen, len(printed))
		}
	})
}

func TestLongLineIsCutWithoutShowingASecret(t *testing.T) {
	l := newLines(limits(9, 100, 16), secret.NewRedactor([]string{key}), time.Now, func() {})
	fmt.Fprint(l, "token is ", key, " and so on\n", strings.Repeat("x", 1<<20), "\nshort\n")
	if got := strings.Join(l.take().lines, "|"); got != "token is …|xxxxxxxxxxxxxxxx…|short" {
		t.Errorf("lines = %q", got)
	}
}

func TestOnlyASustainedFloodStops(t *testing.T) {
	four, endless := "a\nb\nc\nd\n", strings.Repeat("x", 60)
	for _, test := range []struct {
		windows []string
		floods  bool
	}{
		{[]string{four, four, four}, true},
		{[]string{endless, endless, endless}, true},
		{[]string{strings.Repeat(four, 1000)}, false},
		{[]string{four, four, "a\nb\nc\n", four, four}, false},
		{[]string{four, four, "", four, four}, false},
	} {
		now, stopped := time.Now(), false
		l := newLines(limits(9, 100, 10), secret.Redactor{}, func() time.Time { return now }, func() { stopped = true })
		for _, text := range test.windows {
			if text != "" {
				fmt.Fprint(l, text)
			}
			now = now.Add(time.Second)
		}
		if stopped != test.floods {
			t.Errorf("%.20q: stopped = %t", test.windows, stopped)
		}
	}
}
