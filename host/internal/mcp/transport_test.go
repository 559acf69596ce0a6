package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
)

const largeID = "1234567890123456789"

// respondRaw answers one request frame as a server without an SDK would. scenario selects its defect.
func respondRaw(scenario string, frame []byte, send func(frame string) error) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments json.RawMessage }
	}
	if json.Unmarshal(frame, &request) != nil || request.ID == nil || request.Method == "" {
		return
	}
	reply := func(result string) {
		_ = send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result))
	}
	switch request.Method + " " + scenario {
	case "tools/list endless-pages":
		reply(fmt.Sprintf(`{"tools":[],"nextCursor":"page %s"}`, request.ID))
	case "tools/list repeated-page":
		reply(`{"tools":[{"name":"probe","inputSchema":{}}],"nextCursor":"next"}`)
	case "tools/call nan":
		reply(`{"content":[],"structuredContent":{"mean":NaN}}`)
	case "tools/call nan-before-id":
		_ = send(fmt.Sprintf(`{"result":{"structuredContent":{"mean":NaN}},"jsonrpc":"2.0","id":%s}`, request.ID))
	case "tools/call oversized":
		_ = send(strings.Repeat("a", maxMessage+1<<20))
	case "tools/call flood":
		index := 0
		for send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"p%d","method":"ping"}`, index)) == nil {
			index++
		}
	default:
		reply(map[string]string{
			"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"},"instructions":"Call probe first. ` + strings.Repeat("é", 5000) + `"}`,
			"tools/list": `{"tools":[{"name":"probe","inputSchema":{"type":"object","properties":{"id":{"enum":[` + largeID + `]}}}}]}`,
			"tools/call": `{"content":[{"type":"text","text":"Found."}],"structuredContent":` + string(request.Params.Arguments) + `}`,
		}[request.Method])
	}
}

func serveRawStdio(scenario string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		respondRaw(scenario, lines.Bytes(), func(frame string) error {
			_, err := fmt.Println(frame)
			return err
		})
	}
}

// newRawHandler serves streamable HTTP. It never completes the POST of a response, as a server that does not read would.
func newRawHandler(scenario string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		frame, _ := io.ReadAll(r.Body)
		switch header := jsonrpc.ScanHeader(frame); {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case header.HasOutcome:
			<-r.Context().Done()
		case header.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			respondRaw(scenario, frame, func(frame string) error {
				_, err := fmt.Fprintf(w, "data: %s\n\n", frame)
				return err
			})
		}
	}
}

func runWithRawServer(t *testing.T, scenario string, test func(*testing.T, *Pool)) {
	t.Run(scenario+"/stdio", func(t *testing.T) {
		test(t, ready(t, Options{}, object{"s": child(t, "raw", object{"SCENARIO": scenario})}))
	})
	t.Run(scenario+"/http", func(t *testing.T) {
		test(t, ready(t, Options{}, object{"s": object{"type": "http", "url": listen(t, newRawHandler(scenario)).URL}}))
	})
}

func TestLargeIntegersAndInstructionsArePreserved(t *testing.T) {
	runWithRawServer(t, "correct", func(t *testing.T, p *Pool) {
		probe := find(t, p, "probe")
		contains(t, string(probe.Spec().Schema), largeID)
		result, raw, err := probe.RunWhole(t.Context(), callWith(object{"id": json.Number(largeID)}))
		same(t, []any{result.Text, err}, []any{"Found.\n{\"id\":" + largeID + "}", nil})
		contains(t, string(raw), largeID)
		contains(t, probe.Instructions(), "Call probe first.", "é…")
		same(t, len(probe.Instructions()) <= maxInstructionBytes, true)
	})
	value, err := field{kind: "integer"}.convert([]string{largeID})
	same(t, []any{value, err}, []any{json.Number(largeID), nil})
}

func TestDefectiveResponseFailsTheCallWithItsCause(t *testing.T) {
	for scenario, cause := range map[string]string{"nan": "'N'", "nan-before-id": "'N'", "oversized": " 16", "flood": errRequestFlood.Error()} {
		runWithRawServer(t, scenario, func(t *testing.T, p *Pool) {
			contains(t, failureOf(t, p, "probe", nil), "may or may not have run", cause)
		})
	}
}

func TestEndlessListingFails(t *testing.T) {
	for _, scenario := range []string{"endless-pages", "repeated-page"} {
		runWithRawServer(t, scenario, func(t *testing.T, p *Pool) {
			contains(t, p.Statuses()[0].Cause, "tools/list does not end")
		})
	}
}

func TestRepeatedListChangesAreRateLimited(t *testing.T) {
	var listingCount atomic.Int64
	handler := newRawHandler("correct")
	server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		frame, _ := io.ReadAll(r.Body)
		if strings.Contains(string(frame), "tools/list") {
			listingCount.Add(1)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n")
		}
		r.Body = io.NopCloser(strings.NewReader(string(frame)))
		handler(w, r)
	}))
	p := ready(t, Options{}, object{"s": object{"type": "http", "url": server.URL}})
	eventually(t, "the burst is used up", func() bool { return listingCount.Load() > relistBurst })
	const callCount = 100 // Without the limit, about one listing accompanies each call.
	for range callCount {
		say(t, p, "probe", object{})
	}
	if count := listingCount.Load(); count > relistBurst+callCount/5 {
		t.Errorf("the tools were listed %d times", count)
	}
}

func TestStructuredContentIsNotDuplicated(t *testing.T) {
	longText := strings.Repeat("line\n", 100)
	p := ready(t, Options{}, object{"s": child(t, "plain", nil)})
	for _, c := range []struct {
		texts      []string
		structured object
		expected   string
	}{
		{[]string{"2 found."}, object{"names": []string{"a", "b"}}, `{"names":["a","b"]}`},
		{[]string{"Done.", `{ "b": 2, "a": 1 }`}, object{"a": 1, "b": 2}, ""},
		{[]string{`{"a": 1}`}, object{"a": 1, "b": 2}, `{"a":1,"b":2}`},
		{[]string{"hello"}, object{"result": "hello"}, ""},
		{[]string{"x", `{"a": 1}`}, object{"result": []any{"x", object{"a": 1}}}, ""},
		{[]string{longText}, object{"body": longText, "size": 500}, `{"body":"` + elisionMarker + `","size":500}`},
	} {
		var blocks []object
		for _, text := range c.texts {
			blocks = append(blocks, object{"type": "text", "text": text})
		}
		text := say(t, p, "give", object{"result": object{"content": blocks, "structuredContent": c.structured}})
		same(t, strings.TrimSpace(strings.TrimPrefix(text, strings.Join(c.texts, "\n"))), c.expected)
	}
}
