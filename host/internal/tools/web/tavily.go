package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const (
	tavilyMaxQueryChars = 400
	// Tavily's own HTTP statuses, for the usage limit of a plan and for that of pay-as-you-go.
	tavilyStatusPlanLimit    = 432
	tavilyStatusPaymentLimit = 433
)

func (s services) searchTavily(ctx context.Context, q query) ([]hit, error) {
	keyVariable := s.Config.Search.KeyVariable("tavily")
	key, err := s.getKey(keyVariable)
	if err != nil {
		return nil, err
	}
	q.text = q.keywords // Tavily takes domains as parameters, not as operators.
	text, err := q.fitText(tavilyMaxQueryChars, tavilyMaxQueryChars)
	if err != nil {
		return nil, err
	}
	body, _ := json.Marshal(struct { // Strings and a number always encode.
		Query          string   `json:"query"`
		MaxResults     int      `json:"max_results"`
		TimeRange      string   `json:"time_range,omitempty"`
		IncludeDomains []string `json:"include_domains,omitempty"`
		ExcludeDomains []string `json:"exclude_domains,omitempty"`
	}{text, maxHits, q.timeRange, strings.Fields(q.onlyDomains), strings.Fields(q.excludedDomains)})
	header := http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + key}}
	got, err := s.send(ctx, "https://api.tavily.com/search", header, string(body))
	switch {
	case err != nil:
		return nil, err
	case got.status == http.StatusUnauthorized:
		return nil, fmt.Errorf("it rejected the API key; ask the owner to check %s", keyVariable)
	case got.status == tavilyStatusPlanLimit, got.status == tavilyStatusPaymentLimit:
		return nil, errors.New("the account has reached its usage limit; ask the owner to raise it at app.tavily.com")
	case got.problem() != nil:
		return nil, got.problem()
	}
	var reply struct{ Results []hit }
	if json.Unmarshal(got.body, &reply) != nil || reply.Results == nil {
		return nil, errors.New("its response is not Tavily's JSON")
	}
	return reply.Results, nil
}
