package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"codeberg.org/readeck/go-readability/v2/render"
	"github.com/JohannesKaufmann/dom"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/text/language"
)

const (
	duckDuckGoURL           = "https://html.duckduckgo.com/html/"
	duckDuckGoMaxQueryChars = 499
)

func (s services) duckDuckGo(ctx context.Context, q query) ([]hit, error) {
	q.text, q.keywords = quoteBangs(q.text), quoteBangs(q.keywords)
	text, err := q.fitText(duckDuckGoMaxQueryChars, duckDuckGoMaxQueryChars)
	if err != nil {
		return nil, err
	}
	form := url.Values{"q": {text}, "b": {""}, "kl": {duckDuckGoRegion(q)}}
	if q.timeRange != "" {
		form.Set("df", q.timeRange[:1])
	}
	header := q.header()
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	header.Set("Referer", duckDuckGoURL)
	got, err := s.send(ctx, duckDuckGoURL, header, form.Encode())
	if err != nil {
		return nil, err
	}
	return parseDuckDuckGoPage(got)
}

// quoteBangs quotes words such as !important, for which DuckDuckGo would redirect to another site.
func quoteBangs(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		if len(word) > 1 && word[0] == '!' {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}

// duckDuckGoRegion is the nearest thing to a language that the page takes: country-language, with some spellings of its own.
func duckDuckGoRegion(q query) string {
	if q.language == "" {
		return "wt-wt"
	}
	code := strings.ToLower(q.country()) + "-" + q.language
	irregular := map[string]string{
		"gb-en": "uk-en", "jp-ja": "jp-jp", "kr-ko": "kr-kr", "tw-zh": "tw-tzh", "hk-zh": "hk-tzh",
		"no-nb": "no-no", "si-sl": "sl-sl", "es-ca": "ct-ca", "us-es": "ue-es", "eg-ar": "xa-ar", "sa-ar": "xa-ar",
	}
	return cmp.Or(irregular[code], code)
}

// country is the region that was asked for, or else the likeliest for the language.
func (q query) country() string {
	likeliest, _ := language.Make(q.locale()).Region()
	return likeliest.String()
}

// parseDuckDuckGoPage returns no hits only for a page that says so. An unrecognized page is a block or a new layout.
func parseDuckDuckGoPage(got response) ([]hit, error) {
	root, err := parseHTML(string(got.body))
	if err != nil {
		return nil, errors.New("its page could not be read")
	}
	if got.status == http.StatusAccepted || first(root, `#challenge-form, [class*="anomaly-modal"]`) != nil {
		return nil, errCaptcha
	}
	if err := got.problem(); err != nil {
		return nil, err
	}
	var hits []hit
	for _, result := range cascadia.QueryAll(root, cascadia.MustCompile("#links > .web-result")) {
		link := first(result, "h2 a")
		if target := destination(got.url, link); target != "" {
			hits = append(hits, hit{Title: textOf(link), URL: target, Content: textOf(first(result, ".result__snippet"))})
		}
	}
	if len(hits) == 0 && first(root, ".no-results, .result--no-result") == nil {
		return nil, errors.New("its page has no results and does not say that there are none; it may be blocking this machine")
	}
	return hits, nil
}

// destination unwraps an engine's own redirect, and returns "" for its advertisements.
func destination(engine *url.URL, link *html.Node) string {
	if link == nil {
		return ""
	}
	target, err := engine.Parse(dom.GetAttributeOr(link, "href", ""))
	switch {
	case err != nil:
		return ""
	case (target.Host == engine.Host || target.Host == "duckduckgo.com") && (target.Path == "/l/" || target.Path == "/y.js"):
		return target.Query().Get("uddg")
	}
	return target.String()
}

func first(root *html.Node, selector string) *html.Node {
	return cascadia.Query(root, cascadia.MustCompile(selector))
}

func textOf(node *html.Node) string {
	if node == nil {
		return ""
	}
	return render.InnerText(node)
}
