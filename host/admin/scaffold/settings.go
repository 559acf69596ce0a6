package scaffold

import (
	"cmp"
	"errors"
	"hash/crc32"
	"maps"
	"net"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/provider/discover"
	"github.com/mono-agent/mono-agent/skills/managed"
)

// setting is a key and the value that choices give it. A nil value leaves the key out.
type setting struct {
	key   []string
	value any
}

// settings is in the order that a new config is written.
type settings []setting

func (s *settings) set(key string, value any) {
	*s = append(*s, setting{strings.Split(key, "."), value})
}

// optional leaves the key out for a zero value or an empty list.
func (s *settings) optional(key string, value any) {
	if v := reflect.ValueOf(value); v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 {
		value = nil
	}
	s.set(key, value)
}

func (s settings) value(key []string) any {
	if i := slices.IndexFunc(s, func(other setting) bool { return slices.Equal(other.key, key) }); i >= 0 {
		return s[i].value
	}
	return nil
}

// draft applies to the config only the keys whose values differ from those before. That keeps a new config short,
// and leaves alone whatever else an existing one holds.
func (c Choices) draft() (edit config.Edit, changed []string, err error) {
	edit, before := config.NewEdit(c.options), Choices{Tools: []string{"*"}}
	if !c.IsNew() {
		edit, before = c.existing.edit, c.existing.choices
	}
	old := before.settings(before)
	if c.IsNew() {
		old = slices.DeleteFunc(old, func(s setting) bool { return s.key[0] == "context" })
	}
	oldSpellings := map[string]string{"runtime.fallbacks": "fallbackModels", "permissions.mode": "permissionMode"}
	for _, s := range c.settings(before) {
		if reflect.DeepEqual(s.value, old.value(s.key)) {
			continue
		}
		key := strings.Join(s.key, ".")
		if edit, err = edit.Set(s.value, s.key...); err == nil && oldSpellings[key] != "" {
			edit, err = edit.Set(nil, "runtime", oldSpellings[key])
		}
		if err != nil {
			return edit, nil, err
		}
		changed = append(changed, key)
	}
	if c.isMemoryModelOutdated() {
		if edit, err = edit.Set(nil, "memory", "llm", "model"); err != nil {
			return edit, nil, err
		}
		changed = append(changed, "memory.llm.model")
	}
	if c.Memory == "" && before.Memory != "" {
		edit, err = edit.Set(nil, "memory")
	}
	return edit, changed, err
}

// isMemoryModelOutdated reports whether memory.llm.model repeats the primary model that c replaces.
// Such a value is a copy of runtime.model and not a separate choice, so memory follows the new primary.
func (c Choices) isMemoryModelOutdated() bool {
	if c.IsNew() || c.Memory != "bujo" || c.existing.choices.Memory != "bujo" {
		return false
	}
	cfg := c.existing.cfg
	llm := cfg.Memory.LLM
	return llm.Provider == "agent-host" && llm.Model == cfg.Runtime.Model && canonical(c.Model) != cfg.Runtime.Model
}

func (c Choices) settings(before Choices) (s settings) {
	s.set("agent.name", strings.TrimSpace(c.Name))
	s.set("runtime.model", canonical(c.Model))
	s.optional("runtime.effort", c.Effort)
	fallbacks := slices.Clone(c.Fallbacks)
	for i := range fallbacks {
		fallbacks[i].Model = canonical(fallbacks[i].Model)
	}
	s.optional("runtime.fallbacks", fallbacks)
	c.serverSettings(&s)
	s.set("context.identityPath", "./"+identityFile)
	s.set("context.skillsRoot", "./"+skillsDir)
	s.set("context.selectedSkills", managed.ForAgents())
	s.set("context.skillDisclosure", "index")
	s.set("tools.allowedTools", append([]string{}, c.Tools...))
	s.set("permissions.mode", c.Permissions)
	if c.Sandbox == "" {
		s.set("sandbox.mode", "off")
	} else {
		s.set("sandbox.mode", "native")
		s.set("sandbox.fallback", "fail-closed")
		s.set("sandbox.network.mode", c.Sandbox)
	}
	s.optional("budget.dailyUsd", c.Budget.DailyUSD)
	s.optional("budget.dailyTokens", c.Budget.DailyTokens)
	c.channelSettings(&s, before)
	c.memorySettings(&s, before)
	return s
}

// serverSettings leaves out a server that no chosen model is on.
func (c Choices) serverSettings(s *settings) {
	servers := map[string]string{}
	for _, ref := range c.refs() {
		id, _, _ := strings.Cut(canonical(ref), ":")
		servers[id] = c.address(id)
	}
	for _, id := range slices.Sorted(maps.Keys(servers)) {
		if servers[id] == "" {
			continue
		}
		set := func(key string, value any) { *s = append(*s, setting{[]string{"providers", id, key}, value}) }
		_, unknown := config.ParseRoute(id+":any", nil)
		if unknown != nil && !c.configures(id) {
			set("type", "openai_compat")
		}
		set("baseUrl", servers[id])
		if strings.HasPrefix(c.Servers[id], "https:") { // the owner named this server, which is the say-so that the key stands for
			set("trustPublicUrl", true)
		}
		if variable := serverKeyVariable(id); c.Secrets[variable] != "" && unknown != nil {
			set("apiKeyEnv", variable)
		}
	}
}

