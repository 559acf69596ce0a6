package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory"
)

type average struct {
	sum   float64
	count int
}

func (a *average) add(value float64) { a.sum, a.count = a.sum+value, a.count+1 }
func (a *average) addIf(yes bool)    { a.add(map[bool]float64{true: 1}[yes]) }
func (a *average) merge(b average)   { a.sum, a.count = a.sum+b.sum, a.count+b.count }
func (a *average) mean() float64     { return a.sum / float64(max(a.count, 1)) }

func (a *average) String() string {
	if a.count == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f", a.mean())
}

type tally struct{ recall, answerable, withEvidence, unrelated, smallTalk average }

func (t *tally) add(other tally) {
	t.recall.merge(other.recall)
	t.answerable.merge(other.answerable)
	t.withEvidence.merge(other.withEvidence)
	t.unrelated.merge(other.unrelated)
	t.smallTalk.merge(other.smallTalk)
}

func (t *tally) print(out io.Writer, name string) {
	fmt.Fprintf(out, "%s\t%d\t%v\t%v\t%v\t%v\t%v\n", name, t.recall.count, &t.recall, &t.answerable, &t.withEvidence, &t.unrelated, &t.smallTalk)
}

func open(dir string, h history, settings map[string]any) (*memory.Memory, error) {
	text, _ := json.Marshal(map[string]any{ // strings and numbers always encode
		"runtime": map[string]any{"model": "demo:tour"}, "memory": settings,
	})
	if err := errors.Join(os.WriteFile(filepath.Join(dir, config.FileName), text, 0o600), h.write(filepath.Join(dir, "memory"))); err != nil {
		return nil, err
	}
	cfg, err := config.Load(config.Options{Path: dir})
	if err != nil {
		return nil, err
	}
	return memory.Open(cfg, memory.Options{Now: func() time.Time { return time.Now().UTC() }})
}

func measure(ctx context.Context, h history, unrelated []string, settings map[string]any) (t tally, err error) {
	dir, err := os.MkdirTemp("", "locomo")
	if err != nil {
		return t, err
	}
	defer os.RemoveAll(dir)
	m, err := open(dir, h, settings)
	if err != nil {
		return t, err
	}
	defer m.Close()
	if err := m.Refresh(ctx, nil); err != nil {
		return t, err
	}
	if entries, err := m.Recent(ctx, len(h.Turns)); err != nil || len(entries) != len(h.Turns) {
		return t, errors.Join(err, fmt.Errorf("memory read %d of %d turns", len(entries), len(h.Turns)))
	}
	// A search that fell back to text would be counted for the model, so it ends the run.
	hits := func(result memory.Result, failure error) []memory.Hit {
		if err == nil && failure != nil {
			err = failure
		} else if err == nil && result.Degraded != "" {
			err = errors.New(result.Degraded)
		}
		return result.Hits
	}
	owner := event.OwnerAudience
	for _, q := range h.Questions {
		if len(q.Evidence) == 0 {
			continue
		}
		t.recall.add(share(q.Evidence, hits(m.Search(ctx, q.Question, 10, owner))))
		offered := hits(m.Recall(ctx, q.Question, owner))
		t.answerable.addIf(len(offered) > 0)
		t.withEvidence.addIf(share(q.Evidence, offered) > 0)
	}
	for _, message := range unrelated {
		t.unrelated.addIf(len(hits(m.Recall(ctx, message, owner))) > 0)
	}
	for _, message := range smallTalk {
		t.smallTalk.addIf(len(hits(m.Recall(ctx, message, owner))) > 0)
	}
	return t, err
}

// share is how much of the evidence is among the hits.
func share(evidence []string, hits []memory.Hit) float64 {
	found := 0
	for _, id := range evidence {
		if slices.ContainsFunc(hits, func(hit memory.Hit) bool { return hit.ID == id }) {
			found++
		}
	}
	return float64(found) / float64(len(evidence))
}
