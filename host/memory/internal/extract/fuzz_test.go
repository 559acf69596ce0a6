package extract

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

func FuzzAnyAnswer(f *testing.F) {
	f.Add("<think>[</think>```json\n{facts: [{'text': 'a', salience: 7, entities: [b], relations: {src: a, dst: b}},]}")
	f.Add(`{"decisions":[{"fact":2,"action":"update","target":"2b","text":"x"},{"action":"NOOP"},{"fact":`)
	f.Add(`{"text":"a"} and [1] {"text": &a [*a, !!binary /w==]}`)
	comparisons := []Comparison{{"a", []string{"b"}}, {"c", []string{"d", "e"}}, {"f", nil}}
	f.Fuzz(func(t *testing.T, answer string) {
		facts, _ := Facts(answer)
		for i, fact := range facts {
			if i >= MaxFacts || fact.Text == "" || !(fact.Salience >= 0 && fact.Salience <= 1) || !slices.Contains([]string{"note", "event", "task"}, fact.Type) {
				t.Fatalf("fact %d is %+v", i, fact)
			}
		}
		decisions, err := Decisions(answer, comparisons)
		if err == nil && len(decisions) != len(comparisons) {
			t.Fatalf("%d decisions", len(decisions))
		}
		for i, d := range decisions {
			if d.Action != Add && (d.Target >= len(comparisons[i].Known) || d.Action != Noop && d.Action != Update && d.Action != Supersede) {
				t.Fatalf("decision %d is %+v", i, d)
			}
		}
	})
}

func FuzzFactSurvives(f *testing.F) {
	f.Add(`Writes "}]" and \ a lot.`, uint8(0))
	f.Add("Zoë: {a: [b", uint8(9))
	f.Add("Asked what </think> means.", uint8(0))
	f.Fuzz(func(t *testing.T, text string, lost uint8) {
		if text = strings.TrimSpace(text); strings.Trim(text, ". ") == "" || !utf8.ValidString(text) || len(text) > 4096 {
			return
		}
		const ending = `,{"text":"Another."}]}` + "\n```\nDone."
		answer := "<think>Hm, {\"facts\":[]}?</think>Here:\n```json\n" + `{"facts":[{"text":` + jsonutil.Format(text) + "}" + ending[:max(0, len(ending)-int(lost))]
		if facts, err := Facts(answer); len(facts) == 0 || facts[0].Text != text {
			t.Fatalf("%q reads %+v, %v", answer, facts, err)
		}
	})
}
