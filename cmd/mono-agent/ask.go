package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"uuid"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
)

func (a *app) askCommand() *cobra.Command {
	req := event.Request{Channel: "ask"}
	var images []string
	var schemaPath string
	var pursued goalFlags
	command := &cobra.Command{
		Use:   "ask [TEXT...]",
		Short: "Send one message and print the answer",
		Long: `Send one message to the running agent, or run the agent just for it. Piped input follows TEXT.
On a terminal the answer streams; in a pipe only the final answer is printed. Ctrl+C cancels the run.`,
		Example: `  mono-agent ask "What is in this folder?"
  git diff | mono-agent ask "Review this change"
  mono-agent ask --conversation trip --json "And on Sunday?"
  mono-agent ask --image receipt.png "What is the total?"
  mono-agent ask --schema invoice.json --image receipt.png "Read this" | jq .total
  mono-agent ask --mode plan "Move the settings to TOML"
  mono-agent ask --goal --check "make test" "Fix the failing tests"`,
		RunE: func(command *cobra.Command, args []string) (err error) {
			ctx, state := command.Context(), &asking{isNew: req.ConversationID == ""}
			if state.goal, err = pursued.goal(command); err != nil {
				return err
			}
			if req.Schema, err = readSchema(schemaPath, command.Flags().Changed("schema"), state.goal != nil); err != nil {
				return err
			}
			if req.Text, err = a.readMessage(ctx, args); err != nil {
				return err
			}
			if req.Images, err = readImages(images); err != nil {
				return err
			}
			if strings.TrimSpace(req.Text) == "" && len(images) == 0 {
				return misuse(`there is nothing to ask; try: mono-agent ask "Hello"`)
			}
			req.ID = uuid.New().String()
			req.DedupeKey, req.ConversationID = req.ID, cmp.Or(req.ConversationID, "ask:"+req.ID)
			state.req = req
			return a.ask(ctx, state)
		},
	}
	flags := command.Flags()
	flags.StringVar(&req.ConversationID, "conversation", "", "continue the conversation with this `id` (default a new one)")
	flags.StringArrayVar(&images, "image", nil, "attach a PNG, JPEG, GIF or WebP `file`; repeatable")
	flags.StringVar(&schemaPath, "schema", "", "answer with JSON that fits the JSON Schema in this `file`")
	flags.StringVar(&req.Model, "model", "", "use this `provider:model` in place of the primary")
	choiceFlag(command, &req.Effort, "effort", "reasoning effort", config.Efforts...)
	choiceFlag(command, &req.Mode, "mode", "a permission mode on top of the config's", "plan", "default", "acceptEdits", "auto")
	pursued.add(command)
	return a.jsonFlag(command)
}

// maxHandovers bounds how often one ask moves to another host.
const maxHandovers = 500

// errHandover is a host that went away, as that of another ask does. The request's key makes it safe to send again.
var errHandover = errors.New("the agent is stopping; try again")

func (a *app) ask(ctx context.Context, state *asking) error {
	state.runID, state.view = state.req.ID, answerView{out: a.out, notes: a.err, live: a.out.isTerminal() && !a.json, answerOnly: state.req.Schema != nil}
	for handovers := 0; ; handovers++ {
		err := a.withHost(ctx, "mono-agent ask", func(agent attachment) error { return a.converse(ctx, agent, state) })
		if !errors.Is(err, errHandover) || handovers == maxHandovers {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (a *app) converse(ctx context.Context, agent attachment, state *asking) error {
	// Ctrl+C cancels the run, and the stream stays open to report that.
	lasting, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	stream, err := state.watch(lasting, agent.Client)
	if err == nil {
		defer stream.Close()
		err = a.submit(lasting, agent.Client, state)
	}
	if errors.Is(err, client.ErrNotRunning) || errors.Is(err, client.ErrDisconnected) || errors.Is(err, channel.ErrStopping) {
		return errHandover
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { state.cancel(lasting, agent.Client) })()

	prompts := prompter{app: a, agent: agent.Client}
	for {
		next, err := stream.Next()
		if err != nil {
			return state.lost(agent)
		}
		state.seen = max(state.seen, next.Seq)
		if state.moveOn(next) {
			_ = a.attend(lasting, agent.Client, client.RunAfter(state.runID)) // the stream reports a host that is gone
		}
		if next.RunID == state.runID {
			if state.view.show(next.Fact); a.canPrompt() {
				prompts.follow(lasting, next.Fact)
			}
		}
		if state.isOver(next) {
			return a.showAnswer(lasting, agent.Client, state)
		}
	}
}

// attend tells the host that a person is here for a run, if one is. That lasts until ctx ends.
func (a *app) attend(ctx context.Context, agent *client.Client, runID string) (err error) {
	if a.canPrompt() {
		_, err = agent.Attend(ctx, runID)
	}
	return err
}

// submit attends first, and also for the run that may follow, which can need an approval the moment that it starts.
func (a *app) submit(ctx context.Context, agent *client.Client, state *asking) (err error) {
	if err := cmp.Or(a.attend(ctx, agent, state.runID), a.attend(ctx, agent, client.RunAfter(state.runID))); err != nil {
		return err
	}
	if state.goal != nil {
		state.goal.Request = state.req
		task, err := agent.StartGoal(ctx, *state.goal)
		state.goalID = task.ID
		return err
	}
	if _, err = agent.Submit(ctx, state.req); err == nil && state.seen > 0 {
		// A host that has taken over goes on with the run of an accepted plan once someone waits for it.
		go func() { _, _ = agent.Wait(ctx, client.RunAfter(state.req.ID)) }()
	}
	return err
}

func (a *app) showAnswer(ctx context.Context, agent *client.Client, state *asking) error {
	end, view := state.end, &state.view
	result := map[string]any{
		"runId": state.runID, "conversationId": state.req.ConversationID,
		"status": end.Status, "text": end.Text, "model": view.route, "usage": view.usage,
	}
	var failed error
	switch outcome := state.outcome; {
	case state.goal == nil && end.Status != event.Succeeded:
		failed = &failure{Code: string(end.FailureKind), Message: end.Error, exitCode: 1}
	case state.goal != nil && outcome.State != client.GoalAchieved:
		failed = &failure{Code: "goal_" + outcome.State, Message: "goal not reached (" + outcome.State + "): " + outcome.Summary, exitCode: 1}
	}
	if state.req.Schema != nil && failed == nil {
		output := structuredAnswer(end.Text)
		result["output"], end.Text = output, string(output)
	}
	if !a.json {
		if view.finish(end); state.goal != nil && failed == nil {
			a.err.hanging(a.err.Strong.Render("Goal achieved:")+" ", state.outcome.Summary)
		}
		return failed
	}
	if state.goal != nil {
		result["goal"] = state.outcome
		if report, err := agent.Task(ctx, state.goalID); err == nil {
			result["goal"] = report
		}
	}
	if result["ok"] = failed == nil; failed != nil {
		result["error"], result["failureKind"], failed = failed, end.FailureKind, errShown
	}
	a.out.json(result)
	return failed
}
