package store

import (
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func newUsage(tokens int) event.Usage {
	return event.Usage{InputTokens: tokens - 1, CacheReadTokens: 1, OutputTokens: 1, CostUSD: float64(tokens) / 4}
}

// expectUsageByModel checks the report's tokens for each model, and that its total is that of SpendSince.
func expectUsageByModel(t *testing.T, reader *Reader, since time.Time, expected string) {
	t.Helper()
	filter := RunFilter{Since: since, ExceptChannels: []string{event.MemoryChannel}}
	total, groups, err := reader.Report(filter, func(run event.Run) string { return run.Model })
	tokens := map[string]int{}
	for _, group := range groups {
		tokens[group.Group] = group.Usage.Tokens()
	}
	if actual := fmt.Sprint(tokens); err != nil || actual != expected {
		t.Errorf("tokens by model = %s, %v; expected %s", actual, err, expected)
	}
	if spend := must(reader.SpendSince(since)); spend != (Spend{total.Usage.Tokens(), total.Usage.CostUSD}) {
		t.Errorf("spend = %+v, report total = %+v", spend, total.Usage)
	}
}

func TestReportAttributesEachCallToItsModelAndAgreesWithSpend(t *testing.T) {
	l := newLedger(t)
	l.run("turn", "c", event.Started{}, event.ModelFailed{Route: "primary", Usage: newUsage(10)})
	midnight := l.now.Truncate(24 * time.Hour).Add(24 * time.Hour)
	l.now = midnight.Add(time.Minute)
	must(l.Append(Entry{RunID: "turn", Facts: []event.Fact{
		event.ModelConsulted{Route: "summarizer", Usage: newUsage(20)},
		event.ModelReplied{Route: "fallback", Usage: newUsage(30)}, event.ModelReplied{Route: "fallback", Usage: newUsage(40)}, succeeded,
	}}))
	capture := event.Request{ID: "capture", ConversationID: "memory:capture", Channel: event.MemoryChannel}
	must(l.Accept(capture, capture.ConversationID, event.ModelConsulted{Route: "extractor", Usage: newUsage(50)}, succeeded))

	const expected = "map[extractor:50 fallback:70 primary:10 summarizer:20]"
	expectUsageByModel(t, l.Reader, time.Time{}, expected)
	expectUsageByModel(t, l.Reader, midnight, "map[extractor:50 fallback:70 summarizer:20]")
	total, groups, err := l.Report(RunFilter{Channel: event.MemoryChannel}, func(run event.Run) string { return run.Model })
	if err != nil || total.Usage != newUsage(50) || len(groups) != 1 || groups[0].Group != "extractor" || groups[0].Runs != 1 {
		t.Errorf("memory's total = %+v, groups = %+v, %v", total, groups, err)
	}

	l.now = l.now.Add(time.Hour)
	if deleted := must(l.Prune(t.Context(), Retention{MaxAge: time.Minute})); len(deleted) != 2 {
		t.Fatalf("retention deleted %v", deleted)
	}
	expectUsageByModel(t, l.Reader, time.Time{}, expected)
	l.run("reuses a key", "d", succeeded)
	if total, _, err := l.Report(RunFilter{ConversationID: "d"}, nil); err != nil || total.Usage != (event.Usage{}) {
		t.Errorf("a run without model calls has %+v, %v", total.Usage, err)
	}
}

func TestMigrationBackfillsModelUsage(t *testing.T) {
	l := newLedger(t)
	l.run("deleted", "c", event.ModelReplied{Route: "old", Usage: newUsage(10)}, succeeded)
	l.run("retained", "c", event.ModelFailed{Route: "primary"}, event.ModelConsulted{Route: "summarizer", Usage: newUsage(20)},
		event.ModelReplied{Route: "fallback", Usage: newUsage(30)}, succeeded)
	script := must(migrationFiles.ReadFile(must(fs.Glob(migrationFiles, "migrations/*_model_usage.sql"))[0]))
	must(l.writer.db.Exec(`DROP TRIGGER aggregate_model_usage; DROP TABLE model_usage; DELETE FROM runs WHERE id = 'deleted'; ` + string(script)))
	expectUsageByModel(t, l.Reader, time.Time{}, "map[fallback:30 summarizer:20 unknown:10]")
}
