package memory

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestPrivateEntriesReachOnlyTheirPerson(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	const text = "Ada takes insulin daily"
	a.remember(text, privately("ada", "r1"))
	a.remember("The owner takes insulin weekly", Origin{Private: true})
	// More than a search returns, so filtering after ranking would leave Ada with nothing.
	var crowd strings.Builder
	for i := range 40 {
		crowd.WriteString(strings.Replace(note(fmt.Sprint("c", i), "insulin daily"), "refs=", "refs= person=cy private=1", 1))
	}
	a.write("daily/2026-03-01.md", crowd.String())
	for reader, want := range map[event.Audience]string{
		"user:ada": text, "group:ada": "", "user:bo": "", "": "", "caller:webhook": "",
	} {
		if got := strings.Join(a.search("insulin daily", reader), "|"); got != want {
			t.Errorf("%+v found %q", reader, got)
		}
		if recalled := must(a.Recall(t.Context(), text, reader)).Hits; (len(recalled) > 0) != (want != "") {
			t.Errorf("%+v recalled %v", reader, recalled)
		}
	}
	if !a.finds("Ada", owner, text) || !a.finds("weekly", owner, "The owner takes insulin weekly") {
		t.Error("the owner does not see all")
	}
}

func TestRememberingTwiceKeepsOneEntryForEachAudience(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	first := a.remember("The gate is green", privately("ada", "r1"))
	again := a.remember("The gate  is green.", privately("ada", "r2"))
	other := a.remember("The gate is green", privately("bo", "r3"))
	web := a.remember("The gate is green", Origin{Untrusted: true})
	said := a.remember("The gate is green", Origin{})
	if again != first || other.Origin.Person != "bo" || !web.Origin.Untrusted || said.Origin.Untrusted || a.Snapshot().Counts.Entries != 4 {
		t.Errorf("got %+v", must(a.Recent(t.Context(), 9)))
	}
}

func TestCredentialsAreNeverWritten(t *testing.T) {
	a := newBujo(t)
	key := "sk-" + strings.Repeat("zq", 12)
	for _, text := range []string{"use " + knownSecret, "the key is " + key, "my password is hunter22", "see postgres://me:hunter22@db/x"} {
		_, err := a.Remember(t.Context(), text, Origin{})
		if expectError(t, err, "never keeps credentials"); strings.Contains(err.Error(), "hunter") {
			t.Error("the error repeats it")
		}
	}
	a.keep(Origin{RunID: "r1"}, "Otto keeps ferrets. Use "+key+" there. Also "+knownSecret+"\npassword:\nhunter22\n-----BEGIN RSA PRIVATE KEY-----\nhunter")
	a.model = func(Call) (string, error) {
		return `{"facts":[{"text":"The key is ` + key + `"},{"text":"Otto keeps ferrets","entities":["` + key + `"]}]}`, nil
	}
	for range 2 {
		if held := append(append(a.holders("zqzq"), a.holders("hunter")...), a.holders(knownSecret)...); len(held) > 0 || len(a.holders("ferrets")) < 2 {
			t.Errorf("a credential is in %v", held)
		}
		a.drain()
	}
	a.expectLive("Otto keeps ferrets")
}

func TestBadTextIsRefused(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	for text, why := range map[string]string{"\x00\n\x00": "no text", strings.Repeat("word ", 1000): "at most 4096 bytes"} {
		_, err := a.Remember(t.Context(), text, Origin{})
		expectError(t, err, why)
	}
}

func TestANoteIsRecallableAtOnceAndGoesToTheHostsDay(t *testing.T) {
	a := newAgent(t, `"mode": "lite"`)
	a.setTime(time.Date(2026, 3, 2, 23, 59, 59, 0, time.FixedZone("east", 9*3600)))
	before := a.remember("明天天气很好", Origin{})
	content := a.read(before.File)
	a.advance(2 * time.Second)
	after := a.remember("The rent is due on Friday", Origin{})
	if before.File != "daily/2026-03-02.md" || after.File != "daily/2026-03-03.md" || a.read(before.File) != content {
		t.Errorf("they went to %s and %s", before.File, after.File)
	}
	for query, text := range map[string]string{"天气": before.Text, "what's due?": after.Text, `could you "please* tell me (all) about rent OR NOT the many other things`: after.Text} {
		if !a.finds(query, owner, text) {
			t.Errorf("%s found %q", query, a.search(query, owner))
		}
	}
}

func TestRecallIsBoundedAndSilentWhenNothingFits(t *testing.T) {
	var notes strings.Builder
	for i := range 60 {
		notes.WriteString(note(fmt.Sprint("m", i), fmt.Sprintf("Boiler service code %d. %s", i, strings.Repeat("and so on ", 90))))
	}
	for maxBytes, want := range map[int]int{64000: 5, 2100: 2, 100: 0} {
		a := newAgent(t, fmt.Sprintf(`"maxBytes": %d`, maxBytes))
		a.write("daily/2026-03-01.md", notes.String())
		if hits := must(a.Recall(t.Context(), "boiler service code", owner)).Hits; len(hits) != want {
			t.Errorf("%d bytes took %d entries", maxBytes, len(hits))
		}
		if hits := must(a.Recall(t.Context(), "Write a poem about the sea", owner)).Hits; len(hits) > 0 || len(a.search("boiler", owner)) != 20 {
			t.Errorf("recalled %v", hits)
		}
	}
}

func TestKeepFollowsTheTier(t *testing.T) {
	embeddings := newEmbedder(t).block("words")
	const summary = "User: Otto keeps ferrets — Assistant: Noted."
	for block, want := range map[string][2]int{
		`"mode": "lite"`:                     {0, 0},
		`"writeMode": "append-host-summary"`: {2, 0},
		`"writeMode": "append-host-summary", "mode": "journal", ` + embeddings:                     {1, 0},
		`"writeMode": "append-host-summary", "mode": "bujo", "llm": {"model": "m"}, ` + embeddings: {0, 2},
	} {
		a := newAgent(t, block)
		for _, run := range []string{"r1", "r2", "r1"} {
			a.keep(Origin{RunID: run, Untrusted: true}, "Otto keeps ferrets")
			a.advance(time.Hour)
		}
		a.keep(Origin{RunID: "r3"}, "Ping!")
		must(0, a.Keep(t.Context(), Turn{Origin: Origin{RunID: "r4"}, Question: "Any news?", Answer: "NOTHING_TO_REPORT\n"}))
		for i, name := range []string{"daily/2026-03-02.md", "audit/2026-03-02.md"} {
			if text := a.read(name); strings.Count(text, summary) != want[i] || strings.Count(text, "<!--") != want[i] || strings.Count(text, "untrusted=1") != want[i] {
				t.Errorf("with %s, %s is:\n%s", block, name, text)
			}
		}
	}
}

func TestAWebhookKeepsOnlyItsAnswer(t *testing.T) {
	a := newAgent(t, `"writeMode": "append-host-summary"`)
	a.keep(Origin{RunID: "r1", Channel: "webhook"}, "A stranger's payload")
	a.expectLive("Assistant: Noted.")
}
