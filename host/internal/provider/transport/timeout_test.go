package transport

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// textDecoder passes on each frame that is a JSON string, and ends the reply at [DONE].
type textDecoder struct{ *Attempt }

func (d textDecoder) Frame(data []byte) (State, error) {
	if string(data) == "[DONE]" {
		return Closed, nil
	}
	d.Text(decode[string](data))
	return Open, nil
}

func TestKeepAliveEventsExtendTimeouts(t *testing.T) {
	const ping, comment, content = "data: {\"type\":\"ping\"}\n\n", ": PROCESSING\n\n", "data: \"So\"\n\n"
	for name, c := range map[string]struct {
		model, firstFrame, keepAlive string
		minuteCount                  int
		expectedError                string
	}{
		"events before content":      {"gpt-5", ping, ping, 30, ""},
		"events after content":       {"gpt-5", content, ping, 30, ""},
		"comments for Claude":        {"anthropic/claude-opus-5-5", content, comment, 30, ""},
		"comments for another model": {"qwen3", content, comment, 30, "idleMs"},
		"silence after an event":     {"claude-opus-5-5", ping, "", 30, "firstTokenMs"},
		"events without end":         {"claude-opus-5-5", content, ping, 90, "only keep-alive events"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := &Attempt{Endpoint: Endpoint{Model: c.model, FirstToken: 90 * time.Second, Idle: 90 * time.Second}}
				defer a.startTimeout(t.Context())()
				reader, writer := io.Pipe()
				context.AfterFunc(a.Context(), func() { _ = reader.Close() })
				done := make(chan error)
				go func() { done <- a.Read(reader, textDecoder{a}) }()
				_, _ = io.WriteString(writer, c.firstFrame)
				for range c.minuteCount {
					time.Sleep(time.Minute)
					_, _ = io.WriteString(writer, c.keepAlive)
				}
				_, _ = io.WriteString(writer, "data: [DONE]\n\n")
				_ = writer.Close()
				err := <-done
				if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
					t.Errorf("got error %v, expected %q", err, c.expectedError)
				}
			})
		})
	}
}
