package host_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const jobsOn = `"processJobs": {"enabled": true}, "monitors": {"enabled": true, "coalesceMs": 1}`

// jobsAgent is an agent with jobs and monitors.
type jobsAgent struct {
	*agent
	rows *store.Reader
}

func newJobsAgent(t *testing.T, script fakemodel.Script, settings string, tools ...tool.Tool) jobsAgent {
	t.Helper()
	a := newFolder(t, script, jobsOn)
	a.configure(settings)
	a.options.Tools = tools
	a.start()
	return jobsAgent{a, a.ledger()}
}

func onScreen(conversation, name string, arguments map[string]any) event.Request {
	return event.Request{Channel: "tui", ConversationID: conversation, Text: name + " " + string(must(json.Marshal(arguments)))}
}

func (a jobsAgent) call(conversation, name string, arguments map[string]any) string {
	return factsOf[event.ToolFinished](a.agent, a.wait(a.submit(onScreen(conversation, name, arguments))).ID)[0].Text
}

func (a jobsAgent) idIn(result string) string {
	a.t.Helper()
	id := regexp.MustCompile(`(job|mon)-\w+`).FindString(result)
	if id == "" {
		a.t.Fatalf("nothing began: %s", result)
	}
	return id
}

func inBackground(script string) map[string]any {
	return map[string]any{"command": script, "background": true}
}

func (a jobsAgent) job(conversation, script string) string {
	a.t.Helper()
	return a.idIn(a.call(conversation, "Bash", inBackground(script)))
}

func (a jobsAgent) monitor(script string) string {
	a.t.Helper()
	return a.idIn(a.call("c", "Monitor", map[string]any{"command": script, "description": "watch"}))
}

func (a jobsAgent) expectEnd(id, state string) event.TaskReport {
	a.t.Helper()
	eventually(a.t, func() bool { return !must(a.rows.Task(id)).EndedAt.IsZero() })
	report := must(a.Task(a.ctx, id))
	if report.State != state {
		a.t.Fatalf("%s is %s (%s), want %s\n%s", id, report.State, report.Summary, state, report.Text)
	}
	return report
}

// wakes returns the requests that a task has caused, oldest first.
func (a jobsAgent) wakes(id string) (requests []event.Request) {
	for _, run := range slices.Backward(must(a.rows.Runs(store.RunFilter{}))) {
		if req := must(a.rows.Request(run.ID)); req.Cause != nil && req.Cause.TaskID == id {
			requests = append(requests, req)
		}
	}
	return requests
}

func (a jobsAgent) onlyWake(id string) event.Request {
	a.t.Helper()
	wakes := a.wakes(id)
	if len(wakes) != 1 {
		a.t.Fatalf("%s woke its conversation %d times", id, len(wakes))
	}
	return wakes[0]
}

// untilFile is a script that waits for the test to write a file.
func untilFile(name string) string { return "until [ -e " + name + " ]; do sleep 0.02; done; " }

func TestJobWakesItsChatWithRedactedOutputThatReadReaches(t *testing.T) {
	chat := newChatChannel()
	folder := newFolder(t, obey, jobsOn+`, "providers": {"fake": {"apiKey": "sk-very-secret-key"}}`)
	folder.options.Channels = append(folder.options.Channels, chat)
	folder.write("key", "sk-very-secret-key\n")
	folder.start()
	a := jobsAgent{folder, folder.ledger()}
	req := toChat(onScreen("", "Exec", map[string]any{"executable": "sh", "args": []string{"-c", untilFile("go") + "cat key; echo broke >&2; exit 3"}, "background": true}).Text)
	run := a.wait(a.submit(req))
	expectText(t, run.Text, `"state":"running"`, `"started_at":"2`)
	id := a.idIn(run.Text)

	a.write("go", "")
	var detail event.JobDetail
	must(0, json.Unmarshal(a.expectEnd(id, "failed").Detail, &detail))
	woken := a.onlyWake(id)
	expectText(t, woken.Text, "failed, exit code 3", detail.OutputPath, "[redacted]\nbroke")
	if woken.ConversationID != req.ConversationID || *detail.ExitCode != 3 || string(must(os.ReadFile(detail.OutputPath))) != "[redacted]\nbroke\n" {
		t.Errorf("woke %s with %+v", woken.ConversationID, detail)
	}
	expectText(t, chat.posts(t, 2), "echo broke")
	expectText(t, a.call("c", "Read", map[string]any{"file_path": detail.OutputPath}), "broke")
	if changes := factsOf[event.TaskChanged](a.agent, run.ID); changes[len(changes)-1].Task.State != "failed" {
		t.Errorf("the run shows %+v", changes)
	}
}

