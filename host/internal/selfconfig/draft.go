package selfconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/admin/confighistory"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/policy"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig/role"
	"github.com/mono-agent/mono-agent/host/internal/toolset"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxRationaleBytes = 4 << 10
	maxRoleBytes      = 32 << 10
	maxPatchBytes     = 64 << 10
)

type arguments struct {
	Rationale string          `json:"rationale"`
	Patch     json.RawMessage `json:"patch"`
	Role      string          `json:"role"`
}

// draft is a proposal that the host has found allowed and valid. Nothing is written yet.
type draft struct {
	proposal event.Proposal
	change   confighistory.Change
	// cfg, sources and policy are the agent as it would be.
	cfg     *config.Config
	sources toolset.Sources
	policy  *policy.Policy
	// rehearsable are the recent runs that a rehearsal reruns.
	rehearsable []pastRun
}

// ownersAlone refuses a proposal for the keys that it may not change.
type ownersAlone []string

func (keys ownersAlone) Error() string {
	return "only the owner can make this change to " + strings.Join(keys, ", ") +
		". Tool policy, permissions and budget can only be made tighter here. The owner can use `mono-agent configure`, or edit the file"
}

func parseArguments(raw json.RawMessage) (args arguments, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&args); err != nil {
		return args, fmt.Errorf("the arguments are rationale (text), patch (a list of operations) and role (text): %w", err)
	}
	var quoted string // some models send the list as a string of JSON, and null reads as an empty one
	if json.Unmarshal(args.Patch, &quoted) == nil {
		args.Patch = json.RawMessage(quoted)
	}
	switch {
	case strings.TrimSpace(args.Rationale) == "":
		return args, errors.New("give a rationale")
	case len(args.Rationale) > maxRationaleBytes || len(args.Role) > maxRoleBytes || len(args.Patch) > maxPatchBytes:
		return args, fmt.Errorf("the limits are %d KiB of rationale, %d KiB of role and %d KiB of patch", maxRationaleBytes>>10, maxRoleBytes>>10, maxPatchBytes>>10)
	}
	args.Role = strings.ReplaceAll(args.Role, "\r\n", "\n")
	return args, checkVisible(args.Rationale + args.Role)
}

// checkVisible refuses what could make the card show one thing and the file hold another.
// The two joiners are part of ordinary words and emoji.
func checkVisible(text string) error {
	for _, r := range text {
		if !strings.ContainsRune("\n\t\u200c\u200d", r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			return fmt.Errorf("it holds the control or direction character %U; leave that out", r)
		}
	}
	return nil
}

func newDraft(live *config.Config, history *confighistory.History, args arguments) (*draft, error) {
	before, err := history.Read(live.Context.IdentityPath)
	if err != nil {
		return nil, err
	}
	d := &draft{
		proposal: event.Proposal{Rationale: args.Rationale},
		change:   confighistory.Change{Before: before, After: before, By: event.SelfConfig, Note: args.Rationale},
	}
	if err := d.patch(live, args.Patch); err != nil {
		return nil, err
	}
	if args.Role != "" {
		if d.change.After.Identity, err = role.With(before.Identity, args.Role); err != nil {
			return nil, err
		}
	}
	if was, is := role.Of(before.Identity), role.Of(d.change.After.Identity); was != is {
		d.proposal.RoleBefore, d.proposal.RoleAfter = was, is
	} else if len(d.proposal.Changes) == 0 {
		return nil, errors.New("it would change nothing")
	}
	return d, d.assemble()
}

func (d *draft) patch(live *config.Config, patch json.RawMessage) error {
	edit, err := config.OpenEdit(live.Options())
	if err == nil && len(patch) > 0 {
		edit, err = edit.Patch(patch)
	}
	if err != nil {
		return err
	}
	differences, err := edit.Differences()
	if err != nil {
		return fmt.Errorf("the config has to stay a JSON object: %w", err)
	}
	if keys, err := forbidden(edit, differences); err != nil {
		return err
	} else if len(keys) > 0 {
		return ownersAlone(keys)
	}
	if d.cfg, err = edit.Load(); err != nil {
		return err
	}
	if d.cfg.Context.IdentityPath != live.Context.IdentityPath {
		return errors.New("context.identityPath was changed by hand; the owner has to run `mono-agent reload` first")
	}
	for _, difference := range differences {
		change := event.SettingChange{Key: strings.Join(difference.Key, "."), Before: string(difference.Before), After: string(difference.After)}
		var value any
		_ = json.Unmarshal(difference.After, &value) // a key that is removed has no value to check
		if err := checkVisible(fmt.Sprint(value)); err != nil {
			return fmt.Errorf("%s: %w", change.Key, err)
		}
		if !slices.Contains([]string{change.Before, change.After}, "{}") {
			d.proposal.Changes = append(d.proposal.Changes, change)
		}
	}
	// A patch that only moves text about, or drops comments, is not written.
	if len(d.proposal.Changes) > 0 {
		d.change.After.Config, err = edit.Bytes()
	}
	return err
}

// assemble builds the agent as it would be, which also finds a skill that is missing or a rule that is malformed.
func (d *draft) assemble() (err error) {
	if d.sources, err = toolset.ReadSources(d.cfg); err != nil {
		return err
	}
	if d.proposal.RoleAfter != "" {
		if d.sources.Persona.Identity, err = textutil.Decode(d.change.After.Identity); err != nil {
			return err
		}
	}
	guards, err := toolset.NewGuards(d.cfg, d.sources.Servers, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	d.policy = guards.Policy
	return guards.Sandbox.Close()
}
