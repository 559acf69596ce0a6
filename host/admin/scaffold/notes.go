package scaffold

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
	"github.com/mono-agent/mono-agent/host/internal/sandbox"
)

// Notes lists what the owner should know of the plan, or still has to do.
func (p Plan) Notes() (notes []string) {
	c, cfg, changed := p.choices, p.Config, p.changed
	touches := func(block string) bool {
		return slices.ContainsFunc(changed, func(key string) bool { return key == block || strings.HasPrefix(key, block+".") })
	}
	for _, problem := range cfg.Inert() {
		if touches(problem.Key) {
			notes = append(notes, problem.Key+" is saved, but "+problem.Message+".")
		}
	}
	for _, setting := range cfg.Settings() {
		if setting.Source == config.SourceEnv && slices.Contains(changed, setting.Key) {
			notes = append(notes, "The variable "+setting.Origin+" overrides "+setting.Key+".")
		}
	}
	if touches("sandbox") {
		notes = append(notes, sandboxNote(cfg))
	}
	if touches(Cron) && cfg.Cron.Enabled && !cfg.Cron.Notify {
		notes = append(notes, "The scheduled answers go to no chat; `mono-agent cron history` shows them. To post them, set cron.notify and cron.notifyConversationId.")
	}
	notes = append(notes, listPriceNotes(cfg)...)
	notes = append(notes, c.credentialNotes(cfg)...)
	return slices.DeleteFunc(append(notes, channelNotes(cfg)...), func(note string) bool { return note == "" })
}

func (c Choices) credentialNotes(cfg *config.Config) (notes []string) {
	for _, check := range checksOf(cfg) {
		if err := provider.Unusable(auth.Open(cfg), check.route); err != nil {
			notes = append(notes, err.Error()+".")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.ShellOnly())) {
		notes = append(notes, name+" is only in your shell. The background service needs it in .env.")
	}
	saved := savedVariables(cfg)
	for _, name := range credentialVariables(cfg) {
		if own, exported := cmp.Or(c.Secrets[name], saved[name].Value), c.shell(name); own != "" && exported != "" && own != exported {
			notes = append(notes, "Your shell has another "+name+" than .env. Commands run from it use that one, and the service uses the other.")
		}
	}
	return notes
}

func channelNotes(cfg *config.Config) (notes []string) {
	need := func(channel string, enabled bool, lacks map[string]bool) {
		maps.DeleteFunc(lacks, func(_ string, lacking bool) bool { return !lacking })
		if enabled && len(lacks) > 0 {
			notes = append(notes, channel+" still needs "+strings.Join(slices.Sorted(maps.Keys(lacks)), ", ")+". `mono-agent configure channels` asks for what is missing.")
		}
	}
	t, s := cfg.Telegram, cfg.Slack
	need("Telegram", t.Enabled, map[string]bool{TelegramToken: t.BotToken == "", "telegram.allowedChatIds": len(t.AllowedChatIDs) == 0 && !t.AllowAllChats})
	need("Slack", s.Enabled, map[string]bool{SlackBotToken: s.BotToken == "", SlackAppToken: s.AppToken == "", "slack.allowedChannelIds": len(s.AllowedChannelIDs) == 0 && !s.AllowAllChannels})
	return notes
}

// listPriceNotes names the routes that the dollar budget refuses.
func listPriceNotes(cfg *config.Config) (notes []string) {
	models := catalog.New(cfg)
	for _, check := range checksOf(cfg) {
		if err := provider.CheckPrice(cfg, models, check.route); err != nil {
			notes = append(notes, err.Error()+".")
		}
	}
	return notes
}

// sandboxNote tries the sandbox engine away from the agent's folder.
func sandboxNote(cfg *config.Config) string {
	dir, err := os.MkdirTemp("", "mono-agent-init-")
	if err != nil {
		return ""
	}
	defer os.RemoveAll(dir)
	box, err := sandbox.New(sandbox.Options{Config: cfg.Sandbox, Workspace: dir, StateDir: dir, Environ: cfg.Environ()})
	if err != nil {
		return ""
	}
	defer box.Close()
	if state := box.State(); state.Effective == sandbox.Blocked {
		return "Commands will be refused until the sandbox works: " + state.Cause + ". " + state.Fix
	}
	return ""
}
