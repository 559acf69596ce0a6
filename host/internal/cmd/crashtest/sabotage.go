package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
)

// sabotageVariable picks a sabotage in the patched binary. The product's own source never reads it.
const sabotageVariable = "CRASH_SABOTAGE"

// sabotage breaks one line of the product. In its replacement, SABOTAGED is true if this is the chosen one.
type sabotage struct {
	name, rule string
	// fates is the kills that bring it out.
	fates             []fate
	file, line, patch string
}

var sabotages = []sabotage{
	{"rerun-tool", check.EffectTwice, []fate{inTool, inSendTool}, "host/internal/executor/executor.go",
		"started.CallID == call.ID &&", "!SABOTAGED && started.CallID == call.ID &&"},
	{"drop-inbox", check.Lost, []fate{atModel, afterTool}, "host/internal/conversation/manager.go",
		"for _, stored := range unfinished {", "for _, stored := range unfinished { if SABOTAGED { break }"},
	{"drop-doubted-post", check.Lost, []fate{anyTime, inTelegramPost}, "host/internal/channels/outbox/outbox.go",
		"sender, err := o.Sender(post.Channel)", "if SABOTAGED && post.InDoubt { post.Sent = len(post.Parts) }; sender, err := o.Sender(post.Channel)"},
	{"unmarked-repeat", check.AnswerTwice, []fate{inTelegramPost}, "host/internal/channels/outbox/outbox.go",
		"PossibleRepeat: post.InDoubt", "PossibleRepeat: post.InDoubt && !SABOTAGED"},
	{"ignore-key", check.RanTwice, []fate{atModel}, "host/internal/channels/webhook/invoke.go",
		"DedupeKey: key,", `DedupeKey: map[bool]string{false: key}[SABOTAGED],`},
	{"silent-failure", check.Untold, []fate{anyTime}, "host/internal/conversation/post.go",
		"post.Text = formatFailureNotice(req, end)", "if SABOTAGED { return entry }; post.Text = formatFailureNotice(req, end)"},
	{"resume-backwards", check.Order, []fate{resuming, anyTime}, "store/accept.go",
		"FROM inbox ORDER BY run`", "FROM inbox ORDER BY run` + map[bool]string{true: ` DESC`}[SABOTAGED]"},
	{"forget-ticks", check.Ticks, []fate{anyTime}, "host/internal/channels/cron/tick.go",
		"passed.Ticks > 0 {", "passed.Ticks > 0 && !SABOTAGED {"},
	{"drop-captures", check.Memory, []fate{inCapture}, "host/memory/work.go",
		"var lastFailure string", "var lastFailure string; if SABOTAGED { sabotageOS.RemoveAll(m.path(itemsDir)) }"},
	{"keep-trial-config", check.Config, []fate{onTrial}, "host/admin/confighistory/apply.go",
		"if err == nil && bytes.Equal(now, file.after)", "if err == nil && !SABOTAGED && bytes.Equal(now, file.after)"},
	{"spare-children", check.Orphan, []fate{inJob}, "host/internal/process/reaper.go",
		"shell(reaperScript,", `shell(map[bool]string{false: reaperScript, true: "cat >/dev/null"}[SABOTAGED],`},
	{"forget-secrets", check.Secret, []fate{anyTime}, "host/secret/redact.go",
		"func (r Redactor) forms() []string {", "func (r Redactor) forms() []string { if SABOTAGED { return nil }"},
}

const sabotageKills = 6

// sabotageErrands is a short deck, so that a few lives have a queue in a chat and a failure to tell.
var sabotageErrands = []errand{{viaTelegram, slowBash}, {viaTelegram, plain}, {viaTelegram, plain}, {viaTelegram, bash}, {viaNotify, doomed}}

func sabotageNames() (names []string) {
	for _, s := range sabotages {
		names = append(names, s.name)
	}
	return names
}

func sabotageNamed(name string) (sabotage, bool) {
	if at := slices.Index(sabotageNames(), name); at >= 0 {
		return sabotages[at], true
	}
	return sabotage{}, false
}

// buildSabotaged builds one binary with every patch, from copies that `go build -overlay` reads in place of the source.
func buildSabotaged(ctx context.Context, dir string) (string, error) {
	module, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Module.Dir}}", product).Output()
	if err != nil {
		return "", fmt.Errorf("find the source: %w", err)
	}
	copies := map[string]string{}
	for i, s := range sabotages {
		original := filepath.Join(strings.TrimSpace(string(module)), s.file)
		if copies[original] == "" {
			copies[original] = filepath.Join(dir, fmt.Sprint(i, ".go"))
			write(copies[original], strings.Replace(readFile(original), "import (", `import (sabotageOS "os";`, 1))
		}
		source := readFile(copies[original])
		if strings.Count(source, s.line) != 1 {
			return "", fmt.Errorf("the sabotage %s needs %q once in %s; bring sabotage.go up to date", s.name, s.line, s.file)
		}
		chosen := fmt.Sprintf("(sabotageOS.Getenv(%q) == %q)", sabotageVariable, s.name)
		write(copies[original], strings.Replace(source, s.line, strings.ReplaceAll(s.patch, "SABOTAGED", chosen), 1))
	}
	overlay := filepath.Join(dir, "overlay.json")
	write(overlay, asJSON(map[string]any{"Replace": copies}))
	return build(ctx, dir, "-overlay", overlay)
}

// expose returns the first breach of the rule that the sabotage is meant to break.
func (s sabotage) expose(ctx context.Context, p plan, out io.Writer) (check.Finding, error) {
	p.Sabotage, p.Kills = s.name, sabotageKills
	v, err := launch(ctx, p, out)
	if at := slices.IndexFunc(v.Findings, func(f check.Finding) bool { return f.Rule == s.rule }); at >= 0 {
		return v.Findings[at], err
	}
	return check.Finding{}, errors.Join(err, fmt.Errorf("the checker did not find %q under the sabotage %s with seed %d", s.rule, s.name, p.Seed))
}

func runSabotages(ctx context.Context, p plan, dir string) (err error) {
	chosen, out := sabotages, io.Discard
	if s, is := sabotageNamed(p.Sabotage); is {
		chosen, out = []sabotage{s}, os.Stdout
	} else if p.Sabotage != "all" {
		return fmt.Errorf("there is no sabotage %q; use all, or one of %s", p.Sabotage, strings.Join(sabotageNames(), ", "))
	}
	if p.Binary, err = buildSabotaged(ctx, dir); err != nil {
		return err
	}
	for _, s := range chosen {
		if finding, missed := s.expose(ctx, p, out); missed != nil {
			err = errors.Join(err, missed)
		} else {
			fmt.Printf("%-18s caught, %s: %.140s\n", s.name, finding.Rule, finding.Detail)
		}
	}
	return err
}
