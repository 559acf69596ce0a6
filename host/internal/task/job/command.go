package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/task"
	"github.com/mono-agent/mono-agent/host/internal/tools"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	idLength        = 8
	maxTitleBytes   = 120
	maxSummaryBytes = 500
	maxCommandBytes = 4 << 10
)

// command is the in-memory state of a job or monitor, from its tool call until its process has exited.
type command struct {
	id, kind, conversation string
	job                    tools.Job
	cfg                    *config.Config
	output                 *output
	// lines is nil for a job.
	lines *lines

	ctx  context.Context
	stop context.CancelCauseFunc
	// mayStart is closed with hasSlot, which Manager.mu guards, and done when the outcome is saved.
	mayStart, done chan struct{}
	hasSlot        bool

	// Only the goroutine that runs the command accesses the remaining fields.
	record  record
	process *process.Running
	// release drops the reference that keeps the sandbox open.
	release func()
	// lastBatchRunID is the run of a monitor's last batch.
	lastBatchRunID string
}

func (m *Manager) newCommand(kind string, call tool.Call, job tools.Job, cfg *config.Config) *command {
	c := &command{
		id: kind[:3] + "-" + strings.ToLower(rand.Text()[:idLength]), kind: kind, conversation: call.ConversationID,
		job: job, cfg: cfg, mayStart: make(chan struct{}), done: make(chan struct{}),
	}
	c.ctx, c.stop = context.WithCancelCause(m.runner.Context())
	c.output = newOutput(outputPath(cfg, c.id), cfg.ProcessJobs.MaxOutputBytes, m.Redactor)
	if kind == event.MonitorKind {
		c.lines = newLines(cfg.Monitors, m.Redactor, time.Now, func() { c.stop(flooded) })
	}
	c.record.Task = event.Task{
		ID: c.id, Kind: kind, State: starting, Title: m.formatLine(cmp.Or(strings.TrimSpace(job.Description), job.Text), maxTitleBytes),
		RunID: call.RunID, ConversationID: call.ConversationID, CreatedAt: m.Now().UTC(),
	}
	c.record.Origin = task.NewOrigin(call.Request)
	c.record.JobDetail = event.JobDetail{Command: textutil.Middle(m.Redactor.Text(job.Text), maxCommandBytes), Workdir: job.Command.Dir, OutputPath: c.output.path}
	return c
}

func (m *Manager) formatLine(text string, limit int) string {
	return textutil.TruncateLine(m.Redactor.Text(text), limit)
}

// startCommand saves a task for job, and starts its process unless it is queued. After an error nothing runs and no notice is sent.
func (g Generation) startCommand(ctx context.Context, kind string, call tool.Call, job tools.Job) (record, error) {
	m, cfg := g.Manager, g.Manager.GetConfig()
	maxDepth, key := cfg.ProcessJobs.MaxChainDepth, "processJobs.maxChainDepth"
	if kind == event.MonitorKind {
		maxDepth, key = cfg.Monitors.MaxChainDepth, "monitors.maxChainDepth"
	}
	if !m.canWake(call.Request) {
		return record{}, errors.New("nothing can run in the background here, since nobody could be told of its end; run the command and wait for it")
	}
	if depth := task.GetChainDepth(call.Request); depth >= max(maxDepth, 1) {
		return record{}, fmt.Errorf("this turn ends a chain of %d background tasks, which is the limit (%s); tell the user how things stand", depth, key)
	}
	// A resumed run can call this before Runner.Start, which would mark the new task as interrupted.
	if err := m.runner.WaitUntilStarted(ctx); err != nil {
		return record{}, err
	}
	c := m.newCommand(kind, call, job, cfg)
	isQueued, err := m.addCommand(c, cfg)
	if err != nil {
		c.stop(nil)
		return record{}, err
	}
	c.release = g.Hold()
	if isQueued {
		c.record.State = queued
	}
	// The record is saved before the process starts, so the next host knows of every command.
	if err = m.runner.Save(c.record); err != nil {
		c.stop(nil)
		c.release()
		m.removeCommand(c)
		return record{}, fmt.Errorf("nothing was started, since it could not be recorded: %w", err)
	}
	if !isQueued {
		if failure := m.spawnProcess(c); failure != nil {
			failure.isReported = true
			m.finishCommand(c, failure)
			return record{}, failure
		}
	}
	snapshot := c.record
	supervise := func(context.Context) { m.finishCommand(c, m.superviseProcess(c)) }
	if !m.runner.Go(supervise) {
		supervise(c.ctx) // The host is stopping, so this only terminates the process.
	}
	return snapshot, nil
}

