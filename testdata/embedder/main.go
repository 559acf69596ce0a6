// Embedder is a program in another module that runs an agent. Its model is a server that speaks Chat Completions.
//
//	embedder BASE_URL MODEL
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/team"
	"github.com/mono-agent/mono-agent/host/tool"
)

type order struct {
	ID int `json:"id" jsonschema:"The order's number"`
}

type outcome struct {
	Status string `json:"status" enum:"refunded,refused"`
}

func main() {
	host.InitProcess()
	if len(os.Args) != 3 {
		log.Fatal("usage: embedder BASE_URL MODEL")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, baseURL, model string) error {
	refund := tool.New("refund", "Refunds an order.", tool.Send, func(_ context.Context, in order) (string, error) {
		fmt.Println("refunding", in.ID)
		return "Refunded.", nil
	})
	agent, err := host.New(ctx, host.Definition{
		Instructions: "You work at a shop's help desk.",
		Model:        "server:" + model,
		Settings:     fmt.Sprintf(`{"providers": {"server": {"type": "openai_compat", "baseUrl": %q}}}`, baseURL),
		Tools:        []tool.Tool{refund},
		Ask:          []string{"refund"},
	})
	if err != nil {
		return err
	}
	defer agent.Close()

	desk := agent.Conversation("")
	desk.Approve = func(_ context.Context, asked event.ApprovalAsked) (event.Choice, string) {
		fmt.Println("approving", asked.Call.Name)
		return event.AllowOnce, ""
	}
	result, err := host.AskFor[outcome](ctx, desk, "Refund order 7.")
	if err != nil {
		return err
	}
	fmt.Println("status", result.Status)

	turns, err := team.Team{Members: []team.Member{
		{Name: "desk", Agent: desk},
		{Name: "editor", Description: "cuts every needless word", Agent: agent.Conversation("")},
	}}.Sequential(ctx, "Write to the customer.")
	for _, turn := range turns {
		fmt.Println(turn.Member+":", turn.Text)
	}
	return err
}
