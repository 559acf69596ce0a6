package jsoninput_test

import (
	"fmt"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/schema/jsoninput"
)

func TestDecodeNamesTheInvalidField(t *testing.T) {
	type message struct {
		TaskKey string
		Stream  *bool `json:"stream"`
		Files   []struct {
			Data []byte `json:"data"`
			Size int64  `json:"size"`
		} `json:"files"`
	}
	for input, expected := range map[string]string{
		`{"taskKey": "a", "unknown": 1}`: "<nil>",
		`{"taskKey": 7}`:                 "taskKey has to be a string",
		`{"stream": "yes"}`:              "stream has to be true or false",
		`{"files": {}}`:                  "files has to be a list",
		`{"files": [1]}`:                 "files[0] has to be an object",
		`{"files": [{}, {"data": "?"}]}`: "files[1].data has to be a base64 string",
		`{"files": [{"size": 1.5}]}`:     "files[0].size has to be an integer",
		`[]`:                             "not a JSON object",
		`{"taskKey": `:                   "not a JSON object",
		``:                               "not a JSON object",
	} {
		if actual := fmt.Sprint(jsoninput.Decode([]byte(input), &message{})); actual != expected {
			t.Errorf("%s: got %q, expected %q", input, actual, expected)
		}
	}
}
