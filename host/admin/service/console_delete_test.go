package service_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/service"
)

func TestConsoleDeletesAConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t, service.Detached, obedient)
	t.Cleanup(func() { r.run("web", "stop") })
	r.start()
	r.run("ask", "--conversation", "trip", "hello").expect(0)
	r.run("ask", "--conversation", "work", "hello").expect(0)
	r.run("web", "start", "--port", "0").expect(0)
	link := regexp.MustCompile(`(http://[^/\s]+)/?#login=(\S+)`).FindStringSubmatch(r.run("web", "status").stdout)

	// sendRequest requires expectedStatus, and returns the response body.
	sendRequest := func(method, path, token, body string, expectedStatus int) string {
		t.Helper()
		request := must(http.NewRequestWithContext(t.Context(), method, link[1]+path, strings.NewReader(body)))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		content := string(must(io.ReadAll(response.Body)))
		if response.StatusCode != expectedStatus {
			t.Fatalf("%s %s %s gave %d %s, expected %d", method, path, body, response.StatusCode, content, expectedStatus)
		}
		return content
	}
	findField := func(name, content string) string {
		return regexp.MustCompile(`"` + name + `":\s*"([^"]+)"`).FindStringSubmatch(content)[1]
	}
	token := findField("token", sendRequest(http.MethodPost, "/api/login", "", `{"code": "`+link[2]+`"}`, http.StatusOK))
	path := "/api/agents/" + findField("id", sendRequest(http.MethodGet, "/api/agents", token, "", http.StatusOK)) + "/conversations/delete"

	sendRequest(http.MethodPost, path, "", `{"conversation": "work"}`, http.StatusUnauthorized)
	sendRequest(http.MethodPost, path, token, `{"conversation": "self-config:x"}`, http.StatusForbidden)
	sendRequest(http.MethodPost, path, token, `{"conversation": "trip"}`, http.StatusOK)
	sendRequest(http.MethodPost, path, token, `{"conversation": "trip"}`, http.StatusNotFound)
	r.run("conversations", "list").expect(0, "work").without("trip")
}
