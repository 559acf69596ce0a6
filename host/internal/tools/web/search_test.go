package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	searxngAt    = "127.0.0.1:8088"
	ollamaAt     = "127.0.0.1:11434"
	duckDuckGoAt = "html.duckduckgo.com:443"
	braveAt      = "api.search.brave.com:443"
	tavilyAt     = "api.tavily.com:443"
)

// engines holds a fake of each service. All find the same pages for a query's first word.
type engines struct {
	*world
	index map[string][]string
	forms []url.Values
}

func newEngines(t *testing.T) *engines {
	e := &engines{world: newWorld(t), index: map[string][]string{"tides": {"https://a.test/1", "https://b.test/2?x=1&y=2"}}}
	e.tls.ServerName = "example.com" // The name in the certificate of every test server.
	e.serve(searxngAt, e.searxng)
	e.serve(ollamaAt, e.ollama("/api/experimental/web_search", ""))
	e.serve("ollama.com:443", e.ollama("/api/web_search", "Bearer key-1"))
	e.serve(duckDuckGoAt, e.duckDuckGo)
	e.serve(braveAt, e.serveBrave)
	e.serve(tavilyAt, e.serveTavily)
	e.env = map[string]string{"BRAVE_API_KEY": "brave-key", "TAVILY_API_KEY": "tavily-key"}
	return e
}

func (e *engines) using(backend string) *engines {
	e.options.Config.Search.Backend = backend
	e.options.Config.Search.SearXNG.Endpoint = "http://" + searxngAt
	return e
}

func (e *engines) find(text string) []string {
	word, _, _ := strings.Cut(text, " ")
	return e.index[word]
}

// form refuses a request that the real service would not understand. A field with no values listed takes any.
func (e *engines) form(w http.ResponseWriter, r *http.Request, path string, fields map[string][]string) bool {
	ok := r.Method == http.MethodPost && r.URL.Path == path && r.ParseForm() == nil && len(r.PostForm) > 0
	for name, values := range r.PostForm {
		allowed, known := fields[name]
		ok = ok && known && (allowed == nil || slices.Contains(allowed, values[0]))
	}
	if !ok {
		w.WriteHeader(http.StatusBadRequest)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.forms = append(e.forms, r.PostForm)
	return ok
}

func (e *engines) lastForm() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	text, _ := url.QueryUnescape(e.forms[len(e.forms)-1].Encode())
	return text
}

func (e *engines) writeJSON(w io.Writer, text string) {
	results := []args{}
	for _, link := range e.find(text) {
		results = append(results, args{"title": "Tides & times", "url": link, "content": "High\n water", "publishedDate": nil})
	}
	_ = json.NewEncoder(w).Encode(args{"results": results})
}

func (e *engines) searxng(w http.ResponseWriter, r *http.Request) {
	if e.form(w, r, "/search", map[string][]string{"q": nil, "format": {"json"}, "language": nil, "time_range": {"day", "month", "year"}}) && r.PostForm.Has("format") {
		e.writeJSON(w, r.PostForm.Get("q"))
	}
}

func (e *engines) ollama(path, authorization string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Query      string `json:"query"`
			MaxResults int    `json:"max_results"`
		}
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		switch {
		case r.Method != http.MethodPost || r.URL.Path != path:
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != authorization:
			w.WriteHeader(http.StatusUnauthorized)
		case decoder.Decode(&request) != nil || request.Query == "" || request.MaxResults > 10:
			w.WriteHeader(http.StatusBadRequest)
		default:
			e.writeJSON(w, request.Query)
		}
	}
}

