// Command bench measures the real binary against an instant model, and fails if a target is missed.
// docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// sizes says how much of each thing is measured.
type sizes struct {
	launches, turns, conversationTurns int
	waiting, storedRuns, soakTurns     int
	longConversation                   int
	settle, idle, hold                 time.Duration
}

var fullSize = sizes{
	launches: 31, turns: 2000, conversationTurns: 200,
	waiting: 1000, storedRuns: 500_000, soakTurns: 50_000,
	longConversation: 500,
	settle:           5 * time.Second, idle: 20 * time.Second, hold: 2 * time.Second,
}

// bench is what the measures share.
type bench struct {
	sizes
	binary, dir string
	model       *model
}

type measure struct {
	name string
	take func(*bench, context.Context) ([]row, error)
}

var measures = []measure{
	{"launch", (*bench).launch},
	{"ask", (*bench).ask},
	{"turn", (*bench).turn},
	{"parallel", (*bench).parallel},
	{"idle", (*bench).atRest},
	{"waiting", (*bench).slowModel},
	{"stored", (*bench).fullLedger},
	{"growth", (*bench).ledgerGrowth},
	{"soak", (*bench).soak},
}

func main() {
	var names []string
	for _, one := range measures {
		names = append(names, one.name)
	}
	rows := flag.String("rows", strings.Join(names, ","), "the `measures` to take")
	binary := flag.String("binary", "", "measure this `file` instead of a fresh build")
	// /tmp is often in memory, where an fsync costs nothing.
	parent := flag.String("dir", "/var/tmp", "a `folder` on the disk to measure, with 2 GB free")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	chosen, err := choose(append(strings.Split(*rows, ","), flag.Args()...), names)
	if err == nil {
		err = run(ctx, os.Stdout, chosen, fullSize, *binary, *parent)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(wanted, names []string) ([]measure, error) {
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no measure %q; give -rows some of %s", name, strings.Join(names, ","))
		}
	}
	return slices.DeleteFunc(slices.Clone(measures), func(one measure) bool { return !slices.Contains(wanted, one.name) }), nil
}

var errMissed = errors.New("a target was missed")

func run(ctx context.Context, out io.Writer, chosen []measure, size sizes, binary, parent string) error {
	dir, err := os.MkdirTemp(parent, "mono-agent-bench-")
	if err != nil {
		return fmt.Errorf("%w; name another folder with -dir", err)
	}
	defer os.RemoveAll(dir)
	b := &bench{sizes: size, model: newModel()}
	defer b.model.Close()
	if b.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if b.binary, err = findOrBuild(ctx, binary, b.dir); err != nil {
		return err
	}
	if err := uncache(b.binary); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s/%s, %d CPUs, %s%s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), describeLoad())
	printHeading(out)
	var failures []error
	missed := false
	for _, one := range chosen {
		rows, err := one.take(b, ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", one.name, err))
			continue
		}
		for _, row := range rows {
			row.print(out)
			missed = missed || row.verdict() == verdictMissed
		}
	}
	if missed {
		failures = append(failures, errMissed)
	}
	return errors.Join(failures...)
}

// findOrBuild builds as `make build` does.
func findOrBuild(ctx context.Context, given, dir string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	path := filepath.Join(dir, "mono-agent")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/mono-agent/mono-agent/cmd/mono-agent").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build mono-agent: %w\n%s", err, output)
	}
	return path, nil
}
