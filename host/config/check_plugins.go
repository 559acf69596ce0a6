package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

const maxPluginID = 32

// reservedChannelNames are the host's own channel names and conversation id prefixes.
var reservedChannelNames = []string{
	"telegram", "slack", "webhook", "openai", "openai-api", "cron", "tui", "tui-http", "ask", "web", "acp", "a2a", "api", "eval",
	"app", "job", "monitor", "continuation", "subagent", "goal", "plan", "memory", "fork", "rewind", "self-config", "health",
}

func (l *loader) checkPlugins() {
	plugins := l.cfg.Channels.Plugins
	for i := range plugins {
		key, plugin := indexed("channels.plugins", i), &plugins[i]
		switch {
		case plugin.Command != "" && plugin.Package != "":
			l.fail(key+".package", "an entry names a command or a package, not both", "Remove this key to run the command.")
		case plugin.Command != "":
			l.checkPluginID(key+".id", plugin.ID)
			l.checkPluginEnv(key+".env", plugin.Env)
		case plugin.Package != "":
			for field := range reflect.TypeFor[PluginCommand]().Fields() {
				if name := key + "." + field.Tag.Get("json"); l.cfg.IsSet(name) {
					l.fail(name, "this key applies only to an entry with a command", "Remove it. A package has its settings under config.")
				}
			}
			plugin.PluginCommand = PluginCommand{}
		default:
			l.fail(key+".command", "an entry needs a command or a package", "Set it to the program to run.")
		}
	}
	unique(l, "channels.plugins", "id", plugins, func(plugin Plugin) string {
		if plugin.Command == "" {
			return ""
		}
		return plugin.ID
	})
}

func (l *loader) checkPluginEnv(key string, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || !onlyASCII(name, "_") {
			l.fail(join(key, name), "this is not the name of a variable", "Use letters, digits and _.")
		} else if strings.Contains(env[name], "${") {
			l.fail(join(key, name), "${…} is not expanded here", "Put "+name+" in .env, and list it in passEnv.")
		}
	}
}

// checkPluginID keeps a plugin out of the conversations, people and notes of the host's own channels, which all start with a name.
func (l *loader) checkPluginID(key, id string) {
	switch {
	case id == "":
		l.fail(key, "a command needs an id", `Set it to a short name, such as "mail".`)
	case slices.Contains(reservedChannelNames, id):
		l.fail(key, id+" is a name that the host uses", "Choose another, such as my-"+id+".")
	case len(id) > maxPluginID || !onlyASCII(id, "-") || id != strings.ToLower(id):
		l.fail(key, "this cannot be the name of a channel", fmt.Sprintf("Use at most %d lower-case letters, digits and dashes.", maxPluginID))
	}
}
