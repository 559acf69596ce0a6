package memory

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const lisbon, porto = "Priya lives in Lisbon", "Priya lives in Porto"

func (a *agent) captureTurn(origin Origin, said, decision string) {
	a.advance(time.Minute)
	a.model = literal(decision)
	a.keep(origin, said)
	a.drain()
}

func TestCaptureDecides(t *testing.T) {
	const both = "Priya lives in Lisbon and Porto"
	update := `{"fact":1,"action":"UPDATE","target":"1a","text":"` + both + `"}`
	shared, web := Origin{}, Origin{Untrusted: true}
	for name, c := range map[string]struct {
		first, second Origin
		decision      string
		want          []string
	}{
		"add":                          {shared, shared, `{"fact":1,"action":"ADD"}`, []string{lisbon, porto}},
		"noop":                         {shared, shared, `{"fact":1,"action":"NOOP"}`, []string{lisbon}},
		"update":                       {shared, shared, update, []string{both}},
		"the newer one wins":           {shared, shared, supersedeFirst, []string{porto}},
		"an invented target":           {shared, shared, `{"fact":1,"action":"SUPERSEDE","target":"9z"}`, []string{lisbon, porto}},
		"web text overrules no person": {shared, web, supersedeFirst, []string{lisbon, porto}},
		"a person overrules web text":  {web, shared, supersedeFirst, []string{porto}},
		"a merge raises no trust":      {web, shared, update, []string{lisbon, porto}},
		"one person":                   {privately("ada", ""), privately("ada", ""), supersedeFirst, []string{porto}},
		"the owner":                    {Origin{Private: true}, Origin{Private: true}, supersedeFirst, []string{porto}},
		"two people":                   {privately("ada", ""), privately("bo", ""), supersedeFirst, []string{lisbon, porto}},
		"private after shared":         {shared, privately("ada", ""), update, []string{lisbon, porto}},
		"shared after private":         {privately("ada", ""), Origin{Person: "ada"}, update, []string{lisbon, porto}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newBujo(t)
			c.first.RunID, c.second.RunID = "r1", "r2"
			a.captureTurn(c.first, lisbon, "")
			a.captureTurn(c.second, porto, c.decision)
			a.expectLive(c.want...)
			a.expectHealth("healthy")
			if newest := must(a.Recent(t.Context(), 1))[0]; name != "noop" && (newest.Origin != c.second || !newest.Created.Equal(a.now())) {
				t.Errorf("it is stamped %+v", newest)
			}
			if !strings.Contains(a.read("daily/2026-03-02.md"), lisbon+"\n") {
				t.Error("the first entry's text is gone")
			}
		})
	}
}

func TestALateRetryDoesNotOverruleWhatWasSaidSince(t *testing.T) {
	a := newBujo(t)
	a.model = func(Call) (string, error) { return "", errors.New("down") }
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.drain()
	a.advance(time.Hour)
	a.remember(porto, Origin{})
	a.model = literal(supersedeFirst)
	a.drain()
	a.expectLive(lisbon, porto)
}

func TestFailuresBackOffAndEndAsDeadLetters(t *testing.T) {
	a := newBujo(t)
	calls := 0
	a.model = func(Call) (string, error) { calls++; return "", errors.New("refused " + knownSecret) }
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.expectHealth("in_progress", "capture_pending")
	var waits []time.Duration
	for a.drain(); calls < 16; a.drain() {
		a.drain()
		waits = append(waits, must(a.Inspect("r1"))[0].Next.Sub(a.now()))
		a.advance(waits[len(waits)-1])
	}
	a.advance(100 * time.Hour)
	a.drain()
	dead := must(a.Inspect(""))[0]
	if calls != 16 || len(waits) != 15 || waits[0] != time.Minute || waits[14] != 6*time.Hour || dead.State != "dead" || dead.Error != "refused [redacted]" {
		t.Errorf("%d calls after %v left %+v", calls, waits, dead)
	}
	a.expectHealth("degraded", "dead_letters")
	must(a.Retry(t.Context(), dead.ID[:8]))
	a.model = literal("")
	a.drain()
	a.expectLive(lisbon)
}

