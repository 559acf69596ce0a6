package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxAlternates = 3
	maxQueryBytes = 1_000
	maxDomains    = 10
	defaultHits   = 5
	maxHits       = 10
)

type searchArguments struct {
	Query            string   `json:"query"`
	AlternateQueries []string `json:"alternate_queries,omitempty"`
	Limit            int      `json:"limit,omitempty" arg:"unsigned"`
	Domains          []string `json:"domains,omitempty"`
	ExcludeDomains   []string `json:"exclude_domains,omitempty"`
	Language         string   `json:"language,omitempty"`
	TimeRange        string   `json:"time_range,omitempty" enum:"day,month,year"`
}

// query is one request to a backend, and the key of its answer in the cache.
type query struct {
	// text is keywords followed by the site: operators for onlyDomains and excludedDomains, which are space-separated lists.
	text, keywords               string
	onlyDomains, excludedDomains string
	// language is a code such as "pt", and region one such as "BR". Either can be empty.
	language, region string
	timeRange        string
}

func (q query) locale() string { return strings.TrimSuffix(q.language+"-"+q.region, "-") }

// fitText returns q.text if it is within a backend's limits, or else q.keywords. plan.merge applies the domain filters either way.
func (q query) fitText(maxChars, maxWords int) (string, error) {
	for _, text := range []string{q.text, q.keywords} {
		if utf8.RuneCountInString(text) <= maxChars && len(strings.Fields(text)) <= maxWords {
			return text, nil
		}
	}
	if utf8.RuneCountInString(q.keywords) > maxChars {
		return "", fmt.Errorf("query is over its limit of %d characters; use a few keywords", maxChars)
	}
	return "", fmt.Errorf("query is over its limit of %d words; use a few keywords", maxWords)
}

// hit is one result. Its names match those in the JSON of SearXNG, Ollama and Tavily.
type hit struct{ Title, URL, Content string }

// plan is a checked call.
type plan struct {
	queries       []query
	only, exclude []string
	limit         int
}

func (a searchArguments) plan() (p plan, err error) {
	if strings.TrimSpace(a.Query) == "" {
		return p, errors.New("query is empty; give the words to search for")
	}
	if len(a.AlternateQueries) > maxAlternates {
		return p, fmt.Errorf("alternate_queries takes at most %d queries", maxAlternates)
	}
	p.limit = min(cmp.Or(a.Limit, defaultHits), maxHits)
	if p.only, err = domainList("domains", a.Domains); err != nil {
		return p, err
	}
	if p.exclude, err = domainList("exclude_domains", a.ExcludeDomains); err != nil {
		return p, err
	}
	q := query{timeRange: a.TimeRange, onlyDomains: strings.Join(p.only, " "), excludedDomains: strings.Join(p.exclude, " ")}
	if q.language, q.region, err = parseLanguage(a.Language); err != nil {
		return p, err
	}
	for _, text := range append([]string{a.Query}, a.AlternateQueries...) {
		if len(text) > maxQueryBytes {
			return p, fmt.Errorf("a query is over the limit of %d bytes; use a few keywords", maxQueryBytes)
		}
		words := textutil.TruncateLine(text, maxQueryBytes)
		q.keywords = words
		q.text = words + p.operators()
		if words != "" && !slices.ContainsFunc(p.queries, func(other query) bool { return strings.EqualFold(other.text, q.text) }) {
			p.queries = append(p.queries, q)
		}
	}
	return p, nil
}

func parseLanguage(text string) (code, region string, err error) {
	if text = strings.TrimSpace(text); text == "" || text == "all" || text == "auto" {
		return "", "", nil
	}
	tag, err := language.Parse(text)
	if err != nil {
		return "", "", errors.New(`language must be a code such as "en" or "pt-BR"`)
	}
	base, _, country := tag.Raw()
	if country.IsCountry() {
		region = country.String()
	}
	return base.String(), region, nil
}

// domainList also takes a URL or a *. pattern for its domain.
func domainList(argument string, entries []string) (domains []string, err error) {
	if len(entries) > maxDomains {
		return nil, fmt.Errorf("%s takes at most %d domains", argument, maxDomains)
	}
	for _, entry := range entries {
		name := strings.TrimSpace(entry)
		if _, rest, isURL := strings.Cut(name, "://"); isURL {
			name = rest
		}
		name, _, _ = strings.Cut(strings.TrimLeft(name, "*."), "/")
		if name, err = canonicalHost(name); err != nil {
			return nil, fmt.Errorf(`%s takes names such as "example.com", not %.100q`, argument, entry)
		}
		domains = append(domains, strings.TrimPrefix(name, "www."))
	}
	return domains, nil
}

// operators steer the engines that know them. The filter in merge is what holds.
func (p plan) operators() string {
	var text string
	if len(p.only) > 0 {
		text = " site:" + strings.Join(p.only, " OR site:")
	}
	if len(p.exclude) > 0 {
		text += " -site:" + strings.Join(p.exclude, " -site:")
	}
	return text
}

// merge takes the first hit of each list, then the second of each, so that every query is heard.
func (p plan) merge(lists [][]hit) (merged []hit, filtered int) {
	seen := map[string]bool{}
	for rank := range maxKeptHits {
		for _, list := range lists {
			if rank >= len(list) || len(merged) == p.limit {
				continue
			}
			host, identity := identify(list[rank].URL)
			switch {
			case seen[identity]:
			case len(p.only) > 0 && !within(host, p.only), within(host, p.exclude):
				filtered++
			default:
				merged = append(merged, list[rank])
			}
			seen[identity] = true
		}
	}
	return merged, filtered
}

func within(host string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) })
}

// identify gives the spellings of one page the same identity. Both results are empty for what is no web page.
func identify(link string) (host, identity string) {
	address, err := parseURL(link)
	if err != nil {
		return "", ""
	}
	host, _ = hostOf(address) // parseURL has checked it.
	parameters := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(parameter string) bool {
		return strings.HasPrefix(parameter, "utm_") || strings.HasPrefix(parameter, "gclid=") || strings.HasPrefix(parameter, "fbclid=")
	})
	page := url.URL{
		Host:     strings.TrimPrefix(host, "www.") + ":" + address.Port(),
		Path:     strings.TrimSuffix(address.Path, "/"),
		RawQuery: strings.Join(parameters, "&"),
	}
	return host, page.String()
}
