package generation

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/audience"
	"github.com/mono-agent/mono-agent/host/internal/conversation"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/secret"
)

// maxEnvBytes limits the total size of the names and values in event.Request.Env.
const maxEnvBytes = 64 << 10

// GetSettings returns the scheduler settings for g.
func (g *Generation) GetSettings() conversation.Settings {
	return conversation.Settings{
		Concurrency: g.Config.Concurrency, Session: g.Config.Runtime.Session, Location: g.Runner.Location,
		Check: g.validateRequest, CheckDailyBudget: g.Runner.CheckDailyBudget, Annotate: g.Toolbox.Sources.Skills.Requested,
		ResolveAudience: audience.Resolver{Config: g.Config, Ledger: g.Toolbox.Ledger}.Resolve,
	}
}

func (g *Generation) validateRequest(req event.Request) error {
	if req.Channel == event.SelfConfig && g.Config.InCode() {
		return errors.New("this agent is defined in code, so it has no config file to change")
	}
	_, err := g.Toolbox.Policy.Narrow(policy.Limit{Mode: policy.Mode(req.Mode)})
	if req.Model != "" {
		_, routeErr := g.Config.Route(req.Model)
		err = errors.Join(err, routeErr)
	}
	return errors.Join(err, g.validateEnv(req.Env))
}

// validateEnv rejects variables that tui.requestToolEnvironment does not allow, and registers the secrets in env for redaction.
// Its errors contain no value from env.
func (g *Generation) validateEnv(env map[string]string) error {
	size := 0
	for name, value := range env {
		size += len(name) + len(value)
	}
	if size > maxEnvBytes {
		return fmt.Errorf("the variables have %d bytes and the limit is %d", size, maxEnvBytes)
	}
	allowed := g.Config.TUI.RequestToolEnvironment
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch value := env[name]; {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0):
			return errors.New("a variable needs a name with no = in it, and can hold no NUL")
		case name != "PATH":
			if !process.IsNamed(allowed.AllowedKeys, name) {
				return fmt.Errorf("a request may not set the variable %.100q; add it to tui.requestToolEnvironment.allowedKeys", name)
			}
		case !allowed.AllowPathPrepend:
			return errors.New("a request may not add to PATH; set tui.requestToolEnvironment.allowPathPrepend to true")
		case slices.ContainsFunc(filepath.SplitList(value), func(directory string) bool { return !filepath.IsAbs(directory) }):
			return errors.New("a request may add only absolute directories to PATH")
		}
	}
	g.dependencies.Redactor.Learn(secret.InVariables(env)...)
	return nil
}
