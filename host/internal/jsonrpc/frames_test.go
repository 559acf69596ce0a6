package jsonrpc_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
)

func TestALongLineIsSkippedAndTheRestIsRead(t *testing.T) {
	const limit = 5000
	full := strings.Repeat("a", limit)
	reader := jsonrpc.NewReader(strings.NewReader("\uFEFFone\r\n\n \n"+full+"\r\n"+full+"b\ntwo\n"+strings.Repeat(full, 9)+"\nlast"), limit)
	var got []string
	for {
		frame, err := reader.Next()
		if _, long := errors.AsType[*jsonrpc.TooLongError](err); long {
			frame = []byte("skipped")
		} else if err != nil {
			break
		}
		got = append(got, strings.Replace(string(frame), full, "full", 1))
	}
	if want := []string{"one", "full", "skipped", "two", "skipped", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyJSONRPCMessagesPass(t *testing.T) {
	const good = `{"jsonrpc":"2.0","id":1,"method":"a"}` + "\n" + `{"jsonrpc":"2.0","method":"b"}` + "\n" + `{"jsonrpc":"2.0","id":"x","result":null}` + "\n"
	long := strings.Repeat("a", 200)
	for frame, want := range map[string]string{
		`hello`: `-32700 null`,
		`{"jsonrpc":"2.0","id":7,"method":"a","params":{`:               `-32700 7`,
		`[{"jsonrpc":"2.0","id":1,"method":"a"}]`:                       `-32600 null`,
		`{"id":"q","method":"a"}`:                                       `-32600 "q"`,
		`{"jsonrpc":"2.0","id":3,"method":4}`:                           `-32600 3`,
		`{"jsonrpc":"2.0","id":{},"method":"a"}`:                        `-32600 null`,
		`{"jsonrpc":"2.0","id":3}`:                                      `-32600 null`,
		`{"jsonrpc":"2.0","id":8,"method":"a","params":"` + long + `"}`: `-32600 8`,
		`{"jsonrpc":"2.0","id":8,"result":"` + long + `"}`:              `-32600 null`,
	} {
		var responses []string
		passed, err := readAll(jsonrpc.NewDecoder(strings.NewReader(frame+"\n"+good), 100, func(id json.RawMessage, cause *jsonrpc.Error) {
			responses = append(responses, string(jsonrpc.EncodeError(id, cause)))
		}))
		code, id, _ := strings.Cut(want, " ")
		if err != nil || string(passed) != good || len(responses) != 1 || !strings.Contains(responses[0], `"code":`+code) || !strings.Contains(responses[0], `"id":`+id) {
			t.Errorf("%s: passed %q (%v) and answered %q, want %s", frame, passed, err, responses, want)
		}
	}
}

// readAll returns the messages, a line each.
func readAll(messages jsonrpc.Decoder) (all []byte, _ error) {
	for {
		message, err := messages.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
		all = append(append(all, message.Frame...), '\n')
	}
}
