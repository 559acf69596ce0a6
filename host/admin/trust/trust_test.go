package trust

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
)

func TestAFolderIsAskedAboutOnceForEachCommand(t *testing.T) {
	home := t.TempDir()
	examine := func(dir, hook string) Folder {
		t.Helper()
		settings := `{"runtime": {"model": "demo:tour"}, "tools": {"mcpServers": {"files": {"command": "serve-files", "args": ["."]}}},
			"providers": {"acp": {"agents": {"coder": {"command": "coder", "args": ["--acp"]}}}},
			"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "` + hook + `"}]}]}}`
		if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(config.Options{Path: dir})
		if err != nil {
			t.Fatal(err)
		}
		folder, err := Examine(cfg, home)
		if err != nil {
			t.Fatal(err)
		}
		return folder
	}
	dir := t.TempDir()
	first := examine(dir, "say done")
	if shown := strings.Join(first.Pending, "\n"); !strings.Contains(shown, "serve-files .") || !strings.Contains(shown, "say done") || !strings.Contains(shown, "coder --acp") {
		t.Fatalf("pending = %s", shown)
	}
	if err := first.Trust(); err != nil {
		t.Fatal(err)
	}
	again, changed, copied := examine(dir, "say done"), examine(dir, "say more"), examine(t.TempDir(), "say done")
	if len(again.Pending) != 0 || len(changed.Pending) != 1 || len(copied.Pending) != 3 {
		t.Errorf("again %v, changed %v, copied %v", again.Pending, changed.Pending, copied.Pending)
	}
}
