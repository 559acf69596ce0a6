package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/tool"
)

func TestCall(t *testing.T) {
	eachTransport(t, Options{}, func(t *testing.T, p *Pool, j journal) {
		same(t, say(t, p, "echo", object{"text": "héllo <b>\n"}), "héllo <b>\n")
		same(t, len(say(t, p, "echo", object{"text": "x", "count": 1 << 20})), 1<<20)
		echo := find(t, p, "echo")
		same(t, []any{echo.Spec().Effect, find(t, p, "pid").Spec().Effect, echo.Aliases()}, []any{tool.Read, tool.Execute, []string{"mcp__s", "mcp__s__echo"}})
		same(t, p.Statuses(), []Status{{Name: "s", State: Connected, Tools: len(names(p))}})

		same(t, failureOf(t, p, "give", object{"text": "no such row"}), "MCP server s answered with an error: no such row")
		same(t, j.count("give"), 1)
		_, err := echo.Run(t.Context(), tool.Call{Arguments: json.RawMessage(`[1]`)})
		contains(t, fmt.Sprint(err), "JSON object")

		var calls sync.WaitGroup
		for i := range 20 {
			calls.Go(func() {
				result, err := echo.Run(t.Context(), callWith(object{"text": fmt.Sprint(i)}))
				same(t, []any{result.Text, fmt.Sprint(err)}, []any{fmt.Sprint(i), "<nil>"})
			})
		}
		calls.Wait()
	})
}

func TestOversizedResultIsRefused(t *testing.T) {
	p := ready(t, Options{}, object{"s": child(t, "plain", nil)})
	contains(t, failureOf(t, p, "echo", object{"text": "x", "count": maxMessage}), "over the limit of 16 MiB")
	same(t, say(t, p, "echo", object{"text": "back"}), "back")
}

func TestResults(t *testing.T) {
	png := []byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89")
	text := object{"type": "text", "text": "words"}
	image := object{"type": "image", "mimeType": "image/jpeg", "data": png}
	resource := func(key string, value any) object {
		return object{"type": "resource", "resource": object{"uri": "x://r", key: value}}
	}
	content := func(blocks ...object) object { return object{"content": blocks} }
	p := ready(t, Options{}, object{"s": child(t, "plain", nil)})
	for _, c := range []struct {
		result object
		text   string
		images int
	}{
		{content(text, image, text), "words\nwords", 1},
		{content(slices.Repeat([]object{image}, 11)...), "[Image left out: a result holds at most 10]", 10},
		{content(object{"type": "image", "mimeType": "image/png", "data": []byte("<svg/>")}), "[Image left out: not a PNG, JPEG, GIF or WebP image]", 0},
		{content(object{"type": "audio", "mimeType": "audio/wav", "data": []byte("RIFF")}), "[Audio left out: audio/wav, 4 bytes]", 0},
		{content(object{"type": "resource_link", "uri": "x://l", "name": "n", "description": "d"}), "[Resource link: n <x://l>] d", 0},
		{content(resource("text", "inside")), "[Resource x://r]\ninside", 0},
		{content(resource("blob", []byte("inside"))), "[Resource x://r]\ninside", 0},
		{content(resource("blob", png)), "[Resource x://r]", 1},
		{content(resource("blob", []byte{0, 1})), "[Resource x://r]\n[Binary content left out: unknown type, 2 bytes]", 0},
		{object{"structuredContent": object{"a": "<1>"}}, `{"a":"<1>"}`, 0},
		{object{"content": []object{text}, "structuredContent": object{"a": 1}, "isError": true}, "words\n{\"a\":1}", 0},
		{object{}, "(no output)", 0},
	} {
		got := mustRun(t, p, "give", callWith(object{"result": c.result}))
		same(t, []any{got.Text, len(got.Images), got.IsError}, []any{c.text, c.images, c.result["isError"] == true})
		for _, image := range got.Images {
			same(t, image.MediaType, "image/png")
		}
	}
}

func TestProgressResetsTheIdleTimeout(t *testing.T) {
	t.Parallel()
	eachTransport(t, Options{CallTimeout: 2 * time.Second}, func(t *testing.T, p *Pool, _ journal) {
		var notes []string
		call := callWith(object{"count": 50})
		call.Progress = func(note string) { notes = append(notes, note) }
		same(t, mustRun(t, p, "work", call).Text, "done")
		same(t, notes[:2], []string{"working (1/50)", "working (2/50)"})
	})
}

func TestSilenceTimesOut(t *testing.T) {
	t.Parallel()
	eachTransport(t, Options{CallTimeout: time.Second}, func(t *testing.T, p *Pool, j journal) {
		contains(t, failureOf(t, p, "hang", nil), "may or may not have run", "tools.mcpCallTimeoutMs")
		eventually(t, "the server is told", func() bool { return j.count("cancelled") == 1 })
		same(t, j.count("hang"), 1)
	})
}

func TestProgressDoesNotExtendTheTotal(t *testing.T) {
	p := ready(t, Options{MaxCallTime: 300 * time.Millisecond}, object{"s": child(t, "plain", nil)})
	contains(t, failureOf(t, p, "work", object{"count": 1e6}), "tools.mcpCallMaxTotalTimeoutMs")
}

func TestCancelReachesTheServer(t *testing.T) {
	eachTransport(t, Options{}, func(t *testing.T, p *Pool, j journal) {
		cancel, done := inBackground(t, p, "hang", callWith(nil))
		eventually(t, "the call arrives", func() bool { return j.count("hang") == 1 })
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancellation", err)
		}
		eventually(t, "the server is told", func() bool { return j.count("cancelled") == 1 })
		same(t, say(t, p, "echo", object{"text": "still here"}), "still here")
	})
}

func TestCloseStopsCalls(t *testing.T) {
	p := ready(t, Options{}, object{"s": child(t, "plain", nil)})
	started := make(chan struct{}, 1)
	call := callWith(object{"count": 1e6})
	call.Progress = func(string) { signal(started) }
	_, done := inBackground(t, p, "work", call)
	<-started
	p.Close()
	contains(t, fmt.Sprint(<-done), "may or may not have run", "stopping or reloading")
	contains(t, failureOf(t, p, "echo", nil), "did not run", "stopping or reloading")
}

func TestListChanges(t *testing.T) {
	eachTransport(t, Options{}, func(t *testing.T, p *Pool, _ journal) {
		_, before := p.Tools()
		say(t, p, "grow", object{"text": "fresh"})
		eventually(t, "the list follows", func() bool { return slices.Contains(names(p), "fresh") && !slices.Contains(names(p), "cwd") })
		if _, after := p.Tools(); after == before {
			t.Error("the version did not change")
		}
		same(t, say(t, p, "fresh", nil), "grown")
	})
}
