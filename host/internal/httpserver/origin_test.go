package httpserver

import (
	"net/http"
	"testing"
)

func TestIsCrossOrigin(t *testing.T) {
	for _, test := range []struct {
		origin, fetchSite string
		expected          bool
	}{
		{"", "", false},
		{"", "cross-site", false}, // a link from another site
		{"http://agent.example", "", false},
		{"https://agent.example", "same-origin", false},
		{"http://agent.example", "cross-site", true}, // an HTTP page calls the HTTPS address
		{"https://other.example", "", true},
		{"https://other.example", "same-origin", true}, // a proxy has rewritten Host
		{"null", "", true},
	} {
		for _, method := range []string{http.MethodGet, http.MethodOptions, http.MethodPost} {
			header := http.Header{"Origin": {test.origin}, "Sec-Fetch-Site": {test.fetchSite}}
			if actual := IsCrossOrigin(&http.Request{Method: method, Host: "agent.example", Header: header}); actual != test.expected {
				t.Errorf("%s with %v: IsCrossOrigin = %t", method, header, actual)
			}
		}
	}
}
