package telegram

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	longPoll    = 30 * time.Second
	callTimeout = 30 * time.Second
	// minEmptyPoll keeps the loop from spinning on a server or proxy that does not hold a poll open.
	minEmptyPoll = 250 * time.Millisecond
	// tokenRetry is slow, but a refusal that was Telegram's mistake does not silence the bot for good.
	tokenRetry = time.Minute
)

var retryPolicy = retry.Policy{InitialDelay: 250 * time.Millisecond, MaxDelay: 15 * time.Second}

// poll receives until ctx ends. The library's own loop confirms an update when its handler starts, which is too early.
func (c *Channel) poll(ctx context.Context) {
	position, box := c.loadOffset(), inbox{Channel: c}
	defer func() { c.saveOffset(&position, box.release()) }()
	for failures, healthy := 0, false; ; {
		began, long := time.Now(), healthy
		updates, err := c.fetch(ctx, position.toSend(c.Now()), long)
		if ctx.Err() != nil {
			return
		}
		if healthy = err == nil; !healthy {
			c.health.polled(c.trouble(err))
			retry.Sleep(ctx, backoff(failures, err))
			failures++
			continue
		}
		failures = 0
		c.health.polled(channel.Status{State: channel.Running})
		box.take(ctx, updates)
		box.wait(ctx)
		c.saveOffset(&position, box.release())
		if long && len(updates) == 0 {
			retry.Sleep(ctx, minEmptyPoll-time.Since(began))
		}
	}
}

// fetch waits for updates only while healthy, so that the status recovers as soon as the connection does.
func (c *Channel) fetch(ctx context.Context, offset int64, healthy bool) ([]*models.Update, error) {
	hold, limit := longPoll, time.Duration(c.api.settings.PollWatchdogMs)*time.Millisecond
	if limit > 0 {
		hold = min(hold, max((limit/2).Truncate(time.Second), time.Second))
	}
	if !healthy {
		hold = 0
	}
	polling := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		polling, cancel = context.WithTimeout(ctx, max(limit, 2*hold))
		defer cancel()
	}
	var updates []*models.Update
	err := c.introduce(ctx, polling)
	if err == nil {
		updates, err = c.api.getUpdates(polling, offset, hold)
	}
	if err != nil && polling.Err() != nil {
		// After a change of network, the other connections are as dead as this one.
		c.api.http.CloseIdleConnections()
		err = fmt.Errorf("Telegram did not answer within telegram.pollWatchdogMs (%s)", limit)
	}
	return updates, err
}

// introduce learns the bot's name, without which a mention cannot be recognised.
func (c *Channel) introduce(ctx, polling context.Context) error {
	if c.me != nil {
		return nil
	}
	me, err := c.api.GetMe(polling)
	if err == nil {
		c.me = me
		c.working.Go(func() { c.publishMenu(ctx) })
	}
	return err
}

func (c *Channel) trouble(err error) channel.Status {
	detail := c.api.describe(err) + "; trying again"
	switch conflict := errors.Is(err, bot.ErrorConflict); {
	case isBadToken(err):
		return channel.Status{State: channel.Failed, Detail: badToken}
	case conflict && refusedFor(err, "webhook"):
		detail = "this bot has a webhook, so its messages go to another program; call the Bot API's deleteWebhook, or use another bot"
	case conflict:
		c.health.conflict()
		detail = "Telegram ended the poll for another one (409), which can happen just after a restart; trying again"
	}
	return channel.Status{State: channel.Degraded, Detail: detail}
}

func backoff(failures int, err error) time.Duration {
	if limited, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return retryAfter(limited)
	}
	if isBadToken(err) {
		return tokenRetry
	}
	return retryPolicy.ComputeDelay(failures)
}
