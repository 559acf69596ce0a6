package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The limits and enumerations of Brave's web search. It answers HTTP 422 to any other value.
const (
	braveMaxQueryChars = 400
	braveMaxQueryWords = 50
	braveCountries     = "AR AU AT BE BR CA CL DK FI FR DE HK IN ID IT JP KR MY MX NL NZ NO CN PL PT PH RU SA ZA ES SE CH TW TR GB US"
	braveLanguages     = "ar eu bn bg ca zh-hans zh-hant hr cs da nl en en-gb et fi fr gl de el gu he hi hu is it jp kn ko lv lt ms ml mr nb pl " +
		"pt-br pt-pt pa ro ru sr sk sl es sv ta te th tr uk vi"
)

func (s services) searchBrave(ctx context.Context, q query) ([]hit, error) {
	keyVariable := s.Config.Search.KeyVariable("brave")
	key, err := s.getKey(keyVariable)
	if err != nil {
		return nil, err
	}
	parameters, err := buildBraveParameters(q)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Accept": {"application/json"}, "X-Subscription-Token": {key}}
	got, err := s.send(ctx, "https://api.search.brave.com/res/v1/web/search?"+parameters.Encode(), header, "")
	switch {
	case err != nil:
		return nil, err
	case got.status == http.StatusUnauthorized, got.status != http.StatusOK && bytes.Contains(got.body, []byte("SUBSCRIPTION_TOKEN_INVALID")):
		return nil, fmt.Errorf("it rejected the API key; ask the owner to check %s", keyVariable)
	case got.problem() != nil:
		return nil, got.problem()
	}
	// A reply without results has no "web" member.
	var reply struct {
		Type string
		Web  struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	if json.Unmarshal(got.body, &reply) != nil || reply.Type != "search" {
		return nil, errors.New("its response is not Brave's JSON")
	}
	var hits []hit
	for _, result := range reply.Web.Results {
		hits = append(hits, hit{Title: html.UnescapeString(result.Title), URL: result.URL, Content: html.UnescapeString(result.Description)})
	}
	return hits, nil
}

// buildBraveParameters omits a language or a country that Brave does not support.
func buildBraveParameters(q query) (url.Values, error) {
	text, err := q.fitText(braveMaxQueryChars, braveMaxQueryWords)
	parameters := url.Values{"q": {text}, "count": {"20"}, "result_filter": {"web"}, "text_decorations": {"false"}}
	if q.timeRange != "" {
		parameters.Set("freshness", "p"+q.timeRange[:1])
	}
	if q.language == "" {
		return parameters, err
	}
	country := q.country()
	if slices.Contains(strings.Fields(braveCountries), country) {
		parameters.Set("country", country)
	}
	locale := strings.ToLower(q.language + "-" + country)
	irregular := map[string]string{"ja": "jp", "no": "nb", "pt": "pt-pt", "zh": "zh-hans", "zh-tw": "zh-hant", "zh-hk": "zh-hant"}
	for _, code := range []string{locale, irregular[locale], q.language, irregular[q.language]} {
		if slices.Contains(strings.Fields(braveLanguages), code) {
			parameters.Set("search_lang", code)
			break
		}
	}
	return parameters, err
}