func TestAResolvedTurnIsNeverCaptured(t *testing.T) {
	a := newBujo(t)
	a.setTime(time.Now().Add(2 * time.Hour))
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.expectHealth("degraded", "work_stalled", "capture_pending")
	a.write(itemFile("broken"), "{")
	a.expectHealth("degraded", "dead_letters", "work_stalled", "capture_pending")
	must(a.Resolve(t.Context(), "r1", "not_needed"))
	must(a.Resolve(t.Context(), "broken", "damaged"))
	a.advance(1000 * time.Hour)
	a.drain()
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.expectHealth("healthy")
}

func TestStoredDecisionsAreWrittenWithoutTheModel(t *testing.T) {
	a := newBujo(t)
	must(0, os.MkdirAll(a.path(graphFile), 0o700))
	a.captureTurn(Origin{RunID: "r1"}, lisbon, "")
	a.expectLive()
	_, err := a.Resolve(t.Context(), "r1", "stuck")
	expectError(t, err, "adopt-replay")
	must(0, os.Remove(a.path(graphFile)))
	a.model = nil
	if adopted := must(a.AdoptReplay(t.Context(), nil)); len(adopted) != 1 {
		t.Errorf("adopted %v", adopted)
	}
	a.expectLive(lisbon)
}

func TestTheGraphHopRespectsPrivacy(t *testing.T) {
	a := newBujo(t)
	a.embedder = nil
	const sister, shared, private = "the sister is called Mira", "Mira plays oboe", "Mira has asthma"
	for i, turn := range []Turn{{Question: sister}, {Question: shared}, {Question: private, Origin: privately("ada", "")}, {Question: "Kestrel builds boats"}} {
		a.advance(48 * time.Hour)
		turn.Origin.RunID = string(rune('a' + i))
		a.captureTurn(turn.Origin, turn.Question, "")
	}
	a.advance(48 * time.Hour)
	a.model = func(Call) (string, error) {
		return `{"decisions":[],"facts":[{"text":"They are secretly engaged","relations":[{"src":"Mira","dst":"Kestrel","relation":"engaged to"}]}]}`, nil
	}
	a.keep(privately("ada", "e"), "A secret")
	a.drain()
	if got := strings.Join(a.search("sister", event.UserAudience("bo")), "|"); got != sister+"|"+shared {
		t.Errorf("bo found %s", got)
	}
	if ada := event.UserAudience("ada"); !a.finds("sister", ada, "Kestrel builds boats") || !a.finds("sister", ada, private) {
		t.Errorf("ada found %q", a.search("sister", ada))
	}
	if hits := must(a.Recall(t.Context(), "sister called", owner)).Hits; len(hits) != 1 {
		t.Errorf("automatic recall took the hop: %v", hits)
	}
}

func TestWorkCapturesEmbedsAndHoldsTheRitual(t *testing.T) {
	a := newBujo(t)
	a.model = literal("")
	a.write("daily/2026-03-01.md", note("m1", "The gate is green")+note("m2", "the gate is green."))
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	// As during a reload.
	for _, m := range []*Memory{a.Memory, a.open()} {
		working.Go(func() { m.Work(ctx) })
	}
	defer working.Wait()
	defer stop()
	eventually := func(done func() bool) {
		for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("gave up at %+v", a.Health())
			}
		}
	}
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.keep(privately("ada", "r2"), "Mira has asthma")
	eventually(func() bool { return a.Snapshot().Counts.Embedded == 4 && a.Health().Status == "healthy" })
	entries := a.read("daily/2026-03-01.md") + a.read("daily/2026-03-02.md")
	if a.exists(overviewFile) {
		t.Error("the ritual came early")
	}
	eventually(func() bool {
		a.advance(2 * time.Hour)
		a.nudge()
		return a.exists("future-log.md")
	})
	overview := a.read(overviewFile)
	if !strings.Contains(overview, lisbon) || !strings.Contains(overview, "- Priya (1)") || !strings.Contains(overview, "Duplicates: 1") || strings.Contains(overview, "Mira") {
		t.Error(overview)
	}
	if a.read("daily/2026-03-01.md")+a.read("daily/2026-03-02.md") != entries {
		t.Error("the ritual changed entries")
	}
}
