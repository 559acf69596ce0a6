package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/internal/mcp"
)

const maxDigestedBytes = 8 << 20

var namedFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{?CLAUDE_PLUGIN_ROOT\}?["']*(/[^\s"';|&<>():]+)`)
})

// admits reports whether the owner has trusted a launch, and otherwise lists it for them.
// Its description covers the bundle's files that it names, so that another script behind the same command is asked about again.
func (b *bundle) admits(launch string) (bool, error) {
	digest, named := sha256.New(), false
	for _, match := range namedFile().FindAllStringSubmatch(launch, -1) {
		path, err := b.locate(b.root + "/" + strings.TrimPrefix(match[1], "/"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return false, err
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			named = true
			if err := digestFile(digest, path, info.Size()); err != nil {
				return false, err
			}
		}
	}
	launch = fmt.Sprintf("bundle %s in %s, %s", b.name, b.root, launch)
	if named {
		launch += fmt.Sprintf(" [its files: %.12x]", digest.Sum(nil))
	}
	if !b.trusted(launch) {
		b.Untrusted = append(b.Untrusted, launch)
		return false, nil
	}
	return true, nil
}

func digestFile(digest io.Writer, path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	fmt.Fprintln(digest, size)
	_, err = io.Copy(digest, io.LimitReader(file, maxDigestedBytes))
	return err
}

func (b *bundle) readServers() error {
	lists, err := b.documents("mcpServers", ".mcp.json")
	if err != nil {
		return err
	}
	servers, err := mcp.LoadBundle(b.cfg, b.name, b.root, lists)
	for _, server := range servers {
		if server.Disabled {
			continue
		}
		if admitted, err := b.admits("MCP server " + server.Name + ": " + server.Display); err != nil {
			return err
		} else if admitted {
			b.Servers = append(b.Servers, server)
		}
	}
	return err
}
