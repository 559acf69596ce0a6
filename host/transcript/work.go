package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// The kinds of task that package event does not name.
const (
	GoalKind = "goal"
	PlanKind = "plan"
	TodoKind = "todo"
)

// TodoTool replaces the to-do list.
const TodoTool = "Todo"

// TaskKinds lists the kinds that the host has.
func TaskKinds() []string {
	return []string{event.JobKind, event.MonitorKind, "continuation", GoalKind, PlanKind, TodoKind}
}

// TaskState is a task's state in words.
func TaskState(state string) string { return strings.ReplaceAll(state, "_", " ") }

// ByHand reports whether a person typed a request as it stands, so that it can go back into the editor.
func ByHand(req event.Request) bool { return req.Cause == nil && req.Source != GoalKind }

// taskChanged rewrites the task's card until something has been said after it, and from then on adds another.
func (t *Transcript) taskChanged(e event.Event, task event.Task) {
	if task.Kind == TodoKind { // its call shows the whole list
		return
	}
	if t.cards == nil {
		t.cards = map[string]*Entry{}
	}
	if card := t.cards[task.ID]; card != nil {
		card.Version++
		if was := card.Task; was.State == task.State && was.Summary == task.Summary || task.Kind != PlanKind && t.isFresh(card) {
			card.Task = &task
			return
		}
		card.Outdated = task.Kind != PlanKind // a verdict on a revision stands
	}
	if task.Kind == PlanKind && task.State == "proposed" { // its call says so, until there is a verdict
		t.cards[task.ID] = &Entry{Task: &task}
		return
	}
	t.cards[task.ID] = t.add(e, Entry{Kind: Task, Task: &task})
}

func (t *Transcript) isFresh(card *Entry) bool {
	for _, entry := range slices.Backward(t.Entries) {
		ownWake := entry.taskID == card.Task.ID && entry.Quiet == 0 // a goal's next turn begins just before its card says so
		if entry == card || entry.Kind != Task && entry.Kind != Tool && !ownWake {
			return entry == card
		}
	}
	return false
}

// listed makes a call's to-do list the current one, if it has written any.
func (t *Transcript) listed(entry *Entry) {
	if entry.Call.Name != TodoTool || entry.Call.Result.Outcome != event.ToolOK {
		return
	}
	if t.todo != nil {
		t.todo.Outdated = true
		t.todo.Version++
	}
	t.todo = entry
}

// From names the task that a request of the host's is about.
func (t *Transcript) From(cause event.Cause) string {
	if card := t.cards[cause.TaskID]; card != nil {
		return "From the " + cause.Kind + " “" + preview(card.Task.Title) + "”"
	}
	return "From the " + cause.Kind + " " + cause.TaskID
}

// message is the entry of a request that has reached the model, or has ended before it did.
func (t *Transcript) message(req event.Request, said event.UserSaid) Entry {
	if req.Cause != nil {
		return Entry{Kind: Wake, Text: t.From(*req.Cause), Detail: said.Text, Request: &req, taskID: req.Cause.TaskID}
	}
	return Entry{
		Kind: User, Text: said.Text, Detail: caption(req, said), Request: &req, Images: StripImageData(said.Images),
		Steered: said.SteeredBy != "", opensTurn: said.SteeredBy == "",
	}
}

// newRequestEntry returns the entry of a request that was not sent to a model.
func newRequestEntry(req event.Request) Entry {
	return Entry{Kind: User, Text: Typed(req), Detail: caption(req, event.UserSaid{}), Request: &req}
}

// IsQuiet reports whether an answer, or its last line, says that the person need not hear of it.
func IsQuiet(answer string) bool {
	answer = strings.TrimSpace(answer)
	return strings.EqualFold(strings.TrimSpace(answer[strings.LastIndexByte(answer, '\n')+1:]), "NOTHING_TO_REPORT")
}

// foldQuiet takes a turn with nothing to report into the line of its cause, and like turns in a row into one.
// Its tool calls stay in sight. It reports whether there was such a turn.
func (t *Transcript) foldQuiet(run *Run) bool {
	if cause := run.Request.Cause; cause == nil || !cause.MayBeQuiet {
		return false
	}
	first := slices.IndexFunc(t.Entries, func(entry *Entry) bool { return entry.RunID == run.ID })
	if first < 0 || t.Entries[first].Kind != Wake || !IsQuiet(run.lastReply) ||
		slices.ContainsFunc(t.Entries[first:], func(entry *Entry) bool { return entry.Kind == User }) {
		return false
	}
	wake := t.Entries[first]
	t.Entries = slices.DeleteFunc(t.Entries, func(entry *Entry) bool {
		return entry.RunID == run.ID && (entry.Kind == Reply || entry.Kind == Reasoning || entry.Kind == Recall)
	})
	wake.Quiet, wake.Detail = 1, wake.Detail+"\n\n"+strings.TrimSpace(run.lastReply)
	wake.Version++
	if first > 0 && len(run.calls) == 0 {
		if before := t.Entries[first-1]; before.Quiet > 0 && before.taskID == wake.taskID {
			wake.Quiet += before.Quiet
			t.Entries = slices.Delete(t.Entries, first-1, first)
		}
	}
	return true
}

func recallNote(recalled event.Recalled) Entry {
	lines := make([]string, len(recalled.Entries))
	for i, entry := range recalled.Entries {
		lines[i] = entry.Created.Local().Format("2006-01-02") + "  " + entry.Text
		if entry.Untrusted {
			lines[i] += " (fed by web or tool text)"
		}
	}
	if recalled.Degraded != "" {
		lines = append(lines, "Searched by text only: "+recalled.Degraded)
	}
	return Entry{Kind: Recall, Text: RecallSummary(recalled), Detail: strings.Join(lines, "\n")}
}

// RecallSummary is what memory added to a message, on one line.
func RecallSummary(recalled event.Recalled) string {
	text := "Recalled " + cmp.Or(map[int]string{0: "nothing", 1: "1 memory"}[len(recalled.Entries)], Tokens(len(recalled.Entries))+" memories")
	if recalled.Degraded != "" {
		text += ", by text only"
	}
	if len(recalled.Entries) > 0 {
		text += " · " + preview(recalled.Entries[0].Text)
	}
	return text
}