func (c Choices) channelSettings(s *settings, before Choices) {
	for _, channel := range Channels() {
		if s.set(channel+".enabled", c.Has(channel)); !c.Has(channel) {
			continue
		}
		switch channel {
		case Webhook, OpenAIAPI:
			if !before.Has(channel) && (c.IsNew() || !c.existing.cfg.IsSet(channel+".port")) {
				s.set(channel+".port", freePort(c.Dir, channel == OpenAIAPI))
			}
		case Telegram:
			s.optional("telegram.allowedChatIds", c.TelegramChats)
			s.optional("agent.owners", c.Owners)
		case Slack:
			s.optional("slack.allowedChannelIds", c.SlackChannels)
		case Cron:
			s.set("cron.expression", c.Schedule.Expression)
			s.set("cron.timezone", c.Schedule.Timezone)
			s.set("cron.prompt", c.Schedule.Prompt)
			// An answer that nobody is sent is seldom what a new job is for.
			if !before.Has(Cron) && c.chats() == 1 && (c.IsNew() || !c.existing.cfg.IsSet("cron.notify")) {
				s.set("cron.notify", true)
			}
		}
	}
}

// chats counts the chats that the chosen channels allow.
func (c Choices) chats() (count int) {
	for channel, ids := range map[string][]string{Telegram: c.TelegramChats, Slack: c.SlackChannels} {
		if c.Has(channel) {
			count += len(ids)
		}
	}
	return count
}

func (c Choices) memorySettings(s *settings, before Choices) {
	if c.Memory == "" || c.Memory == "supermemory" {
		return
	}
	if before.Memory == "supermemory" {
		s.set("memory.backend", "bujo")
	}
	s.set("memory.mode", c.Memory)
	if c.Memory == "bujo" {
		s.set("memory.writeMode", "capture")
	} else {
		s.set("memory.writeMode", "append-host-summary")
	}
	// Each of these blocks is written whole, since a key of the old one may not suit the new.
	type block = map[string]any
	var embeddings, llm any
	if c.UsesEmbeddings() {
		provider, model, _ := strings.Cut(c.Embeddings.Model, ":")
		written := block{"provider": provider, "model": model, "dim": c.Embeddings.Dim}
		if c.Embeddings != before.Embeddings || !before.UsesEmbeddings() {
			c.locateEmbeddings(written)
		}
		embeddings = written
	}
	if c.Memory == "bujo" {
		llm = block{"provider": "agent-host"} // Without a model, it follows runtime.model.
	}
	s.set("memory.embeddings", embeddings)
	s.set("memory.llm", llm)
}

func (c Choices) locateEmbeddings(block map[string]any) {
	route, err := c.route(c.Embeddings.Model)
	if err != nil {
		return
	}
	if route.CustomURL {
		block["endpoint"] = discover.Root(route)
	}
	if route.APIKeyEnv != "" {
		block["apiKeyEnv"] = route.APIKeyEnv
	}
}

// canonical leaves a reference that it does not know for the load to judge.
func canonical(ref string) string {
	if route, err := config.ParseRoute(ref, nil); err == nil {
		return route.Ref
	}
	return ref
}

// freePort fixes a listener's port, so that callers find it again after a restart. It starts from the folder's
// path, so that two agents that are set up while neither is running still get different ports.
func freePort(dir string, second bool) int {
	const first, count, tries = 20000, 10000, 20 // below the range that systems hand out by themselves
	start := int(crc32.ChecksumIEEE([]byte(dir)) % count)
	if second {
		start += tries
	}
	for try := range tries {
		port := first + (start+try)%count
		if bound, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			bound.Close()
			return port
		}
	}
	return 0
}

// Config is the config that the choices would give, with their secrets in its environment.
// Until a model is chosen, the demo stands in for it.
func (c Choices) Config() (*config.Config, error) {
	c.Model = cmp.Or(c.Model, DemoModel)
	edit, _, err := c.draft()
	if err != nil {
		return nil, err
	}
	return c.load(edit)
}

// load gives errors that are about the owner's choices, so they name no line of a config that is not written.
func (c Choices) load(edit config.Edit) (*config.Config, error) {
	var variables []string
	for name, value := range c.Secrets {
		variables = append(variables, name+"="+value)
	}
	cfg, err := edit.Load(variables...)
	if invalid, ok := errors.AsType[*config.InvalidError](err); ok {
		for i, problem := range invalid.Problems {
			if filepath.Ext(problem.File) == ".json" {
				invalid.Problems[i].File, invalid.Problems[i].Line = "", 0
			}
		}
	}
	return cfg, err
}
