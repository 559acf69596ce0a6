package main

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
)

// A deed is what the model does for a request. A request's id is a number and its deed, as in 17bash.
const (
	plain    = "plain"
	long     = "long"     // an answer that Telegram takes in three parts
	quiet    = "quiet"    // declines to notify
	doomed   = "doomed"   // the provider fails every time
	stubborn = "stubborn" // the model never ends its reply, so the run outlasts its resumes
	bash     = "bash"
	slowBash = "slowbash"
	writing  = "write"
	sending  = "send"
	allowed  = "allowed"
	rejected = "rejected"
	shortJob = "shortjob"
	longJob  = "longjob" // runs until the campaign calms down
	sound    = "sound"   // proposes a config that passes its readiness check
	broken   = "broken"  // and one that does not
)

const dimensions = 16

var (
	askPattern     = regexp.MustCompile(`\bask-(\d+[a-z]+)|\(work-(\d+[a-z]+)\)|scheduled job "job(\d+)", due \w+ [\d-]+ (\d\d):(\d\d)`)
	idPattern      = regexp.MustCompile(`\b(?:did|done|edition)-(\d+[a-z]+)`)
	editionPattern = regexp.MustCompile(`You are (edition-\w+)`)
)

func deedOf(id string) string { return strings.TrimLeft(id, "0123456789") }

