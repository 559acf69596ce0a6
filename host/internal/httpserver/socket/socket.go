// Package socket is the owner-only Unix socket in an agent's state folder.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

const (
	fileName = "operator.sock"
	// maxPath is what macOS allows in a socket address, less the closing NUL.
	maxPath = 103
)

// Listen opens the socket. The caller holds the folder's lock, so a socket already there is a dead host's.
func Listen(stateDir string) (net.Listener, error) {
	path := filepath.Join(stateDir, fileName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The socket is born with the umask's mode, so the folder is what keeps others out until the chmod below.
	if err := os.Chmod(stateDir, 0o700); err != nil {
		return nil, err
	}
	unix, err := throughShortPath(stateDir, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, fmt.Errorf("listen on %s (the agent's folder has to be on a local disk): %w", path, err)
	}
	unix.SetUnlinkOnClose(false)
	opened := listener{unix, path}
	if err := os.Chmod(path, 0o600); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

type listener struct {
	net.Listener
	path string
}

func (l listener) Close() error {
	_ = os.Remove(l.path) // the next host clears one that is left
	return l.Listener.Close()
}

// Dial connects to the host of a state folder.
func Dial(ctx context.Context, stateDir string) (net.Conn, error) {
	return throughShortPath(stateDir, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
}

// throughShortPath reaches a deep folder through a temporary symlink, so that the socket always lives in the folder.
func throughShortPath[T any](stateDir string, use func(address string) (T, error)) (none T, err error) {
	if path := filepath.Join(stateDir, fileName); len(path) <= maxPath {
		return use(path)
	}
	// Not os.TempDir, which can be deep itself.
	short, err := os.MkdirTemp("/tmp", "mono-agent-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "state")
	if err := os.Symlink(stateDir, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, fileName))
}
