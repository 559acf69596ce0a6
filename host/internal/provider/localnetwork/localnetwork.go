// Package localnetwork recognizes a connection that macOS refused for local network privacy (Apple TN3179).
package localnetwork

import (
	"errors"
	"net"
	"runtime"
	"syscall"
)

const hint = "macOS gives this error to a program without the Local Network permission; allow mono-agent in " +
	"System Settings > Privacy & Security > Local Network, or run `mono-agent start --foreground` in Terminal or over SSH, which needs none"

// GetHint returns the likely cause of the dial error err and its fix, or "" if err is not such a refusal.
func GetHint(err error) string { return getHintFor(runtime.GOOS, err) }

func getHintFor(goos string, err error) string {
	dialErr, ok := errors.AsType[*net.OpError](err)
	if goos != "darwin" || !ok || !errors.Is(err, syscall.EHOSTUNREACH) {
		return ""
	}
	if address, ok := dialErr.Addr.(*net.TCPAddr); ok && (address.IP.IsPrivate() || address.IP.IsLinkLocalUnicast()) {
		return hint
	}
	return ""
}
