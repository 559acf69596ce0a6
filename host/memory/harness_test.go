package memory

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
)

const knownSecret = "plain-words-known-secret"

var (
	noon  = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	owner = event.OwnerAudience
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent is a folder, a clock and a model.
type agent struct {
	*Memory
	t     testing.TB
	dir   string
	clock atomic.Pointer[time.Time]
	// model answers for memory.llm.
	model func(Call) (string, error)
}

func newAgent(t testing.TB, block string) *agent {
	a := &agent{t: t, dir: t.TempDir()}
	a.setTime(noon)
	a.configure(block)
	return a
}

func (a *agent) configure(block string) {
	text := fmt.Sprintf(`{"runtime": {"model": "demo:tour"}, "traceability": {"sourceId": "helper"}, "memory": {"path": "memory", %s}}`, block)
	must(0, os.WriteFile(filepath.Join(a.dir, config.FileName), []byte(text), 0o600))
	a.Memory = a.open()
}

// open is what another process would have.
func (a *agent) open() *Memory {
	cfg := must(config.Load(config.Options{Path: a.dir, Environ: []string{"HOME=" + a.dir, "OPENAI_API_KEY=" + knownSecret}}))
	m := must(Open(cfg, Options{
		Now:      func() time.Time { return *a.clock.Load() },
		Complete: func(_ context.Context, call Call) (string, error) { return a.model(call) },
	}))
	a.t.Cleanup(func() { m.Close() })
	return m
}

func (a *agent) setTime(now time.Time)   { a.clock.Store(&now) }
func (a *agent) advance(d time.Duration) { a.setTime(a.clock.Load().Add(d)) }

func (a *agent) write(name, content string) {
	must(0, os.MkdirAll(filepath.Dir(a.path(name)), 0o700))
	must(0, os.WriteFile(a.path(name), []byte(content), 0o600))
}

func (a *agent) read(name string) string {
	content, _ := os.ReadFile(a.path(name))
	return string(content)
}

func (a *agent) remember(text string, origin Origin) Entry {
	return must(a.Remember(a.t.Context(), text, origin))
}

func (a *agent) keep(origin Origin, question string) {
	must(0, a.Keep(a.t.Context(), Turn{Origin: origin, Question: question, Answer: "Noted."}))
}

func (a *agent) drain() { must(a.pass(a.t.Context())) }

func (a *agent) search(query string, reader event.Audience) (texts []string) {
	for _, hit := range must(a.Search(a.t.Context(), query, 20, reader)).Hits {
		texts = append(texts, hit.Text)
	}
	return texts
}

func (a *agent) finds(query string, reader event.Audience, text string) bool {
	return slices.Contains(a.search(query, reader), text)
}

func (a *agent) expectLive(want ...string) {
	a.t.Helper()
	var got []string
	for _, e := range must(a.Recent(a.t.Context(), 1000)) {
		got = append(got, e.Text)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		a.t.Errorf("the live entries are %q, want %q", got, want)
	}
}

func (a *agent) expectHealth(status string, issues ...string) {
	a.t.Helper()
	if h := a.Health(); h.Status != status || !slices.Equal(h.Issues, issues) || len(h.Advice()) != len(issues) {
		a.t.Errorf("health is %s %v, want %s %v", h.Status, h.Issues, status, issues)
	}
}

// holders lists every file of the memory folder, of any kind, that has a word in it.
func (a *agent) holders(word string) (names []string) {
	must(0, fs.WalkDir(os.DirFS(a.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if bytes.Contains(bytes.ToLower([]byte(a.read(name))), []byte(word)) {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func expectError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}

func privately(person, run string) Origin {
	return Origin{RunID: run, Channel: "telegram", Person: person, Private: true, Conversation: "chat " + person}
}

func note(id, text string) string {
	return "- – " + text + "\n  <!--mem id=" + id + " type=note status=open salience=0.6 isInsight=0 created=2026-03-01T09:15:00.000Z refs=-->\n"
}

// embedder is an Ollama that embeds a text as its bag of words.
type embedder struct {
	*httptest.Server
	down  atomic.Bool
	texts atomic.Int64
}

func newEmbedder(t testing.TB) *embedder {
	e := &embedder{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if e.down.Load() || r.URL.Path != "/api/embed" || json.NewDecoder(r.Body).Decode(&request) != nil {
			http.Error(w, `{"error":"unavailable"}`, http.StatusServiceUnavailable)
			return
		}
		var vectors [][64]float32
		for _, text := range request.Input {
			var vector [64]float32
			for word := range strings.FieldsSeq(strings.ToLower(text)) {
				hash := fnv.New32a()
				hash.Write([]byte(word))
				vector[hash.Sum32()%64]++
			}
			vectors = append(vectors, vector)
		}
		e.texts.Add(int64(len(vectors)))
		must(0, json.NewEncoder(w).Encode(map[string]any{"embeddings": vectors}))
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *embedder) block(model string) string {
	return fmt.Sprintf(`"embeddings": {"endpoint": %q, "model": %q, "dim": 64, "circuitBreaker": {"cooldownMs": 0}}`, e.URL, model)
}

func newBujo(t testing.TB) *agent {
	return newAgent(t, `"mode": "bujo", "writeMode": "capture", "llm": {"model": "small"}, `+newEmbedder(t).block("words"))
}

// literal is a model that takes the user's words for the one fact, and its capitalised words for entities.
// It decides with the given JSON.
func literal(decision string) func(Call) (string, error) {
	return func(call Call) (string, error) {
		if call.Purpose == "memory-reconcile" {
			return `{"decisions":[` + decision + `]}`, nil
		}
		var turn struct{ User string }
		must(0, json.Unmarshal([]byte(call.User), &turn))
		entities := slices.DeleteFunc(strings.Fields(turn.User), func(word string) bool { return word[0] < 'A' || word[0] > 'Z' })
		return string(asJSON(map[string]any{"facts": []any{map[string]any{"text": turn.User, "entities": entities}}})), nil
	}
}

const supersedeFirst = `{"fact":1,"action":"SUPERSEDE","target":"1a"}`
