package contract

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// getSentTemperature returns the temperature of the last request as JSON text, or "" if it had none.
func (r *rig) getSentTemperature() string {
	var body struct {
		Temperature json.RawMessage
		Options     struct{ Temperature json.RawMessage }
	}
	if err := json.Unmarshal(r.sent().Body, &body); err != nil {
		r.t.Fatal(err)
	}
	return string(body.Temperature) + string(body.Options.Temperature)
}

func TestTemperature(t *testing.T) {
	for _, c := range []struct {
		dialect, model, effort string
		temperature            float64
		expected               string
	}{
		{transport.OpenAICompat, "m", "high", 0, "0"},
		{transport.Mistral, "m", "", 2, "1.5"},
		{transport.Ollama, "qwen3", "", 0.3, "0.3"},
		{transport.Anthropic, "claude-sonnet-4-6", "", 0, "0"},
		{transport.Anthropic, "claude-haiku-4-5", "none", 1.7, "1"},
		{transport.Anthropic, "claude-haiku-4-5", "low", 0.3, ""},
		{transport.Anthropic, "claude-sonnet-4-6", "high", 0.3, ""},
		{transport.Anthropic, "claude-opus-4-7", "", 0.3, ""},
		{transport.Anthropic, "claude-sonnet-5-5", "", 0.3, ""},
		{transport.OpenAI, "gpt-4.1", "", 0.3, "0.3"},
		{transport.OpenAI, "gpt-5.4", "none", 0.3, "0.3"},
		{transport.OpenAI, "gpt-6.1-sol", "", 0.3, ""},
	} {
		t.Run(fmt.Sprint(c.dialect, " ", c.model, " ", c.effort), func(t *testing.T) {
			r := only(c.dialect)[0].replying(t, fine)
			r.endpoint.Model = c.model
			req := hello
			req.Effort = c.effort
			r.accepted(req)
			equal(t, "temperature when unset", r.getSentTemperature(), "")
			req.Temperature = &c.temperature
			reply := r.accepted(req)
			equal(t, "temperature", r.getSentTemperature(), c.expected)
			equal(t, "warned", codes(reply) == "field_unsupported", c.expected == "")
		})
	}
}

func TestRefusedTemperatureIsDropped(t *testing.T) {
	r := only(transport.OpenAICompat)[0].replying(t, fakemodel.Reply{Status: 400, Error: "invalid temperature: only 1 is allowed for this model"}, fine)
	req := hello
	req.Temperature = new(0.2)
	equal(t, "warnings", codes(r.answer(req)), "field_unsupported")
	r.answer(req)
	equal(t, "temperature", r.getSentTemperature(), "")
	equal(t, "request count", len(r.Requests()), 3)
}
