package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecallIsTheMeanShareOfEvidence(t *testing.T) {
	dir := t.TempDir()
	history := `{"turns": [
		{"id": "D1:1", "when": "1:56 pm on 8 May, 2023", "speaker": "Ana", "text": "I adopted a\nparrot."},
		{"id": "D2:1", "when": "9:00 am on 1 June, 2023", "speaker": "Bo", "text": "The roof leaks."}],
	"questions": [
		{"question": "Who adopted a parrot?", "evidence": ["D1:1"]},
		{"question": "What leaks?", "evidence": ["D1:1", "D2:1"]}]}`
	if err := os.WriteFile(filepath.Join(dir, "small.json"), []byte(history), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(t.Context(), []string{dir, "--min", "0.8"}, &out)
	if fmt.Sprint(err) != "recall@10 is 0.750, below 0.8" || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), "all 2 0.750 1.000 1.000 - 0.000") {
		t.Errorf("%v\n%s", err, &out)
	}
}
