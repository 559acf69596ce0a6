//go:build live

package live

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// byLastWord is the model behind testdata/openai-client.cjs.
func byLastWord(req fakemodel.Request) fakemodel.Reply {
	reply, last := fakemodel.Reply{Text: "Grüß dich 👋", Usage: event.Usage{InputTokens: 20, OutputTokens: 5}}, req.Last()
	words := strings.Fields(last.Text)
	switch words[len(words)-1] {
	case "work":
		reply.Text, reply.ToolCalls = "One moment.", []event.ToolCall{fakemodel.Call("Bash", `{"command": "sleep 6; echo finished"}`)}
	case "finished":
		reply.Text = "The command said: finished"
	case "look":
		reply.Text = last.Images[0].MediaType
	case "count":
		reply.Text = strconv.Itoa(strings.Count(fmt.Sprint(req.Messages), "count"))
	case "fail":
		reply = fakemodel.Reply{Status: 400, Error: "the model is broken"}
	case "hang":
		reply.Hang = true
	}
	return reply
}

func TestOpenAIClient(t *testing.T) {
	modules := os.Getenv("MONO_AGENT_TEST_OPENAI_MODULES")
	if modules == "" {
		t.Fatal("MONO_AGENT_TEST_OPENAI_MODULES is not set; `.ci/live openai` fetches the client and sets it")
	}
	a := emptyFolder(t, "MONO_AGENT_PERMISSIONS_MODE=bypassPermissions")
	a.run(t, 0, "init", "--model", "scripted:main", "--base-url", fakemodel.Chat(t, byLastWord).URL, "--with", "openaiApi")
	cfg, err := config.Load(config.Options{Path: a.dir, Environ: a.env})
	check(t, err)
	base := fmt.Sprintf("http://127.0.0.1:%d/v1", cfg.OpenAIAPI.Port)
	host := background(t, a.command(t, binary, "start", "--foreground"))
	host.await(t, "the API's address", func() bool { return strings.Contains(host.output(), base) })

	env := cleanEnv(t, "NODE_PATH="+modules, "OPENAI_BASE_URL="+base, "OPENAI_API_KEY="+cfg.OpenAIAPI.APIKey)
	output, err := command(t, env, "node", "testdata/openai-client.cjs").CombinedOutput()
	t.Logf("%s", output)
	check(t, err)

	host.await(t, "the abandoned run to be cancelled", func() bool { return a.runs(t)[0].Status == event.Cancelled })
	failed := decode[struct{ Runs []event.Run }](t, a.run(t, 0, "runs", "list", "--json", "--status", "failed")).Runs
	equal(t, "failed runs, which the client must not have repeated", len(failed), 2)
}
