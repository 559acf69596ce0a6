package host_test

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestAnotherModuleBuildsAndRunsAnAgent(t *testing.T) {
	t.Parallel()
	root, dir, self := must(filepath.Abs("..")), t.TempDir(), strings.TrimSuffix(module, "/")
	must(0, os.CopyFS(dir, os.DirFS(filepath.Join(root, "testdata", "embedder"))))
	// Our requirements stand in for `go mod tidy`, which needs a network. Our replacements never reach another module.
	requirements := regexp.MustCompile(`(?m)^(module|replace|tool) .*$`).ReplaceAll(must(os.ReadFile(filepath.Join(root, "go.mod"))), nil)
	goMod := fmt.Sprintf("module example.com/embedder\n%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, self, root)
	must(0, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "go.sum"), must(os.ReadFile(filepath.Join(root, "go.sum"))), 0o600))

	program := filepath.Join(dir, "embedder")
	build := exec.Command("go", "build", "-mod=readonly", "-buildvcs=false", "-ldflags=-s -w", "-o", program)
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	terminal, linked := regexp.MustCompile(`^charm\.land/(bubble|glamour|huh|lipgloss)|chroma|cobra`), must(buildinfo.ReadFile(program)).Deps
	for _, one := range linked {
		if terminal.MatchString(one.Path) {
			t.Errorf("an embedder links %s", one.Path)
		}
	}

	server := fakemodel.Chat(t, fakemodel.Replies(
		calling("refund", `{"id": 7}`), fakemodel.Reply{Text: `{"status": "done"}`}, fakemodel.Reply{Text: `{"status": "refunded"}`},
		fakemodel.Reply{Text: "We have now refunded you."}, fakemodel.Reply{Text: "Refunded."},
	))
	scratch := t.TempDir()
	run := exec.CommandContext(t.Context(), program, server.URL, "main")
	run.Dir, run.Env = scratch, []string{"HOME=" + scratch, "TMPDIR=" + scratch}
	output, err := run.CombinedOutput()
	if want := "approving refund\nrefunding 7\nstatus refunded\ndesk: We have now refunded you.\neditor: Refunded.\n"; err != nil || string(output) != want {
		t.Errorf("%v, with the output:\n%s", err, output)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 || len(linked) == 0 {
		t.Errorf("it left %v behind, and links %d modules", left, len(linked))
	}
}
