package memory

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestEraseDeletesSupermemoryDocumentsAndQueuedTurns(t *testing.T) {
	a, _ := newRemote(t, "OPENAI_API_KEY")
	a.keep(Origin{RunID: "uploaded", Conversation: "deleted"}, "Ada takes insulin")
	a.keep(Origin{RunID: "retained", Conversation: "other"}, "Otto keeps ferrets")
	a.drain()
	a.keep(Origin{RunID: "queued", Conversation: "deleted"}, "Ada needs more insulin")
	must(0, a.Erase(t.Context(), Selection{
		Match:  func(entry Entry) bool { return entry.Origin.Conversation == "deleted" },
		RunIDs: []string{"uploaded", "queued"},
	}))
	a.drain()
	if texts := a.search("insulin", owner); !slices.Equal(texts, []string{said("Otto keeps ferrets")}) || len(a.holders("insulin")) > 0 {
		t.Errorf("documents = %q, files = %v", texts, a.holders("insulin"))
	}
}

func TestEraseFindsSupermemoryDocumentsOnEveryPageAndNamespace(t *testing.T) {
	a, s := newRemote(t, "OPENAI_API_KEY")
	a.keep(Origin{RunID: "corrected", Conversation: "deleted"}, "Ada takes insulin")
	a.keep(privately("telegram:ada", "processing"), "Ada needs more insulin")
	a.drain()
	index := slices.IndexFunc(s.documents, func(d document) bool { return d.Content == said("Ada takes insulin") })
	// A correction keeps the origin, and has a custom id that does not follow from its run id.
	must(a.Correct(t.Context(), s.documents[index].ID, "Ada takes insulin daily"))
	namespace := s.documents[len(s.documents)-1].Namespace
	for i := range s.documents {
		if s.documents[i].Content == said("Ada needs more insulin") {
			s.documents[i].Content = ""
		}
	}
	const newerCount = 250
	for i := range newerCount {
		metadata := jsonObject{"created": a.now().Add(time.Hour)}
		s.documents = append(s.documents, document{ID: fmt.Sprint("newer", i), Namespace: namespace, Content: "ferrets", Metadata: metadata})
	}
	selection := Selection{Match: func(entry Entry) bool { return entry.Origin.Conversation == "deleted" }, RunIDs: []string{"corrected", "processing", "absent"}}

	s.failsDeletes = true
	if err := a.Erase(t.Context(), selection); err == nil {
		t.Error("Erase returned nil although the service deleted nothing")
	}
	s.failsDeletes = false
	must(0, a.Erase(t.Context(), selection))
	remaining := slices.DeleteFunc(slices.Clone(s.documents), func(d document) bool { return d.Content == "ferrets" })
	if len(s.documents) != newerCount+1 || remaining[0].ID != "foreign" || len(a.holders("insulin")) > 0 {
		t.Errorf("documents = %+v, files = %v; expected only the foreign document", remaining, a.holders("insulin"))
	}
}
