package toolset

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/tools/replyfile"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// chatReplyFileTools spares an agent with no chat the tool's share of every prompt.
func (t *Toolbox) chatReplyFileTools() []tool.Tool {
	if cfg := t.Config; !cfg.Telegram.Enabled && !cfg.Slack.Enabled && len(cfg.PluginIDs()) == 0 {
		return nil
	}
	return t.ReplyFileTools()
}

// ReplyFileTools is PublishReplyFile, unless that would be a way round a ban on Read.
func (t *Toolbox) ReplyFileTools() []tool.Tool {
	if slices.Contains(t.Config.Tools.DisallowedTools, "Read") {
		return nil
	}
	return []tool.Tool{replyfile.Tool(t.outgoing(), t.awaited)}
}

// outgoing reads files for every tool that sends one.
func (t *Toolbox) outgoing() replyfile.Source {
	cfg, saved := t.Config, artifact.Of(t.Config)
	private := []string{filepath.Dir(string(saved)), cfg.Resolve(cfg.Traceability.RegistryDir), cfg.Resolve(cfg.ProcessJobs.StateDir), cfg.Resolve(cfg.Continuations.StateDir)}
	private = append(private, cfg.Resolve(eval.Folder))
	if cfg.Memory != nil {
		private = append(private, cfg.Resolve(cfg.Memory.Path))
	}
	return replyfile.Source{Workspace: t.Workspace, Saved: saved, Private: tidy(private), Redact: t.Redact}
}

// awaited counts a failed delivery too, because it can be retried.
func (t *Toolbox) awaited(runID string) bool {
	run, err := t.Ledger.Run(runID)
	if err != nil {
		return !errors.Is(err, store.ErrNotFound)
	}
	return !run.Status.Ended() || len(run.Files) > 0 && (run.Delivery == event.DeliveryPending || run.Delivery == event.DeliveryFailed)
}
