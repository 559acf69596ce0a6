// Command crashtest kills the real binary again and again under mixed traffic, and checks the ledger's promise.
// docs/testing.md describes it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
)

const (
	product = "github.com/mono-agent/mono-agent/cmd/mono-agent"
	// planVariable hands a plan to the process that carries it out.
	planVariable = "MONO_AGENT_CRASH_PLAN"
)

// plan is one campaign.
type plan struct {
	Seed         uint64
	Kills        int
	Binary, Root string
	Keep         bool
	Sabotage     string
	// Isolated says that the campaign has its own mounts, processes and loopback.
	Isolated bool
}

// verdict is how a campaign ended. Gaps is what it should have exercised and did not.
type verdict struct {
	Findings []check.Finding
	Gaps     []string
}

func (v verdict) failed() bool { return len(v.Findings)+len(v.Gaps) > 0 }

func main() {
	carryOutPlan()
	var p plan
	flag.Uint64Var(&p.Seed, "seed", rand.Uint64N(1e6), "the seed of the traffic, the faults and the kills")
	flag.IntVar(&p.Kills, "kills", 1000, "how often to kill the host")
	flag.BoolVar(&p.Keep, "keep", false, "keep the agent's folder and log after a pass too")
	flag.StringVar(&p.Binary, "binary", "", "the mono-agent to drive (default: build this checkout)")
	flag.StringVar(&p.Sabotage, "sabotage", "", "break recovery and expect the checker to notice: all, or one of "+strings.Join(sabotageNames(), ", "))
	flag.Parse()
	if flag.NArg() > 0 || p.Kills < 1 || p.Sabotage != "" && p.Binary != "" {
		fmt.Fprintln(os.Stderr, "crash takes only flags, needs one kill or more, and builds its own binary for -sabotage")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, p)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "crash:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, p plan) error {
	dir, err := os.MkdirTemp("", "mono-agent-crash-bin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if p.Sabotage != "" {
		return runSabotages(ctx, p, dir)
	}
	if p.Binary == "" {
		p.Binary, err = build(ctx, dir)
	} else {
		p.Binary, err = filepath.Abs(p.Binary)
	}
	if err != nil {
		return err
	}
	v, err := launch(ctx, p, os.Stdout)
	if err == nil && v.failed() {
		err = fmt.Errorf("the campaign failed; repeat it with: go run ./host/internal/cmd/crashtest -seed %d -kills %d", p.Seed, p.Kills)
	}
	return err
}

func build(ctx context.Context, dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "mono-agent")
	args := append(append([]string{"build", "-ldflags=-s -w", "-o", path}, flags...), product)
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build mono-agent: %w\n%s", err, output)
	}
	return path, nil
}

// launch runs a campaign in a process of its own, inside new namespaces where the machine allows them.
func launch(ctx context.Context, p plan, out io.Writer) (v verdict, err error) {
	self, err := os.Executable()
	if err != nil {
		return v, err
	}
	if p.Root, err = os.MkdirTemp("", "mono-agent-crash-"); err != nil {
		return v, err
	}
	// The shell is the namespace's first process, which has to reap what a killed host leaves.
	isolated := []string{"-Urmnpf", "--mount-proc", "--kill-child", "sh", "-c", `"$0"; exit $?`}
	command := exec.CommandContext(ctx, self)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	if p.Isolated = exec.Command("unshare", append(isolated, "true")...).Run() == nil; p.Isolated {
		command = exec.CommandContext(ctx, "unshare", append(isolated, self)...)
	}
	command.Env = []string{planVariable + "=" + asJSON(p), "PATH=" + os.Getenv("PATH")}
	command.Stdout, command.Stderr = out, out
	if err = command.Run(); err == nil {
		err = json.Unmarshal([]byte(readFile(filepath.Join(p.Root, "verdict.json"))), &v)
	}
	if ctx.Err() == nil && (err != nil || p.keeps(v)) {
		fmt.Fprintf(out, "The agent's folder, its log and the evidence of seed %d are in %s\n", p.Seed, p.Root)
		return v, err
	}
	return v, errors.Join(err, os.RemoveAll(p.Root))
}

func (p plan) keeps(v verdict) bool { return p.Keep || v.failed() && p.Sabotage == "" }

// carryOutPlan does not return in the process that launch started.
func carryOutPlan() {
	var p plan
	if json.Unmarshal([]byte(os.Getenv(planVariable)), &p) != nil {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	c := newCampaign(ctx, p)
	v := c.run()
	stop()
	must(0, os.WriteFile(filepath.Join(p.Root, "verdict.json"), []byte(asJSON(v)), 0o600))
	if p.keeps(v) {
		c.keepFolder()
	}
	os.Exit(0)
}

// must is for the campaign's own plumbing, never for what the product does.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asJSON(value any) string { return string(must(json.Marshal(value))) }

func readFile(path string) string {
	content, _ := os.ReadFile(path) // a missing file is an empty one
	return string(content)
}
