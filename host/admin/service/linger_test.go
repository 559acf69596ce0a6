package service

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
)

func TestLinger(t *testing.T) {
	account, err := user.Current()
	if err != nil {
		t.Skipf("this user has no account: %v", err)
	}
	dir := t.TempDir()
	if found := lingerFinding(dir); len(found) != 1 || !strings.Contains(found[0].Fix, "enable-linger "+account.Username) {
		t.Errorf("without linger: %+v", found)
	}
	if err := os.WriteFile(filepath.Join(dir, account.Username), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if found := lingerFinding(dir); found != nil {
		t.Errorf("with linger: %+v", found)
	}
}
