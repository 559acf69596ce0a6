package mcp

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"
)

// readyWait is how long after Start a turn still waits for slow servers.
const readyWait = 20 * time.Second

// Options configures a Pool.
type Options struct {
	Servers []Server
	// Env is the environment of every stdio server, before its own variables are added.
	Env []string
	// Dir is the absolute folder that stdio servers run in, and that a relative cwd starts from.
	Dir string
	// Confine is optional. It is called for each process, with the run's output folder if it has one.
	Confine func(outputDir string) Confinement
	// CallTimeout is the longest silence in a call, and MaxCallTime the longest call.
	CallTimeout, MaxCallTime time.Duration
	// RequestContextServers get a process for each run, which is told about that run.
	RequestContextServers []string
	// ContinuationServers get a process for each run too, since a claim is for one run.
	ContinuationServers []string
	// OutputDir is where the processes of RequestContextServers leave a run's files. The pool creates it. They can plant links in it,
	// so the host must not write there.
	OutputDir func(runID string) string
	// AttachmentsRoot is the folder of the files that people have sent.
	AttachmentsRoot string
	// Reserved are the names that no server's tool may take.
	Reserved []string
	// Log and Redact are optional. Redact is applied to logs and statuses, and not to results.
	Log    *slog.Logger
	Redact func(string) string
}

// State is where a server stands.
type State string

// The states of a server. A Failed one is tried again, unless its configuration is at fault.
const (
	Connecting State = "connecting"
	Connected  State = "connected"
	Failed     State = "failed"
	Disabled   State = "disabled"
)

// Status describes one server.
type Status struct {
	Name  string
	State State
	Tools int
	// Cause is why it failed, followed by the last lines of its standard error. It is safe to print.
	Cause string
}

// Pool keeps servers connected. It is safe for concurrent use.
type Pool struct {
	opts     Options
	readyBy  time.Time
	backends []*backend
	ctx      context.Context
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	// mu guards what follows, and the state of every backend.
	mu      sync.Mutex
	tools   []Tool
	version uint64
	// hidden are the tools that the model is not offered, since they are for an app's page.
	hidden []Tool
	// given holds the names that have been offered, once Ready has returned. They never move to another tool.
	given map[toolID]string
}

// Start returns at once and connects in the background.
func Start(opts Options) *Pool {
	opts.CallTimeout = cmp.Or(opts.CallTimeout, 2*time.Minute)
	opts.MaxCallTime = cmp.Or(opts.MaxCallTime, 45*time.Minute)
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	if opts.Redact == nil {
		opts.Redact = func(text string) string { return text }
	}
	p := &Pool{opts: opts, readyBy: time.Now().Add(readyWait)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	for _, server := range opts.Servers {
		p.backends = append(p.backends, newBackend(p, server))
	}
	for _, b := range p.backends {
		if b.Disabled || b.Err != nil {
			close(b.tried)
		} else {
			p.workers.Go(b.supervise)
		}
	}
	return p
}

// Ready waits until every server has been tried once, ctx ends, or 20 seconds have passed since Start.
func (p *Pool) Ready(ctx context.Context) {
	ctx, cancel := context.WithDeadline(ctx, p.readyBy)
	defer cancel()
	for _, b := range p.backends {
		select {
		case <-b.tried:
		case <-ctx.Done():
		case <-p.ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.given == nil {
		p.given = map[toolID]string{}
		p.publish()
	}
}

// Tools returns the tools by server, as configured, and then by name. The version changes only when they do,
// and a server that is down keeps its tools. The slice is shared: do not change it.
func (p *Pool) Tools() (tools []Tool, version uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tools, p.version
}

// publish needs p.mu.
func (p *Pool) publish() {
	var tools, hidden []Tool
	for _, b := range p.backends {
		for _, one := range b.tools {
			if one.ui.forModel {
				tools = append(tools, one)
			} else {
				hidden = append(hidden, one)
			}
		}
	}
	assignNames(tools, p.opts.Reserved, p.given)
	// Rules and approvals need a name for these too, and it takes none from the model's tools.
	assignNames(hidden, p.opts.Reserved, nil)
	p.hidden = hidden
	same := func(a, b Tool) bool {
		return a.id == b.id && a.ui == b.ui && a.instructions == b.instructions && reflect.DeepEqual(a.spec, b.spec)
	}
	if !slices.EqualFunc(tools, p.tools, same) {
		p.tools = slices.Clip(tools)
		p.version++
	}
}

// Statuses describes every server, as they are ordered in the configuration.
func (p *Pool) Statuses() []Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	var statuses []Status
	for _, b := range p.backends {
		statuses = append(statuses, Status{Name: b.Name, State: b.state, Tools: len(b.tools), Cause: b.cause})
	}
	return statuses
}

// EndRun ends the processes that were started for a run, also of servers whose tools are no longer offered.
func (p *Pool) EndRun(runID string) {
	for _, b := range p.backends {
		b.endRun(runID)
	}
}

// Close stops the calls in flight, and returns when every process group has ended. It may be called again.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.workers.Wait()
}

// spawn runs work that Close waits for. It reports false if the pool is closed.
func (p *Pool) spawn(work func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.workers.Go(work)
	return true
}
