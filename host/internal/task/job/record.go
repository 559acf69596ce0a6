package job

import (
	"encoding/json"
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/store"
)

const (
	queued   = "queued"
	starting = "starting"
	running  = "running"
)

// outcome is the final state of a command. It is also the cancellation cause of the command's context.
type outcome struct {
	state, summary string
	// isReported means that a tool result gives the model the outcome, so no notice is sent.
	isReported bool
}

func (e *outcome) Error() string { return e.summary }

var (
	interrupted      = &outcome{state: "interrupted", summary: "the agent stopped before it ended; it may have done part of its work, and is not run again"}
	cancelledByOwner = &outcome{state: "cancelled", summary: "the owner cancelled it"}
	cancelledByModel = &outcome{state: "cancelled", summary: "the agent stopped it", isReported: true}
	flooded          = &outcome{state: "rate_limited", summary: "it printed too many lines for too long (monitors.rateLimit); filter its output"}
)

// record is the stored state of a job or monitor.
type record struct {
	task.Header `json:"-"`
	event.JobDetail
	Origin event.Request `json:"origin"`
	// Notice is the message about the outcome, until it is submitted to the conversation.
	Notice string `json:"notice,omitempty"`
}

func isAlive(state string) bool { return state == queued || state == starting || state == running }

// saveOrLog saves an intermediate state, which a later save supersedes.
func (m *Manager) saveOrLog(r record) {
	if err := m.runner.Save(r); err != nil {
		m.Log.Error("cannot record a "+r.Kind, "id", r.ID, "error", err)
	}
}

func (r record) buildReport(output string) (event.TaskReport, error) {
	detail, err := json.Marshal(r.JobDetail)
	return event.TaskReport{Task: r.Task, Text: output, Detail: detail}, err
}

func readSavedReport(stored store.Task) (event.TaskReport, error) {
	r, err := task.Decode[record](stored)
	if err != nil {
		return event.TaskReport{}, err
	}
	return r.buildReport(savedOutput(r.OutputPath))
}

// GetOfflineTask returns header as it is while no host runs: a command that a killed host left alive is interrupted.
func GetOfflineTask(header event.Task) event.Task {
	if isAlive(header.State) {
		header.State, header.Summary = interrupted.state, interrupted.summary
	}
	return header
}

// GetOfflineReport returns the report of stored while no host runs.
func GetOfflineReport(stored store.Task) (event.TaskReport, error) {
	stored.Task = GetOfflineTask(stored.Task)
	return readSavedReport(stored)
}

// describe returns the command's status and output preview for the model.
func (r record) describe(preview string) string {
	text := fmt.Sprintf("Background %s %s (%s): %s", r.Kind, r.ID, r.Title, r.State)
	if r.Summary != "" {
		text += ", " + r.Summary
	}
	if preview == "" {
		return text + "."
	}
	return text + ".\nIts output, which is saved in " + r.OutputPath + ":\n" + preview
}

func (r record) formatEndNotice(preview string, last batch) string {
	if r.Kind == event.JobKind {
		return r.describe(preview)
	}
	r.Batches++
	return jsonutil.Format(struct {
		batchNotice
		ExitCode   *int   `json:"exitCode"`
		Signal     string `json:"signal,omitempty"`
		Reason     string `json:"reason"`
		OutputPath string `json:"outputPath"`
	}{r.batchNotice(last), r.ExitCode, r.Signal, r.Summary, r.OutputPath})
}

type batchNotice struct {
	MonitorID    string   `json:"monitorId"`
	Description  string   `json:"description"`
	State        string   `json:"state"`
	Seq          int      `json:"seq"`
	DroppedLines int      `json:"droppedLines"`
	Events       []string `json:"events"`
}

func (r record) batchNotice(b batch) batchNotice {
	return batchNotice{r.ID, r.Title, r.State, r.Batches, b.dropped, append([]string{}, b.lines...)}
}
