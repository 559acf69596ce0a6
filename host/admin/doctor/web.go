package doctor

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/tools/web"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/tool"
)

const searchTimeout = 5 * time.Second

func (e examination) web(ctx context.Context, box *toolset.Toolbox) Section {
	section := newSection("web", "Web")
	settings := e.cfg.Tools.Web
	offers := func(name string) bool {
		return slices.ContainsFunc(box.Tools().Tools, func(one tool.Tool) bool { return one.Spec().Name == name })
	}
	if offers("WebSearch") {
		section.add(OK, "search backend %s", settings.Search.Backend)
		e.checkSearchSettings(&section)
		if settings.Search.SearXNG.Endpoint != "" && !e.offline {
			e.trySearXNG(ctx, &section, box)
		}
	}
	if offers("WebFetch") {
		section.add(OK, "browser rendering %s", settings.Fetch.Render)
		if _, err := process.LookPath(settings.Fetch.BrowserCommand, box.Dir, box.Env); err != nil && settings.Fetch.Render != "never" {
			section.add(Waiting, "%v; install it, or set tools.web.fetch.render to never", err)
		}
	}
	if len(section.Details) == 0 {
		section.add(Disabled, "no web tool is offered")
	}
	return section
}

// checkSearchSettings reports an unsupported backend and missing API keys. It sends no query, since Brave and Tavily bill each one.
func (e examination) checkSearchSettings(section *Section) {
	search := e.cfg.Tools.Web.Search
	variables := []string{search.KeyVariable(search.Backend)}
	if search.Backend == "auto" || search.Backend == "codex" {
		variables = []string{search.Brave.APIKeyEnv, search.Tavily.APIKeyEnv}
	}
	for _, variable := range variables {
		if variable != "" && strings.TrimSpace(e.cfg.Getenv(variable)) == "" {
			section.add(Waiting, "%s is not set; put the search API key in .env", variable)
		}
	}
	if search.Backend == "codex" {
		section.warn("tools.web.search.backend codex is not supported, and acts as auto; set it to auto, brave, tavily, searxng or ollama")
	}
}

// trySearXNG runs one real search on that backend alone.
func (e examination) trySearXNG(ctx context.Context, section *Section, box *toolset.Toolbox) {
	settings := e.cfg.Tools.Web
	settings.Search.Backend = "searxng"
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	search := web.Tools(web.Options{Config: settings, Getenv: e.cfg.Getenv, Network: box.Sandbox.Network()})[1]
	switch result, err := search.Run(ctx, tool.Call{Arguments: json.RawMessage(`{"query":"weather"}`)}); {
	case err != nil:
		section.add(Waiting, "%v; check tools.web.search.searxng.endpoint", err)
	case result.IsError:
		section.add(Waiting, "%s", result.Text)
	default:
		section.add(OK, "SearXNG answers at %s", settings.Search.SearXNG.Endpoint)
	}
}
