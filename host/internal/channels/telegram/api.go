package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-telegram/bot"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/policy/envproxy"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	defaultRoot    = "https://api.telegram.org"
	connectTimeout = 15 * time.Second
	maxResponse    = 16 << 20
	maxErrorBytes  = 400
)

// api is one bot's way to Telegram. Nothing that it returns holds the token.
type api struct {
	*bot.Bot
	settings config.Telegram
	root     string
	http     *http.Client
	now      func() time.Time

	mu sync.Mutex
	// paused holds, for each chat that got a 429, when it may be called again.
	paused map[int64]time.Time
}

// newAPI does no I/O. The token must not be blank.
func newAPI(settings config.Telegram, getenv func(string) string, now func() time.Time) *api {
	dialer, network := net.Dialer{Timeout: connectTimeout}, "tcp"
	if family := settings.Transport.IPFamily; family != 0 {
		network += strconv.Itoa(family)
	}
	a := &api{settings: settings, root: strings.TrimRight(cmp.Or(settings.APIRoot, defaultRoot), "/"), now: now, paused: map[int64]time.Time{}}
	a.http = &http.Client{
		// This is HTTP/1.1, where giving up on a request closes its connection. In HTTP/2 a dead one would be used again.
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
				return dialer.DialContext(ctx, network, address)
			},
			Proxy:               func(request *http.Request) (*url.URL, error) { return envproxy.For(getenv, request.URL) },
			TLSHandshakeTimeout: connectTimeout, IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 8,
		},
		// The token is in the path, which a redirect would hand to another server as the Referer.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	a.Bot, _ = bot.New(strings.TrimSpace(settings.BotToken), bot.WithSkipGetMe(), bot.WithServerURL(a.root), bot.WithHTTPClient(0, a), bot.WithErrorsHandler(func(error) {}))
	return a
}

var errUnreachable = errors.New("cannot reach Telegram")

// statusError is an answer that does not come from the Bot API itself, such as a gateway's page.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("Telegram's address answered HTTP %d %s", int(e), http.StatusText(int(e)))
}

// Do implements bot.HttpClient. It tells a request that never left from one that may have arrived.
func (a *api) Do(request *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{
		// net/http asks for a second connection only if it wrote nothing to the first.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}
	response, err := a.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	switch {
	case err != nil && !connected.Load():
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	case err != nil:
		return nil, fmt.Errorf("the connection to Telegram broke: %w", err)
	case response.StatusCode != http.StatusOK && !strings.Contains(response.Header.Get("Content-Type"), "json"),
		response.StatusCode == http.StatusRequestEntityTooLarge:
		response.Body.Close()
		return nil, statusError(response.StatusCode)
	case request.Method == http.MethodPost:
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, nil
}

// describe words an error on one short line, without the token.
func (a *api) describe(err error) string {
	text := err.Error()
	if _, cause, wrapped := strings.Cut(text, ", "); wrapped && (strings.HasPrefix(text, "error do request") || errors.Is(err, bot.ErrorBadRequest) || errors.Is(err, bot.ErrorForbidden)) {
		text = cause
	}
	// The part after the colon is the secret, and reads the same in an escaped address.
	hidden := a.Token()[strings.IndexByte(strings.TrimSuffix(a.Token(), ":"), ':')+1:]
	return textutil.Head(textutil.CollapseSpace(strings.ReplaceAll(text, hidden, "[token]")), maxErrorBytes)
}

const badToken = "Telegram does not accept the bot token; get a new one from @BotFather and put it in .env as MONO_AGENT_TELEGRAM_BOT_TOKEN"

// isBadToken counts a 404, which is Telegram's answer to a token of the wrong shape.
func isBadToken(err error) bool {
	return errors.Is(err, bot.ErrorUnauthorized) || errors.Is(err, bot.ErrorNotFound)
}

func refusedFor(err error, reasons ...string) bool {
	for _, reason := range reasons {
		if err != nil && strings.Contains(strings.ToLower(err.Error()), reason) {
			return true
		}
	}
	return false
}

// inChat makes one call about a chat. Its error is a *channel.SendError only if the call is known to have had no effect.
func (a *api) inChat(chatID int64, call func() error) error {
	if !a.allows(chatID) {
		return &channel.SendError{Permanent: true, Message: fmt.Sprintf("chat %d is not in telegram.allowedChatIds; the owner can add it", chatID)}
	}
	if wait := a.pause(chatID, 0); wait > 0 {
		return slowDown(wait)
	}
	err := call()
	// Telegram said ok. That the library cannot read the rest, as with a newer Bot API, is no reason to call again.
	if err == nil || strings.HasPrefix(err.Error(), "error decode response result") {
		return nil
	}
	if limited, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return slowDown(a.pause(chatID, retryAfter(limited)))
	}
	if moved, ok := errors.AsType[*bot.MigrateError](err); ok {
		return &channel.SendError{Permanent: true, Message: migration(chatID, int64(moved.MigrateToChatID))}
	}
	switch status, _ := errors.AsType[statusError](err); {
	case isBadToken(err):
		// What waits is sent once the token is mended.
		return &channel.SendError{Message: badToken}
	case errors.Is(err, bot.ErrorBadRequest), errors.Is(err, bot.ErrorForbidden), status == http.StatusRequestEntityTooLarge:
		return &channel.SendError{Permanent: true, Message: "Telegram refused it: " + a.describe(err)}
	case errors.Is(err, errUnreachable), status != 0 && status < http.StatusInternalServerError:
		return &channel.SendError{Message: a.describe(err)}
	}
	return errors.New(a.describe(err))
}

func retryAfter(limited *bot.TooManyRequestsError) time.Duration {
	return time.Duration(max(limited.RetryAfter, 1)) * time.Second
}

func slowDown(wait time.Duration) error {
	return &channel.SendError{RetryAfter: wait, Message: fmt.Sprintf("Telegram asks for a pause of %s in this chat", wait.Round(time.Second))}
}

// pause keeps a chat quiet for at least wait, and returns how long it still is.
func (a *api) pause(chatID int64, wait time.Duration) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if wait = max(wait, time.Until(a.paused[chatID])); wait > 0 {
		a.paused[chatID] = time.Now().Add(wait)
	} else {
		delete(a.paused, chatID)
	}
	return wait
}

func migration(from, to int64) string {
	return fmt.Sprintf("group %d became supergroup %d; put the new id in telegram.allowedChatIds and wherever telegram:%d is named", from, to, from)
}
