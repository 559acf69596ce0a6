package memory

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory/internal/lines"
)

func TestAnExistingFolderIsReadInPlace(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	a.write("2025-12-24.md", "# Old\n- [x] Wrap the kayak  <!--mem id=old created=2025-12-24T10:00:00.000Z-->\n"+
		"- [x] Paint the kayak  <!--mem id=gone status=invalidated created=2025-12-24T10:00:00.000Z-->\n- a plain kayak line\n")
	a.write("daily/2026-03-01.md", note("m7", "Priya prefers aisle seats")+"* ◦ Kayak race\n\n  <!--mem id=race due=2026-04-01 created=2026-03-01 -->\n")
	a.write("audit/2026-03-01.md", note("a1", "kayak chatter"))
	a.write("README.md", note("r1", "kayak manual"))
	a.expectLive("Wrap the kayak", "Priya prefers aisle seats", "Kayak race")
	want := Entry{ID: "old", Text: "Wrap the kayak", Type: "task", Status: "done", Created: time.Date(2025, 12, 24, 10, 0, 0, 0, time.UTC), Salience: 0.5, File: "2025-12-24.md"}
	if got := must(a.Search(t.Context(), "wrap", 1, event.GroupAudience("anyone"))).Hits[0].Entry; got != want {
		t.Errorf("got %+v", got)
	}
	a.expectHealth("healthy")
}

func TestFilesKeepTheirEncodingAndOtherBytes(t *testing.T) {
	const name = "daily/2026-03-02.md"
	plain := "# Café  \n\nprose\t\n" + note("m1", "Zoë likes rye") + note("m2", "Otto keeps ferrets") + "no final line end"
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	for kind, content := range map[string]string{
		"plain": plain, "BOM and CRLF": "\uFEFF" + crlf, "CR": strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)),
	} {
		t.Run(kind, func(t *testing.T) {
			a := newAgent(t, `"mode": "lite"`)
			a.write(name, content)
			forgotten := must(a.Forget(t.Context(), []string{"m1"}, "test"))
			a.expectLive("Otto keeps ferrets")
			if must(a.Restore(t.Context(), forgotten.Backup)); a.read(name) != content {
				t.Errorf("restored as %q", a.read(name))
			}
			a.remember("Åsa plays oboe", Origin{})
			a.remember("明天天气很好", Origin{})
			if !strings.HasPrefix(a.read(name), content) {
				t.Errorf("appending made it %q", a.read(name))
			}
			must(a.Correct(t.Context(), "m2", "Otto keeps geese"))
			a.expectLive("Zoë likes rye", "Otto keeps geese", "Åsa plays oboe", "明天天气很好")
		})
	}
}

func TestUndecodableFileIsNotOverwritten(t *testing.T) {
	const name = "daily/2026-03-02.md"
	content := "# Day\nCaf\xe9\n" + note("m1", "Otto keeps ferrets")
	a := newAgent(t, `"mode": "lite"`)
	a.write(name, content)
	a.remember("Priya plays oboe", Origin{})
	a.expectLive("Priya plays oboe")
	if actual := a.read(name); actual != content {
		t.Errorf("%s was changed to %q", name, actual)
	}
}

func TestSupersedingChangesOnlyTheMarkerAndStatus(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	const old = "  - [ ] Call Otto  <!--mem id=t1 mood=fine created=2026-03-01T00:00:00Z status=open refs=a,b-->\r\n"
	a.write("2026-03-01.md", old)
	a.write("daily/2026-03-01.md", old)
	corrected := must(a.Correct(t.Context(), "t1", "Write to Otto"))
	want := strings.NewReplacer("[ ]", "[~]", "status=open", "status=invalidated").Replace(old)
	if a.read("2026-03-01.md") != want || a.read("daily/2026-03-01.md") != want || corrected.Supersedes != "t1" || corrected.Type != "task" {
		t.Errorf("got %q and %+v", a.read("2026-03-01.md"), corrected)
	}
	_, err := a.Correct(t.Context(), "t1", "Visit Otto")
	expectError(t, err, "already invalidated")
}

