package main

import (
	"cmp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/maintenance"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (a *app) permissionsCommand() *cobra.Command {
	list := func(name string) *cobra.Command {
		return a.jsonFlag(&cobra.Command{
			Use:     name,
			Short:   "List the approvals that were given for a conversation or always",
			Example: "  mono-agent permissions list\n  mono-agent permissions revoke 3",
			Args:    cobra.NoArgs,
			RunE:    a.withLedger(&ledgerFlags{}, func(ledger replay.Ledger, _ []string) error { return a.listGrants(ledger) }),
		})
	}
	command := list("permissions")
	command.Short = "List and revoke lasting approvals"
	command.AddCommand(list("list"), a.revokeCommand())
	return command
}

func (a *app) listGrants(ledger replay.Ledger) error {
	grants, err := ledger.Grants("")
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.json(map[string]any{"ok": true, "grants": grants})
	case len(grants) == 0:
		a.out.line("No grants. The config's own rules are shown by `mono-agent config permissions`.")
	default:
		var rows [][]string
		for _, grant := range grants {
			rows = append(rows, []string{
				strconv.FormatInt(grant.ID, 10), grant.CreatedAt.Local().Format(time.DateOnly),
				theme.Line(cmp.Or(grant.ConversationID, "always"), 24), theme.Line(grant.Rule, 1000),
			})
		}
		a.out.table([]string{"ID", "GRANTED", "SCOPE", "RULE"}, rows)
	}
	return nil
}

func (a *app) revokeCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "revoke {ID... | --all}",
		Short:   "Take grants back, with effect from the next tool call",
		Example: "  mono-agent permissions revoke 3 4\n  mono-agent permissions revoke --all",
	}
	command.RunE = func(command *cobra.Command, named []string) error {
		if all == (len(named) > 0) {
			return misuse("name the grants to revoke by id, or give --all")
		}
		ids, err := maintenance.RevokeGrants(command.Context(), a.configPath, named)
		switch {
		case err != nil:
			return err
		case a.json:
			a.out.json(map[string]any{"ok": true, "revoked": ids})
		default:
			a.out.line("Revoked %d.", len(ids))
		}
		return nil
	}
	command.Flags().BoolVar(&all, "all", false, "every grant")
	return a.jsonFlag(command)
}
