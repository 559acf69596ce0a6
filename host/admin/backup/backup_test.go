package backup

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/memory"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent makes a folder with the given files. Content that starts with "->" makes a link.
func agent(t *testing.T, settings string, files map[string]string) *config.Config {
	dir := filepath.Join(t.TempDir(), "agent")
	files[config.FileName] = `{"runtime": {"model": "demo:tour"}, ` + settings + `}`
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(0, os.Symlink(target, path))
		} else {
			must(0, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return must(config.Load(config.Options{Path: dir, Environ: []string{"HOME=" + t.TempDir()}}))
}

// unpack uses the system's tar, and returns the files as agent takes them, less the config.
func unpack(t *testing.T, report Report) map[string]string {
	dir, files := t.TempDir(), map[string]string{}
	must(exec.Command("tar", "-xzf", report.File, "-C", dir, "--strip-components=1").Output())
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			files[name] = "->" + target
			return nil
		}
		if mode := must(entry.Info()).Mode().Perm(); name != "." && mode != 0o700 {
			t.Errorf("%s has mode %o", name, mode)
		}
		if !entry.IsDir() && name != config.FileName {
			files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}

func TestLinksAndSecrets(t *testing.T) {
	cfg := agent(t, `"memory": {"path": "vault/notes"}, "context": {"soulPath": "../soul.md"}, "providers": {"piAuthPath": "skills/auth.json"},
		"tools": {"mcpServers": {"s": {"command": "x", "envFile": "skills/s.vars"}}}`, map[string]string{
		"../role.md": "role", "../soul.md": "soul", "../far/notes/a.md": "note", "IDENTITY.md": "->../role.md", "vault": "->../far",
		".env": "A=1", "skills/a/.env": "B=2", "skills/a/.env.example": "B=", "skills/auth.json": "{}", "skills/s.vars": "C=3",
		".mono-agent/artifacts/planted": "->../../.env", ".mono-agent/sandbox/record": "x", "src/main.c": "int",
	})
	must(0, os.Link(cfg.EnvFile, cfg.Resolve("skills/alias")))
	must(0, syscall.Mkfifo(cfg.Resolve("skills/pipe"), 0o600))
	// The output is inside what is copied.
	report := must(Write(t.Context(), cfg, Options{Out: cfg.Resolve("skills")}))
	want := map[string]string{"IDENTITY.md": "role", "vault/notes/a.md": "note", "skills/a/.env.example": "B=", ".mono-agent/artifacts/planted": "->../../.env"}
	if got := unpack(t, report); !maps.Equal(got, want) || len(report.Secrets) > 0 {
		t.Errorf("the backup holds %v, and reports the secrets %v", got, report.Secrets)
	}
	for _, omission := range []Omission{
		{".env", Secret}, {"skills/a/.env", Secret}, {"skills/alias", Secret}, {"skills/auth.json", Secret}, {"skills/s.vars", Secret},
		{cfg.Resolve("../soul.md"), Outside}, {".mono-agent/artifacts/planted", Link}, {"src", Workspace},
	} {
		if !slices.Contains(report.LeftOut, omission) {
			t.Errorf("%v is not among %v", omission, report.LeftOut)
		}
	}
	must(0, os.Remove(report.File))
	report = must(Write(t.Context(), cfg, Options{Out: t.TempDir(), Secrets: true}))
	if got := unpack(t, report); got[".env"] != "A=1" || got["skills/s.vars"] != "C=3" || len(report.Secrets) != 5 {
		t.Errorf("with secrets, it holds %v and reports %v", got, report.Secrets)
	}
}

// The paths of the locks belong to other packages, so this holds each lock through its owner.
func TestWaitsForWritersAndLeavesNothingWhenStopped(t *testing.T) {
	cfg := agent(t, `"memory": {}`, map[string]string{
		"IDENTITY.md": "old", ".mono-agent/memory/2026-03-02.md": "- – Pears\n  <!--mem id=m1 created=2026-03-02T09:15:00.000Z-->\n",
	})
	out, tries := t.TempDir(), 0
	expectToWait := func() {
		tries++
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if _, err := Write(ctx, cfg, Options{Out: out}); !errors.Is(err, context.DeadlineExceeded) || len(must(os.ReadDir(out))) > 0 {
			t.Errorf("try %d: %v, and it left %v", tries, err, must(os.ReadDir(out)))
		}
	}

	history := must(confighistory.Open(cfg.Options()))
	before := must(history.Read("IDENTITY.md"))
	after := before
	after.Identity = []byte("new")
	must(history.Apply(t.Context(), confighistory.Change{Before: before, After: after}, func() error { expectToWait(); return nil }))

	notes := must(memory.Open(cfg, memory.Options{}))
	defer notes.Close()
	must(notes.Stats(t.Context(), func(string, int, int) { expectToWait() }))
	if tries < 2 {
		t.Error("memory's lock was never held")
	}
	if report := must(Write(t.Context(), cfg, Options{Out: out})); !slices.Contains(report.LeftOut, Omission{".mono-agent/memory/.index/mono-agent", Index}) {
		t.Errorf("left out: %v", report.LeftOut)
	}
}

func TestAFileThatAppearsMeanwhileIsKept(t *testing.T) {
	draft, out := filepath.Join(t.TempDir(), "draft"), filepath.Join(t.TempDir(), "out")
	must(0, errors.Join(os.WriteFile(draft, []byte("ours"), 0o600), os.WriteFile(out, []byte("theirs"), 0o600)))
	if err := publish(draft, out); err == nil || string(must(os.ReadFile(out))) != "theirs" {
		t.Errorf("error = %v", err)
	}
}
