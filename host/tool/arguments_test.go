package tool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/tool"
)

type sample struct {
	Name  string   `json:"name" jsonschema:"Who"`
	Count int      `json:"count,omitempty" arg:"unsigned"`
	Loud  bool     `json:"loud,omitempty" arg:"hidden"`
	Mode  string   `json:"mode,omitempty" enum:"a,b"`
	Words []string `json:"words,omitempty"`
	Items []struct {
		Label string `json:"label"`
	} `json:"items,omitempty"`
}

func sampleTool(effect tool.Effect) tool.Tool {
	return tool.New("Sample", "Echo.", effect, func(_ context.Context, s sample) (tool.Result, error) {
		return tool.Result{Text: fmt.Sprint(s)}, nil
	})
}

func TestSchemaFollowsTheStruct(t *testing.T) {
	want := `{"type":"object","properties":{"name":{"type":"string","description":"Who"},"count":{"type":"integer"},` +
		`"mode":{"type":"string","enum":["a","b"]},"words":{"type":"array","items":{"type":"string"}},` +
		`"items":{"type":"array","items":{"type":"object","properties":{"label":{"type":"string"}},"required":["label"]}}},"required":["name"]}`
	if got := string(sampleTool(tool.Read).Spec().Schema); got != want {
		t.Error(got)
	}
}

func TestArguments(t *testing.T) {
	for raw, want := range map[string]string{
		`{"name":"x","count":"5","loud":"true","mode":"b"}`: "{x 5 true b [] []}",
		`{"name":"1.50","count":5.0,"words":["a","2"]}`:     "{1.50 5 false  [a 2] []}",
		`{"name":"","count":"","mode":"","words":null}`:     "{ 0 false  [] []}",
		`{"name":"x","words":["a","b"],"other":null}`:       "{x 0 false  [a b] []}",
		`{"name":"x","words":["-l"],"count":2147483647}`:    "{x 2147483647 false  [-l] []}",
		`{"name":"x","items":[{"label":"y"}]}`:              "{x 0 false  [] [{y}]}",
		`{"name":null}`:                                     "name is missing. Sample takes: name (required), count, mode, words, items",
		``:                                                  "name is missing",
		`{"name":"x","count":1e30}`:                         "maximum",
		`{"name":"x","items":[{"label":"y","Label":"z"}]}`:  `unknown argument "items[0].Label"`,
		`[]`:                                                  "the arguments must be a JSON object",
		`{"name":{}}`:                                         "/properties/name: type",
		`{"name":"x","Name":"y"}`:                             `unknown argument "Name"`,
		`{"name":"x","count":-1}`:                             "/properties/count: ",
		`{"name":"x","count":"NaN"}`:                          "/properties/count: ",
		`{"name":"x","count":1.5}`:                            "/properties/count: ",
		`{"name":"x","loud":"very"}`:                          "/properties/loud: type",
		`{"name":"x","mode":"c"}`:                             "mode must be one of a, b",
		`{"name":"x","words":"-l -a"}`:                        "/properties/words: type",
		`{"name":"x","words":"[\"a\"] b"}`:                    "/properties/words: type",
		`{"name":"x","items":[{"label":"y"},{"label":null}]}`: "items[1].label is missing",
		`{"name":"x","items":["y"]}`:                          "/properties/items/items: type",
	} {
		result, err := sampleTool(tool.Edit).Run(t.Context(), tool.Call{Arguments: json.RawMessage(raw)})
		if err != nil {
			result.Text = err.Error()
		}
		if !strings.Contains(result.Text, want) {
			t.Errorf("%s: got %q, want %q", raw, result.Text, want)
		}
	}
}

func TestAReadOnlyToolRunsDespiteAnUnknownArgument(t *testing.T) {
	result, err := sampleTool(tool.Read).Run(t.Context(), tool.Call{Arguments: json.RawMessage(`{"name":"x","-n":true,"nAME":"y"}`)})
	if err != nil || !strings.HasPrefix(result.Text, "{x 0 false  [] []}\n[Ignored unknown argument \"-n\", \"nAME\". Sample takes") {
		t.Errorf("got %q, %v", result.Text, err)
	}
}
