package slack

import (
	"cmp"
	"context"
	"sync"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	nameLife = time.Hour
	// namelessLife keeps a lookup that fails from slowing every message.
	namelessLife = time.Minute
	nameTimeout  = 2 * time.Second
	maxNames     = 1000
	maxNameUnits = 80
)

// names remembers what users and channels are called.
type names struct {
	mu    sync.Mutex
	known map[string]knownName
}

type knownName struct {
	name    string
	expires time.Time
}

// get returns "" for a name that cannot be had.
func (n *names) get(ctx context.Context, id string, fetch func(context.Context) (string, error)) string {
	n.mu.Lock()
	known := n.known[id]
	n.mu.Unlock()
	if time.Now().Before(known.expires) || ctx.Err() != nil {
		return known.name
	}
	attempt, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	known.expires = time.Now().Add(namelessLife)
	if name, err := fetch(attempt); err == nil {
		known = knownName{tidyName(name), time.Now().Add(nameLife)}
	} else if ctx.Err() != nil {
		return known.name
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.known == nil || len(n.known) >= maxNames {
		n.known = map[string]knownName{}
	}
	n.known[id] = known
	return known.name
}

func tidyName(name string) string {
	return textutil.TruncateUTF16(textutil.CollapseSpace(name), maxNameUnits)
}

func (c *slackChannel) userName(ctx context.Context, id string) string {
	if c.isUs(id) {
		return c.self.Load().name
	}
	if !c.settings.ResolveUserNames {
		return ""
	}
	return c.names.get(ctx, id, func(ctx context.Context) (string, error) {
		user, err := c.api.GetUserInfoContext(ctx, id)
		if err != nil {
			return "", err
		}
		return cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.Name), nil
	})
}

func (c *slackChannel) channelName(ctx context.Context, id string) string {
	if !c.settings.ResolveChannelNames {
		return ""
	}
	return c.names.get(ctx, id, func(ctx context.Context) (string, error) {
		info, err := c.api.GetConversationInfoContext(ctx, &slackapi.GetConversationInfoInput{ChannelID: id})
		if err != nil {
			return "", err
		}
		return info.Name, nil
	})
}
