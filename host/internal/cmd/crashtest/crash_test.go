package main

import (
	"os"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
)

func TestMain(m *testing.M) {
	carryOutPlan()
	binarytest.Main(m)
}

func TestAShortCampaignKeepsThePromise(t *testing.T) {
	var out strings.Builder
	v, err := launch(t.Context(), plan{Seed: 1, Kills: 40, Binary: binarytest.Path(t)}, &out)
	if t.Log("\n" + out.String()); err != nil || v.failed() {
		t.Fatalf("the campaign failed: %v", err)
	}
	if strings.Contains(out.String(), "NOT EXERCISED") {
		t.Skip("passed without a full disk, which needs unshare and user namespaces")
	}
}

// The other sabotages take longer, and are left to `-sabotage all`. That their patches still apply is tested here too.
func TestTheCheckerCatchesSabotagedRecovery(t *testing.T) {
	binary, err := buildSabotaged(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"rerun-tool", "drop-inbox", "unmarked-repeat"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := sabotageNamed(name)
			if _, err := s.expose(t.Context(), plan{Seed: 1, Binary: binary}, t.Output()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABinaryThatDoesNotStartFailsTheCampaignAndItsFolderIsKept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var out strings.Builder
	v, err := launch(t.Context(), plan{Seed: 7, Kills: 5, Binary: "false"}, &out)
	if kept := must(os.ReadDir(os.TempDir())); err != nil || len(v.Findings) == 0 || len(kept) != 1 || !strings.Contains(out.String(), "seed 7 are in "+os.TempDir()) {
		t.Errorf("%v, with %v kept, after:\n%s", err, kept, &out)
	}
}
