package slack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	slackapi "github.com/slack-go/slack"
)

const (
	watchKey = Name + "/watch"
	// everyChannel stands for allowAllChannels among the allowed ids.
	everyChannel = "*"
	// markInterval is how stale watch.Heard may get, and overlap covers a clock that differs from Slack's.
	// Both only make a catch-up read more: what it has seen before it skips.
	markInterval = 10 * time.Minute
	overlap      = 2 * time.Minute

	maxCatchUp      = 24 * time.Hour
	catchUpPageSize = 100
	maxCatchUpPages = 10
	// maxOlderThreads is how many joined threads of a channel are read although they began before the messages that were.
	maxOlderThreads = 20
)

// watch is how far the bot has listened.
type watch struct {
	// Heard is a time before which nothing was missed.
	Heard time.Time
	// Allowed says since when each channel has been allowed. What was said there before stays unanswered.
	Allowed map[string]time.Time
}

func (c *slackChannel) beginWatch() (*watch, error) {
	var was watch
	if _, err := c.notes.Note(watchKey, &was); err != nil {
		return nil, err
	}
	ids := c.settings.AllowedChannelIDs
	if c.settings.AllowAllChannels {
		ids = append([]string{everyChannel}, ids...)
	}
	now := &watch{Heard: was.Heard, Allowed: map[string]time.Time{}}
	// A time in the future was recorded before the clock was set back, and would hide the messages up to it.
	if was.Heard.After(c.Now().Add(overlap)) {
		now.Heard = time.Time{}
	}
	for _, id := range ids {
		now.Allowed[id] = cmp.Or(was.Allowed[id], was.Allowed[everyChannel], c.Now())
		if now.Allowed[id].After(c.Now().Add(overlap)) {
			now.Allowed[id] = c.Now()
		}
	}
	if maps.EqualFunc(now.Allowed, was.Allowed, time.Time.Equal) {
		return now, nil
	}
	return now, c.notes.SetNote(watchKey, now)
}

func tsOf(at time.Time) string {
	return fmt.Sprintf("%010d.%06d", max(at.Unix(), 0), at.Nanosecond()/1000)
}

// catchUp spools what was said while no socket was open, since Slack tries an event only four times.
func (c *slackChannel) catchUp(ctx context.Context, watch *watch) error {
	c.health.warn("")
	active, err := c.threads.sweep()
	if err != nil {
		return err
	}
	ids, err := c.channelsToRead(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		allowed := cmp.Or(watch.Allowed[id], watch.Allowed[everyChannel])
		since := max(tsOf(allowed), tsOf(watch.Heard.Add(-overlap)), tsOf(c.Now().Add(-maxCatchUp)))
		if err := c.catchUpIn(ctx, id, since, active); isFinal(err) {
			c.health.warn("cannot read " + id + ": " + explain(err))
			c.Log.Warn("slack: cannot read an allowed channel", "channel", id, "error", explain(err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *slackChannel) channelsToRead(ctx context.Context) (ids []string, err error) {
	if !c.settings.AllowAllChannels {
		return c.settings.AllowedChannelIDs, nil
	}
	query := slackapi.GetConversationsForUserParameters{Types: []string{"public_channel", "private_channel", "mpim", "im"}, Limit: catchUpPageSize, ExcludeArchived: true}
	err = eachPage(ctx, func(ctx context.Context, cursor string) (string, error) {
		query.Cursor = cursor
		channels, next, err := c.api.GetConversationsForUserContext(ctx, &query)
		for _, one := range channels {
			ids = append(ids, one.ID)
		}
		return next, err
	})
	return ids, err
}

func eachPage(ctx context.Context, fetch func(ctx context.Context, cursor string) (next string, err error)) error {
	cursor := ""
	for range maxCatchUpPages {
		err := persist(ctx, func(ctx context.Context) error {
			next, err := fetch(ctx, cursor)
			if err == nil {
				cursor = next
			}
			return err
		})
		if err != nil || cursor == "" {
			return err
		}
	}
	return nil
}

func (c *slackChannel) catchUpIn(ctx context.Context, channelID, since string, active map[place]time.Time) error {
	// Messages from before the gap are read too, because they say which threads have new replies.
	var top []slackapi.Message
	err := eachPage(ctx, func(ctx context.Context, cursor string) (string, error) {
		page, err := c.api.GetConversationHistoryContext(ctx, &slackapi.GetConversationHistoryParameters{ChannelID: channelID, Cursor: cursor, Limit: catchUpPageSize})
		if err != nil {
			return "", err
		}
		if top = append(top, page.Messages...); len(top) == 0 || top[len(top)-1].Timestamp <= since {
			return "", nil
		}
		return page.ResponseMetaData.NextCursor, nil
	})
	if slices.Reverse(top); err == nil {
		err = c.takeMissed(channelID, since, top)
	}
	if err != nil || len(top) == 0 {
		return err
	}
	var older []place
	for at := range active {
		if at.Channel == channelID && at.Thread < top[0].Timestamp {
			older = append(older, at)
		}
	}
	slices.SortFunc(older, func(a, b place) int { return active[b].Compare(active[a]) })
	toRead := older[:min(len(older), maxOlderThreads)]
	for _, root := range top {
		// A thread that begins in the gap may get a follow-up before its first message has been taken.
		if at := (place{channelID, root.Timestamp}); root.LatestReply > since || c.spool.has(channelID+":"+root.Timestamp) {
			toRead = append(toRead, at)
		}
	}
	for _, at := range toRead {
		before, _ := c.threads.get(at)
		err := c.catchUpThread(ctx, at, since)
		// The socket has passed over any follow-up that came while the mention was on its way here.
		if after, _ := c.threads.get(at); err == nil && after.Joined != before.Joined {
			err = c.catchUpThread(ctx, at, since)
		}
		if err != nil && codeOf(err) != "thread_not_found" {
			return err
		}
	}
	return nil
}

func (c *slackChannel) catchUpThread(ctx context.Context, at place, since string) error {
	return eachPage(ctx, func(ctx context.Context, cursor string) (string, error) {
		replies, _, next, err := c.api.GetConversationRepliesContext(ctx, &slackapi.GetConversationRepliesParameters{
			ChannelID: at.Channel, Timestamp: at.Thread, Oldest: since, Cursor: cursor, Limit: catchUpPageSize,
		})
		if err != nil {
			return "", err
		}
		return next, c.takeMissed(at.Channel, since, replies)
	})
}

func (c *slackChannel) takeMissed(channelID, since string, oldestFirst []slackapi.Message) error {
	for _, message := range oldestFirst {
		if message.Channel = channelID; message.Timestamp > since {
			if err := c.takeMessage(message.Msg); err != nil {
				return fmt.Errorf("%w: %w", errNotStored, err)
			}
		}
	}
	return nil
}
