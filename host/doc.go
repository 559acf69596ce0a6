// Package host runs an agent in this process: it constructs and connects the ledger, the models, the tools and the channels.
//
// [New] starts an agent that is defined in code, and [Open] that of a directory:
//
//	agent, err := host.New(ctx, host.Definition{Model: "ollama:qwen3:8b"})
//	if err != nil {
//		return err
//	}
//	defer agent.Close()
//	answer, err := agent.Query(ctx, "Why is the sky blue?")
//
// A [Conversation] keeps a history, streams events, takes approvals, and can be resumed and forked.
// [AskFor] gives a typed answer, and [tool.New] makes a tool of a function. A program brings its own models and channels
// by implementing [model.Model] and [channel.Channel]. Package [github.com/mono-agent/mono-agent/host/team] has agents work together.
//
// Every run is in the directory's ledger, where `mono-agent runs` and replay read it. The ledger is SQLite, so a build needs cgo.
package host
