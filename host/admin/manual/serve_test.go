package manual

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestServerAnswersEveryRequestAndOutlivesBadFrames(t *testing.T) {
	call := func(id int, name, arguments string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, name, arguments)
	}
	input := []string{
		"\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		`not json`, `[]`, `{"jsonrpc":"2.0","id":2,"method":"ping",`, `{"JSONRPC":"2.0","method":"ping"}`, `{"jsonrpc":"2.0","id":99,"result":{}}`,
		call(3, "SearchManual", `{"query":"`+strings.Repeat("a", 2*maxFrameBytes)+`"}`),
		`{"jsonrpc":"2.0","id":4,"method":"no/such"}`,
		call(5, "Nothing", `{}`), call(6, "SearchManual", `{}`), call(7, "ReadManual", `{"ref":"../go.mod"}`),
		call(8, "SearchManual", `{"query":"budget.dailyUsd"}`), call(9, "ReadManual", `{"ref":"cron"}`),
		call(10, "ReadManual", `{"ref":"config-reference"}`), call(11, "ReadManual", `null`),
	}
	var out strings.Builder
	if err := Serve(t.Context(), "1", strings.NewReader(strings.Join(input, "\r\n")), &out); err != nil {
		t.Fatal(err)
	}
	answers := map[int]string{}
	for line := range strings.Lines(out.String()) {
		var answer struct{ ID int }
		if err := json.Unmarshal([]byte(line), &answer); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		answers[answer.ID] += line
	}
	for id, want := range map[int]string{
		1: ServerName, 2: "-32700", 3: "over the limit", 4: "-32601", 5: "-32602", 6: `"isError":true`, 7: "has no page",
		8: "dailyUsd", 9: `"text":"# `, 10: `config-reference#budget`, 11: `\ncron: `,
	} {
		if !strings.Contains(answers[id], want) {
			t.Errorf("request %d got %.300q, without %q", id, answers[id], want)
		}
	}
	if refusals := strings.Count(answers[0], `"error"`); refusals != 3 {
		t.Errorf("frames with no id got %q", answers[0])
	}
}
