package erasure

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/tools/recall"
	"github.com/mono-agent/mono-agent/store"
)

var (
	acceptedType     = event.Accepted{}.Type()
	userSaidType     = event.UserSaid{}.Type()
	recalledType     = event.Recalled{}.Type()
	modelRepliedType = event.ModelReplied{}.Type()
	toolFinishedType = event.ToolFinished{}.Type()
	inheritedType    = event.Inherited{}.Type()
	finishedType     = event.Finished{}.Type()
	titledType       = event.Titled{}.Type()
)

// recallFilter removes memory entries from recall blocks and from MemoryRecall results.
type recallFilter struct {
	ids, texts stringSet
}

// newRecallFilter takes a map from entry id to entry text.
func newRecallFilter(entries map[string]string) recallFilter {
	filter := recallFilter{ids: stringSet{}, texts: stringSet{}}
	for id, text := range entries {
		filter.ids[id] = true
		filter.texts[text] = true
	}
	return filter
}

// rewrite implements store.RewriteFunc.
func (f recallFilter) rewrite(document store.Document) []byte {
	switch {
	case document.Type == recalledType:
		return editFact(document.JSON, func(recalled *event.Recalled) bool {
			entryCount := len(recalled.Entries)
			recalled.Entries = slices.DeleteFunc(recalled.Entries, func(entry event.Recollection) bool { return f.ids[entry.ID] })
			return len(recalled.Entries) < entryCount
		})
	case document.Type == toolFinishedType && bytes.Contains(document.JSON, []byte(recall.RecallTool)):
		return editFact(document.JSON, func(result *event.ToolFinished) bool {
			lines := strings.Split(result.Text, "\n")
			retained := slices.DeleteFunc(slices.Clone(lines), f.matchesLine)
			result.Text = strings.Join(retained, "\n")
			return result.Name == recall.RecallTool && len(retained) < len(lines)
		})
	}
	return document.JSON
}

// matchesLine parses a line of a MemoryRecall result, which is "- (attributes) text".
func (f recallFilter) matchesLine(line string) bool {
	_, text, found := strings.Cut(line, ") ")
	return found && f.texts[text]
}

// editFact returns data unchanged unless it decodes as F and edit reports a change.
func editFact[F event.Fact](data []byte, edit func(*F) bool) []byte {
	var fact F
	if json.Unmarshal(data, &fact) != nil || !edit(&fact) {
		return data
	}
	encoded, err := json.Marshal(fact)
	if err != nil {
		return data
	}
	return encoded
}

func changesRun(rewrite store.RewriteFunc, run store.RawRun) bool {
	return slices.ContainsFunc(run.Events, func(document store.Document) bool { return !bytes.Equal(rewrite(document), document.JSON) })
}
