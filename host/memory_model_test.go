package host_test

import (
	"fmt"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

func TestMemoryFollowsThePrimaryModelAndTheReportAgreesWithStatus(t *testing.T) {
	a := newFolder(t, echo, "")
	memoryConfig := fmt.Sprintf(`"memory": {"mode": "bujo", "writeMode": "capture", "llm": {"provider": "agent-host"},
		"embeddings": {"provider": "openai", "endpoint": %q, "apiKey": "none"}}`, a.model.URL)
	for _, model := range []string{"big", "small"} {
		a.configure(memoryConfig + `, "runtime": {"model": "fake:` + model + `"}`)
		a.start()
		run := a.ask("c", "Priya prefers aisle seats on "+model+" planes")
		a.host.Drain(a.ctx)
		captures := must(a.ledger().Runs(store.RunFilter{Channel: event.MemoryChannel, Source: run.ID}))
		if len(captures) == 0 || factsOf[event.ModelConsulted](a, captures[0].ID)[0].Route != "fake:"+model {
			t.Fatalf("with the primary %s, memory's runs are %+v", model, captures)
		}
		total, _, err := a.ledger().Report(store.RunFilter{ExceptChannels: []string{event.MemoryChannel}}, nil)
		if today := must(a.Info(a.ctx)).Today; err != nil || total.Usage.Tokens() != today.Tokens {
			t.Errorf("the report has %+v and status has %+v, %v", total.Usage, today, err)
		}
		a.stop()
	}
}
