package continuation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
	"github.com/mono-agent/mono-agent/host/internal/policy/netpolicy"
	"github.com/mono-agent/mono-agent/store"
)

const (
	block           = "continuations"
	minServiceToken = 16
)

// On reports whether a config asks for continuations.
func On(cfg *config.Config) bool {
	return cfg.Continuations.Enabled && (cfg.IsSet(block) || len(cfg.Tools.ContinuationServers) > 0)
}

// site has no handler yet.
func site(cfg *config.Config) httpserver.Site {
	settings := config.Listener{Host: cfg.Continuations.Host, Port: cfg.Continuations.Port}
	expected := channel.Status{State: channel.Running}
	if !On(cfg) {
		expected.State = channel.Disabled
	} else if !netpolicy.IsLocal(settings.Host) {
		expected = channel.Status{State: channel.WaitingForConfig, Detail: "continuations.host has to be a loopback address, such as 127.0.0.1"}
	}
	return httpserver.Site{Expected: expected, Settings: settings}
}

// CheckListener says why a config's listener would not start. It tries the port only if probe is set.
func CheckListener(cfg *config.Config, probe bool) error {
	planned := site(cfg)
	if planned.Expected.Detail != "" {
		return errors.New(planned.Expected.Detail)
	}
	if probe {
		return planned.Probe(block)
	}
	return nil
}

// CheckNetwork says why a stdio server under a network policy cannot reach the listener.
func CheckNetwork(cfg *config.Config, network netpolicy.Policy) error {
	if host := cfg.Continuations.Host; network.Check(host) != nil {
		return fmt.Errorf(`the sandbox keeps stdio servers from %s; set sandbox.network.mode to "localhost", or put that address in its allowlist`, host)
	}
	return nil
}

// CheckServices names the detached services whose claims would be refused.
func CheckServices(cfg *config.Config) (problems []string) {
	for _, service := range cfg.Continuations.DetachedServices {
		if serviceToken(cfg, service.Name) == "" {
			problems = append(problems, fmt.Sprintf("service %s cannot claim: put a token of %d or more characters in .env as %s", service.Name, minServiceToken, service.TokenEnv))
		}
	}
	return problems
}

// serviceToken is empty for a service that is unknown, or whose token is too short to be a secret.
func serviceToken(cfg *config.Config, name string) string {
	services := cfg.Continuations.DetachedServices
	if i := slices.IndexFunc(services, func(one config.DetachedService) bool { return one.Name == name }); i >= 0 {
		if token := cfg.Getenv(services[i].TokenEnv); len(token) >= minServiceToken {
			return token
		}
	}
	return ""
}

// Health sums up a ledger's continuations, given how their listener stands.
func Health(cfg *config.Config, ledger *store.Reader, listening channel.Status) (client.ContinuationHealth, error) {
	counts, err := ledger.CountTasks(Kind)
	health := client.ContinuationHealth{Status: "healthy", Listener: listening, Counts: counts, Problems: []string{}}
	if On(cfg) {
		if listening.Detail != "" {
			health.Problems = append(health.Problems, listening.Detail)
		}
		health.Problems = append(health.Problems, CheckServices(cfg)...)
	} else {
		health.Status, health.Listener = "disabled", channel.Status{State: channel.Disabled}
		if waiting := counts[claimed] + counts[resultReceived]; waiting > 0 {
			health.Problems = append(health.Problems, fmt.Sprintf("continuations are off, with %d still open; turn them on again, or cancel those", waiting))
		}
	}
	if unknown := counts[deliveryUnknown]; unknown > 0 {
		health.Problems = append(health.Problems, fmt.Sprintf("%d may or may not have been delivered; look in the chat, then use `mono-agent continuations resolve`", unknown))
	}
	if deadCount := counts[deadLettered]; deadCount > 0 {
		health.Problems = append(health.Problems, fmt.Sprintf("%d dead-lettered; see `mono-agent continuations list`, then `retry` or `cancel` each", deadCount))
	}
	if len(health.Problems) > 0 {
		health.Status = "degraded"
	}
	return health, err
}
