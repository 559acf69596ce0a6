package slack

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// minBackoff keeps a setting of zero from dialling in a tight loop.
const minBackoff = 10 * time.Millisecond

// badToken is a failure that only the owner can mend.
type badToken struct{ error }

// stayConnected keeps one socket open. The library's socketmode client is not used for this: it sends no pings of
// its own, its backoff cannot be set, and an acknowledgement that it has queued may go out on the next socket.
func (c *slackChannel) stayConnected(ctx context.Context, watch *watch) {
	first := max(millis(c.settings.ReconnectInitialBackoffMs), minBackoff)
	delays := retry.Policy{InitialDelay: first, MaxDelay: max(first, millis(c.settings.ReconnectMaxBackoffMs))}.NewBackOff()
	quietUntil := time.Now().Add(millis(c.settings.ReconnectStartupGraceMs))
	logged := ""
	for {
		greeted, err := c.connect(ctx, watch)
		if ctx.Err() != nil {
			c.health.set(channel.Degraded, "stopping")
			return
		}
		if _, hopeless := errors.AsType[badToken](err); hopeless {
			c.health.set(channel.Failed, err.Error())
			c.Log.Error("slack: cannot connect", "error", c.Redact(err.Error()))
			return
		}
		stable := !greeted.IsZero() && time.Since(greeted) >= millis(c.settings.ReconnectStabilityMs)
		if stable {
			delays.Reset()
			logged = ""
		}
		if !greeted.IsZero() {
			quietUntil = time.Time{}
		}
		if cause := c.Redact(explain(err)); time.Now().After(quietUntil) {
			c.health.set(channel.Degraded, "reconnecting: "+cause)
			if cause != logged && !errors.Is(err, errRefresh) {
				c.Log.Warn("slack: reconnecting", "error", cause)
			}
			logged = cause
		}
		if stable && errors.Is(err, errRefresh) {
			continue
		}
		// Whatever broke the socket has probably broken these too, and a post on one would be in doubt.
		c.api.http.CloseIdleConnections()
		wait := delays.NextBackOff()
		wait -= rand.N(wait / 4)
		if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
			wait = max(wait, limited.RetryAfter)
		}
		retry.Sleep(ctx, wait)
	}
}

// connect returns once its socket is closed, with the time of Slack's hello if there was one.
func (c *slackChannel) connect(ctx context.Context, watch *watch) (greeted time.Time, err error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return greeted, err
	}
	s := socket{slackChannel: c, conn: conn, watch: watch}
	err = s.serve(ctx)
	return s.greeted, err
}

func (c *slackChannel) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	self, err := c.api.AuthTestContext(ctx)
	switch {
	case isBadToken(err):
		return nil, badToken{fmt.Errorf("Slack refused the bot token (%w); copy it from the app's OAuth & Permissions page into MONO_AGENT_SLACK_BOT_TOKEN, and reload", err)}
	case err != nil:
		return nil, err
	case self.UserID == "":
		return nil, errors.New("auth.test named no user; check slack.apiRoot")
	}
	c.self.Store(&identity{self.UserID, self.User})
	_, address, err := c.api.StartSocketModeContext(ctx)
	if isBadToken(err) || codeOf(err) == "missing_scope" {
		return nil, badToken{fmt.Errorf("Slack refused the app token (%w); make one with connections:write on the app's Basic Information page, put it in MONO_AGENT_SLACK_APP_TOKEN, and reload", err)}
	} else if err != nil {
		return nil, err
	}
	conn, response, err := (&websocket.Dialer{Proxy: http.ProxyFromEnvironment}).DialContext(ctx, address, nil)
	if response != nil {
		_ = response.Body.Close()
	}
	return conn, err
}