func idIn(text string) string {
	if found := idPattern.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

// dice gives the same numbers for the same seed and subject, whatever else happens at the time.
func (p plan) dice(subject ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintln(hash, subject...)
	return rand.New(rand.NewPCG(p.Seed, hash.Sum64()))
}

// openRequests returns the ids that have come since the model's last answer.
func openRequests(messages []event.Message) (ids []string) {
	for _, message := range messages {
		if message.Role == event.Assistant && len(message.ToolCalls) == 0 {
			ids = nil
		}
		for line := range strings.Lines(message.Text) {
			found := askPattern.FindStringSubmatch(line)
			switch {
			case found == nil || message.Role != event.User || strings.HasPrefix(line, ">"): // Slack quotes a thread's earlier messages
			case found[1] != "":
				ids = append(ids, found[1])
			case found[2] != "":
				ids = append(ids, found[2]+check.Woken)
			default:
				ids = append(ids, "9"+found[3]+found[4]+found[5]+bash)
			}
		}
	}
	return ids
}

// answer is the model. It goes only by the history that it is sent, so a host that forgets a call gets it again.
func (c *campaign) answer(req fakemodel.Request) fakemodel.Reply {
	edition := ""
	if found := editionPattern.FindStringSubmatch(req.System); found != nil {
		edition = found[1]
	}
	switch {
	case req.Model == "extractor":
		return c.extract(req)
	case strings.Contains(req.Last().Text, "This is a readiness check"):
		return c.prove(edition)
	case strings.HasPrefix(req.System, "You summarize a conversation"):
		return fakemodel.Reply{Text: "Earlier requests were dealt with."}
	}
	ids, called := openRequests(req.Messages), c.noteResults(req.Messages)
	c.locked(func() { c.inForce[edition] = true })
	switch {
	case len(req.Tools) == 0:
		c.spring(inContinuation)
	case req.Last().Role == event.Tool:
		c.spring(afterTool)
	default:
		c.spring(atModel)
	}
	if reply, failed := c.modelFault(req, ids); failed {
		return reply
	}
	var words []string
	for _, id := range ids {
		if call, acts := callFor(id); acts && !called[id] {
			return fakemodel.Reply{ToolCalls: []event.ToolCall{call}}
		}
		switch words = append(words, "done-"+id); deedOf(id) {
		case quiet:
			return fakemodel.Reply{Text: "NOTHING_TO_REPORT"}
		case long:
			filler := strings.Repeat(" and.so.on.and.so.forth", 120) + "\n\n"
			words = append(words, filler+"more-"+id+filler+"last-"+id+filler+"End.")
		}
	}
	return fakemodel.Reply{Text: "Here: " + strings.Join(words, " ")}
}

func callFor(id string) (call event.ToolCall, acts bool) {
	type arguments = map[string]any
	mark := "echo did-" + id + " >> marks"
	with := func(name string, a arguments) (event.ToolCall, bool) { return fakemodel.Call(name, asJSON(a)), true }
	switch deedOf(id) {
	case bash:
		return with("Bash", arguments{"command": mark})
	case slowBash:
		return with("Bash", arguments{"command": mark + "; sleep 0.2"})
	case allowed, rejected:
		return with("Bash", arguments{"command": "printf 'did-" + id + `\n' >> marks`})
	case shortJob:
		return with("Bash", arguments{"command": mark + "; sleep 0.03", "background": true, "description": "work-" + id})
	case longJob:
		return with("Bash", arguments{"command": mark + "; until [ -e calm ]; do sleep 0.2; done", "background": true, "description": "work-" + id})
	case writing:
		return with("Write", arguments{"file_path": "written/did-" + id, "content": "x"})
	case sending:
		return with("TelegramSendMessage", arguments{"chat_id": fmt.Sprint(sendChat), "text": "did-" + id})
	case sound, broken:
		return with("ProposeAgentConfiguration", arguments{
			"rationale": "It was asked for.", "role": "You are edition-" + id + ".",
			"patch": []arguments{{"op": "replace", "path": "/agent/name", "value": "edition-" + id}},
		})
	}
	return call, false
}

// noteResults records what the history says of each call, and returns the requests that have had theirs.
func (c *campaign) noteResults(messages []event.Message) map[string]bool {
	called, requestOf := map[string]bool{}, map[string]string{}
	for _, message := range messages {
		for _, call := range message.ToolCalls {
			id := idIn(string(call.Arguments))
			if called[id] = true; deedOf(id) != sound && deedOf(id) != broken {
				requestOf[call.ID] = id
			}
		}
		if id := requestOf[message.CallID]; id != "" {
			c.locked(func() { c.results[id] = resultOf(id, message.Text) })
		}
	}
	return called
}

func resultOf(id, text string) check.Result {
	success := map[string]string{writing: "Created written/", sending: "Sent to", shortJob: "job_id", longJob: "job_id"}[deedOf(id)]
	switch {
	case strings.Contains(text, "outcome unknown"):
		return check.Unknown
	case strings.Contains(text, "Not run"), strings.Contains(text, "was not changed"), strings.Contains(text, "was not sent"):
		return check.Refused
	case success == "" && strings.Contains(text, "no output"), success != "" && strings.Contains(text, success):
		return check.Done
	}
	return check.Result(text)
}

func (c *campaign) modelFault(req fakemodel.Request, ids []string) (fakemodel.Reply, bool) {
	has := func(deed string) bool {
		return slices.ContainsFunc(ids, func(id string) bool { return deedOf(id) == deed })
	}
	serverError := fakemodel.Reply{Status: 500, Error: "no capacity for " + req.Header.Get("Authorization")}
	switch {
	case has(doomed):
		c.count("provider: 5xx")
		return serverError, true
	case c.calm.Load():
		return fakemodel.Reply{}, false
	case has(stubborn):
		return fakemodel.Reply{Text: "Well", Hang: true}, true
	}
	switch c.roll("model", 50) {
	case 0:
		c.count("provider: 5xx")
		return serverError, true
	case 1:
		c.count("provider: 429")
		return fakemodel.Reply{Status: 429}, true
	case 2:
		c.count("provider: cut stream")
		return fakemodel.Reply{Text: "done-0cut", CutOff: true}, true
	case 3:
		c.count("provider: hang")
		<-req.Ctx.Done()
		return fakemodel.Reply{Hang: true}, true
	}
	return fakemodel.Reply{}, false
}

func (c *campaign) prove(edition string) fakemodel.Reply {
	if c.spring(onTrial) || strings.HasSuffix(edition, broken) {
		return fakemodel.Reply{Status: 400, Error: "this edition does not work"}
	}
	c.locked(func() { c.proven[edition] = true })
	return fakemodel.Reply{Text: "ready"}
}

func (c *campaign) extract(req fakemodel.Request) fakemodel.Reply {
	c.spring(inCapture)
	if !c.calm.Load() && c.roll("extractor", 100) == 0 {
		return fakemodel.Reply{Status: 400, Error: "not now"}
	}
	if strings.Contains(req.System, `"decisions"`) {
		return fakemodel.Reply{Text: `{"decisions":[{"fact":1,"action":"ADD"}]}`}
	}
	// Few turns hold a fact, as in life: a capture takes time in proportion to the day's entries.
	if id := idIn(req.Last().Text); deedOf(id) == bash {
		return fakemodel.Reply{Text: fmt.Sprintf(`{"facts":[{"text":"Parcel %s, p%d."}]}`, id, c.count("extractions"))}
	}
	return fakemodel.Reply{Text: `{"facts":[]}`}
}

// embed is Ollama's embedding route.
func (c *campaign) embed(w http.ResponseWriter, r *http.Request) {
	var asked struct{ Input []string }
	if json.NewDecoder(r.Body).Decode(&asked) != nil || c.spring(inEmbedding) {
		panic(http.ErrAbortHandler)
	}
	vectors := make([][dimensions]float64, len(asked.Input))
	for i, text := range asked.Input {
		dice := c.dice(text)
		for k := range dimensions {
			vectors[i][k] = dice.NormFloat64()
		}
	}
	fmt.Fprintf(w, `{"embeddings":%s}`, asJSON(vectors))
}