func (e *engines) duckDuckGo(w http.ResponseWriter, r *http.Request) {
	if !e.form(w, r, "/html/", map[string][]string{"q": nil, "b": {""}, "kl": nil, "df": {"d", "w", "m", "y"}}) {
		return
	}
	switch text := r.PostForm.Get("q"); {
	case r.Referer() != "https://html.duckduckgo.com/html/":
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprint(w, `<form id="challenge-form"></form>`)
		return
	case utf8.RuneCountInString(text) > 499:
		w.WriteHeader(http.StatusBadRequest)
		return
	case strings.Contains(" "+text, " !"):
		http.Redirect(w, r, "https://bang.test/", http.StatusSeeOther)
		return
	}
	fmt.Fprint(w, `<div id="links">`)
	const entry = `<div class="result results_links %s"><div class="result__body"><h2><a class="result__a" href="%s">Tides &amp; times</a></h2>
		<a class="result__snippet"><b>High</b> water</a></div></div>`
	fmt.Fprintf(w, entry, "result--ad", "https://advert.test/")
	links := e.find(r.PostForm.Get("q"))
	for i, link := range links {
		if i%2 == 1 {
			link = "//duckduckgo.com/l/?uddg=" + url.QueryEscape(link) + "&rut=1"
		}
		fmt.Fprintf(w, entry, "web-result", html.EscapeString(link))
	}
	if links == nil {
		fmt.Fprint(w, `<div class="no-results">No results.</div>`)
	}
}

func TestEachBackend(t *testing.T) {
	for name, test := range map[string]struct{ backend, form string }{
		"SearXNG":    {"searxng", "format=json&language=pt-BR&q=tides & more&time_range=month"},
		"Ollama":     {"ollama", ""},
		"DuckDuckGo": {"keyless", "b=&df=m&kl=br-pt&q=tides & more"},
		"Brave":      {"brave", "count=20&country=BR&freshness=pm&q=tides & more&result_filter=web&search_lang=pt-br&text_decorations=false"},
		"Tavily":     {"tavily", ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngines(t).using(test.backend)
			text := e.search(args{"query": "tides & more", "language": "pt_br", "time_range": "month"})
			want(t, text, "Results from "+name+":\n"+opening+
				"1. Tides & times\nhttps://a.test/1\nHigh water\n\n2. Tides & times\nhttps://b.test/2?x=1&y=2\nHigh water"+closing)
			if test.form == "" {
				want(t, text, "["+name+" ignores language.]")
			} else if got := e.lastForm(); got != test.form {
				t.Errorf("sent %s", got)
			}
			want(t, e.search(args{"query": "nothing"}), "No results from "+name, "!ERROR")
		})
	}
}

func TestAutoOrder(t *testing.T) {
	e := newEngines(t).using("auto")
	e.options.Config.Search.Ollama.BaseURL = "http://" + ollamaAt + "/v1/"
	e.serve(ollamaAt, status(401, ""))
	e.serve(searxngAt, status(403, ""))
	e.options.Config.Search.Brave.APIKeyEnv = "TAVILY_API_KEY"
	e.options.Config.Search.Tavily.APIKeyEnv = "BRAVE_API_KEY"
	want(t, e.search(args{"query": "tides", "alternate_queries": []string{"other"}}), "Results from DuckDuckGo", closing,
		"Ollama failed", "ollama signin", "SearXNG failed", "search.formats",
		"Brave failed: it rejected the API key; ask the owner to check TAVILY_API_KEY", "Tavily failed: it rejected the API key")
	e.wantDialled(ollamaAt, searxngAt, braveAt, tavilyAt, duckDuckGoAt, duckDuckGoAt)

	want(t, newEngines(t).using("codex").search(args{"query": "tides"}), "Results from SearXNG")

	// Keys in the default variables alone select no paid backend.
	e = newEngines(t)
	want(t, e.search(args{"query": "tides"}), "Results from DuckDuckGo", "!failed")
	e.wantDialled(duckDuckGoAt)
}

func TestFailuresAreNotEmptyResults(t *testing.T) {
	for name, test := range map[string]struct {
		backend, at string
		handler     http.HandlerFunc
		want        string
	}{
		"captcha page":   {"keyless", duckDuckGoAt, status(200, `<div class="anomaly-modal__title">`), "DuckDuckGo failed: it asked for a captcha"},
		"rate limit":     {"keyless", duckDuckGoAt, status(429, ""), "DuckDuckGo failed: it is limiting requests"},
		"new design":     {"keyless", duckDuckGoAt, status(200, "<p>Hello"), "DuckDuckGo failed: its page has no results and does not say"},
		"forbidden":      {"keyless", duckDuckGoAt, status(403, ""), "HTTP 403"},
		"not Brave":      {"brave", braveAt, status(200, `{}`), "not Brave's JSON"},
		"not Tavily":     {"tavily", tavilyAt, status(200, `{}`), "not Tavily's JSON"},
		"Tavily limit":   {"tavily", tavilyAt, status(432, ""), "usage limit"},
		"engines down":   {"searxng", searxngAt, status(200, `{"results":[],"unresponsive_engines":[["google","CAPTCHA"]]}`), "google CAPTCHA"},
		"not SearXNG":    {"searxng", searxngAt, status(200, `{}`), "not SearXNG's JSON"},
		"endless answer": {"searxng", searxngAt, status(200, strings.Repeat(" ", maxAnswerBytes+1)), "limit of 4 MiB"},
		"not Ollama":     {"ollama", ollamaAt, status(200, `{}`), "not Ollama's JSON"},
		"old Ollama":     {"ollama", ollamaAt, http.NotFound, "update Ollama"},
		"sent elsewhere": {"ollama", ollamaAt, redirectTo("http://" + searxngAt), "it redirected to"},
	} {
		t.Run(name, func(t *testing.T) {
			e := &engines{world: newWorld(t)}
			e.tls.ServerName = "example.com"
			e.env = map[string]string{"BRAVE_API_KEY": "brave-key", "TAVILY_API_KEY": "tavily-key"}
			e.using(test.backend).serve(test.at, test.handler)
			text := e.search(args{"query": "tides"})
			want(t, text, "ERROR", test.want, "!No results")
			if test.backend == "keyless" {
				want(t, text, "BRAVE_API_KEY or TAVILY_API_KEY in .env", "tools.web.search.backend")
			}
		})
	}
}

func TestOllamaKeys(t *testing.T) {
	for name, test := range map[string]struct{ base, variable, want string }{
		"hosted":               {"https://ollama.com/", "", "Results from Ollama"},
		"only a key":           {"", "OLLAMA_API_KEY", "Results from Ollama"},
		"local gets no key":    {"http://" + ollamaAt, "", "Results from Ollama"},
		"gateway, hosted path": {"http://gateway.test", "OLLAMA_API_KEY", "Results from Ollama"},
		"wrong key":            {"", "OLD_KEY", "check the key in OLD_KEY"},
		"missing key":          {"", "NO_KEY", "NO_KEY is not set"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngines(t)
			e.serve("gateway.test:80", e.ollama("/api/web_search", "Bearer key-1"))
			e.env = map[string]string{"OLLAMA_API_KEY": "key-1", "OLD_KEY": "key-0"}
			e.options.Config.Search.Ollama.BaseURL, e.options.Config.Search.Ollama.APIKeyEnv = test.base, test.variable
			want(t, e.search(args{"query": "tides"}), test.want)
		})
	}
}

func TestSearchObeysTheSandbox(t *testing.T) {
	e := newEngines(t).using("auto")
	e.options.Network = netpolicy.Policy{Mode: "localhost"}
	e.serve(searxngAt, status(500, ""))
	want(t, e.search(args{"query": "tides"}), "ERROR", "HTTP 500", "DuckDuckGo failed", "sandbox.network.mode")
	e.wantDialled(searxngAt)
}

func TestSearchUsesTheProxy(t *testing.T) {
	e := newEngines(t)
	e.proxy()
	want(t, e.search(args{"query": "tides"}), "Results from DuckDuckGo")
	e.wantDialled("proxy.test:3128")
}

func TestMergingAndFilters(t *testing.T) {
	e := newEngines(t).using("searxng")
	e.options.Redact = strings.NewReplacer("High", "[redacted]").Replace
	e.index["one"] = []string{"https://a.test/1", "javascript:x", "https://a.test/2", "https://nota.test/", "https://ads.a.test/"}
	e.index["two"] = []string{"https://b.test/", "http://www.a.test/1/?utm_source=x#top", "https://docs.a.test/3"}
	both := args{"query": "one", "alternate_queries": []string{"two", " ONE ", ""}, "limit": 4}
	want(t, e.search(both), "a.test/1", "[redacted]", "b.test", "a.test/2", "4. ", "nota.test", "!5. ", "!utm_", "!javascript")
	e.wantDialled(searxngAt, searxngAt)

	both["domains"], both["exclude_domains"] = []string{"https://www.A.test/x", "c.test"}, []string{"ads.a.test"}
	want(t, e.search(both), "a.test/1", "a.test/2", "docs.a.test/3", "removed 3", "!nota", "!b.test", "!ads.")
	want(t, e.lastForm(), "q=two site:a.test OR site:c.test -site:ads.a.test")
}

func TestBadSearches(t *testing.T) {
	e := newEngines(t)
	for why, arguments := range map[string]args{
		"query is empty":     {"query": " "},
		"1000 bytes":         {"query": strings.Repeat("a", 1001)},
		"at most 3":          {"alternate_queries": []string{"a", "b", "c", "d"}},
		"at most 10":         {"domains": slices.Repeat([]string{"a.test"}, 11)},
		`not "a b"`:          {"exclude_domains": []string{"a b"}},
		"must be a code":     {"language": "Brazilian Portuguese"},
		"one of day, month,": {"time_range": "week"},
	} {
		arguments["query"] = cmp.Or(arguments["query"], any("tides"))
		want(t, e.search(arguments), "ERROR", why)
	}
	e.wantDialled()
}

func TestLimitPerRun(t *testing.T) {
	e := newEngines(t).using("searxng")
	e.options.Config.Search.MaxRequestsPerRun = 2
	want(t, e.search(args{"query": "tides", "alternate_queries": []string{"b", "c"}}), "Results", "has sent its 2 queries", `No answer for "c"`)
	want(t, e.search(args{"query": "tides"}), "Results from SearXNG (cached)")
	want(t, e.search(args{"query": "tides", "time_range": "day"}), "ERROR", "maxRequestsPerRun")
	e.wantDialled(searxngAt, searxngAt)

	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { run(t.Context(), e.tool(1), "another", args{"query": fmt.Sprint("q", i)}) })
	}
	calls.Wait()
	e.wantDialled(searxngAt, searxngAt, searxngAt, searxngAt)

	e.tool(1).(tool.RunScoped).EndRun("run")
	want(t, e.search(args{"query": "d"}), "No results")
}

func TestCancelledSearchTriesNothingElse(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	e := newEngines(t).using("auto")
	e.serve(searxngAt, func(http.ResponseWriter, *http.Request) { cancel() })
	want(t, run(ctx, e.tool(1), "run", args{"query": "tides"}), "ERROR context canceled")
	e.wantDialled(searxngAt)
}

func TestCacheIsBoundedAndExpires(t *testing.T) {
	var c cache
	start := time.Now()
	for i := range cacheEntries + 1 {
		c.put(answer{query: query{text: fmt.Sprint(i)}, at: start})
	}
	_, oldest := c.get(query{text: "0"}, start)
	_, fresh := c.get(query{text: "1"}, start.Add(15*time.Minute-time.Second))
	_, stale := c.get(query{text: "1"}, start.Add(15*time.Minute))
	if oldest || !fresh || stale {
		t.Errorf("oldest %t, fresh %t, stale %t", oldest, fresh, stale)
	}
}

func TestDuckDuckGoRegion(t *testing.T) {
	for text, region := range map[string]string{"": "wt-wt", "en": "us-en", "en-GB": "uk-en", "de": "de-de", "ja": "jp-jp", "sv": "se-sv", "fr-CA": "ca-fr"} {
		var q query
		if q.language, q.region, _ = parseLanguage(text); duckDuckGoRegion(q) != region {
			t.Errorf("%q gives %s, want %s", text, duckDuckGoRegion(q), region)
		}
	}
}
