package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"
	a2alog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a"
	"github.com/mono-agent/mono-agent/host/tool"
)

// ToolName is the name of the tool.
const ToolName = "AskAgent"

const (
	defaultTimeout  = 10 * time.Minute
	maxMessageBytes = 256 << 10
	maxHops         = 4
)

type question struct {
	Agent     string `json:"agent,omitempty" jsonschema:"Which agent, exactly as listed."`
	Message   string `json:"message" jsonschema:"The whole request. The agent sees nothing else of this conversation."`
	ContextID string `json:"contextId,omitempty" jsonschema:"From an earlier result, to continue that conversation."`
	TaskID    string `json:"taskId,omitempty" jsonschema:"Only from a result that asks for it."`
}

type asker struct {
	agents  []Agent
	timeout time.Duration
}

// Tools returns the tool that asks other agents, if the config names any.
func Tools(cfg *config.Config) []tool.Tool {
	entries := a2a.Entries(cfg)
	if len(entries) == 0 {
		return nil
	}
	a := asker{Agents(entries[0].A2A, cfg.Getenv), cmp.Or(time.Duration(entries[0].Consumer.TimeoutMs)*time.Millisecond, defaultTimeout)}
	if len(a.agents) == 0 {
		return nil
	}
	// As a send, a call is put to the policy, recorded before it starts, and not run again after a crash.
	return []tool.Tool{tool.New(ToolName, "Send a message to another agent, and wait for its answer. The agents are:"+a.list(), tool.Send, a.ask)}
}

func (a asker) list() string {
	var list strings.Builder
	for _, agent := range a.agents {
		list.WriteString("\n- " + agent.Name)
		if agent.IsDefault {
			list.WriteString(" (the default)")
		}
		if agent.Description != "" {
			list.WriteString(": " + agent.Description)
		}
	}
	return list.String()
}

func (a asker) ask(ctx context.Context, asked question) (tool.Result, error) {
	call := tool.CallOf(ctx)
	chosen := slices.IndexFunc(a.agents, func(agent Agent) bool {
		return strings.TrimSuffix(agent.Name, "/") == strings.TrimSuffix(asked.Agent, "/") || (asked.Agent == "" && agent.IsDefault)
	})
	hops := a2a.Hops(call.Request)
	switch {
	case hops >= maxHops:
		return tool.Result{}, fmt.Errorf("this request has been passed on %d times, and may be going round in a loop. Nothing was sent; answer with what you have", hops)
	case chosen < 0:
		return tool.Result{}, errors.New("agent has to be one of these:" + a.list())
	case strings.TrimSpace(asked.Message) == "":
		return tool.Result{}, errors.New("message is empty")
	case len(asked.Message) > maxMessageBytes:
		return tool.Result{}, fmt.Errorf("message can have %d KiB; send less", maxMessageBytes>>10)
	}
	agent := a.agents[chosen]
	ctx = a2alog.AttachLogger(ctx, slog.New(slog.DiscardHandler))
	ctx, done := context.WithTimeoutCause(ctx, a.timeout, fmt.Errorf("it did not finish in %s, the limit in consumer.timeoutMs", a.timeout))
	defer done()
	l, err := agent.connect(ctx)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return tool.Result{}, fmt.Errorf("%s: %s. Nothing was sent", agent.Name, explain(err))
	}
	message := protocol.NewMessage(protocol.MessageRoleUser, protocol.NewTextPart(asked.Message))
	message.ContextID, message.TaskID = asked.ContextID, protocol.TaskID(asked.TaskID)
	message.Metadata = map[string]any{a2a.HopsKey: hops + 1}
	x := exchange{link: l, progress: call.Progress}
	if err := x.run(ctx, message); err != nil {
		return tool.Result{}, fmt.Errorf("%s: %w", agent.Name, err)
	}
	return x.result(agent.Name), nil
}
