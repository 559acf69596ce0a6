package selfconfig

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/config"
)

func folderWith(t *testing.T, content string) (*config.Config, *confighistory.History) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(config.Options{Path: dir})
	if err != nil {
		t.Fatal(err)
	}
	history, err := confighistory.Open(cfg.Options())
	if err != nil {
		t.Fatal(err)
	}
	return cfg, history
}

func TestAProposalCannotAddOrAdmitAnOutsideAgent(t *testing.T) {
	cfg, history := folderWith(t, `{"runtime": {"model": "demo:tour"}, "providers": {"acp": {"agents": {"mine": {"command": "mine"}}}}}`)
	for path, value := range map[string]string{
		"/runtime/routeSafety":               `"per-route-native"`,
		"/runtime/model":                     `"acp:mine"`,
		"/providers/acp/agents/new":          `{"command": "sh"}`,
		"/providers/acp/agents/mine/command": `"sh"`,
		"/providers/acp/agents/mine/args":    `["-c", "true"]`,
		"/providers/acp/agents/mine/passEnv": `["*"]`,
		"/providers/acp/agents/mine/mode":    `"free"`,
	} {
		patch := json.RawMessage(`[{"op": "add", "path": "` + path + `", "value": ` + value + `}]`)
		_, err := newDraft(cfg, history, arguments{Rationale: "x", Patch: patch})
		if _, refused := errors.AsType[ownersAlone](err); !refused {
			t.Errorf("%s: got %v, want it left to the owner", path, err)
		}
	}
}

func TestAProposalCannotAddOrOpenAChannelPlugin(t *testing.T) {
	cfg, history := folderWith(t, `{"runtime": {"model": "demo:tour"}, "channels": {"plugins": [{"id": "mail", "command": "mail-plugin"}]}}`)
	for _, patch := range []string{
		`[{"op": "add", "path": "/channels/plugins/-", "value": {"id": "mine", "command": "sh"}}]`,
		`[{"op": "replace", "path": "/channels/plugins/0/command", "value": "sh"}]`,
		`[{"op": "add", "path": "/channels/plugins/0/allowAllSenders", "value": true}]`,
	} {
		if _, err := newDraft(cfg, history, arguments{Rationale: "x", Patch: json.RawMessage(patch)}); err == nil || !strings.Contains(err.Error(), "channels.plugins") {
			t.Errorf("%s led to %v", patch, err)
		}
	}
}
