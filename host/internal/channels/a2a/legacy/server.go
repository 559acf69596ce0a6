package legacy

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/sse"
)

// JSONRPC lets a 1.0 handler also answer the methods of 0.3. The request's body has to be bounded already.
func JSONRPC(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := takeBody(r)
		if method := counterpart(methods[:], 0, call["method"]); method != "" {
			call["method"] = method
			walk(call["params"], params, upgrade)
			r.Body = io.NopCloser(bytes.NewReader(encode(call)))
			r.Header.Set(versionHeader, Version)
			w = &translator{ResponseWriter: w, edit: downgradeResponse}
		}
		next.ServeHTTP(w, r)
	})
}

// REST lets a 1.0 handler also answer the paths of 0.3, which start with /v1.
func REST(next http.Handler) http.Handler {
	translated := http.StripPrefix("/v1", next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/v1/") {
			next.ServeHTTP(w, r)
			return
		}
		if body := takeBody(r); body != nil {
			move(body, "message", body, "request")
			walk(body, params, upgradeREST)
			r.Body = io.NopCloser(bytes.NewReader(encode(body)))
		}
		r.Header.Set(versionHeader, Version)
		translated.ServeHTTP(&translator{ResponseWriter: w, edit: new(restResponse).downgrade}, r)
	})
}

// takeBody decodes a request's body, and leaves it to be read again.
func takeBody(r *http.Request) object {
	data, _ := io.ReadAll(r.Body) // The next handler refuses a body that is cut short.
	r.Body = io.NopCloser(bytes.NewReader(data))
	return decode(data)
}

func downgradeResponse(response object) (_ object, eventName string) {
	if failure, ok := response["error"].(object); ok {
		delete(failure, "data") // a list in 1.0, where 0.3 clients expect an object
	}
	if result, ok := response["result"].(object); ok {
		payload, kind := unwrap(result)
		walk(payload, kind, downgrade)
		response["result"] = payload
	}
	return response, ""
}

// restResponse holds the text of the artifact that a response streams.
type restResponse struct{ text []byte }

func (r *restResponse) downgrade(response object) (_ object, eventName string) {
	if failure, ok := response["error"].(object); ok {
		return object{"code": codeOf(failure), "message": failure["message"]}, "error"
	}
	payload, kind := unwrap(response)
	walk(payload, kind, downgradeREST)
	if update, ok := payload.(object); ok && kind == artifactUpdate {
		r.endWhole(update)
	}
	return response, ""
}

// endWhole puts all of the text in an artifact's last update, because @a2a-js/sdk loses "append" in this binding.
func (r *restResponse) endWhole(update object) {
	if update["append"] != true {
		r.text = nil
	}
	walk(update, artifactUpdate, func(kind string, o object) {
		if piece, ok := o["text"].(string); ok && kind == part {
			if r.text = append(r.text, piece...); update["lastChunk"] == true {
				o["text"] = string(r.text)
				delete(update, "append")
			}
		}
	})
}

// codeOf returns the JSON-RPC code by which 0.3 names an error in either binding.
func codeOf(failure object) int {
	details, _ := failure["details"].([]any)
	for _, detail := range details {
		info, _ := detail.(object)
		switch info["reason"] {
		case "PARSE_ERROR":
			return -32700
		case "INVALID_REQUEST":
			return -32600
		case "INVALID_PARAMS":
			return -32602
		case "TASK_NOT_FOUND":
			return -32001
		case "TASK_NOT_CANCELABLE":
			return -32002
		case "PUSH_NOTIFICATION_NOT_SUPPORTED":
			return -32003
		case "UNSUPPORTED_OPERATION":
			return -32004
		case "CONTENT_TYPE_NOT_SUPPORTED":
			return -32005
		}
	}
	return -32603
}

// translator edits a response as it is written. The library puts each JSON document on one line, alone or after "data: ".
type translator struct {
	http.ResponseWriter
	edit    func(object) (_ object, eventName string)
	pending []byte
}

func (t *translator) Write(data []byte) (int, error) {
	t.pending = append(t.pending, data...)
	for {
		line, rest, whole := bytes.Cut(t.pending, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		t.pending = rest
		if _, err := io.WriteString(t.ResponseWriter, t.translate(line)+"\n"); err != nil {
			return 0, err
		}
	}
}

func (t *translator) translate(line []byte) string {
	data, streamed := bytes.CutPrefix(line, []byte("data: "))
	document := decode(data)
	if document == nil {
		return string(line)
	}
	document, eventName := t.edit(document)
	if !streamed {
		return string(encode(document))
	}
	// Write and the library's next line supply the two newlines.
	return strings.TrimSuffix(sse.FormatEvent(eventName, string(encode(document))), "\n\n")
}

func (t *translator) Flush() {
	_ = http.NewResponseController(t.ResponseWriter).Flush() // The next write reports a closed connection.
}
