//go:build live

package live

import (
	"os"
	"testing"
)

func TestPeerMCPClientReadsTheManual(t *testing.T) {
	modules := os.Getenv("MONO_AGENT_TEST_PEER_MODULES")
	if modules == "" {
		t.Fatal("MONO_AGENT_TEST_PEER_MODULES is not set; `make test-live` fetches the peers and sets it")
	}
	output, err := command(t, cleanEnv(t, "NODE_PATH="+modules), "node", "testdata/manual-client.cjs", binary).CombinedOutput()
	contains(t, string(output), "passed")
	check(t, err)
}
