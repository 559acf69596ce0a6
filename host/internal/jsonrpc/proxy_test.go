package jsonrpc_test

import (
	"io"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
)

func TestProxyTracksPendingRequests(t *testing.T) {
	const request = `{"jsonrpc":"2.0","id":"\u0061","method":"m"}` + "\n"
	var output strings.Builder
	proxy := jsonrpc.NewProxy(&output)
	go func() {
		proxy.CloseWithError(proxy.Forward(strings.NewReader(request+request), 100, func(message jsonrpc.Message) (any, error) {
			return jsonrpc.ParseID(message.ID), nil
		}))
	}()
	forwarded, err := io.ReadAll(proxy)
	if string(forwarded) != request || err != nil || !strings.Contains(output.String(), "still pending") {
		t.Fatalf("forwarded %q (%v) and wrote %q, expected the duplicate id to be rejected", forwarded, err, &output)
	}
	for _, step := range []struct {
		frame           string
		expectedPending bool
	}{
		{`{"id":"a","method":"outgoing"}`, true},
		{`{"id":"b","result":1}`, true},
		{`{"result":1,"id":"a"}`, false},
	} {
		if _, err := proxy.Write([]byte(step.frame)); err != nil || proxy.HasPendingRequests() != step.expectedPending {
			t.Errorf("after %s: HasPendingRequests() = %t (%v)", step.frame, !step.expectedPending, err)
		}
	}
}