func TestJobSteersTheLiveRun(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newJobsAgent(t, obey, "", held)
	id := a.job("c", untilFile("go")+"echo built")
	live := a.submit(onScreen("c", "Held", map[string]any{}))
	receive(t, held.started)
	a.write("go", "")
	a.expectEnd(id, "succeeded")
	close(held.release)
	expectAnswer(t, a.wait(live), "echo built")
	if into := a.wait(a.onlyWake(id).ID).SteeredInto; into != live {
		t.Errorf("steered into %q", into)
	}
}

func TestBackgroundIsOfferedOnlyWhereAConversationCanBeWoken(t *testing.T) {
	for name, test := range map[string]struct {
		settings, channel string
		local, offered    bool
	}{
		"tui": {jobsOn, "tui", false, true}, "web": {jobsOn, "web", false, true},
		"off": {"", "tui", false, false}, "ask": {jobsOn, "ask", false, false}, "local host": {jobsOn, "tui", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newFolder(t, obey, test.settings)
			a.options.Local = test.local
			a.start()
			req := onScreen("c", "Bash", inBackground("sleep 600"))
			req.Channel = test.channel
			answer := a.wait(a.submit(req)).Text
			sent := string(must(json.Marshal(a.model.Requests()[0].Tools)))
			for _, word := range []string{`"background"`, `"Jobs"`, `"JobStop"`, `"Monitor"`, `"MonitorStop"`} {
				if strings.Contains(sent, word) != test.offered || strings.Contains(answer, "job_id") != test.offered {
					t.Errorf("%s: the answer is %s, and the tools are %s", word, answer, sent)
				}
			}
		})
	}
}

func TestJobQueueIsBoundedAndMovesInOrder(t *testing.T) {
	a := newJobsAgent(t, obey, `"processJobs": {"maxConcurrent": 1, "maxQueued": 3}`)
	first := a.job("a", untilFile("go")+"echo 1 >> order")
	result := a.call("a", "Bash", inBackground("echo 2 >> order"))
	expectText(t, result, `"state":"queued"`, `"started_at":null`)
	expectText(t, a.call("a", "Bash", inBackground("echo no >> order")), "maxActivePerConversation")
	cancelled, last := a.job("b", "echo no >> order"), a.job("b", "echo 3 >> order")
	expectText(t, a.call("c", "Bash", inBackground("echo no >> order")), "maxQueued")
	must(a.CancelTask(a.ctx, cancelled))
	a.expectEnd(cancelled, "cancelled")
	expectText(t, a.onlyWake(cancelled).Text, "the owner cancelled it")
	missing := a.idIn(a.call("c", "Exec", map[string]any{"executable": "no-such-program", "background": true}))

	a.write("go", "")
	for _, id := range []string{first, a.idIn(result), last} {
		a.expectEnd(id, "succeeded")
	}
	a.expectEnd(missing, "spawn_failed")
	expectText(t, a.onlyWake(missing).Text, "not found")
	if order := a.read("order"); order != "1\n2\n3\n" {
		t.Errorf("ran %q", order)
	}
}

func TestJobTimeLimits(t *testing.T) {
	a := newJobsAgent(t, obey, `"processJobs": {"maxConcurrent": 1, "maxQueueAgeMs": 20}`)
	a.expectEnd(a.idIn(a.call("a", "Bash", map[string]any{"command": "sleep 600", "background": true, "timeout_ms": 20})), "timed_out")
	blocker := a.job("a", "sleep 600")
	a.expectEnd(a.job("b", "true"), "queue_expired")
	must(a.CancelTask(a.ctx, blocker))
	a.configure(`"processJobs": {"maxRuntimeMs": 20}`)
	must(a.Reload(a.ctx))
	a.expectEnd(a.idIn(a.call("d", "Bash", map[string]any{"command": "sleep 600", "background": true, "timeout_ms": 600_000})), "timed_out")
}

func TestJobThatCannotStartIsRefusedInItsCallAndWakesNobody(t *testing.T) {
	a := newJobsAgent(t, obey, `"permissions": {"deny": ["Bash(rm *)"]}`)
	expectText(t, a.call("c", "Bash", inBackground("rm x")), "deny rule")
	expectText(t, a.call("c", "Monitor", map[string]any{"command": "rm x", "description": "x"}), "deny rule")
	expectText(t, a.call("c", "Bash", map[string]any{"command": "true", "workdir": "nowhere", "background": true}), "does not exist")
	tasks := must(a.rows.Tasks(store.TaskFilter{}))
	if len(tasks) != 1 || tasks[0].State != "spawn_failed" || tasks[0].EndedAt.IsZero() || len(a.wakes(tasks[0].ID)) > 0 {
		t.Errorf("tasks = %+v", tasks)
	}
}

