package config

import "testing"

func TestOnlyEnabledCommandsArePluginIDs(t *testing.T) {
	cfg := with(`"channels": {"plugins": [{"id": "mail", "command": "m", "allowedSenders": [15551234]}, {"id": "irc", "command": "i", "enabled": false},
		{"id": "mail", "package": "mail-adapter"}]}`).load(t)
	equal(t, cfg.PluginIDs(), []string{"mail"})
	equal(t, cfg.Channels.Plugins[0].PluginCommand, PluginCommand{Command: "m", Enabled: true, AllowedSenders: []string{"15551234"}, GroupMode: "mention"})
}

func TestMistakesInAPluginEntry(t *testing.T) {
	for entries, want := range map[string]string{
		`{"id": "mail"}`:                                           "needs a command or a package",
		`{"command": "m"}`:                                         "needs an id",
		`{"id": "tui", "command": "m"}`:                            "a name that the host uses",
		`{"id": "a:b", "command": "m"}`:                            "lower-case letters",
		`{"id": "a", "command": "m", "package": "p"}`:              "not both",
		`{"package": "p", "allowedSenders": ["ada"]}`:              "only to an entry with a command",
		`{"id": "a", "command": "m", "env": {"KEY": "${KEY}"}}`:    "list it in passEnv",
		`{"id": "a", "command": "m", "env": {"A=B": "c"}}`:         "not the name of a variable",
		`{"id": "a", "command": "m", "passEnv": ["*"]}`:            "not the name of a variable",
		`{"id": "a", "command": "m"}, {"id": "a", "command": "n"}`: "has the same id",
	} {
		t.Run(want, func(t *testing.T) {
			expect(t, with(`"channels": {"plugins": [`+entries+`]}`).problems(t), "config.json:2: …"+want)
		})
	}
}
