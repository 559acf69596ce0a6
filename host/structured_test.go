package host_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
)

const totalSchema = `{"type":"object","properties":{"total":{"type":"number"}},"required":["total"]}`

func shaped(schema string) event.Request {
	req := request("c", "add it up")
	req.Schema = json.RawMessage(schema)
	return req
}

func TestAnAnswerIsCorrectedUntilItFits(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "It is 12."}, fakemodel.Reply{Text: `{"total": "12"}`}, fakemodel.Reply{Text: "Sorry:\n```json\n{\"total\": 12}\n```"}), "")
	expectAnswer(t, a.wait(a.submit(shaped(totalSchema))), `{"total":12}`)
	sent := a.model.Requests()
	expectText(t, sent[0].Last().Text, totalSchema)
	expectText(t, sent[1].Last().Text, "not one JSON value", totalSchema)
	expectText(t, sent[2].Last().Text, "at /properties/total", `want "number"`)

	// The schema is that run's alone.
	if run := a.ask("c", "thanks"); !strings.HasPrefix(run.Text, "Sorry") || a.lastRequest().System != sent[0].System {
		t.Errorf("the next answer is %q", run.Text)
	}
}

func TestCorrectionsAreCountedAcrossARestart(t *testing.T) {
	wrong := fakemodel.Reply{Text: `{}`}
	a := newAgent(t, fakemodel.Replies(wrong, fakemodel.Reply{Hang: true}, wrong), "")
	id := a.submit(shaped(totalSchema))
	eventually(t, func() bool { return len(a.model.Requests()) == 2 })
	a.restart()
	expectFailure(t, a.wait(id), event.SchemaMismatch, "after 2 corrections", "total")
	if replies := factsOf[event.ModelReplied](a, id); len(replies) != 3 {
		t.Errorf("the ledger has %d replies", len(replies))
	}
}

func TestAnAnswerThatFitSurvivesARestartInItsStopHook(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "```\n{\"total\": 1}\n```"}), `"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo x > stopping; sleep 600"}]}]}`)
	id := a.submit(shaped(totalSchema))
	eventually(t, func() bool { return a.read("stopping") != "" })
	a.restart()
	if expectAnswer(t, a.wait(id), `{"total":1}`); len(a.model.Requests()) != 1 {
		t.Errorf("the model was called %d times", len(a.model.Requests()))
	}
}

func TestNothingIsMixedIntoAShapedAnswer(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "yesterday"}, calling("Held", "{}"), fakemodel.Reply{Text: `{"total":1}`}),
		`"runtime": {"session": {"rollover": "daily", "rolloverNotice": true}}`, held)
	a.ask("c", "hello")
	a.ahead.Store(int64(25 * time.Hour))
	id := a.submit(shaped(totalSchema))
	receive(t, held.started)
	aside := request("c", "by the way")
	aside.Steer = true
	asideID := a.submit(aside)
	close(held.release)
	if expectAnswer(t, a.wait(id), `{"total":1}`); a.wait(asideID).SteeredInto != "" {
		t.Error("a message was steered into a run that cannot answer it")
	}
}

func TestABadSchemaIsRefusedBeforeAnyModelCall(t *testing.T) {
	a := newAgent(t, echo, "")
	// The $ref has its own server, because the health probe also connects to the model's.
	schemaServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the $ref was fetched") }))
	defer schemaServer.Close()
	_, err := a.Submit(a.ctx, shaped(fmt.Sprintf(`{"$ref": %q}`, schemaServer.URL+"/schema.json")))
	if expectText(t, fmt.Sprint(err), "cannot leave the schema"); !errors.Is(err, channel.ErrInvalid) || len(a.model.Requests()) > 0 {
		t.Errorf("%v, after %d model requests", err, len(a.model.Requests()))
	}
	expectAnswer(t, a.wait(a.submit(shaped("null"))), "echo add it up")
}
