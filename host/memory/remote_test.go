package memory

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func newRemote(t *testing.T, keyVariable string) (*agent, *service) {
	s := &service{documents: []document{{ID: "foreign", Content: "Another agent's ferrets", Namespace: "other"}}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return newAgent(t, fmt.Sprintf(`"backend": "supermemory", "writeMode": "capture", "supermemory": {"baseUrl": %q, "apiKeyEnv": %q}`, server.URL+"/", keyVariable)), s
}

func said(text string) string { return "User: " + text + " — Assistant: Noted." }

func TestSupermemoryKeepsPeopleApart(t *testing.T) {
	a, s := newRemote(t, "OPENAI_API_KEY")
	a.keep(privately("telegram:ada", "r1"), "Ada takes insulin")
	a.advance(time.Minute)
	a.keep(Origin{RunID: "r2", Untrusted: true}, "Otto keeps ferrets")
	if s.added > 0 {
		t.Error("Keep called the service")
	}
	a.drain()
	for reader, want := range map[event.Audience]int{owner: 2, "user:telegram:ada": 2, "group:telegram:ada": 1, "user:bo": 1} {
		if got := a.search("insulin", reader); len(got) != want || slices.Contains(got, said("Ada takes insulin")) != (want == 2) {
			t.Errorf("%+v found %q", reader, got)
		}
	}
	hits := must(a.Recall(t.Context(), "ferrets", owner)).Hits
	if len(hits) != 1 || hits[0].Origin != (Origin{RunID: "r2", Untrusted: true}) || !hits[0].Created.Equal(a.now()) || len(s.getDocuments("helper")) != 1 {
		t.Errorf("recalled %+v", hits)
	}
	if counts := must(a.Stats(t.Context(), nil)).Counts; counts.Entries != 2 {
		t.Errorf("got %+v", counts)
	}
}

func TestSupermemoryGetsATurnOnceThoughItsAnswerIsLost(t *testing.T) {
	a, s := newRemote(t, "OPENAI_API_KEY")
	s.losing = true
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.drain()
	a.expectHealth("in_progress", "capture_pending")
	s.losing = false
	a.Memory = a.open()
	a.advance(time.Minute)
	a.drain()
	a.expectHealth("healthy")
	a.expectLive(said(lisbon))
}

func TestSupermemoryForgetsRestoresAndCorrects(t *testing.T) {
	a, _ := newRemote(t, "OPENAI_API_KEY")
	a.keep(privately("ada", "r1"), lisbon)
	a.drain()
	_, err := a.Forget(t.Context(), []string{"foreign"}, "test")
	expectError(t, err, "not found")
	forgotten := must(a.Forget(t.Context(), []string{"doc1"}, "test"))
	a.expectLive()
	must(a.Restore(t.Context(), forgotten.Backup))
	must(a.Correct(t.Context(), "doc2", porto))
	if a.expectLive("Note: " + porto); len(a.search("Porto", event.UserAudience("bo"))) > 0 {
		t.Error("it is no longer private")
	}
}

func TestSupermemoryNamesARefusedKey(t *testing.T) {
	a, _ := newRemote(t, "HOME")
	_, err := a.Search(t.Context(), "ferrets", 5, owner)
	expectError(t, err, "refused the key")
}

func TestSupermemoryReportsADeletionThatFailedUnderHTTP200(t *testing.T) {
	a, s := newRemote(t, "OPENAI_API_KEY")
	a.keep(Origin{RunID: "r1"}, lisbon)
	a.drain()
	s.failsDeletes = true
	_, err := a.Forget(t.Context(), []string{"doc1"}, "test")
	expectError(t, err, `did not delete document "doc1"`)
}

func TestSupermemoryMergesChunksAndPaginates(t *testing.T) {
	a, s := newRemote(t, "OPENAI_API_KEY")
	s.documents = []document{{ID: "long", Namespace: "helper", Content: "Otto\nkeeps ferrets"}}
	hits := must(a.Search(t.Context(), "ferrets", 5, owner)).Hits
	if len(hits) != 1 || hits[0].ID != "long" || hits[0].Text != "Otto … keeps ferrets" || hits[0].Score != 0.9 {
		t.Errorf("hits = %+v", hits)
	}
	for i := range 249 {
		s.documents = append(s.documents, document{ID: fmt.Sprint("d", i), Namespace: "helper", Content: "Text"})
	}
	documents, totalCount, err := a.remote.Newest(t.Context(), "helper", 150)
	if err != nil || totalCount != 250 || len(documents) != 150 || documents[149].ID != "d99" {
		t.Errorf("%d of %d documents, %v", len(documents), totalCount, err)
	}
}

func TestSupermemoryErasesByRunIDInEveryNamespace(t *testing.T) {
	a, s := newRemote(t, "OPENAI_API_KEY")
	a.keep(privately("ada", "r1"), lisbon)
	a.keep(Origin{RunID: "r2"}, porto)
	a.drain()
	must(0, a.Erase(t.Context(), Selection{Match: func(Entry) bool { return false }, RunIDs: []string{"r1", "absent"}}))
	if len(s.documents) != 2 || s.documents[1].Content != said(porto) {
		t.Errorf("documents = %+v", s.documents)
	}
}
