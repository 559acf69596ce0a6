package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// patience only bounds what has already gone wrong.
const patience = 90 * time.Second

// grace is how long the host has to put something right. A sabotaged one never will.
func (p plan) grace() time.Duration {
	if p.Sabotage != "" {
		return 5 * time.Second
	}
	return patience
}

// life is one process of the host, from its start to its death.
type life struct {
	host *exec.Cmd
	// ctx ends when the process has.
	ctx     context.Context
	began   time.Time
	logFrom int64
	// helpers act as the owner, and end with the life.
	helpers sync.WaitGroup
	onFull  bool
}

func (c *campaign) begin() *life {
	ctx, ended := context.WithCancel(context.Background())
	l := &life{host: c.command(c.ctx, "start", "--foreground"), ctx: ctx, began: time.Now(), logFrom: must(c.log.Stat()).Size(), onFull: c.diskIsFull()}
	l.host.Stdout, l.host.Stderr = c.log, c.log
	c.lives.Add(1)
	if err := l.host.Start(); err != nil {
		c.found(check.Start, "the host cannot be run: %v", err)
		ended()
		return l
	}
	go func() {
		_ = l.host.Wait() // end reads how
		ended()
	}()
	return l
}

// await reports whether something came about before the host died or the time was up.
func (l *life) await(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		if time.Now().After(deadline) || !retry.Sleep(l.ctx, 2*time.Millisecond) {
			return false
		}
	}
	return true
}

func (c *campaign) awaitReady(l *life) bool {
	ready := l.await(patience, func() bool {
		asking, cancel := context.WithTimeout(l.ctx, patience)
		defer cancel()
		_, err := c.operator.Info(asking)
		return err == nil
	})
	if ready {
		c.startUp = (3*c.startUp + time.Since(l.began)) / 4
		l.helpers.Go(func() { c.attend(l) })
	} else if l.ctx.Err() == nil {
		c.found(check.Start, "the host of life %d was not ready within %v: %s", c.lives.Load(), patience, c.logOf(l))
	}
	return ready
}

func (c *campaign) logOf(l *life) string {
	log := readFile(c.logFile())[l.logFrom:]
	return log[max(0, len(log)-2000):]
}

// end signals the host, unless it is dead already, and checks what it has left. It reports whether SIGKILL ended it.
func (c *campaign) end(l *life, signal syscall.Signal) (killed bool) {
	if l.host.Process == nil {
		return false
	}
	_ = l.host.Process.Signal(signal) // a trap may have been quicker
	if retry.Sleep(l.ctx, patience) {
		c.found(check.Start, "the host did not stop within %v", patience)
		_ = l.host.Process.Kill()
		<-l.ctx.Done()
	}
	l.helpers.Wait()
	c.operator.Close()
	status := l.host.ProcessState.Sys().(syscall.WaitStatus)
	switch killed = status.Signaled() && status.Signal() == syscall.SIGKILL; {
	case killed, signal == syscall.SIGTERM && l.host.ProcessState.Success():
	case l.onFull && status.ExitStatus() == 1 && (strings.Contains(c.logOf(l), "no space left") || strings.Contains(c.logOf(l), "is full")):
		c.count("full disk: a start refused, with the cause")
	default:
		c.found(check.Start, "the host of life %d ended by itself (%v): %s", c.lives.Load(), l.host.ProcessState, c.logOf(l))
	}
	if settings := readFile(c.agent(configFile)); !json.Valid([]byte(settings)) {
		c.found(check.Config, "after life %d the config is %q", c.lives.Load(), settings)
	}
	c.checkOrphans()
	c.collectWritten()
	return killed
}

// collectWritten takes away the files that Write has made, so that a second Write shows as a second file.
func (c *campaign) collectWritten() {
	for _, file := range must(os.ReadDir(c.work("written"))) {
		if strings.HasPrefix(file.Name(), "did-") {
			c.written[idIn(file.Name())]++
		}
		must(0, os.Remove(c.work("written", file.Name())))
	}
}