func TestChainOfJobsEnds(t *testing.T) {
	a := newJobsAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return obey(req)
		}
		return calling("Bash", `{"command": "true", "background": true}`)
	}, `"processJobs": {"maxChainDepth": 2}`)
	req := onScreen("c", "Bash", inBackground("true"))
	req.Tools = []string{"Bash"} // Such a run is never steered, so each job's end is a turn of its own.
	for range 2 {
		id := a.idIn(a.wait(a.submit(req)).Text)
		a.expectEnd(id, "succeeded")
		req = a.onlyWake(id)
	}
	expectText(t, a.wait(req.ID).Text, "processJobs.maxChainDepth")
}

func TestModelSeesAndStopsOnlyItsOwnJobs(t *testing.T) {
	a := newJobsAgent(t, obey, "")
	id := a.job("mine", "echo halfway; sleep 600")
	eventually(t, func() bool { return must(a.Task(a.ctx, id)).Text == "halfway\n" })
	expectText(t, a.call("mine", "Jobs", map[string]any{}), id+" running: echo halfway")
	expectText(t, a.call("mine", "Jobs", map[string]any{"id": id}), "running", "\nhalfway")
	expectText(t, a.call("other", "Jobs", map[string]any{}), "has none")
	expectText(t, a.call("other", "Jobs", map[string]any{"id": id}), "has no job")
	expectText(t, a.call("other", "JobStop", map[string]any{"job_id": id}), "has no job")
	expectText(t, a.call("mine", "JobStop", map[string]any{"job_id": id}), "cancelled")
	if a.expectEnd(id, "cancelled"); len(a.wakes(id)) > 0 {
		t.Error("the model was woken with what it knew")
	}
}

func TestQueuedJobRunsInItsSandboxAfterAReloadSwitchesJobsOff(t *testing.T) {
	sandboxed := newSandboxed(t, `"processJobs": {"enabled": true, "maxConcurrent": 1}`)
	a := jobsAgent{sandboxed, sandboxed.ledger()}
	a.job("c", untilFile("go"))
	id := a.job("c", "cat .env; echo changed > IDENTITY.md; echo tried")
	a.configure(`"processJobs": {"enabled": false}`)
	must(a.Reload(a.ctx))
	a.write("go", "")
	if text := a.expectEnd(id, "succeeded").Text; !strings.Contains(text, "tried") || strings.Contains(text, "hello") || a.read("IDENTITY.md") != "I am the agent.\n" {
		t.Errorf("the job printed %q", text)
	}
	a.onlyWake(id)
}

func TestStoppedHostEndsJobsAndTheNextFullHostTellsOnce(t *testing.T) {
	a := newJobsAgent(t, obey, `"processJobs": {"maxConcurrent": 1}`)
	running := a.job("c", "trap 'echo ended >> log; exit' TERM; echo began | tee -a log; while :; do sleep 0.02; done")
	queued := a.job("c", "echo queued >> log")
	eventually(t, func() bool { return a.read("log") != "" })
	a.options.Local = true
	a.restart()
	if a.read("log") != "began\nended\n" || must(a.Task(a.ctx, running)).State != "interrupted" || len(a.wakes(running)) > 0 {
		t.Fatalf("after a stop the log is %q", a.read("log"))
	}
	owing := must(a.rows.Task(running))
	a.options.Local = false
	a.restart()
	a.expectEnd(running, "interrupted")
	a.expectEnd(queued, "interrupted")

	// A host that died between sending the notice and recording that leaves this row.
	a.stop()
	ledger := must(store.Open(filepath.Join(a.dir, ".mono-agent"), store.Options{}))
	must(0, ledger.PutTask(owing))
	must(0, ledger.Close())
	a.start()
	a.expectEnd(running, "interrupted")
	expectText(t, a.onlyWake(running).Text, "not run again", "\nbegan")
	if a.onlyWake(queued); a.read("log") != "began\nended\n" {
		t.Errorf("the log is %q", a.read("log"))
	}
}

