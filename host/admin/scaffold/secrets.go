package scaffold

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/openaiapi"
	"github.com/mono-agent/mono-agent/host/internal/channels/webhook"
	"github.com/mono-agent/mono-agent/host/internal/configfile/dotenv"
)

// The variables of the channels' tokens.
const (
	TelegramToken = "MONO_AGENT_TELEGRAM_BOT_TOKEN"
	SlackBotToken = "MONO_AGENT_SLACK_BOT_TOKEN"
	SlackAppToken = "MONO_AGENT_SLACK_APP_TOKEN"

	maxSecretBytes = 4096
)

// CheckSecret says why a text cannot be a key or a token.
func CheckSecret(secret string) error {
	switch {
	case len(secret) > maxSecretBytes:
		return fmt.Errorf("this is longer than the limit of %d characters; paste the key alone", maxSecretBytes)
	case strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"'`", r) }):
		return errors.New("a key has no spaces, quotes or accents; paste the key alone")
	}
	return nil
}

// credentialVariables names the variables that a config's models and chat channels take their credentials from.
func credentialVariables(cfg *config.Config) (names []string) {
	for _, check := range checksOf(cfg) {
		names = append(names, check.route.APIKeyEnv)
	}
	if cfg.Memory != nil && cfg.Memory.Embeddings != nil {
		names = append(names, cfg.Memory.Embeddings.APIKeyEnv)
	}
	if cfg.Telegram.Enabled {
		names = append(names, TelegramToken)
	}
	if cfg.Slack.Enabled {
		names = append(names, SlackBotToken, SlackAppToken)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func savedVariables(cfg *config.Config) map[string]dotenv.Variable {
	env, _ := readFile(cfg.EnvFile) // the plan reports a file that cannot be read
	saved, _ := dotenv.Parse(env.text)
	return saved
}

// ShellOnly returns the credentials that the agent needs and that only the shell has. A service would lack them.
func (c Choices) ShellOnly() map[string]string {
	cfg, err := c.Config()
	if err != nil {
		return nil
	}
	saved, found := savedVariables(cfg), map[string]string{}
	for _, name := range credentialVariables(cfg) {
		if value := c.shell(name); value != "" && saved[name].Value == "" && c.Secrets[name] == "" && CheckSecret(value) == nil {
			found[name] = value
		}
	}
	return found
}

// secretsToSave is the owner's secrets that the config uses, and a key for each listener that is being turned on.
func (c Choices) secretsToSave(cfg *config.Config, saved map[string]dotenv.Variable) map[string]string {
	secrets := map[string]string{}
	for _, name := range credentialVariables(cfg) {
		if value := c.Secrets[name]; value != "" && value != saved[name].Value {
			secrets[name] = value
		}
	}
	for _, listener := range []struct{ channel, variable, key string }{
		{Webhook, webhook.KeyVariable, cfg.Webhook.APIKey}, {OpenAIAPI, openaiapi.KeyVariable, cfg.OpenAIAPI.APIKey},
	} {
		// A key added to a listener that is on already would lock its callers out.
		turnedOn := c.Has(listener.channel) && (c.IsNew() || !c.existing.choices.Has(listener.channel))
		if turnedOn && saved[listener.variable].Value == "" && listener.key == c.shell(listener.variable) {
			secrets[listener.variable] = rand.Text()
		}
	}
	return secrets
}

func (p *Plan) addSecrets(c Choices) error {
	env, err := readFile(p.Config.EnvFile)
	if err != nil {
		return err
	}
	saved, _ := dotenv.Parse(env.text)
	secrets := c.secretsToSave(p.Config, saved)
	if len(secrets) == 0 && !c.IsNew() {
		return nil
	}
	// The ignore rules go in before the secrets do.
	if err := p.addIgnoreRules(env.path); err != nil || len(secrets) == 0 {
		return err
	}
	if isTracked(env.path, c.options.Environ) {
		return fmt.Errorf("git tracks %s, so a secret in it would be committed; run `git rm --cached %s`, and try again", env.path, filepath.Base(env.path))
	}
	content, err := withVariables(env, saved, secrets)
	p.Secrets = slices.Sorted(maps.Keys(secrets))
	p.add(env, content).private = true
	return err
}

// withVariables replaces the line of a variable that is there, and adds the others at the end.
func withVariables(env file, saved map[string]dotenv.Variable, secrets map[string]string) (string, error) {
	lines, added := slices.Collect(strings.Lines(env.utf8())), []string(nil)
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if err := CheckSecret(secrets[name]); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		old, there := saved[name]
		if !there {
			added = append(added, name+"="+secrets[name])
			continue
		}
		if strings.Contains(old.Value, "\n") {
			return "", fmt.Errorf("%s spans several lines of %s; remove it there, and try again", name, env.path)
		}
		lead, _, _ := strings.Cut(lines[old.Line-1], name)
		lines[old.Line-1] = lead + name + "=" + secrets[name] + env.newline()
	}
	content := strings.Join(lines, "")
	for _, line := range added {
		content = env.withLine(content, line)
	}
	return content, nil
}

func (p *Plan) addIgnoreRules(envPath string) error {
	ignore, err := readFile(filepath.Join(p.Dir, ".gitignore"))
	if err != nil {
		return err
	}
	rules := []string{".mono-agent/"}
	if name, err := filepath.Rel(p.Dir, envPath); err == nil && filepath.IsLocal(name) {
		rules = []string{name, ".mono-agent/"}
	}
	content := ignore.utf8()
	for _, rule := range rules {
		if !ignores(ignore.text, rule) {
			content = ignore.withLine(content, rule)
		}
	}
	p.add(ignore, content)
	return nil
}

// ignores reports whether a .gitignore has a rule, and does not take it back.
func ignores(text, rule string) (ignored bool) {
	for line := range strings.Lines(text) {
		pattern, negated := strings.CutPrefix(strings.TrimRight(line, " \n"), "!")
		pattern = strings.TrimPrefix(pattern, "/")
		if matches, _ := filepath.Match(pattern, rule); pattern == rule || negated && matches {
			ignored = !negated
		}
	}
	return ignored
}

// isTracked is false where there is no git, or no repository.
func isTracked(path string, environ []string) bool {
	path = resolveLink(path)
	// A repository's own config could name a monitor for git to run.
	git := exec.Command("git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", filepath.Base(path))
	git.Dir, git.Env = filepath.Dir(path), append([]string{}, environ...)
	return git.Run() == nil
}
