package uuidv5_test

import (
	"testing"
	"uuid"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/internal/uuidv5"
)

// The expected values come from Python's uuid.uuid5. Existing databases contain IDs that were derived this way.
func TestDerivedIDsAreStable(t *testing.T) {
	for expected, actual := range map[string]string{
		"92ac508d-b9f1-527c-a6c0-eab5a777e270": uuidv5.Derive(uuid.Nil(), "run-1/2"),
		"f89029ee-d118-511f-b4aa-b020413c0038": uuidv5.Derive(uuid.Nil(), "plan run-1/2"),
		"7333df34-89f9-5cc9-ad18-77f684c67ca2": client.RunAfter("run-1"),
	} {
		if actual != expected {
			t.Errorf("ID = %s, expected %s", actual, expected)
		}
	}
}
