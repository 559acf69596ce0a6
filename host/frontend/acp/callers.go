package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/provider/external"
)

// maxCallers bounds a chain of agents that use each other as routes.
const maxCallers = 8

// recordCallers stores the list under outside.CallersKey. It returns an error if this agent is in it,
// because the request would then circulate without end.
func (b *bridge) recordCallers(encoded json.RawMessage) error {
	var callers []string
	_ = json.Unmarshal(encoded, &callers) // An editor sends none.
	switch index := slices.Index(callers, b.about.ConfigPath); {
	case len(callers) == 0:
		return nil
	case index == len(callers)-1:
		return refusal(invalidParams, "invalid", "an agent cannot be its own model; give the bridge another agent's --source-id or --config")
	case index >= 0:
		cycle := strings.Join(append(callers[index:], b.about.ConfigPath), " -> ")
		return refusal(invalidParams, "invalid", "%s; give one of these agents another model: %s", external.CycleMessage, cycle)
	case len(callers) > maxCallers:
		return refusal(invalidParams, "invalid", "the request has passed through more than %d agents; shorten the chain of ACP routes", maxCallers)
	}
	b.callers.Store(&callers)
	return nil
}

// encodeCallers returns the metadata of a request, which is nil for an editor's.
func (b *bridge) encodeCallers() json.RawMessage {
	callers := b.callers.Load()
	if callers == nil {
		return nil
	}
	metadata, _ := json.Marshal(map[string][]string{external.CallersKey: *callers}) // Strings always encode.
	return metadata
}
