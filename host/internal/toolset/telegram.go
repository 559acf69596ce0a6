package toolset

import (
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram"
	"github.com/mono-agent/mono-agent/host/tool"
)

func (t *Toolbox) telegramTools() []tool.Tool {
	return telegram.Tools(telegram.ToolOptions{Config: t.Config, Network: t.Sandbox.Network(), Files: t.outgoing(), Redact: t.Redact})
}
