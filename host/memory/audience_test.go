package memory

import (
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestStampDeterminesAudience(t *testing.T) {
	for stamp, expected := range map[string]event.Audience{
		"":                                       "shared",
		"channel=ask conversation=books":         "owner",
		"channel=tui conversation=telegram:-100": "owner",
		"channel=tui person=telegram:42 private=1":                         "owner",
		"channel=cron conversation=cron:digest":                            "owner",
		"channel=telegram person=telegram:42 private=1":                    "user:telegram:42",
		"channel=telegram person=telegram:42 conversation=telegram:-100:7": "group:telegram:-100",
		"channel=webhook conversation=orders":                              "caller:webhook",
		"channel=tui private=1 audience=shared":                            "shared",
		"audience=evryone":                                                 "owner",
	} {
		a := newAgent(t, `"mode": "lite"`)
		a.write("daily/2026-03-01.md", strings.Replace(note("m1", "The salary is high"), "refs=", "refs= "+stamp, 1))
		for _, reader := range []event.Audience{"owner", "user:telegram:42", "group:telegram:-100", "caller:webhook"} {
			isExpected := reader == "owner" || reader == expected || expected == "shared"
			if isFound := len(a.search("salary", reader)) > 0; isFound != isExpected {
				t.Errorf("stamp %q: found by %s = %v", stamp, reader, isFound)
			}
		}
	}
}
