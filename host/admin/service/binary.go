package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/renameio/v2"
)

func ownDigest() (path, digest string, err error) {
	if path, err = os.Executable(); err == nil {
		digest, err = digestOf(path)
	}
	return path, digest, err
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8]), nil
}

// installBinary points the service at a private copy of this program, which no upgrade or clean-up moves.
func (s *Service) installBinary(ctx context.Context, managerName Manager) (digest string, err error) {
	source, digest, err := ownDigest()
	if err != nil {
		return "", fmt.Errorf("read this program: %w", err)
	}
	release, err := takeTurn(ctx, s.shared("services", "copies.lock"))
	if err != nil {
		return "", err
	}
	defer release()
	private := s.shared("copies", digest, "mono-agent")
	if found, _ := digestOf(private); found != digest {
		if err := copyProgram(source, private); err != nil {
			return "", fmt.Errorf("copy this program for the service: %w", err)
		}
	}
	// A manager would only retry for ever, and say little.
	check := exec.CommandContext(ctx, private, "--version")
	check.Env = operational(s.shell)
	if err := check.Run(); err != nil {
		return "", fmt.Errorf("the service's copy of this program does not run (is %s mounted noexec?): %w", s.home, err)
	}
	// macOS records a privacy grant under the resolved path, which a link would change with every build.
	if managerName == Launchd {
		return digest, copyProgram(private, s.file(binaryLink))
	}
	return digest, renameio.Symlink(private, s.file(binaryLink))
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(to, renameio.WithPermissions(0o700), renameio.WithTempDir(filepath.Dir(to)))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it does nothing once the file is in place
	if _, err := io.Copy(pending, source); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// pruneBinaries deletes the copies that no service leads to. One that cannot be deleted waits for the next time.
func (s *Service) pruneBinaries(ctx context.Context) {
	release, err := takeTurn(ctx, s.shared("services", "copies.lock"))
	if err != nil {
		return
	}
	defer release()
	services, err := os.ReadDir(s.shared("services"))
	if err != nil {
		return
	}
	used := map[string]bool{}
	for _, service := range services {
		if target, err := os.Readlink(s.shared("services", service.Name(), binaryLink)); err == nil {
			used[filepath.Base(filepath.Dir(target))] = true
		}
	}
	copies, _ := os.ReadDir(s.shared("copies"))
	for _, entry := range copies {
		if !used[entry.Name()] {
			_ = os.RemoveAll(s.shared("copies", entry.Name()))
		}
	}
}
