package tool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/tool"
)

func ExampleNew() {
	type question struct {
		City string `json:"city" jsonschema:"In English"`
		Unit string `json:"unit,omitempty" enum:"C,F"`
	}
	type forecast struct {
		City string `json:"city"`
		High int    `json:"high"`
	}
	weather := tool.New("weather", "Gives tomorrow's forecast.", tool.Read, func(_ context.Context, in question) (forecast, error) {
		return forecast{City: in.City, High: 9}, nil
	})

	result, _ := weather.Run(context.Background(), tool.Call{Arguments: json.RawMessage(`{"city": "Bergen"}`)})
	fmt.Println(string(weather.Spec().Schema))
	fmt.Println(result.Text)
	// Output:
	// {"type":"object","properties":{"city":{"type":"string","description":"In English"},"unit":{"type":"string","enum":["C","F"]}},"required":["city"]}
	// {"city":"Bergen","high":9}
}

type order struct {
	Lines []struct {
		Size  *string `json:"size" enum:"S, L"`
		Count uint8   `json:"count"`
	} `json:"lines"`
	Due   time.Time       `json:"due,omitzero"`
	Extra json.RawMessage `json:"extra,omitempty"`
}

func TestOnlyArgumentsThatFitReachTheFunction(t *testing.T) {
	place := tool.New("order", "Orders.", tool.Send, func(ctx context.Context, in order) (tool.Result, error) {
		return tool.Result{Text: fmt.Sprint("ran ", tool.CallOf(ctx).ID, len(in.Lines), string(in.Extra))}, nil
	})
	for arguments, want := range map[string]string{
		`{"lines": [{"size": "L", "count": 2}, {"size": null, "count": 1}], "extra": {"a":1}}`: `ran c2{"a":1}`,
		``:                                       "lines is missing",
		`{"lines": [], "Lines": [{}]}`:           `unknown argument "Lines"`,
		`{"lines": [{"size": "M", "count": 1}]}`: "enum",
		`{"lines": [{"size": "S", "count": 256}]}`: "maximum",
		`{"lines": [], "due": "soon"}`:             "cannot parse",
		`{"lines": [], "due": null}`:               "ran c0",
		`{"lines":`:                                "nothing was done",
	} {
		result, err := place.Run(t.Context(), tool.Call{ID: "c", Arguments: json.RawMessage(arguments)})
		if got := fmt.Sprint(result.Text, err); !strings.Contains(got, want) || (err == nil) != strings.HasPrefix(want, "ran") {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

func making[In any](name string, effect tool.Effect) (problem string) {
	defer func() { problem = fmt.Sprint(recover()) }()
	tool.New(name, "", effect, func(context.Context, In) (string, error) { return "", nil })
	return ""
}

func TestAMistakeInTheProgramPanicsAtOnce(t *testing.T) {
	type tree struct{ Branches []tree }
	type numbered struct {
		N int `enum:"1,2"`
	}
	for want, got := range map[string]string{
		"letters, digits": making[order]("two words", tool.Read),
		"not an effect":   making[order]("a", ""),
		"make them a":     making[string]("a", tool.Read),
		"cycle":           making[tree]("a", tool.Read),
		"only strings":    making[numbered]("a", tool.Read),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPointerToAResultIsThatResult(t *testing.T) {
	for want, out := range map[string]*tool.Result{"noon": {Text: "noon"}, "": nil} {
		now := tool.New("now", "Tells the time.", tool.Read, func(context.Context, struct{}) (*tool.Result, error) { return out, nil })
		if got, err := now.Run(t.Context(), tool.Call{}); got.Text != want || err != nil {
			t.Errorf("got %q and %v, want %q", got.Text, err, want)
		}
	}
}
