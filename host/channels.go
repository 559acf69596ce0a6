package host

import (
	"context"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/cron"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/task/goal"
)

// buildChannelPlans returns the plans of the channels that fetch their own work.
func (h *Host) buildChannelPlans(cfg *config.Config) map[string]channels.Plan {
	plans := channels.Chats(cfg, chat.Surroundings{
		Config: h.generations.GetConfig, Log: h.log, Redact: h.redactor.Text, Now: h.options.Now,
		Goals: goal.ChatClient{Client: h.client, Ledger: h.ledger.Reader}, Deleter: h.client,
	})
	// Cron's plan is the same for every cfg, because an override can enable a job that cfg disables.
	plans[cron.Name] = channels.Plan{Expected: channel.Status{State: channel.Running}, New: func() channel.Channel { return h.newScheduler() }}
	return plans
}

func (h *Host) newScheduler() *cron.Scheduler {
	return cron.New(cron.Options{
		Config: h.generations.GetConfig, Ledger: h.ledger.Reader, Now: h.options.Now, Redact: h.redactor.Text, Log: h.log,
		Shell: func(ctx context.Context, script string) (process.Result, error) {
			return h.generations.RunScript(ctx, event.Request{Audience: event.OwnerAudience}, script)
		},
	})
}

// pollScheduler makes the scheduler, which lasts as long as the host, read the jobs of the current config.
func (h *Host) pollScheduler() {
	if scheduler, isStarted := h.channels.FindChannel(cron.Name).(*cron.Scheduler); isStarted {
		scheduler.Poll()
	}
}

// startScheduler must follow the start of the channels, so that a missed job can request an approval.
// The scheduler of a local host runs a job only on request.
func (h *Host) startScheduler(ctx context.Context) *cron.Scheduler {
	if scheduler, isStarted := h.channels.FindChannel(cron.Name).(*cron.Scheduler); isStarted {
		scheduler.Schedule()
		return scheduler
	}
	scheduler := h.newScheduler()
	scheduler.Start(ctx, h.agent)
	h.backgroundTasks.Go(func() {
		<-ctx.Done()
		_ = scheduler.Stop(ctx) // always nil
	})
	return scheduler
}
