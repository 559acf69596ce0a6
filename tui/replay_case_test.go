package tui

import (
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/eval"
)

func TestOneKeySavesARunAsACase(t *testing.T) {
	f := newFolder(t)
	f.openRun()
	f.hit("e")
	f.await("Saved evals/fix-the-greeting-")
	f.hit("e")
	f.await("It is saved already")

	place, err := config.Locate(f.config)
	if err != nil {
		t.Fatal(err)
	}
	cases, _, err := eval.Load(place.Dir)
	if err != nil || len(cases) != 1 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	if one := cases[0]; one.Message != "Fix the greeting 日本語" || !slices.Equal(one.Expect.Tools, []string{"Read", "Bash"}) || one.Results[1].Text != "ok  3 tests" {
		t.Errorf("%+v", one)
	}
}
