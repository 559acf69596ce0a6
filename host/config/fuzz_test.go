package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
)

func FuzzSchedule(f *testing.F) {
	for i, seed := range []string{"30 2 * * *", "H/15 H(1-5) * jan-jun 5-7", "*/7 * 29 2 sun", "0 0 1,31 * mon-sun/2"} {
		f.Add(seed, uint8(i), uint32(1774746000))
	}
	zones := []string{"UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia"}
	f.Fuzz(func(t *testing.T, expression string, zone uint8, seconds uint32) {
		s, err := ParseSchedule(expression, zones[int(zone)%len(zones)], "job")
		if err != nil {
			return
		}
		after := time.Unix(int64(seconds), 0)
		tick := s.Next(after)
		if tick.IsZero() {
			if after.Year() < 2090 { // 2100 has no 29 February
				t.Fatalf("nothing follows %v", after)
			}
			return
		}
		if !tick.After(after) {
			t.Fatalf("%v does not follow %v", tick, after)
		}
		// A restart while waiting must not move the tick.
		for _, later := range []time.Time{after.Add(tick.Sub(after) / 2), tick.Add(-time.Second)} {
			if again := s.Next(later); !again.Equal(tick) {
				t.Fatalf("after %v comes %v, but after %v comes %v", after, tick, later, again)
			}
		}
	})
}

func FuzzEdit(f *testing.F) {
	f.Add("\uFEFF{\r\n  // note\r\n  \"a\": {\"b\": 1, /* note */ \"c\": [1, 2,],},\r\n}", "a", "b", `{"k": ["x,\n"]}`)
	f.Add("{\"a\": { // note\n\"b\": 1 // note\n, \"c\": 2 } /* note */}", "a", "c", "null")
	f.Add(`{"a": {/* note */}}`, "x/~", "y", "true")
	f.Fuzz(func(t *testing.T, text, block, key, encoded string) {
		d := document(text)
		var want map[string]any
		var value any
		if _, mistakes := jsonc.Parse(jsonc.Source{Text: d.plain()}); len(mistakes) > 0 || !utf8.ValidString(text+" "+block+" "+key) ||
			strings.ContainsRune(text, 0) || jsonc.Unmarshal(d.plain(), &want) != nil || want == nil || json.Unmarshal([]byte(encoded), &value) != nil {
			return
		}
		members, isObject := want[block].(map[string]any)
		if _, taken := want[block]; taken && !isObject {
			return
		}
		_, replaces := members[key]
		switch {
		case value == nil:
			delete(members, key)
		case isObject:
			members[key] = value
		default:
			want[block] = map[string]any{key: value}
		}
		edited, err := d.set([]string{block, key}, value)
		if err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		if err := jsonc.Unmarshal(edited.view(), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q (%v), want %v", edited, err, want)
		}
		if !replaces && strings.Count(string(edited), "note") < strings.Count(text, "note") {
			t.Fatalf("a comment is missing from %q", edited)
		}
	})
}
