package scaffold_test

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestFlagsOnlyScaffold(t *testing.T) {
	w := newWorld(t, nil, "vectors", "found")
	w.write(".gitignore", ".env\n!.env*")
	contains(t, w.run(0, "init", "--dry-run"), "would create", "would add to")
	contains(t, w.run(2, "init", "--model", "sonnet"), "Nothing was written")
	contains(t, w.run(2, "init", "--with", "telegram,fax"), "use one of")
	if len(w.files()) != 1 {
		t.Fatalf("the folder holds %v", w.files())
	}
	output := w.open("init", "--with", "cron, telegram", "--memory", "journal").exits(0)
	contains(t, output, "ollama:found", "Nothing has been tried yet", "Telegram still needs")
	cfg, before := w.config(), w.files()
	for _, inert := range cfg.Inert() {
		contains(t, output, inert.Key+" is saved, but has no effect")
	}
	if !cfg.IsSet("permissions.mode") || cfg.Webhook.Port < 20000 || cfg.Cron.Timezone != "Europe/Oslo" || cfg.Memory.Embeddings.Dim != 768 || len(w.ollama.Requests()) > 0 {
		t.Errorf("a model was called, or the config is wrong:\n%s", before[config.FileName])
	}
	contains(t, before[".gitignore"], "!.env*\n.env\n.mono-agent/\n")
	contains(t, w.run(0, "init", "--model", "ollama:other", "--with", "openaiApi"), "no setting was changed")
	if contains(t, w.open("init").exits(0), "mono-agent configure"); !maps.Equal(before, w.files()) {
		t.Errorf("a second init left %v", w.files())
	}
	contains(t, newWorld(t, nil).run(0, "init", "--yes"), "scripted demo")
}

func TestPresets(t *testing.T) {
	bare := newWorld(t, nil)
	bare.write(config.FileName, `{"runtime": {"model": "anthropic:claude-haiku-4-5"}}`)
	for id, lacks := range map[string]string{
		"starter": "webhook.enabled", "telegram-assistant": "telegram.enabled memory.mode", "slack-bot": "slack.enabled",
		"local-private": "memory.mode runtime", "code-sandbox": "sandbox.mode",
	} {
		preset, err := scaffold.FindPreset(id)
		must(t, err)
		var keys []string
		for _, problem := range preset.Lacks(bare.config()) {
			keys = append(keys, problem.Key)
		}
		w := newWorld(t, nil)
		w.environ = append(w.environ, "ANTHROPIC_API_KEY="+cloudKey)
		w.run(0, "init", "--preset", id)
		if own := preset.Lacks(w.config()); len(own) > 0 || strings.Join(keys, " ") != lacks || strings.Contains(w.files()[".env"], cloudKey) {
			t.Errorf("%s: its own config lacks %v, and a bare one %v", id, own, keys)
		}
		var shown struct {
			OK     bool
			Config struct{ Permissions struct{ Mode string } }
		}
		if must(t, json.Unmarshal([]byte(w.run(0, "presets", "show", id, "--json")), &shown)); !shown.OK || shown.Config.Permissions.Mode == "" {
			t.Errorf("%s is shown as %+v", id, shown)
		}
		contains(t, w.run(0, "presets", "list"), id)
	}
	contains(t, bare.run(2, "presets", "show", "other", "--json"), `"ok":false`, "code-sandbox")
}

func TestTrackedEnvFileIsRefused(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	w := newWorld(t, nil)
	w.write(".env", "A=1\n")
	git := exec.Command("sh", "-c", "git init -q && git add .env")
	git.Dir, git.Env = w.dir, w.environ
	must(t, git.Run())
	before := w.files()
	contains(t, w.run(1, "init", "--yes"), "git rm --cached .env")
	if contains(t, w.open("init").exits(1), "git tracks"); !maps.Equal(before, w.files()) {
		t.Error("the folder was changed")
	}
}

func TestApplyWritesNothingIfAFileHasChanged(t *testing.T) {
	for _, name := range []string{".env", "IDENTITY.md", config.FileName} {
		w := newWorld(t, nil)
		choices := scaffold.Defaults(w.dir, nil)
		choices.Model = "ollama:m"
		plan, err := scaffold.NewPlan(choices)
		must(t, err)
		w.write(name, "mine")
		if err := plan.Apply(); !errors.Is(err, config.ErrChanged) || !maps.Equal(w.files(), map[string]string{name: "mine"}) {
			t.Errorf("%s: %v, and the folder holds %v", name, err, w.files())
		}
	}
}

