package fakemodel

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

var fixedSamplingClaude = regexp.MustCompile(`^claude-[a-z]+-(4-[7-9]|[5-9])`)

// checkTemperature rejects a temperature as Anthropic and OpenAI do.
func (s *Server) checkTemperature(req *Request) error {
	var body struct {
		Temperature *float64
		Thinking    struct{ Type string }
		Reasoning   struct{ Effort string }
	}
	_ = json.Unmarshal(req.Body, &body) // parse has validated it
	isMessages, isResponses := s.format.path() == "/messages", s.format.path() == "/responses"
	switch {
	case body.Temperature == nil:
		return nil
	case *body.Temperature < 0 || *body.Temperature > 2 || isMessages && *body.Temperature > 1:
		return invalid("temperature: out of range")
	case isMessages && fixedSamplingClaude.MatchString(req.Model):
		return invalid("`temperature` is deprecated for this model.")
	case isMessages && *body.Temperature != 1 && (body.Thinking.Type == "enabled" || body.Thinking.Type == "adaptive"):
		return invalid("`temperature` may only be set to 1 when thinking is enabled.")
	case s.dialect == transport.ChatGPT,
		isResponses && !strings.HasPrefix(req.Model, "gpt-4") && body.Reasoning.Effort != "none":
		return invalid("Unsupported parameter: 'temperature' is not supported with this model.")
	}
	return nil
}
