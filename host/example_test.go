package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

// modelFunc is a model of the program's own. The examples use such scripts, so that they run anywhere.
type modelFunc func(model.Request) event.Message

func (f modelFunc) Generate(_ context.Context, req model.Request, _ func(event.Delta)) (model.Reply, error) {
	return model.Reply{Message: f(req)}, nil
}

// saying is a model with one answer.
func saying(text string) map[string]model.Model {
	return map[string]model.Model{"mine:script": modelFunc(func(model.Request) event.Message { return event.Message{Text: text} })}
}

// callingOnce is a model that makes one call, and answers with its result.
func callingOnce(name, arguments string) map[string]model.Model {
	return map[string]model.Model{"mine:script": modelFunc(func(req model.Request) event.Message {
		if last := req.Messages[len(req.Messages)-1]; last.Role == event.Tool {
			return event.Message{Text: last.Text}
		}
		return event.Message{ToolCalls: []event.ToolCall{{Name: name, Arguments: json.RawMessage(arguments)}}}
	})}
}

// counting is a model that says how many messages it was sent.
func counting() map[string]model.Model {
	return map[string]model.Model{"mine:script": modelFunc(func(req model.Request) event.Message {
		return event.Message{Text: fmt.Sprintf("messages: %d", len(req.Messages))}
	})}
}

func Example() {
	type place struct {
		City string `json:"city" jsonschema:"The city's English name"`
	}
	weather := tool.New("weather", "Gives today's weather.", tool.Read, func(_ context.Context, in place) (string, error) {
		return "Rain in " + in.City, nil
	})

	ctx := context.Background()
	agent, err := host.New(ctx, host.Definition{
		Instructions: "You report the weather.",
		Model:        "mine:script", // or "ollama:qwen3:8b", with no Models
		Models:       callingOnce("weather", `{"city": "Bergen"}`),
		Tools:        []tool.Tool{weather},
		Allow:        []string{"weather"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	fmt.Println(agent.Query(ctx, "Do I need an umbrella in Bergen?"))
	// Output: Rain in Bergen <nil>
}

func ExampleOpen() {
	dir, _ := os.MkdirTemp("", "agent")
	defer os.RemoveAll(dir)
	settings := `{"runtime": {"model": "demo:tour"}, "traceability": {"globalDiscovery": false}}`
	_ = os.WriteFile(filepath.Join(dir, "mono-agent.config.json"), []byte(settings), 0o600)

	ctx := context.Background()
	agent, err := host.Open(ctx, dir)
	if err != nil {
		log.Panic(err)
	}
	defer agent.Close()

	info, _ := agent.Client().Info(ctx)
	fmt.Println(info.Model, info.Channels["webhook"].State)
	// Output: demo:tour disabled
}

func ExampleAskFor() {
	ctx := context.Background()
	agent, err := host.New(ctx, host.Definition{Model: "mine:script", Models: saying(`{"mood": "bad", "topics": ["delivery"]}`)})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	type review struct {
		Mood   string   `json:"mood" enum:"good,mixed,bad"`
		Topics []string `json:"topics"`
	}
	found, err := host.AskFor[review](ctx, agent.Conversation(""), "Classify: It came three weeks late.")
	fmt.Printf("%+v %v\n", found, err)
	// Output: {Mood:bad Topics:[delivery]} <nil>
}

func ExampleConversation_Stream() {
	ctx := context.Background()
	agent, err := host.New(ctx, host.Definition{
		Model: "mine:script", Models: callingOnce("Bash", `{"command": "rm -r build"}`),
		Ask: []string{"Bash"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	chat := agent.Conversation("")
	chat.Approve = func(_ context.Context, asked event.ApprovalAsked) (event.Choice, string) {
		fmt.Println("asked:", asked.Call.Name, string(asked.Call.Arguments))
		return event.Reject, "keep the build"
	}
	for one, err := range chat.Stream(ctx, event.Request{Text: "Tidy up."}) {
		if err != nil {
			fmt.Println(err)
		}
		switch fact := one.Fact.(type) {
		case event.ToolFinished:
			fmt.Println(fact.Name, fact.Outcome)
		case event.Delta:
			fmt.Print(fact.Text)
		}
	}
	// Output:
	// asked: Bash {"command": "rm -r build"}
	// Bash refused
	// Not run: the user rejected it, and said: keep the build.
}

func ExampleConversation_Resume() {
	dir, _ := os.MkdirTemp("", "agent")
	defer os.RemoveAll(dir)
	ctx, definition := context.Background(), host.Definition{Dir: dir, Model: "mine:script", Models: counting()}

	first, err := host.New(ctx, definition)
	if err != nil {
		log.Panic(err)
	}
	_, _ = first.Conversation("trip").Ask(ctx, "Plan Saturday.")
	first.Close()

	second, err := host.New(ctx, definition)
	if err != nil {
		log.Panic(err)
	}
	defer second.Close()
	trip := second.Conversation("trip")
	last, _ := trip.Resume(ctx)
	fmt.Println(last.Preview, last.Status)
	fmt.Println(trip.Ask(ctx, "And Sunday?"))
	// Output:
	// Plan Saturday. succeeded
	// messages: 3 <nil>
}

func ExampleConversation_Fork() {
	ctx := context.Background()
	agent, err := host.New(ctx, host.Definition{Model: "mine:script", Models: counting()})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	byTrain := agent.Conversation("")
	_, _ = byTrain.Ask(ctx, "Plan a trip to Oslo.")
	byCar, _ := byTrain.Fork()
	fmt.Println(byTrain.Ask(ctx, "We take the train."))
	fmt.Println(byCar.Ask(ctx, "We drive."))
	// Output:
	// messages: 3 <nil>
	// messages: 3 <nil>
}

// pager is a channel of the program's own. It is a channel.Sender too, so answers reach it through the outbox.
type pager struct {
	agent channel.Agent
	pages chan string
}

func (p *pager) Name() string                                 { return "pager" }
func (p *pager) Start(_ context.Context, agent channel.Agent) { p.agent = agent }
func (p *pager) Stop(context.Context) error                   { return nil }
func (p *pager) Status() channel.Status                       { return channel.Status{State: channel.Running} }
func (p *pager) Split(text string) []string                   { return strings.Split(text, "\n") }

func (p *pager) Send(_ context.Context, part channel.Part) error {
	p.pages <- part.ConversationID + " < " + part.Text
	return nil
}

// receive returns once the message is durable. The same message id is answered only once.
func (p *pager) receive(ctx context.Context, from, messageID, text string) error {
	_, err := p.agent.Submit(ctx, event.Request{
		Channel: p.Name(), ConversationID: "pager:" + from, DedupeKey: messageID, Text: text,
		DeliverTo: &event.Destination{Channel: p.Name(), ConversationID: "pager:" + from},
	})
	return err
}

func Example_channel() {
	ctx, device := context.Background(), &pager{pages: make(chan string, 1)}
	agent, err := host.New(ctx, host.Definition{Model: "mine:script", Models: saying("All is well."), Channels: []channel.Channel{device}})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	if err := device.receive(ctx, "42", "message-1", "Status?"); err == nil {
		fmt.Println(<-device.pages)
	}
	// Output: pager:42 < All is well.
}
