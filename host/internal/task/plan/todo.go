package plan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// TodoKind is the kind of a to-do list's task.
const TodoKind = "todo"

const (
	maxItems     = 50
	maxItemBytes = 300
)

type todoList struct {
	Items []todoItem `json:"items"`
}

// todoRecord is the stored form of a todoList.
type todoRecord struct {
	task.Header `json:"-"`
	todoList
}

type todoItem struct {
	Text   string `json:"text"`
	Status string `json:"status" enum:"pending,in_progress,done"`
}

func (l todoList) String() string {
	marks := map[string]string{"pending": " ", "in_progress": "~", "done": "x"}
	lines := make([]string, len(l.Items))
	for i, item := range l.Items {
		lines[i] = "- [" + marks[item.Status] + "] " + item.Text
	}
	return strings.Join(lines, "\n")
}

// newTodoTool returns the Todo tool. It changes nothing but the list, and a repeat does no harm, so it counts as a read.
func (s *Service) newTodoTool() tool.Tool {
	return tool.New("Todo", "Replace your to-do list, which the user sees. It tracks work, and is no proof that work is done.", tool.Read, s.writeTodo)
}

func (s *Service) writeTodo(ctx context.Context, list todoList) (tool.Result, error) {
	call := tool.CallOf(ctx)
	if len(list.Items) > maxItems {
		return tool.Result{}, fmt.Errorf("the list has %d items and the limit is %d; merge some", len(list.Items), maxItems)
	}
	done, current := 0, ""
	for i := range list.Items {
		item := &list.Items[i]
		if item.Text = textutil.CollapseSpace(item.Text); item.Text == "" || len(item.Text) > maxItemBytes {
			return tool.Result{}, fmt.Errorf("item %d needs a text of at most %d bytes", i+1, maxItemBytes)
		}
		if item.Status == "done" {
			done++
		} else if item.Status == "in_progress" && current == "" {
			current = "; now: " + item.Text
		}
	}
	// The host has nothing to do for a list, so its task is always ended, at the time of its last change.
	now, digest := s.Now().UTC(), sha256.Sum256([]byte(call.ConversationID))
	record := todoRecord{todoList: list,
		ID: fmt.Sprintf("%s-%x", TodoKind, digest[:6]), Kind: TodoKind, State: "open", Title: "To-do list",
		Summary: fmt.Sprintf("%d of %d done%s", done, len(list.Items), current),
		RunID:   call.RunID, ConversationID: call.ConversationID, CreatedAt: now, EndedAt: now}
	if done == len(list.Items) {
		record.State = "done"
	}
	if earlier, err := s.Ledger.Task(record.ID); err == nil {
		record.CreatedAt = earlier.CreatedAt
	}
	return tool.Result{Text: "Noted: " + record.Summary}, s.runner.Save(record)
}

// getTodoReport returns the list as Text, and its items as Detail.
func getTodoReport(stored store.Task) (event.TaskReport, error) {
	list, err := task.Decode[todoList](stored)
	return event.TaskReport{Task: stored.Task, Text: list.String(), Detail: stored.Record}, err
}
