package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// newJobsFolder has a model that makes the call which a message spells out as `Name {arguments}`, and echoes the rest.
func newJobsFolder(t *testing.T) folder {
	return newFolder(t).withModel(fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		if name, arguments, isCall := strings.Cut(lastLine(req.Last()), " {"); isCall {
			return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call(name, "{"+arguments)}}
		}
		return echo(req)
	}), `"processJobs": {"enabled": true}, "monitors": {"enabled": true}, "agent": {"name": "worker"},`)
}

// beginTask has the chat screen's conversation start a job or a monitor, and returns its id.
func (f folder) beginTask(tool, script string) string {
	arguments := map[string]any{"command": script, "description": "the work"}
	if tool == "Bash" {
		arguments["background"] = true
	}
	host := client.New(filepath.Join(f.dir, ".mono-agent"))
	defer host.Close()
	run := must(host.Submit(f.t.Context(), event.Request{Channel: "tui", ConversationID: tool, Text: tool + " " + string(must(json.Marshal(arguments)))}))
	must(host.Wait(f.t.Context(), run.ID))
	group := map[string]string{"Bash": "jobs", "Monitor": "monitors"}[tool]
	newest, _ := f.run(0, group, "list", "--limit", "1")
	return regexp.MustCompile(`(job|mon)-\w+`).FindString(newest)
}

func (f folder) backgroundTask(kind, id string) (report event.TaskReport, detail event.JobDetail) {
	var got map[string]json.RawMessage
	out, _ := f.run(0, kind+"s", "get", id, "--json")
	must(0, json.Unmarshal([]byte(out), &got))
	must(0, json.Unmarshal(got[kind], &report))
	must(0, json.Unmarshal(report.Detail, &detail))
	return report, detail
}

func (f folder) awaitBackgroundTask(kind, id string) (report event.TaskReport, detail event.JobDetail) {
	eventually(f.t, id+" to end", func() bool {
		report, detail = f.backgroundTask(kind, id)
		return !report.EndedAt.IsZero()
	})
	return report, detail
}

func hasExited(pid string) bool {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return errors.Is(syscall.Kill(must(strconv.Atoi(pid)), 0), syscall.ESRCH) || strings.Contains(string(stat), ") Z ")
}

func TestSIGKILLLeavesNoJobRunningAndEachConversationIsToldOnce(t *testing.T) {
	f := newJobsFolder(t)
	host := f.start()
	const script = `trap '' TERM HUP; sleep 600 & echo $$ $! >> pids; echo halfway; wait`
	job, monitor := f.beginTask("Bash", script), f.beginTask("Monitor", script)
	_, detail := f.backgroundTask("job", job)
	eventually(t, "the output to be saved, and the first batch", func() bool {
		saved, _ := os.ReadFile(detail.OutputPath)
		return len(saved) > 0 && slices.ContainsFunc(f.runs(), func(run event.Run) bool { return run.Source == "monitor" })
	})
	must(0, host.Process.Kill())
	_ = host.Wait()
	pids := strings.Fields(f.read("pids"))
	eventually(t, "every process to end", func() bool { return !slices.ContainsFunc(pids, func(pid string) bool { return !hasExited(pid) }) })

	elsewhere := folder{t, t.TempDir(), f.home}
	out, _ := elsewhere.run(0, "jobs", "list", "--agent", "worker")
	expectText(t, out, job, "interrupted", "the work")
	out, _ = f.run(0, "jobs", "get", job[:7])
	expectText(t, out, "interrupted", "\nhalfway\n")
	out, _ = f.run(0, "monitors", "cancel", monitor)
	expectText(t, out, "had already ended: interrupted")

	// The second host is killed as soon as it is up, whatever it has sent by then.
	host = f.start()
	must(0, host.Process.Kill())
	_ = host.Wait()
	f.start()
	f.awaitBackgroundTask("job", job)
	f.awaitBackgroundTask("monitor", monitor)
	var told []string
	for _, run := range f.runs() {
		if run.Source != "" {
			told = append(told, fmt.Sprint(run.Source, " in ", run.ConversationID))
		}
	}
	if slices.Sort(told); fmt.Sprint(told) != "[job in Bash monitor in Monitor monitor in Monitor]" || len(strings.Fields(f.read("pids"))) != 4 {
		t.Errorf("told %v, and the commands wrote %q", told, f.read("pids"))
	}

	job = f.beginTask("Bash", "sleep 600")
	out, _ = f.run(0, "jobs", "cancel", job)
	expectText(t, out, job+" is cancelled")
	_, errs := f.run(2, "jobs", "get", "job-")
	expectText(t, errs, "more than one")
}

func TestJobThatPrintsAGigabyteStaysWithinItsLimits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads the host's memory from /proc")
	}
	f := newJobsFolder(t)
	host := f.start()
	kibibytes := func(field string) int {
		status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", host.Process.Pid)))
		return must(strconv.Atoi(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1])))
	}
	// A small job first, so that the code's own pages are not counted.
	f.awaitBackgroundTask("job", f.beginTask("Bash", "echo small"))
	before := kibibytes("VmRSS")
	id := f.beginTask("Bash", "echo first; yes 'a line of output' | head -c 1000000000; echo last")
	eventually(t, "the job's notice", func() bool {
		return len(slices.DeleteFunc(f.runs(), func(run event.Run) bool { return run.Source != "job" || !run.Status.Ended() })) == 2
	})
	grown := kibibytes("VmHWM") - before

	report, detail := f.awaitBackgroundTask("job", id)
	saved := string(must(os.ReadFile(detail.OutputPath)))
	t.Logf("%d bytes printed, %d kept; the host's peak was %.1f MiB above its %.1f MiB before", detail.OutputBytes, len(saved), float64(grown)/1024, float64(before)/1024)
	if report.State != "succeeded" || detail.OutputBytes < 1e9 || len(saved) > 1<<20 || !strings.HasPrefix(saved, "first\n") || !strings.HasSuffix(saved, "last\n") {
		t.Errorf("the job is %s, with %d bytes kept", report.State, len(saved))
	}
	if grown > 20<<10 {
		t.Errorf("the host grew by %d KiB", grown)
	}
}