func TestJobRetentionBoundsRowsAndOutput(t *testing.T) {
	a := newJobsAgent(t, obey, `"processJobs": {"retention": {"maxRecords": 3, "artifactMaxBytes": 250}}`)
	var ids []string
	for n := range 4 {
		ids = append(ids, a.job(fmt.Sprint(n), "printf %0100d 0"))
		a.expectEnd(ids[n], "succeeded")
	}
	files := func() []string { return must(filepath.Glob(a.dir + "/.mono-agent/artifacts/tool-output/jobs/*.log")) }
	eventually(t, func() bool { return len(must(a.rows.Tasks(store.TaskFilter{}))) == 3 && len(files()) == 2 })
	expectText(t, fmt.Sprint(files()), ids[2], ids[3])
}

func TestJobsOverHTTP(t *testing.T) {
	a := newJobsAgent(t, obey, `"tui": {"port": 0, "apiKey": "a-long-enough-key"}`)
	id, monitor := a.job("c", "sleep 600"), a.monitor("sleep 600")
	fetch := func(method, path, key string) string {
		req := must(http.NewRequestWithContext(a.ctx, method, must(a.Info(a.ctx)).Channels["tui"].URL+"/v1/jobs"+path, nil))
		req.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(req)
		must(0, err)
		defer response.Body.Close()
		return response.Status + " " + string(must(io.ReadAll(response.Body)))
	}
	const key = "a-long-enough-key"
	expectText(t, fetch("POST", "/"+id+"/cancel", "wrong"), "401")
	expectText(t, fetch("GET", "", key), `200 OK {"jobs":[{"id":"`+id)
	expectText(t, fetch("GET", "/"+id, key), "200 OK", `"state":"running"`, `"command":"sleep 600"`)
	expectText(t, fetch("POST", "/"+id+"/cancel", key), "200 OK", `"state":"cancelled"`, `"signal":"SIGTERM"`)
	expectText(t, fetch("POST", "/"+monitor+"/cancel", key), "404")
}

func TestMonitorKeepsOneBatchInFlightAndCountsWhatItDrops(t *testing.T) {
	held, holding := newHeldTool(tool.Read), atomic.Bool{}
	a := newJobsAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		switch last := req.Last(); {
		case strings.Contains(last.Text, `"seq":1`) && !holding.Swap(true):
			return calling("Held", "{}")
		case holding.Load():
			return fakemodel.Reply{Text: "NOTHING_TO_REPORT"}
		}
		return obey(req)
	}, `"monitors": {"maxBatchLines": 3}`, held)
	id := a.monitor(untilFile("one") + "echo first; " + untilFile("two") + "seq 10; echo aside >&2; " + untilFile("three") + "printf bye; exit 4")
	a.write("one", "")
	receive(t, held.started)
	a.write("two", "")
	eventually(t, func() bool {
		text := must(a.Task(a.ctx, id)).Text
		return strings.Contains(text, "10\n") && strings.Contains(text, "aside")
	})
	first := a.onlyWake(id)
	close(held.release)
	eventually(t, func() bool { return len(a.wakes(id)) == 2 })
	a.write("three", "")
	a.expectEnd(id, "failed")

	wakes := a.wakes(id)
	expectText(t, first.Text, `{"monitorId":"`+id+`","description":"watch","state":"running","seq":1,"droppedLines":0,"events":["first"]}`)
	expectText(t, wakes[1].Text, `"seq":2,"droppedLines":7,"events":["8","9","10"]`)
	expectText(t, wakes[2].Text, `"state":"failed","seq":3,"droppedLines":0,"events":["bye"],"exitCode":4`)
	for _, req := range wakes {
		if run := a.wait(req.ID); run.Delivery != event.DeliveryQuiet || run.SteeredInto != "" {
			t.Errorf("%s: %+v", req.Text, run)
		}
	}
}

func TestMonitorEndings(t *testing.T) {
	a := newJobsAgent(t, obey, `"monitors": {"maxActivePerConversation": 1, "persistentMaxRuntimeMs": 20, "rateLimit": {"windowMs": 200, "sustainedWindows": 2}}`)
	id := a.monitor("sleep 600")
	expectText(t, a.call("c", "Monitor", map[string]any{"command": "true", "description": "x"}), "monitors.maxActivePerConversation")
	expectText(t, a.call("c", "MonitorStop", map[string]any{"monitor_id": id}), "cancelled")
	if a.expectEnd(id, "cancelled"); len(a.wakes(id)) > 0 {
		t.Error("the model was woken with what it knew")
	}
	a.expectEnd(a.idIn(a.call("d", "Monitor", map[string]any{"command": "sleep 600", "description": "x", "persistent": true})), "timed_out")
	id = a.monitor("yes")
	a.expectEnd(id, "rate_limited")
	wakes := a.wakes(id)
	expectText(t, wakes[len(wakes)-1].Text, `"state":"rate_limited"`, `"exitCode":null,"signal":"SIGTERM"`)
}
