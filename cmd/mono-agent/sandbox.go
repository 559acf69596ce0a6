package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
)

func (a *app) sandboxCommand() *cobra.Command {
	action := func(name, short string) *cobra.Command {
		return a.jsonFlag(&cobra.Command{
			Use:     name,
			Short:   short,
			Example: "  mono-agent sandbox status\n  mono-agent sandbox check",
			Args:    cobra.NoArgs,
			RunE:    func(command *cobra.Command, _ []string) error { return a.sandbox(command.Context(), name) },
		})
	}
	command := action("sandbox", "Show and test the confinement of commands")
	command.AddCommand(
		action("status", "Show what happens to the agent's commands"),
		action("setup", "Show what this machine and the config still need"),
		action("check", "Try the sandbox's guarantees with real commands"),
	)
	return command
}

func (a *app) sandbox(ctx context.Context, action string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	report, err := doctor.Sandbox(ctx, cfg, action == "check")
	if err != nil {
		return err
	}
	// A missing engine is no fault in the status of an agent that does not ask for one.
	ok := report.Cause == "" || (report.Effective == "off" && action != "setup" && action != "check")
	ok = ok && !slices.ContainsFunc(report.Checks, func(check doctor.SandboxCheck) bool { return !check.OK })
	if a.json {
		a.out.json(struct {
			OK bool `json:"ok"`
			doctor.SandboxReport
		}{ok, report})
	} else {
		a.showSandbox(report)
	}
	if !ok {
		return errShown
	}
	return nil
}

func (a *app) showSandbox(report doctor.SandboxReport) {
	out := a.out
	out.field("commands", report.Effective+": "+map[string]string{
		"native":              "they are confined",
		"blocked":             "they are refused until the engine works",
		"unsafe-host-process": "they run UNCONFINED, because the engine does not work",
		"off":                 `they are not confined. To confine them, add "sandbox": {} to the config`,
	}[report.Effective])
	out.field("engine", report.Engine+": "+cmp.Or(report.Cause, "it works"))
	if report.Fix != "" {
		out.field("fix", report.Fix)
	}
	for _, check := range report.Checks {
		if check.OK {
			out.hanging("  "+out.Success.Render("✓ ok")+"     ", check.Name)
		} else {
			out.hanging("  "+out.Error.Render("✗ failed")+" ", check.Name+": "+check.Detail)
		}
	}
}
