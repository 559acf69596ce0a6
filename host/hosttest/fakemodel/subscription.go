package fakemodel

import (
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// checkPlan applies the rules for calls that a ChatGPT plan pays for, and takes the tools out of their namespace.
func (s *Server) checkPlan(req *Request, body *responsesRequest) error {
	switch {
	case s.dialect != transport.ChatGPT:
		return nil
	case body.Store || !body.Stream:
		return invalid("store must be false and stream must be true")
	case body.MaxTokens != nil:
		return invalid("Unsupported parameter: max_output_tokens")
	case req.Header.Get("Chatgpt-Account-Id") != "": // Codex's backend takes plain functions
		return nil
	}
	namespaceOf := map[string]string{}
	var functions []responsesTool
	for _, group := range body.Tools {
		if group.Type != "namespace" || group.Name == "" || group.Description == "" {
			return invalid("subscription_sharing_unsupported_capability: group functions in a namespace")
		}
		for _, t := range group.Tools {
			namespaceOf[t.Name], functions = group.Name, append(functions, t)
		}
	}
	for _, item := range body.Input {
		if want, known := namespaceOf[item.Name]; item.Type == "function_call" && known && item.Namespace != want {
			return invalid("Missing namespace for %s", item.Name)
		}
	}
	body.Tools = functions
	return nil
}

func (s *Server) checkCopilot(req *Request) error {
	switch {
	case s.dialect != transport.Copilot || len(req.Messages) == 0:
		return nil
	case transport.HasImages(req.Messages) && req.Header.Get("Copilot-Vision-Request") != "true":
		return invalid("missing required Copilot-Vision-Request header for vision requests")
	case req.Last().Role == event.Tool && req.Header.Get("X-Initiator") != "agent":
		// The real server would answer, and charge for another request.
		return invalid("a step after a tool was sent as the user's")
	}
	return nil
}
