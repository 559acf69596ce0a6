package transcript

import (
	"cmp"

	"github.com/mono-agent/mono-agent/host/event"
)

// taskChanged joins changes in a row into one step. One after the run's end stands at that end, so that it does not squeeze the bars.
func (t *Timeline) taskChanged(e event.Event, task event.Task) {
	if t.tasks == nil {
		t.tasks = map[string]event.Task{}
	}
	was, seen := t.tasks[task.ID]
	t.tasks[task.ID] = task
	if task.Kind == TodoKind || seen && was.State == task.State && was.Summary == task.Summary || len(t.Steps) == 0 {
		return
	}
	last := t.Steps[len(t.Steps)-1]
	if before, ok := FindFact[event.TaskChanged](last); ok && before.Task.ID == task.ID && !t.Status.Ended() {
		last.Events = append(last.Events, e)
	} else if step := t.begin(e, 0); t.Status.Ended() {
		step.Start, step.Work, step.End = last.End, last.End, last.End
	}
}

// AwaitsTask reports whether a task of the run may yet add to it.
func (t *Timeline) AwaitsTask() bool {
	for _, task := range t.tasks {
		if task.EndedAt.IsZero() {
			return true
		}
	}
	return false
}

// Child returns the run of a subagent's step, and nothing for any other.
func (s *Step) Child() string {
	started, _ := s.Events[0].Fact.(event.SubagentStarted)
	return started.RunID
}

// Learn gives each subagent's step the span and the usage of its run.
func (t *Timeline) Learn(known map[string]Progress) {
	for _, step := range t.Steps {
		progress, found := known[step.Child()]
		if run := progress.Run; found && !progress.Gone {
			step.Work, step.End = cmp.Or(run.StartedAt, step.Start), cmp.Or(run.CompletedAt, run.StartedAt, step.Start)
			step.Open, step.Usage, step.ChildRun = !run.Status.Ended() && !t.Status.Ended(), run.Usage, run
		}
	}
}

// SteeredBy takes in the request behind a message that steered the run.
func (t *Timeline) SteeredBy(id string, req event.Request) {
	for _, step := range t.Steps {
		if said, _ := step.Events[0].Fact.(event.UserSaid); said.SteeredBy == id {
			step.Cause = req.Cause
		}
	}
}
