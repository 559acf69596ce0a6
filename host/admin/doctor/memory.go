package doctor

import (
	"cmp"
	"context"

	"github.com/mono-agent/mono-agent/host/memory"
)

// memory returns no section for a config without one. Nothing in it quotes an entry.
func (e examination) memory(ctx context.Context) []Section {
	if e.cfg.Memory == nil {
		return nil
	}
	section := newSection("memory", "Memory")
	open, err := memory.Open(e.cfg, memory.Options{})
	if err != nil {
		section.fail(err)
		return []Section{section}
	}
	defer open.Close()
	state := open.Snapshot()
	status := OK
	if !state.OK() {
		status = Waiting
	}
	section.add(status, "%s is %s: %d entries, %d turns queued", cmp.Or(state.Mode, state.Backend), state.Status, state.Counts.Live, state.Counts.Pending)
	if llm := e.cfg.Memory.LLM; llm != nil && llm.Model == "" {
		section.add(status, "facts are extracted by the primary model, %s", e.cfg.Runtime.Model)
	} else if llm != nil {
		section.add(status, "facts are extracted by memory.llm.model, %s", llm.Model)
	}
	for _, advice := range state.Advice() {
		section.add(status, "%s", advice)
	}
	if !e.offline {
		if err := open.ProbeEmbeddings(ctx); err != nil {
			section.add(Waiting, "recall uses only the text for now: %v", err)
		}
	}
	return []Section{section}
}
