package plugin_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat/chattest"
)

func TestChatContract(t *testing.T) {
	newRig := func(t *testing.T) chattest.Rig {
		return &rig{service: newService(t, object{"protocol": 1, "cards": true})}
	}
	chattest.Run(t, newRig, func(ctx context.Context, options config.Options) (chattest.Host, error) {
		cfg, err := host.LoadConfig(options)
		if err != nil {
			return nil, err
		}
		return host.Start(ctx, host.Options{Config: cfg})
	})
}

type rig struct {
	*service
	last object
}

var (
	chats  = map[chattest.Chat]string{chattest.AdasChat: "with-ada", chattest.BensChat: "with-ben", chattest.Group: "#team:example.org"}
	people = map[chattest.Person]string{chattest.Ada: "ada", chattest.Ben: "ben"}
)

func (r *rig) Settings() (string, []string) {
	return `"channels": {"plugins": [` + r.entry("pipe", "") + `]}`, nil
}

func (r *rig) Conversation(in chattest.Chat) string { return "pipe:" + chats[in] }

func (r *rig) Say(in chattest.Chat, who chattest.Person, text string) {
	r.last = message(chats[in], people[who], text)
	r.last["group"], r.last["mentioned"] = in == chattest.Group, true
	r.Redeliver()
}

func (r *rig) Redeliver() { r.request("message", r.last) }

func (r *rig) Press(in chattest.Chat, who chattest.Person, on chattest.Shown, button chattest.Button) {
	r.request("press", object{"chat": chats[in], "ref": on.Ref, "data": button.Data, "sender": object{"id": people[who]}})
}

func (r *rig) Shown(in chattest.Chat) (all []chattest.Shown) {
	for _, one := range r.postsIn(chats[in]) {
		all = append(all, chattest.Shown{Ref: one.Ref, Text: one.Text + "\n" + one.Code, Buttons: slices.Concat(one.Buttons...)})
	}
	return all
}

func (r *rig) Notices() (notices []string) {
	r.locked(func() {
		for _, response := range r.responses {
			var result struct{ Notice string }
			if json.Unmarshal(response.Result, &result) == nil && result.Notice != "" {
				notices = append(notices, result.Notice)
			}
		}
	})
	return notices
}

func (r *rig) RateLimit() {
	r.fail(object{"code": 1, "message": "slow down", "data": object{"retryAfterMs": 1000}})
}

func (r *rig) DropAfterAccept() { r.fail(nil) }
