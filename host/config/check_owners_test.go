package config

import "testing"

func TestOwnersAcceptsPrivateChats(t *testing.T) {
	cfg := with(`"agent": {"owners": ["telegram:42", "slack:D024BE91L", "mail:ann@example.com"]},
		"channels": {"plugins": [{"id": "mail", "command": "mail-plugin"}]}`).load(t)
	equal(t, cfg.Agent.Owners, []string{"telegram:42", "slack:D024BE91L", "mail:ann@example.com"})
	expect(t, cfg.Warnings)

	cfg = with(`"agent": {}`).load(t, "MONO_AGENT_OWNERS=telegram:1,telegarm:2")
	equal(t, cfg.Agent.Owners, []string{"telegram:1", "telegarm:2"})
	expect(t, cfg.Warnings, "agent.owners[1]: no configured channel has this name")
}

func TestOwnersRejectsOtherConversations(t *testing.T) {
	for owner, expected := range map[string]string{
		"42":             "not a chat id",
		"telegram:":      "not a chat id",
		"telegram:-1001": "not a private Telegram chat",
		"telegram:@ann":  "not a private Telegram chat",
		"slack:C024":     "not a Slack direct message",
		"slack:U024":     "not a Slack direct message",
		"webhook:ci":     "webhook has no private chats",
	} {
		t.Run(owner, func(t *testing.T) {
			expect(t, with(`"agent": {"owners": ["`+owner+`"]}`).problems(t), "agent.owners[0]: …"+expected)
		})
	}
}
