package replay

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/event"
)

// runSummary is the content of a summary file.
type runSummary struct {
	RunID string `json:"runId"`
	event.Run
	DurationMs int64 `json:"durationMs"`
	EventCount int   `json:"eventCount"`
	// Prefix is the system prompt and the tool schemas of the last model call.
	Prefix json.RawMessage `json:"prefix,omitempty"`
}

// ExportRun writes the summary and the events of the run whose id starts with prefix to outputDirectory, and returns the two paths.
func (l Ledger) ExportRun(prefix, outputDirectory string) ([]string, error) {
	run, events, err := l.ReadRun(prefix)
	if err != nil {
		return nil, err
	}
	summary := runSummary{RunID: run.ID, Run: run, DurationMs: run.Duration().Milliseconds(), EventCount: len(events)}
	var lines bytes.Buffer
	for _, recorded := range events {
		if err := json.NewEncoder(&lines).Encode(recorded); err != nil {
			return nil, err
		}
		if reply, ok := recorded.Fact.(event.ModelReplied); ok && reply.Prefix != "" {
			if summary.Prefix, err = l.Prefix(reply.Prefix); err != nil {
				return nil, err
			}
		}
	}
	text, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(outputDirectory, 0o700); err != nil {
		return nil, err
	}
	stem := filepath.Join(outputDirectory, "run-"+run.ID)
	paths := []string{stem + ".summary.json", stem + ".events.jsonl"}
	if err := renameio.WriteFile(paths[0], append(text, '\n'), 0o600); err != nil {
		return nil, err
	}
	return paths, renameio.WriteFile(paths[1], lines.Bytes(), 0o600)
}
