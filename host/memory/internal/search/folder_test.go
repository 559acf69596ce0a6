package search_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/memory/internal/search"
)

// BenchmarkFolderOf100000 adds what memory does around a search: the lock, a look at each file, and the request for a vector.
func BenchmarkFolderOf100000(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	dir, w := b.TempDir(), search.NewWriter()
	check(os.MkdirAll(filepath.Join(dir, "memory", "daily"), 0o700))
	for file := range 1000 {
		day := search.Now.AddDate(0, 0, file-1000)
		var text []byte
		for i := range 100 {
			text = fmt.Appendf(text, "- – %s\n  <!--mem id=m%d-%d created=%s-->\n", w.Entry(), file, i, day.Add(time.Duration(i)*time.Minute).Format(time.RFC3339))
		}
		check(os.WriteFile(filepath.Join(dir, "memory", "daily", day.Format(time.DateOnly)+".md"), text, 0o600))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request) // the client notices too few vectors
		vectors, _ := search.Noise.Documents(r.Context(), request.Input)
		_ = json.NewEncoder(w).Encode(map[string]any{"embeddings": vectors})
	}))
	defer server.Close()

	for _, way := range [][2]string{{"text", ""}, {"vectors", `, "mode": "journal", "embeddings": {"dim": 384, "endpoint": "` + server.URL + `"}`}} {
		check(os.WriteFile(filepath.Join(dir, config.FileName), []byte(`{"runtime": {"model": "demo:tour"}, "memory": {"path": "memory"`+way[1]+`}}`), 0o600))
		cfg, err := config.Load(config.Options{Path: dir})
		check(err)
		m, err := memory.Open(cfg, memory.Options{Now: func() time.Time { return search.Now }})
		check(err)
		check(m.Refresh(b.Context(), nil))
		ask := func(b *testing.B) {
			if result, err := m.Search(b.Context(), w.Question(), 10, event.OwnerAudience); err != nil || len(result.Hits) != 10 || result.Degraded != "" {
				b.Fatal(result, err)
			}
		}
		ask(b)
		b.Run(way[0], func(b *testing.B) { search.Measure(b, func() { ask(b) }) })
		check(m.Close())
	}
}