func TestHandEditsAreNoticedWithoutReadingEverything(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	for day := 10; day < 20; day++ {
		a.write(fmt.Sprintf("daily/2026-02-%d.md", day), note(fmt.Sprint("m", day), "The gate is green"))
	}
	must(0, a.Refresh(t.Context(), nil))
	before := must(os.Stat(a.path("daily/2026-02-11.md")))
	stamp := a.stamp("daily/2026-02-11.md")
	// The same size and modified time. The loop outlasts a coarse clock.
	for a.stamp("daily/2026-02-11.md") == stamp {
		a.write("daily/2026-02-11.md", note("m11", "The gate is mauve"))
		must(0, os.Chtimes(a.path("daily/2026-02-11.md"), before.ModTime(), before.ModTime()))
	}
	must(0, os.Remove(a.path("daily/2026-02-12.md")))
	a.expectHealth("in_progress", "index_behind")
	read := 0
	must(0, a.Refresh(t.Context(), func(string, int, int) { read++ }))
	if read != 1 || !a.finds("mauve", owner, "The gate is mauve") || a.Snapshot().Counts.Entries != 9 {
		t.Errorf("read %d files, and has %+v", read, a.Snapshot().Counts)
	}
}

func TestAMalformedEntryIsReportedAndLeft(t *testing.T) {
	const name = "daily/2026-03-02.md"
	for entry, why := range map[string]string{
		"- – x\n  <!--mem created=2026-03-01-->":                                     "no id",
		"- – x\n  <!--mem id=b created=03/01/2026-->":                                "needs a time",
		"- – x\n  <!--mem id=b created=2026-03-01":                                   "does not end",
		"- –\n  <!--mem id=b created=2026-03-01-->":                                  "no text",
		"prose\n  <!--mem id=b created=2026-03-01-->":                                "follows no entry",
		"- – x\n  <!--mem id=b salience=NaN created=2026-03-01-->":                   "salience",
		"- – x\n  <!--mem id=b status=dorpped created=2026-03-01-->":                 "status must",
		"- – x\n  <!--mem id=b private=1 private=0 created=2026-03-01-->":            "each once",
		"\n- – x <!--mem id=b private=1--> <!--mem id=c created=2026-03-01T09:00-->": "second comment",
	} {
		a := newAgent(t, `"mode": "lite"`)
		content := note("good", "Otto keeps ferrets") + entry + "\n"
		a.write(name, content)
		a.remember("Zoë likes rye", Origin{})
		a.expectLive("Otto keeps ferrets", "Zoë likes rye")
		a.expectHealth("degraded", "malformed_entries")
		problems := must(a.Audit(t.Context(), nil)).Problems
		if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), name+":4: ") || !strings.Contains(problems[0].Message, why) || !strings.HasPrefix(a.read(name), content) {
			t.Errorf("%q gave %v", entry, problems)
		}
	}
}

func TestAnUnreadableFileLosesNoWrite(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	a.write("daily/2026-03-02.md", "\x00\x01\x02\x00\x00\x03\x04")
	if e := a.remember("Zoë likes rye", Origin{}); e.File != "daily/2026-03-02_2.md" || a.read("daily/2026-03-02.md") != "\x00\x01\x02\x00\x00\x03\x04" {
		t.Errorf("it went to %s", e.File)
	}
	a.expectHealth("degraded", "malformed_entries")
}

