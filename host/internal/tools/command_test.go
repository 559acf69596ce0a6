package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/tool"
)

func TestBash(t *testing.T) {
	t.Setenv("HOST_ONLY", "secret")
	b := newBench(t, map[string]string{".bashrc": "echo rc", ".bash_profile": "echo rc", "sub/a": ""})
	b.options.Env = append(b.options.Env, "BASH_ENV="+b.path(".bashrc"))
	for command, want := range map[string]string{
		`echo "a$HOST_ONLY"; echo b >&2`: "a\nb\n",
		"printf oops; exit 3":            "error: oops\n[exit code 3]",
		"kill -9 $$":                     "error: [ended by signal 9 (killed)]",
		"cat":                            "[exit code 0, no output]",
		`printf 'a\0b\377'`:              "ab\uFFFD",
		"pwd":                            b.dir + "\n",
	} {
		b.expect("Bash", object{"command": command, "description": "Try it"}, want)
	}
	b.expect("Bash", object{"command": "ls", "workdir": "sub"}, "a\n")
	b.refuses("Bash", object{"command": "sleep 999", "timeout_ms": "50"}, "timed out after 50ms")
	b.refuses("Bash", object{"command": "ls", "workdir": "missing"}, "working folder")
	b.refuses("Bash", object{"command": " "}, "command is empty")
}

func TestBashFallsBackToSh(t *testing.T) {
	b := newBench(t, nil)
	b.options.Env = []string{"PATH=" + b.dir}
	b.expect("Bash", object{"command": "echo $0"}, "sh\n")
}

func TestTimeoutArguments(t *testing.T) {
	for arguments, want := range map[commandArguments]time.Duration{
		{}:                         2 * time.Minute,
		{Timeout: 600}:             10 * time.Minute,
		{Timeout: 601}:             601 * time.Millisecond,
		{Timeout: 5, TimeoutMS: 7}: 7 * time.Millisecond,
		{TimeoutMS: 2_000_000_000}: 24 * time.Hour,
	} {
		if got := arguments.timeout(); got != want {
			t.Errorf("%+v: got %v", arguments, got)
		}
	}
}

func TestACancelledCommandKeepsItsOutput(t *testing.T) {
	b := newBench(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			if _, err := os.Stat(b.path("ready")); err == nil {
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}()
	result, err := b.run(ctx, "Bash", object{"command": "echo so far; : > ready; exec sleep 999"})
	if err != nil || !result.IsError || result.Text != "so far\n[cancelled before it finished]" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestExec(t *testing.T) {
	b := newBench(t, map[string]string{"bin/hi": "#!/bin/sh\necho hi\n"})
	b.must(os.Chmod(b.path("bin/hi"), 0o755))
	t.Setenv("HOME", b.dir)
	b.expect("Exec", object{"executable": "printf", "args": []string{"%s|", "$HOME; *", "", "a  b"}}, "$HOME; *||a  b|")
	b.expect("Exec", object{"executable": "./hi", "workdir": "bin"}, "hi\n")
	b.expect("Exec", object{"executable": "~/bin/hi"}, "hi\n")
	b.refuses("Exec", object{"executable": "ls -l"}, "put its arguments in args")
}

func TestWrapConfinesBothCommandTools(t *testing.T) {
	b := newBench(t, nil)
	b.options.Wrap = func(c process.Command) (process.Command, error) {
		c.Argv = append([]string{"env", "WRAPPED=yes"}, c.Argv...)
		return c, nil
	}
	b.expect("Bash", object{"command": "echo $WRAPPED"}, "yes\n")
	b.expect("Exec", object{"executable": "printenv", "args": []string{"WRAPPED"}}, "yes\n")
}

func TestAWrappersNoteReachesTheResult(t *testing.T) {
	b := newBench(t, nil)
	calls := 0
	b.options.Wrap = func(c process.Command) (process.Command, error) {
		c.After = func() string { calls++; return "undid " + b.content("made") }
		return c, nil
	}
	b.expect("Bash", object{"command": "printf it > made; echo done"}, "error: done\n[undid it]\n[exit code 0]")
	b.refuses("Exec", object{"executable": "no-such-program"}, "not found")
	if calls != 2 {
		t.Errorf("After ran %d times, want once for each command, started or not", calls)
	}
}

func TestLongOutputKeepsBothEndsAndIsSaved(t *testing.T) {
	start, end := strings.Repeat("é", 92), strings.Repeat("z", 92)
	b := newBench(t, map[string]string{"a": start + testSecret + "12345" + testSecret + end})
	expect := func(advice string) {
		t.Helper()
		b.expect("Bash", object{"command": "cat a", "max_output_chars": 200}, start+"[hidden]\n[5 characters not shown. "+advice+"]\n[hidden]"+end)
	}
	expect("Narrow the command to see them.")
	b.options.Spill = func(tool.Call, []byte) (string, error) { return "", errors.New("disk full") }
	expect("Saving them failed: disk full.")
	b.options.Spill = func(call tool.Call, whole []byte) (string, error) {
		return call.ID, os.WriteFile(b.path(call.ID), whole, 0o600)
	}
	expect("Read or Grep the saved output: call-1")
	if got := b.content("call-1"); got != start+"[hidden]12345[hidden]"+end {
		t.Errorf("saved %q", got)
	}
}

func TestTheCaptureLimitLeavesNoHalfSecret(t *testing.T) {
	filler := strings.Repeat("x", process.MaxOutput/2-10)
	b := newBench(t, map[string]string{"a": filler + testSecret + "middle" + testSecret + filler})
	var saved string
	b.options.Spill = func(_ tool.Call, whole []byte) (string, error) { saved = string(whole); return "saved", nil }
	b.text("Bash", object{"command": "cat a"})
	want := fmt.Sprintf("\n[About %d bytes were not kept: the capture limit is 8 MiB.]\n", 32+2*edgeBytes)
	if got := strings.Trim(saved, "x"); got != want {
		t.Errorf("got %.200q", got)
	}
}

func TestBackgroundIsRefusedWithItsReasonWhereThereAreNoJobs(t *testing.T) {
	newBench(t, nil).refuses("Bash", object{"command": "true", "background": true}, "processJobs.enabled")
}