func TestOwnServerWithAKey(t *testing.T) {
	w, server := newWorld(t, nil), fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{Text: "ready"}, fakemodel.Reply{Hang: true}), fakemodel.Key("server-secret"))
	choices := scaffold.Defaults(w.dir, nil)
	must(t, choices.AddServer("custom", strings.TrimPrefix(server.URL, "http://")))
	choices.Model, choices.Secrets[choices.KeyVariable("custom")], choices.Secrets["UNUSED_API_KEY"] = "custom:m", "server-secret", "unused-secret"
	plan, err := scaffold.NewPlan(choices)
	must(t, err)
	check := plan.Checks[0]
	must(t, errors.Join(check.Run(t.Context()), plan.Apply()))
	if route, _ := w.config().Route("custom:m"); route.APIKey != "server-secret" || strings.Contains(w.files()[".env"], "UNUSED") {
		t.Errorf("the folder holds %v", w.files())
	}
	check.Patience = 50 * time.Millisecond
	if err := check.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "did not answer within") {
		t.Errorf("a silent model: %v", err)
	}
}

func TestLMStudioEmbeddings(t *testing.T) {
	address := serve(t, "", map[string]http.HandlerFunc{
		"GET /v1/models":      answer(`{"data":[{"id":"e5"},{"id":"talker"}]}`),
		"GET /api/v1/models":  answer(`{"models":[{"key":"e5","type":"embedding"},{"key":"talker","type":"llm"}]}`),
		"POST /v1/embeddings": answer(`{"data":[{"embedding":[1,2]}]}`),
	})
	providers := `MONO_AGENT_PROVIDERS_JSON={"lmstudio":{"baseUrl":"` + address + `"},"ollama":{"enabled":false},"llamacpp":{"enabled":false}}`
	choices := scaffold.Defaults(t.TempDir(), []string{providers})
	ref, _ := choices.FindModel(t.Context(), true)
	embeddings, err := choices.ProbeEmbeddings(t.Context(), "lmstudio:e5")
	if ref != "lmstudio:talker" || err != nil || embeddings.Dim != 2 {
		t.Errorf("found %q and %v, %v", ref, embeddings, err)
	}
}

func TestChangesToAnExistingConfig(t *testing.T) {
	const model = `"runtime":{"model":"ollama:m"}`
	const journal = `"memory":{"mode":"journal","embeddings":{"model":"e","timeoutMs":5}}`
	const bujo = `,"memory":{"mode":"bujo","embeddings":{"model":"e"},"llm":{"provider":"agent-host"`
	const smallModel = `"runtime":{"model":"ollama:small"}`
	chooseSmallModel := func(c *scaffold.Choices) { c.Model = "ollama:small" }
	for name, c := range map[string]struct {
		before string
		change func(*scaffold.Choices)
		after  string
	}{
		"old spellings go": {
			`"runtime":{"model":"ollama:m","fallbackModels":["ollama:n"],"permissionMode":"plan"}`,
			func(c *scaffold.Choices) { c.Fallbacks, c.Permissions = nil, "default" },
			model + `,"permissions":{"mode":"default"}`,
		},
		"a channel keeps its settings": {
			model + `,"telegram":{"enabled":true,"allowedChatIds":[1]}`,
			func(c *scaffold.Choices) { c.Channels = nil },
			model + `,"telegram":{"enabled":false,"allowedChatIds":[1]}`,
		},
		"a port is kept": {
			model + `,"webhook":{"port":1}`,
			func(c *scaffold.Choices) { c.Channels = []string{scaffold.Webhook} },
			model + `,"webhook":{"port":1,"enabled":true}`,
		},
		"memory follows the primary":     {model + bujo + `}}`, chooseSmallModel, smallModel + bujo + `}}`},
		"a copy of the primary goes":     {model + bujo + `,"model":"ollama:m","trace":false}}`, chooseSmallModel, smallModel + bujo + `,"trace":false}}`},
		"memory's own model is retained": {model + bujo + `,"model":"ollama:own"}}`, chooseSmallModel, smallModel + bujo + `,"model":"ollama:own"}}`},
		"memory goes":                    {model + "," + journal, func(c *scaffold.Choices) { c.Memory = "" }, model},
		"memory gets simpler":            {model + "," + journal, func(c *scaffold.Choices) { c.Memory = "lite" }, model + `,"memory":{"mode":"lite"}`},
		"no tools":                       {model + "," + journal, func(c *scaffold.Choices) { c.Tools = nil }, model + "," + journal + `,"tools":{"allowedTools":[]}`},
	} {
		w := newWorld(t, nil)
		w.write(config.FileName, "{"+c.before+"}")
		choices, err := scaffold.Current(config.Options{Path: w.dir})
		must(t, err)
		c.change(&choices)
		plan, err := scaffold.NewPlan(choices)
		must(t, err)
		must(t, plan.Apply())
		if got := strings.ReplaceAll(w.files()[config.FileName], " ", ""); got != "{"+c.after+"}" || len(plan.Checks) > 0 && choices.Model == "ollama:m" {
			t.Errorf("%s: %d checks, and the config is %s", name, len(plan.Checks), got)
		}
	}
}
