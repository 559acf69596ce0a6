package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	// A process that has lasted steadyAfter starts the backoff afresh.
	steadyAfter   = time.Minute
	helloLimit    = 30 * time.Second
	maxStderrLine = 8 << 10
)

var errVersion = errors.New("it speaks another version of the protocol")

var retryPolicy = retry.Policy{InitialDelay: 500 * time.Millisecond, MaxDelay: 30 * time.Second}

// supervise keeps one process running until ctx ends. taking ends a little earlier, when no more messages are to be taken.
func (c *Channel) supervise(ctx, taking context.Context) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := c.runOnce(ctx, taking)
		if taking.Err() != nil {
			return
		}
		cause := c.presentable(err.Error())
		if errors.Is(err, errVersion) {
			c.Log.Error("a plugin cannot be used", "channel", c.Name(), "error", cause)
			c.health.set(channel.Failed, cause)
			return
		}
		if time.Since(began) > steadyAfter {
			failures = 0
		}
		c.health.log("a plugin stopped, and will be started again", "error", cause, "in", retryPolicy.ComputeDelay(failures))
		c.health.set(channel.Degraded, "restarting, because "+cause)
		if !retry.Sleep(taking, retryPolicy.ComputeDelay(failures)) {
			return
		}
	}
}

// runOnce returns why the process ended, once it has been reaped.
func (c *Channel) runOnce(ctx, taking context.Context) error {
	s := c.settings
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return err
	}
	child, err := process.Start(process.Command{Argv: append([]string{s.Command}, s.Args...), Dir: s.Dir, Env: s.Environ})
	if err != nil {
		return err
	}
	l := newLink(child, func(problem string) { c.health.log("a plugin broke the protocol", "error", c.presentable(problem)) })
	var lastWords string
	stderrDone := make(chan struct{})
	go func() {
		defer close(stderrDone)
		lastWords = c.logStderr(child.Stderr)
	}()
	defer context.AfterFunc(ctx, func() { l.end(ctx.Err()) })()

	var serving sync.WaitGroup
	var greeting error
	serving.Go(func() {
		if greeting = c.greet(l); greeting != nil {
			l.end(greeting)
			return
		}
		l.serve(func(request jsonrpc.Message) { c.handle(taking, l, request) })
	})
	<-l.over.Done()
	exit := l.close(stderrDone)
	serving.Wait()

	switch err = context.Cause(l.over); {
	case greeting != nil && !errors.Is(greeting, errUnsent) && !errors.Is(greeting, errUnanswered):
		err = greeting // what it said explains more than the exit that may have followed
	case errors.Is(err, errExited):
		err = fmt.Errorf("%w (%s)", err, exit)
	}
	if lastWords != "" {
		err = fmt.Errorf("%w. Its last output: %s", err, lastWords)
	}
	return err
}

func (c *Channel) greet(l *link) error {
	said := hello{Protocol: protocolVersion, ID: c.Name(), Agent: c.Config().DisplayName(), StateDir: c.settings.StateDir, Config: c.settings.Config}
	if said.Config == nil {
		said.Config = map[string]any{}
	}
	var can abilities
	err := l.call(context.Background(), helloLimit, "initialize", said, &can)
	can.MaxTextLength = min(cmp.Or(can.MaxTextLength, defaultTextLength), maxTextLength)
	switch {
	case err != nil:
		return fmt.Errorf("it did not start: %w", err)
	case can.Protocol != protocolVersion:
		return fmt.Errorf("%w: it answered initialize with protocol %d, and this release has %d; update one of them, and reload", errVersion, can.Protocol, protocolVersion)
	case can.MaxTextLength < minTextLength:
		return fmt.Errorf("its maxTextLength is under %d", minTextLength)
	}
	c.session.Store(&session{l, can})
	c.health.set(channel.Running, "")
	return nil
}

// logStderr always drains, and returns the last line.
func (c *Channel) logStderr(stderr io.Reader) (last string) {
	for lines := jsonrpc.NewReader(stderr, maxStderrLine); ; {
		line, err := lines.Next()
		if _, isLong := errors.AsType[*jsonrpc.TooLongError](err); isLong {
			// Its start might end inside a secret, which would then not be recognised.
			line = fmt.Appendf(nil, "(a line of over %d KiB)", maxStderrLine>>10)
		} else if err != nil {
			return last
		}
		last = c.Redact(string(line))
		c.health.logOutput(last)
	}
}
