package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestConversationsAreListedByLastUseAndSearched(t *testing.T) {
	l := newLedger(t)
	for i, run := range [][3]string{{"trip", "telegram", "Plan Lisbon"}, {"work", "slack", "100% done"}, {"trip", "tui", "book the hotel"}} {
		l.now = l.now.Add(time.Minute)
		must(l.Accept(event.Request{ID: fmt.Sprint("r", i), ConversationID: run[0], Channel: run[1], Text: run[2]}, run[0]+"#day"+fmt.Sprint(i)))
	}
	for search, want := range map[string]string{
		"":            "trip telegram 2 12:03 Plan Lisbon; work slack 1 12:02 100% done",
		"HOTEL  book": "trip telegram 2 12:03 book the hotel",
		"lisbon":      "trip telegram 2 12:03 Plan Lisbon",
		"slack wor":   "work slack 1 12:02 100% done",
		"%":           "work slack 1 12:02 100% done",
		`_ ' \`:       "",
	} {
		var got []string
		for _, c := range must(l.Conversations(t.Context(), search, 10)) {
			got = append(got, fmt.Sprintf("%s %s %d %s %s", c.ID, c.Channel, c.Runs, c.LastAt.UTC().Format("15:04"), c.Title))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%q finds %q", search, got)
		}
	}
	if got := must(l.Conversations(t.Context(), "", 1)); len(got) != 1 || got[0].ID != "trip" {
		t.Errorf("the newest is %+v", got)
	}
}

func BenchmarkConversationsAmong50000Runs(b *testing.B) {
	dir := b.TempDir()
	must(Open(dir, Options{})).Close()
	db := must(openDatabase(&damageMonitor{path: dir + "/agent.db"}, ""))
	must(db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
		INSERT INTO runs (id, conversation, history, channel, source, preview, status, delivery, received_at)
		SELECT i, 'chat-' || (i % 5000), '', 'webhook', '', 'Please summarise order ' || i || ' and tell the customer when it ships', 'succeeded', 'delivered', i FROM n`))
	db.Close()
	reader := must(OpenReader(dir))
	defer reader.Close()
	for name, search := range map[string]string{"list": "", "rare word": "4711", "common word": "customer"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(reader.Conversations(b.Context(), search, 200))
			}
		})
	}
}
