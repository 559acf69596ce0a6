package doctor

import (
	"context"
	"log/slog"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/sandbox"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
)

func (e examination) sandbox(box *toolset.Toolbox) Section {
	section := newSection("sandbox", "Sandbox")
	switch state := box.Sandbox.State(); state.Effective {
	case sandbox.Off:
		section.add(Disabled, "commands are not confined; add a sandbox block to confine them")
	case sandbox.Native:
		section.add(OK, "%s confines commands, with network %s", state.Engine, box.Sandbox.Network().Mode)
	case sandbox.Unsafe:
		section.add(Waiting, "sandbox_unavailable: commands run UNCONFINED, because %s. %s", state.Cause, state.Fix)
	default:
		section.add(Waiting, "sandbox_unavailable: commands are refused, because %s. %s", state.Cause, state.Fix)
	}
	return section
}

// SandboxReport says what happens to an agent's commands, and whether this machine can confine them.
type SandboxReport struct {
	// Effective is native, blocked, unsafe-host-process or off.
	Effective string `json:"effective"`
	Engine    string `json:"engine"`
	// Cause and Fix are set when the engine does not work, even if the config does not ask for it.
	Cause  string         `json:"cause,omitempty"`
	Fix    string         `json:"fix,omitempty"`
	Checks []SandboxCheck `json:"checks,omitempty"`
}

// SandboxCheck is the outcome of one real command.
type SandboxCheck struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

// Sandbox probes the engine with a real run. With check, it also tries each guarantee in a temporary folder.
func Sandbox(ctx context.Context, cfg *config.Config, check bool) (SandboxReport, error) {
	confined := *cfg
	isOff := cfg.Sandbox == nil || cfg.Sandbox.Mode == sandbox.Off
	if isOff {
		confined.Sandbox = &config.Sandbox{Mode: sandbox.Native, ReadableRoots: []string{"."}, WritableRoots: []string{"."}}
	}
	guards, err := toolset.NewGuards(&confined, nil, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return SandboxReport{}, err
	}
	defer guards.Sandbox.Close()
	state := guards.Sandbox.State()
	report := SandboxReport{Effective: state.Effective, Engine: state.Engine, Cause: state.Cause, Fix: state.Fix}
	if isOff {
		report.Effective = sandbox.Off
	}
	if check {
		for _, result := range guards.Sandbox.Check(ctx) {
			report.Checks = append(report.Checks, SandboxCheck(result))
		}
	}
	return report, nil
}
