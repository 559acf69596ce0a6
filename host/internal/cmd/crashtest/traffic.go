package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// The ways in which a request comes.
const (
	viaTelegram     = "Telegram"
	viaSlack        = "Slack"
	viaSync         = "webhook, sync"
	viaAsync        = "webhook, async"
	viaKeyless      = "webhook, no key"
	viaNotify       = "webhook, notify"
	viaContinuation = "continuation"
)

var slackChannels = []string{"D0ADA", "D0BEN"}

// errand is a request that is yet to be sent.
type errand struct{ via, deed string }

// errands is the mix of traffic, dealt like a deck so that a short campaign has every kind too.
func errands() []errand {
	deck := []errand{
		{viaNotify, quiet}, {viaNotify, stubborn}, {viaNotify, doomed}, {viaNotify, bash}, {viaNotify, shortJob},
		{viaKeyless, bash}, {viaKeyless, plain}, {viaContinuation, plain}, {viaContinuation, plain}, {viaTelegram, long},
	}
	for _, deed := range []string{plain, plain, plain, plain, bash, bash, slowBash, writing, sending} {
		deck = append(deck, errand{viaTelegram, deed}, errand{viaSlack, deed}, errand{viaSync, deed}, errand{viaAsync, deed})
	}
	for _, deed := range []string{allowed, rejected, shortJob, longJob, plain, plain} {
		deck = append(deck, errand{viaTelegram, deed}, errand{viaSlack, deed})
	}
	return deck
}

func (c *campaign) telegramChat(id int64) string { return fmt.Sprint("telegram:", id) }

// send returns the request's id. People move to new chats now and then, which keeps histories short.
// alone gives a Telegram message a chat of its own, where nothing is queued before it.
func (c *campaign) send(e errand, alone bool) string {
	c.sent++
	dice, era := c.dice("request", c.sent), c.sent/100
	req := &check.Request{
		ID: fmt.Sprint(c.sent, e.deed), Via: e.via,
		Declined: e.deed == quiet, Long: e.deed == long, Memorable: e.deed == bash,
		Guarded: e.deed == allowed || e.deed == rejected, Job: e.deed == shortJob || e.deed == longJob,
	}
	text, again := "Please ask-"+req.ID, dice.IntN(8) == 0
	if dice.IntN(20) == 0 {
		text += " with " + secrets[dice.IntN(len(secrets))]
	}
	switch e.via {
	case viaTelegram:
		chat := int64(peopleChats + era*4 + dice.IntN(4))
		if alone {
			chat = int64(1e6 + c.sent)
		}
		c.telegramChats[chat] = true
		req.Chat, req.Owed, req.Ordered = c.telegramChat(chat), true, true
		if id := c.telegram.Text(chat, text); again {
			c.telegram.Redeliver(chat, id)
		}
	case viaSlack:
		channel := slackChannels[dice.IntN(len(slackChannels))]
		thread := fmt.Sprint(channel, era, dice.IntN(2))
		ts := c.slack.Say(slacktest.Message{Channel: channel, Thread: c.threads[thread], User: "U" + channel, Text: text})
		c.threads[thread] = cmp.Or(c.threads[thread], ts)
		if req.Chat, req.Owed, req.Ordered = "slack:"+channel+":"+c.threads[thread], true, true; again {
			c.slack.Redeliver()
		}
	case viaContinuation:
		req.Chat = c.telegramChat(continuationChat)
		c.goCall(func() { c.deliverLate(req) })
	case viaNotify:
		req.Chat = c.telegramChat(notifyChat)
		fallthrough
	default:
		c.goCall(func() { c.callWebhook(req, text, again) })
	}
	c.locked(func() { c.requests = append(c.requests, req) })
	return req.ID
}

func (c *campaign) goCall(caller func()) {
	c.calling.Add(1)
	go func() {
		defer c.calling.Add(-1)
		caller()
	}()
}

// response has the fields of the webhook's and the continuation port's answers. Its code is zero if there was none.
type response struct {
	code                               int
	Status, RequestID, Text, StatusURL string
	ResultURL, Token                   string
}

func call(ctx context.Context, method, url, token, body string, header ...string) (got response) {
	request := must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	request.Close = true // or the client would itself repeat a call on a dead connection
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return got
	}
	defer answer.Body.Close()
	if json.NewDecoder(answer.Body).Decode(&got) != nil {
		return response{}
	}
	got.code = answer.StatusCode
	return got
}

func (c *campaign) webhookURL(path string) string {
	return fmt.Sprint("http://127.0.0.1:", c.webhookPort, path)
}

