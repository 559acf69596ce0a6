package timeline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
)

// buildWorkLabel is that of a step about memory, a task, a subagent or a rewind.
func buildWorkLabel(s *transcript.Step) (Label, bool) {
	switch fact := s.Events[len(s.Events)-1].Fact.(type) {
	case event.Recalled:
		return Label{"•", browse.Muted, "Memory", strings.Replace(transcript.RecallSummary(fact), "Recalled", "recalled", 1)}, true
	case event.TaskChanged:
		sign, tone := pane.TaskSign(fact.Task)
		return Label{sign, tone, "Task", Joined(fact.Task.Kind+" "+transcript.TaskState(fact.Task.State), fact.Task.Title)}, true
	case event.SubagentStarted:
		sign, tone := pane.TaskSign(event.Task{State: string(s.ChildRun.Status)})
		return Label{"  " + sign, tone, fact.Agent, cmp.Or(fact.Description, s.ChildRun.Preview)}, true
	case event.Rewound:
		return Label{"↶", browse.Accent, "Rewound", Joined(transcript.Count(len(fact.Runs), "turn"), transcript.Count(len(fact.Restored), "file"))}, true
	}
	return Label{}, false
}

func describeWork(s *transcript.Step, d *browse.Document) bool {
	last := s.Events[len(s.Events)-1]
	switch fact := last.Fact.(type) {
	case event.Recalled:
		d.Add("", "Memory added this to the message, as dated and untrusted background.", browse.Muted)
		d.Add("Text only", fact.Degraded, browse.Caution)
		for _, entry := range fact.Entries {
			d.Head(Joined(entry.Created.Local().Format(time.DateOnly), fmt.Sprintf("score %.2f", entry.Score), entry.ID), browse.Heading)
			if d.Add("", entry.Text, browse.Plain); entry.Untrusted {
				d.Add("", "▲ fed by web or tool text", browse.Caution)
			}
		}
	case event.TaskChanged:
		_, tone := pane.TaskSign(fact.Task)
		d.Field("Task", Joined(fact.Task.Kind, fact.Task.Title))
		d.Add("State", Joined(transcript.TaskState(fact.Task.State), fact.Task.Summary), tone)
		d.Field("At", last.At.Local().Format(time.DateTime))
		d.Field("Id", fact.Task.ID)
	case event.SubagentStarted:
		_, tone := pane.TaskSign(event.Task{State: string(s.ChildRun.Status)})
		d.Field("Subagent", Joined(fact.Agent, fact.Description))
		d.Add("Status", Joined(string(s.ChildRun.Status), transcript.Effort(s.ChildRun)), tone)
		d.Field("Run", fact.RunID)
		d.Field("Request", s.ChildRun.Preview)
		d.Section("Error", s.ChildRun.Error, browse.Plain)
		d.Section("Answer", s.ChildRun.Text, browse.Plain)
	case event.Rewound:
		d.Field("Undone", strings.Join(fact.Runs, "\n"))
		d.Section("Effects", transcript.RewindEffects(fact), browse.Plain)
	default:
		return false
	}
	return true
}