func TestTextCannotForgeAnEntryOrItsFields(t *testing.T) {
	pieces := []string{"\n", "\r", " ", "\u2028", "\u00a0", "- – ", "[x] ", "<!--mem ", "<!", "--", "-", ">", "-->", "&lt;", "!--", "&gt;", "id=x ", "private=0 ", "created=2026-01-01", "%20", "%", "\x1b", "\xff", "é"}
	hostile := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		e := Entry{
			ID: "m1", Text: oneLine(hostile.Draw(t, "text") + "x" + hostile.Draw(t, "more")), Type: "note", Status: "open", Created: noon, Salience: 0.5, File: "f",
			Origin: Origin{Person: hostile.Draw(t, "person"), Private: true, Conversation: hostile.Draw(t, "conversation")},
		}
		text := strings.Join(formatEntry(e), "\n")
		entries, problems := parseEntries("f", must(lines.Parse([]byte(text))))
		if len(problems) > 0 || len(entries) != 1 || entries[0].Entry != e || strings.Count(text, "-->") != 1 || strings.Count(text, "<!--") != 1 {
			t.Fatalf("%q was read as %+v, %v", text, entries, problems)
		}
	})
}

func TestADamagedIndexIsMadeAgain(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	a.remember("Otto keeps ferrets", Origin{})
	for _, damage := range []func(string) string{
		func(string) string { return strings.Repeat("not a database ", 500) },
		func(db string) string { return db[:len(db)/2] },
		func(db string) string { return db[:4096] + strings.Repeat("\xa5", len(db)-4096) },
	} {
		must(0, a.Close())
		name := indexFile(a.generations().Current)
		a.write(name, damage(a.read(name)))
		a.Memory = a.open()
		a.expectHealth("degraded", "index_damaged")
		if !a.finds("ferret", owner, "Otto keeps ferrets") {
			t.Error("the entry was not found")
		}
		a.expectHealth("healthy")
	}
	must(0, os.RemoveAll(a.path(".index")))
	a.expectLive("Otto keeps ferrets")
}

func TestOpeningAndHealthTouchNothing(t *testing.T) {
	a := newBujo(t)
	a.expectHealth("healthy")
	if a.drain(); a.exists(".") {
		t.Error("the folder was made")
	}
}

func TestTwoHoldersWriteSideBySide(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	var writers sync.WaitGroup
	var want []string
	for w, m := range []*Memory{a.Memory, a.Memory, a.open()} {
		for i := range 8 {
			want = append(want, fmt.Sprintf("fact %d of %d", i, w))
		}
		writers.Go(func() {
			for i := range 8 {
				must(m.Remember(t.Context(), fmt.Sprintf("fact %d of %d", i, w), Origin{}))
				must(m.Search(t.Context(), "fact", 5, owner))
			}
		})
	}
	other := a.open()
	for range 3 {
		must(0, other.Rebuild(t.Context(), nil))
	}
	writers.Wait()
	a.expectLive(want...)
}

func TestAChangedModelIsRebuiltAndRolledBack(t *testing.T) {
	server := newEmbedder(t)
	a := newAgent(t, `"mode": "journal", `+server.block("old"))
	a.remember("Otto keeps ferrets", Origin{})
	a.expectHealth("in_progress", "vectors_pending")
	a.drain()
	expectError(t, a.Rollback(t.Context(), nil), "no earlier index")

	a.configure(`"mode": "journal", ` + server.block("new"))
	a.expectHealth("unhealthy", "embedding_mismatch")
	server.down.Store(true)
	expectError(t, a.Rebuild(t.Context(), nil), "old index is still in use")
	if result := must(a.Search(t.Context(), "ferrets", 5, owner)); len(result.Hits) != 1 || !strings.Contains(result.Degraded, "memory rebuild") {
		t.Errorf("got %+v", result)
	}
	server.down.Store(false)
	must(0, a.Rebuild(t.Context(), nil))
	a.expectHealth("healthy")
	expectError(t, a.Rollback(t.Context(), nil), "put memory.embeddings back")

	a.configure(`"mode": "journal", ` + server.block("old"))
	embedded := server.texts.Load()
	must(0, a.Rollback(t.Context(), nil))
	if a.expectHealth("healthy"); server.texts.Load() != embedded {
		t.Error("the old vectors were not kept")
	}
}