// callWebhook is a careful caller: with a key it asks until it has the outcome, across any number of lives.
// again has it ask once more in a later life, as one does that has lost the response.
func (c *campaign) callWebhook(req *check.Request, text string, again bool) {
	url, mode, header := c.webhookURL("/hook/ask"), "async", []string{"Idempotency-Key", req.ID}
	switch req.Via {
	case viaNotify:
		url = c.webhookURL("/hook/notify")
	case viaSync:
		mode = "sync"
	case viaKeyless:
		header = nil
	}
	post := func() (got response) {
		c.persist(func() bool {
			got = call(c.ctx, http.MethodPost, url, webhookKey, asJSON(map[string]string{"text": text, "mode": mode}), header...)
			return c.note(req, got) || header == nil
		})
		return got
	}
	got := post()
	if again && header != nil {
		life := c.lives.Load()
		c.persist(func() bool { return c.lives.Load() > life || c.calm.Load() })
		post()
		c.count("an idempotency key sent again")
	}
	if got.code == http.StatusAccepted && req.Chat == "" {
		c.persist(func() bool {
			polled := call(c.ctx, http.MethodGet, c.webhookURL("/hook/requests/"+got.RequestID), webhookKey, "")
			return polled.code == http.StatusNotFound || c.note(req, polled) && polled.Status != "running"
		})
	}
}

// note records a response, and reports whether it acknowledged the request.
func (c *campaign) note(req *check.Request, got response) bool {
	if got.code == http.StatusInsufficientStorage {
		c.count("full disk: a request refused")
	}
	if got.RequestID == "" || got.code != 200 && got.code != 202 && got.code != 500 {
		return false
	}
	c.locked(func() {
		if req.Owed = true; len(req.RunIDs) == 0 || req.RunIDs[0] != got.RequestID {
			req.RunIDs = append(req.RunIDs, got.RequestID)
		}
		if got.Status == "succeeded" || got.Status == "failed" {
			req.Collected = append(req.Collected, check.Outcome{Status: got.Status, Text: got.Text})
		}
	})
	return true
}

// deliverLate is a detached service, which claims a continuation and then sends its result.
func (c *campaign) deliverLate(req *check.Request) {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("1")))
	body := asJSON(map[string]any{"taskKey": "ask-" + req.ID, "taskHash": hash, "deadline": time.Now().Add(24 * time.Hour), "route": "alerts"})
	var claim response
	c.persist(func() bool {
		claim = call(c.ctx, http.MethodPost, fmt.Sprintf("http://127.0.0.1:%d/v1/continuations/detached/claim", c.continuationPort), serviceToken, body, "X-Mono-Agent-Service-Name", "ci")
		return claim.code == http.StatusOK
	})
	// A result that the host never takes is as lost as one that it drops.
	c.locked(func() { req.Owed = claim.code == http.StatusOK })
	body = asJSON(map[string]any{"idempotencyKey": "end", "payloadHash": hash, "payload": 1})
	c.persist(func() bool {
		return call(c.ctx, http.MethodPut, claim.ResultURL, claim.Token, body).code == http.StatusAccepted
	})
}

// persist tries until it succeeds or the campaign ends.
func (c *campaign) persist(try func() bool) {
	for c.ctx.Err() == nil && !try() {
		retry.Sleep(c.ctx, 40*time.Millisecond)
	}
}

// telegramFault is asked about each call of the Bot API. A post that springs a trap arrives after the host's death.
func (c *campaign) telegramFault(call telegramtest.Call) telegramtest.Fault {
	posts := call.Method == "sendMessage"
	switch {
	case call.Method == "getUpdates" && c.spring(beforeConfirming):
		return telegramtest.Fault{DropBefore: true}
	case posts && call.Params.Get("chat_id") == fmt.Sprint(sendChat):
		return telegramtest.Fault{DropAfter: c.spring(inSendTool)}
	case posts && strings.Contains(call.Params.Get("text"), "done-") && c.spring(inTelegramPost):
		return telegramtest.Fault{DropAfter: true}
	case !posts || c.calm.Load():
		return telegramtest.Fault{}
	}
	faults := []telegramtest.Fault{{DropBefore: true}, {DropAfter: true}, {Code: http.StatusBadGateway}, {RetryAfter: 1}}
	if n := c.roll("telegram", 80); n < len(faults) {
		c.count("a Telegram post cut or refused")
		return faults[n]
	}
	return telegramtest.Fault{}
}
