package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/textutil"
)

type turn struct{ ID, When, Speaker, Text string }

type history struct {
	name      string
	Turns     []turn
	Questions []struct {
		Question string
		Evidence []string
	}
}

func readHistories(dir string) ([]history, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var histories []history
	for _, file := range files {
		name, isJSON := strings.CutSuffix(file.Name(), ".json")
		if !isJSON {
			continue
		}
		h := history{name: name}
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		if json.Unmarshal(data, &h) != nil || len(h.Turns) == 0 || len(h.Questions) == 0 {
			return nil, fmt.Errorf("%s is not a history with turns and questions; docs/memory.md has the format", file.Name())
		}
		histories = append(histories, h)
	}
	if len(histories) == 0 {
		return nil, fmt.Errorf("%s has no .json file", dir)
	}
	return histories, nil
}

func (h history) sharesSpeaker(other history) bool {
	return slices.ContainsFunc(h.Turns, func(t turn) bool {
		return slices.ContainsFunc(other.Turns, func(o turn) bool { return o.Speaker == t.Speaker })
	})
}

// write saves each turn as an entry of its day's file.
func (h history) write(root string) error {
	days := map[string][]byte{}
	for _, t := range h.Turns {
		when, err := time.Parse("3:04 pm on 2 January, 2006", t.When)
		if err != nil {
			return fmt.Errorf("turn %s: %w", t.ID, err)
		}
		day, text := when.Format(time.DateOnly), textutil.CollapseSpace(t.Speaker+": "+t.Text)
		days[day] = fmt.Appendf(days[day], "- – %s\n  <!--mem id=%s created=%s-->\n", text, t.ID, when.Format(time.RFC3339))
	}
	if err := os.MkdirAll(filepath.Join(root, "daily"), 0o700); err != nil {
		return err
	}
	for day, text := range days {
		if err := os.WriteFile(filepath.Join(root, "daily", day+".md"), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