func (m *Manager) spawnProcess(c *command) *outcome {
	var stdout, stderr io.Writer = c.output, nil
	if c.lines != nil {
		stdout, stderr = io.MultiWriter(c.output, c.lines), c.output
	}
	var err error
	if c.process, err = process.Begin(c.job.Command, stdout, stderr); err != nil {
		return &outcome{state: "spawn_failed", summary: err.Error()}
	}
	c.record.State, c.record.StartedAt = running, m.Now().UTC()
	m.saveOrLog(c.record)
	return nil
}

func (m *Manager) superviseProcess(c *command) *outcome {
	if c.process == nil {
		if end := c.waitForSlot(); end != nil {
			return end
		}
		if failure := m.spawnProcess(c); failure != nil {
			return failure
		}
	}
	deadline := time.AfterFunc(c.job.Timeout, func() {
		c.stop(&outcome{state: "timed_out", summary: fmt.Sprintf("it was stopped at its time limit of %s", c.job.Timeout)})
	})
	defer deadline.Stop()
	var helpers sync.WaitGroup
	helpers.Go(func() { c.output.keepSaved(c.ctx) })
	if c.lines != nil {
		helpers.Go(func() { m.relayBatches(c) })
	}
	exit, stopped := c.process.Wait(c.ctx)
	c.stop(nil)
	helpers.Wait()

	if exit.Signal != 0 {
		c.record.Signal = unix.SignalName(exit.Signal)
	} else {
		c.record.ExitCode = &exit.Code
	}
	if exit.Note != "" {
		fmt.Fprintf(c.output, "\n[%s]\n", exit.Note)
	}
	switch {
	case stopped:
		return c.getStopOutcome()
	case exit.Code != 0:
		return &outcome{state: "failed", summary: exit.String()}
	}
	return &outcome{state: "succeeded", summary: exit.String()}
}

func (c *command) waitForSlot() *outcome {
	limit := millis(c.cfg.ProcessJobs.MaxQueueAgeMs)
	select {
	case <-c.mayStart:
	case <-c.ctx.Done():
	case <-time.After(limit):
		return &outcome{state: "queue_expired", summary: fmt.Sprintf("it never started, since other jobs kept it waiting for %s", limit)}
	}
	if c.ctx.Err() != nil {
		return c.getStopOutcome()
	}
	return nil
}

func (c *command) getStopOutcome() *outcome {
	if cause, ok := errors.AsType[*outcome](context.Cause(c.ctx)); ok {
		return cause
	}
	return interrupted
}

// finishCommand saves the outcome and its notice before sending the notice, so the next host can send it after a crash.
func (m *Manager) finishCommand(c *command, end *outcome) {
	c.stop(nil)
	c.release()
	r := c.record
	r.State, r.Summary, r.FinishedAt, r.OutputBytes = end.state, m.formatLine(end.summary, maxSummaryBytes), m.Now().UTC(), c.output.size()
	text := c.output.text()
	if err := c.output.save(text); err != nil {
		r.Summary += "; its output could not be saved: " + m.formatLine(err.Error(), maxSummaryBytes)
	}
	var last batch
	if c.lines != nil {
		last = c.lines.takeLast()
		r.DroppedLines += last.dropped
	}
	if end.isReported {
		r.EndedAt = r.FinishedAt
	} else {
		r.Notice = r.formatEndNotice(preview(text, c.cfg.ProcessJobs.PreviewChars), last)
	}
	m.saveOrLog(r)
	m.removeCommand(c)
	if c.lastBatchRunID != "" && !end.isReported {
		_, _ = m.GetAgent().Wait(m.runner.Context(), c.lastBatchRunID) // The final notice follows that run, whatever its outcome.
	}
	m.notifyAndEnd(r)
}

func millis(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }
