package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// serveBrave validates requests against the parameter schema of @brave/brave-search-mcp-server 2.2.2.
func (e *engines) serveBrave(w http.ResponseWriter, r *http.Request) {
	enumerations := map[string]string{
		"country": "ALL AR AU AT BE BR CA CL DK FI FR DE HK IN ID IT JP KR MY MX NL NZ NO CN PL PT PH RU SA ZA ES SE CH TW TR GB US",
		"search_lang": "ar eu bn bg ca zh-hans zh-hant hr cs da nl en en-gb et fi fr gl de el gu he hi hu is it ja jp kn ko lv lt ms ml mr nb pl " +
			"pt-br pt-pt pa ro ru sr sk sl es sv ta te th tr uk vi",
		"freshness": "pd pw pm py", "text_decorations": "true false", "result_filter": "discussions faq infobox news query videos web locations",
	}
	parameters := r.URL.Query()
	text := parameters.Get("q")
	count, _ := strconv.Atoi(parameters.Get("count"))
	valid := r.Method == http.MethodGet && r.URL.Path == "/res/v1/web/search" && r.Header.Get("Accept") == "application/json" &&
		text != "" && utf8.RuneCountInString(text) <= 400 && len(strings.Fields(text)) <= 50 && count <= 20
	for name, values := range parameters {
		valid = valid && (name == "q" || name == "count" || slices.Contains(strings.Fields(enumerations[name]), values[0]))
	}
	e.mu.Lock()
	e.forms = append(e.forms, parameters)
	e.mu.Unlock()
	const errorBody = `{"type":"ErrorResponse","error":{"status":422,"code":%q}}`
	if r.Header.Get("X-Subscription-Token") != "brave-key" {
		http.Error(w, fmt.Sprintf(errorBody, "SUBSCRIPTION_TOKEN_INVALID"), http.StatusUnprocessableEntity)
		return
	}
	if !valid {
		http.Error(w, fmt.Sprintf(errorBody, "VALIDATION"), http.StatusUnprocessableEntity)
		return
	}
	description := "<strong>High</strong> water"
	if parameters.Get("text_decorations") == "false" {
		description = "High water"
	}
	reply := args{"type": "search", "query": args{"original": text}}
	var results []args
	for _, link := range e.find(text) {
		results = append(results, args{"title": "Tides &amp; times", "url": link, "description": description})
		reply["web"] = args{"type": "search", "results": results}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// serveTavily validates requests against the search options of @tavily/core 0.7.13.
func (e *engines) serveTavily(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query          string   `json:"query"`
		MaxResults     int      `json:"max_results"`
		TimeRange      string   `json:"time_range"`
		IncludeDomains []string `json:"include_domains"`
		ExcludeDomains []string `json:"exclude_domains"`
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/search":
		http.NotFound(w, r)
	case r.Header.Get("Authorization") != "Bearer tavily-key":
		http.Error(w, `{"detail":{"error":"Unauthorized"}}`, http.StatusUnauthorized)
	case decoder.Decode(&request) != nil, request.Query == "", utf8.RuneCountInString(request.Query) > 400, request.MaxResults > 20,
		!slices.Contains([]string{"", "day", "week", "month", "year"}, request.TimeRange):
		http.Error(w, `{"detail":{"error":"Bad request"}}`, http.StatusBadRequest)
	default:
		e.mu.Lock()
		e.forms = append(e.forms, map[string][]string{"query": {request.Query}, "include": request.IncludeDomains, "exclude": request.ExcludeDomains})
		e.mu.Unlock()
		e.writeJSON(w, request.Query)
	}
}

func TestQueriesStayWithinEachBackendsLimit(t *testing.T) {
	domains := []string{"a.test"}
	for i := range 9 {
		domains = append(domains, fmt.Sprint(strings.Repeat("d", 50), i, ".test"))
	}
	for backend, limit := range map[string]string{"brave": "400", "tavily": "400", "keyless": "499"} {
		e := newEngines(t).using(backend)
		want(t, e.search(args{"query": "tides !important", "domains": domains}), "https://a.test/1", "!b.test")
		want(t, e.search(args{"query": "tides " + strings.Repeat("a", 500)}), "ERROR", "limit of "+limit+" characters")
	}
	want(t, newEngines(t).using("brave").search(args{"query": strings.Repeat("a ", 51)}), "ERROR", "limit of 50 words")
}

func TestTavilyGetsDomainsAsParameters(t *testing.T) {
	e := newEngines(t).using("tavily")
	e.search(args{"query": "tides", "domains": []string{"a.test", "c.test"}, "exclude_domains": []string{"b.test"}})
	if sent := e.lastForm(); sent != "exclude=b.test&include=a.test&include=c.test&query=tides" {
		t.Errorf("sent %s", sent)
	}
}

func TestBraveGetsOnlyLanguagesThatItSupports(t *testing.T) {
	e := newEngines(t).using("brave")
	for language, expected := range map[string]string{"de": "de&", "en-GB": "en-gb&", "zh": "zh-hans&", "zh-TW": "zh-hant&", "pt-AO": "pt-pt&", "uk": "uk&", "sw": ""} {
		want(t, e.search(args{"query": "tides", "language": language}), "Results from Brave")
		if _, sent, _ := strings.Cut(e.lastForm(), "search_lang="); strings.TrimSuffix(sent, "text_decorations=false") != expected {
			t.Errorf("for %s it sent %s", language, e.lastForm())
		}
	}
}

func TestMissingSearchKeyIsNamed(t *testing.T) {
	e := newEngines(t).using("brave")
	clear(e.env)
	want(t, e.search(args{"query": "tides"}), "ERROR", "BRAVE_API_KEY is not set")
	e.wantDialled()
}
