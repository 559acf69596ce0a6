package memory

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

const forgettable = "Priya sees doctor Quixley on Mondays"

// lived is a memory in which an entry has left every kind of trace. It returns that entry's id.
func lived(t testing.TB) (*agent, string) {
	a := newBujo(t)
	a.captureTurn(Origin{RunID: "r1"}, "Priya sees doctor Quixley", "")
	a.captureTurn(Origin{RunID: "r2"}, forgettable, supersedeFirst)
	id := must(a.Recent(t.Context(), 1))[0].ID
	a.captureTurn(Origin{RunID: "r3"}, lisbon, "")
	a.keep(Origin{RunID: "r4"}, "As you know, "+forgettable)
	must(0, a.Rebuild(t.Context(), nil))
	return a, id
}

func (a *agent) texts() map[string]string {
	texts := map[string]string{}
	for _, name := range []string{"daily/2026-03-02.md", "audit/2026-03-02.md", graphFile, overviewFile, itemFile(digest("r4"))} {
		texts[name] = a.read(name)
	}
	return texts
}

func TestForgettingLeavesNoTraceAndRestoringEveryByte(t *testing.T) {
	a, id := lived(t)
	before := a.texts()
	if held := a.holders("quixley"); len(held) < 7 {
		t.Fatalf("it is only in %v", held)
	}
	// As the terminal does while the host runs.
	forgotten := must(a.open().Forget(t.Context(), []string{id}, "asked to"))
	if held := a.holders("quixley"); len(held) > 0 || len(forgotten.IDs) != 2 || !strings.Contains(a.read(graphFile), `"Priya"`) {
		t.Errorf("after forgetting %v it is in %v", forgotten.IDs, held)
	}
	a.keep(Origin{RunID: "r4"}, "As you know, "+forgettable)
	a.drain()
	a.expectLive(lisbon)
	if counts := a.Snapshot().Counts; counts != (Counts{Files: 1, Entries: 1, Live: 1, Embedded: 1, Backups: 1}) {
		t.Errorf("got %+v", counts)
	}
	must(a.Restore(t.Context(), forgotten.Backup))
	if !maps.Equal(a.texts(), before) {
		t.Errorf("restored as %q, want %q", a.texts(), before)
	}
	if _, err := a.Restore(t.Context(), forgotten.Backup); !errors.Is(err, ErrNotFound) {
		t.Errorf("a second restore gave %v", err)
	}
}

func TestRestoringKeepsLaterChanges(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	a.write("daily/2026-03-02.md", note("m1", "one")+note("m2", "two")+note("m3", "three"))
	forgotten := must(a.Forget(t.Context(), []string{"m2"}, "test"))
	a.write("daily/2026-03-02.md", "# A title\n"+a.read("daily/2026-03-02.md"))
	a.remember("four", Origin{})
	must(a.Restore(t.Context(), forgotten.Backup))
	a.expectLive("one", "two", "three", "four")
	a.expectHealth("healthy")
}

func TestAPlanHoldsNoTextAndGoesStale(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	a.write("daily/2026-03-02.md", note("m1", "Otto keeps ferrets"))
	plan, _, err := a.Prepare(t.Context(), []string{"m1"}, "test")
	if err != nil || strings.Contains(string(asJSON(plan)), "ferrets") {
		t.Fatal(plan, err)
	}
	a.write("daily/2026-03-02.md", note("m1", "Otto keeps geese"))
	_, err = a.Apply(t.Context(), plan)
	expectError(t, err, "has changed since")
	_, err = a.Forget(t.Context(), []string{"m1", "m9"}, "test")
	expectError(t, err, `"m9" was not found`)
	a.expectLive("Otto keeps geese")
}

func TestABackupCannotWriteOutsideMemory(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	file := a.dir + "/backup.json"
	must(0, os.WriteFile(file, asJSON(backup{Schema: backupSchema, Cuts: []cut{{File: "../IDENTITY.md"}}}), 0o600))
	_, err := a.Restore(t.Context(), file)
	expectError(t, err, "is not a backup")
}

func TestForgettingWhileTheModelMergesBringsNothingBack(t *testing.T) {
	a := newBujo(t)
	old := a.remember(forgettable, Origin{})
	a.model = func(call Call) (string, error) {
		if call.Purpose == "memory-reconcile" {
			must(a.Forget(t.Context(), []string{old.ID}, "test"))
		}
		return literal(`{"fact":1,"action":"UPDATE","target":"1a","text":"` + forgettable + ` at nine"}`)(call)
	}
	a.keep(Origin{RunID: "r1"}, "Priya sees her doctor at nine")
	a.drain()
	if a.expectLive("Priya sees her doctor at nine"); len(a.holders("quixley")) > 0 {
		t.Error(a.holders("quixley"))
	}
}

func TestForgettingTakesTheSummariesThatRepeatTheFact(t *testing.T) {
	a := newAgent(t, `"mode": "lite", "writeMode": "append-host-summary"`)
	fact := a.remember(forgettable, Origin{RunID: "r1"})
	a.keep(Origin{RunID: "r1"}, "Note my appointment with Quixley")
	a.keep(Origin{RunID: "r2"}, "Is it still so that "+forgettable)
	a.keep(Origin{RunID: "r3"}, "Priya sees the sea from her window")
	forgotten := must(a.Forget(t.Context(), []string{fact.ID}, "test"))
	if held := a.holders("quixley"); len(held) > 0 || len(forgotten.IDs) != 3 || len(a.search("window", event.SharedAudience)) != 1 {
		t.Errorf("after forgetting %v it is in %v", forgotten.IDs, held)
	}
}
