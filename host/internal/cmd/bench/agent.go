package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
	"uuid"

	"golang.org/x/sync/errgroup"

	"github.com/mono-agent/mono-agent/host/config"
)

// callers is how many conversations go on at once under load.
const callers = 16

// agent is a folder as `init` writes it, with a home of its own.
type agent struct {
	binary, dir, stateDir, key string
	environ                    []string
}

func (b *bench) newAgent(ctx context.Context, environ ...string) (*agent, error) {
	home, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	a := &agent{binary: b.binary, dir: filepath.Join(home, "agent"), environ: append(environ, "HOME="+home, "PATH="+os.Getenv("PATH"))}
	if err := os.Mkdir(a.dir, 0o700); err != nil {
		return nil, err
	}
	if err := a.run(ctx, config.FileName, "init", "--model", "bench:instant", "--base-url", b.model.URL+"/v1"); err != nil {
		return nil, err
	}
	cfg, err := config.Load(config.Options{Path: a.dir, Environ: a.environ})
	if err != nil {
		return nil, err
	}
	a.stateDir, a.key = cfg.StateDir(), cfg.Webhook.APIKey
	return a, nil
}

func (a *agent) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, a.binary, args...)
	command.Dir, command.Env = a.dir, a.environ
	return command
}

// run fails unless the command succeeds and prints want.
func (a *agent) run(ctx context.Context, want string, args ...string) error {
	output, err := a.command(ctx, args...).CombinedOutput()
	if err == nil && !bytes.Contains(output, []byte(want)) {
		err = fmt.Errorf("%q is missing", want)
	}
	if err != nil {
		return fmt.Errorf("mono-agent %s: %w\n%s", args[0], err, output)
	}
	return nil
}

// host is an agent that runs in the foreground.
type host struct {
	*agent
	process *exec.Cmd
	url     string
	caller  *http.Client
	// ready is the time from the launch until the host said that it was listening.
	ready time.Duration
	// stop may be called twice.
	stop func() error
}

func (a *agent) start(ctx context.Context) (*host, error) {
	h := &host{agent: a, process: a.command(ctx, "start", "--foreground"), caller: newCaller()}
	var log bytes.Buffer
	h.process.Stderr = &log
	out, err := h.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	h.stop = sync.OnceValue(func() error {
		h.caller.CloseIdleConnections()
		_ = h.process.Process.Signal(syscall.SIGTERM) // Wait says why it has ended already
		if err := h.process.Wait(); err != nil {
			return fmt.Errorf("mono-agent start: %w\n%s", err, &log)
		}
		return nil
	})
	began := time.Now()
	if err := h.process.Start(); err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) > 2 && words[0] == "curl" {
			h.url, h.ready = strings.Trim(words[2], "'"), time.Since(began)
			return h, nil
		}
		if strings.Contains(lines.Text(), "Ctrl+C") {
			break
		}
	}
	return nil, errors.Join(errors.New("the host did not open its webhook"), h.stop())
}

// startNew starts a new agent that has answered once.
func (b *bench) startNew(ctx context.Context) (*host, error) {
	a, err := b.newAgent(ctx)
	if err != nil {
		return nil, err
	}
	h, err := a.start(ctx)
	if err != nil {
		return nil, err
	}
	b.model.keep.Store(true)
	if err := h.say(ctx, newConversation()); err != nil {
		return nil, errors.Join(err, h.stop())
	}
	return h, nil
}

// newConversation is named as the webhook would name it, so that it falls anywhere in the ledger's indexes.
func newConversation() string { return "webhook:" + uuid.New().String() }

// say is one turn, through the webhook.
func (h *host) say(ctx context.Context, conversation string) error {
	return post(ctx, h.caller, h.url, h.key, fmt.Appendf(nil, `{"text":%q,"conversationId":%q}`, question, conversation))
}

// talker returns a function that takes one turn, and moves to a new conversation after length of them.
func (h *host) talker(ctx context.Context, length int) func() error {
	conversation, turns := "", 0
	return func() error {
		if turns%length == 0 {
			conversation = newConversation()
		}
		turns++
		return h.say(ctx, conversation)
	}
}

func (h *host) usage() (usage, error) { return usageOf(h.process.Process.Pid) }

// usage is what a process has now, and the CPU time that it has had so far.
type usage struct {
	cpuMillis                float64
	rssMiB, anonMiB, peakMiB float64
	descriptors              float64
}

// together has each of count goroutines make its own call, and repeat it.
func together(count, repeats int, newCall func() func() error) error {
	var group errgroup.Group
	for range count {
		call := newCall()
		group.Go(func() (err error) {
			for n := 0; n < repeats && err == nil; n++ {
				err = call()
			}
			return err
		})
	}
	return group.Wait()
}
