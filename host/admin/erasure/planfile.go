package erasure

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxIDFileBytes = 64 << 10
	maxPlanBytes   = 1 << 20
)

// ReadIDFile returns the ids in the file at path, ignoring # comments, separators and quotes. An empty path has none.
func ReadIDFile(path string) (ids []string, err error) {
	if path == "" {
		return nil, nil
	}
	text, err := textutil.Read(path, maxIDFileBytes)
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		ids = append(ids, strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"[]`, r) })...)
	}
	return ids, err
}

// ReadPlanFile reads the plan that WritePlanFile wrote to path.
func ReadPlanFile(path string) (plan memory.Plan, err error) {
	text, err := textutil.Read(path, maxPlanBytes)
	if err == nil && (json.Unmarshal([]byte(text), &plan) != nil || plan.Digest == "") {
		err = fmt.Errorf("%s is not a plan from `mono-agent memory forget prepare`", path)
	}
	return plan, err
}

// WritePlanFile writes plan to path. It overwrites only an empty file or another plan.
func WritePlanFile(path string, plan memory.Plan) error {
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Size() > 0 || !info.Mode().IsRegular()) {
		if _, err := ReadPlanFile(path); err != nil {
			return fmt.Errorf("%s exists and is not a plan; name another file with --plan", path)
		}
	}
	data, _ := json.MarshalIndent(plan, "", "  ") // a plan always encodes
	return renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
}
