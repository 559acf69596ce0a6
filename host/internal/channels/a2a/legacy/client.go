package legacy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/sse"
)

// Transport lets a 1.0 JSON-RPC client call an agent that speaks 0.3. Next has to bound the size of a response.
type Transport struct{ Next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil { // a redirect has turned the call into a GET
		return t.Next.RoundTrip(request)
	}
	defer request.Body.Close()
	request = request.Clone(request.Context())
	call := takeBody(request)
	bare := call["method"] == "GetTask" || call["method"] == "CancelTask"
	call["method"] = counterpart(methods[:], 1, call["method"])
	walk(call["params"], params, downgrade)
	body := encode(call)
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Header.Set(versionHeader, Version)

	response, err := t.Next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = &events{Closer: response.Body, source: sse.NewReader(response.Body)}
		return response, nil
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(upgradeResponse(data, bare))), -1
	return response, nil
}

func upgradeResponse(data []byte, bare bool) []byte {
	response := decode(data)
	if response == nil {
		return data
	}
	if result, ok := response["result"].(object); ok {
		kind, _ := result["kind"].(string)
		walk(result, kind, upgrade)
		if !bare {
			response["result"] = object{counterpart(payloads[:], 0, kind): result}
		}
	}
	return encode(response)
}

// events upgrades a stream, one event at a time.
type events struct {
	io.Closer
	source *sse.Reader
	ready  bytes.Buffer
}

func (e *events) Read(into []byte) (int, error) {
	for e.ready.Len() == 0 {
		data, err := e.source.Next()
		if _, isUnknown := errors.AsType[*sse.UnknownFieldError](err); isUnknown {
			continue
		}
		if err != nil {
			return 0, err
		}
		e.ready.WriteString(sse.FormatEvent("", string(upgradeResponse(data, false))))
	}
	return e.ready.Read(into)
}
