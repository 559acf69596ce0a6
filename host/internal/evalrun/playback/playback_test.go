package playback

import (
	"encoding/json"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestTheBestFitIsPlayedAndRepeatsComeInOrder(t *testing.T) {
	call := func(name string, arguments json.RawMessage, text string) Call {
		return Call{event.ToolCall{Name: name, Arguments: arguments}, event.ToolFinished{Outcome: event.ToolOK, Text: text}}
	}
	tape := New([]Call{
		call("Read", nil, "any"), call("Read", []byte(`{"file_path":"a"}`), "first"), call("Read", []byte(`{"file_path":"a"}`), "second"),
		call("Read", []byte(`{"file_path":"a","limit":1}`), "one line"), call("Jobs", []byte(`{}`), "list"),
	}, "/work")
	for _, step := range [][3]string{
		{"Read", `{"limit":1.0,"file_path":"a"}`, "one line"}, {"Read", `{"file_path":"/work/a"}`, "first"}, {"Read", `{"file_path":"./a"}`, "second"},
		{"Read", `{"file_path":"a","offset":2}`, "second"}, {"Read", `{"file_path":"b"}`, "any"}, {"Jobs", `{}`, "list"}, {"Jobs", `{"id":"j"}`, ""}, {"Bash", `{}`, ""},
	} {
		result, found := tape.Play([]string{step[0]}, []byte(step[1]))
		if found != (step[2] != "") || result.IsError == found || (found && result.Text != step[2]) {
			t.Errorf("%s gave %+v", step, result)
		}
	}
}

func TestReadableChangesNoValue(t *testing.T) {
	if got := string(Readable([]byte(`{"c":"a \u0026\u0026 b \u003e \\u003e"}`))); got != `{"c":"a && b > \\u003e"}` {
		t.Error(got)
	}
}
