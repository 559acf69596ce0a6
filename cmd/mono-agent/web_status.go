package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/frontend/console"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (c consoleCommand) status(ctx context.Context) error {
	status := c.service.Status(ctx)
	addresses := c.web.Running(ctx)
	switch {
	case len(addresses) > 0:
		var pids []string
		for _, address := range addresses {
			pids = append(pids, strconv.Itoa(address.PID))
		}
		c.out.line("The web console is %s, as pid %s.", c.out.Success.Render("running"), strings.Join(pids, " and "))
	case status.State == service.Stopped:
		c.out.line("The web console is stopped. Start it with %s.", c.out.Code.Render("mono-agent web start"))
		return errShown
	default:
		c.out.line("The web console %s. See %s.", c.out.Error.Render("does not answer"), c.out.Code.Render("mono-agent web logs"))
	}
	if status.State != service.Stopped {
		c.out.field("Service", fmt.Sprintf("%s (%s), %s", status.Name, status.Manager, status.State))
		c.out.field("Log", c.service.LogPath())
	}
	if status.Error != "" {
		c.out.field("Problem", status.Error)
	}
	if len(addresses) == 0 {
		return errShown
	}
	return c.showLinks(addresses...)
}

// showLinks puts each link on a line of its own, so that a terminal can open it whole.
func (c consoleCommand) showLinks(addresses ...console.Address) error {
	var bases []string
	for _, address := range addresses {
		bases = append(bases, address.URL)
		if address.Remote != "" && address.Remote != address.URL {
			bases = append(bases, address.Remote)
		}
		for _, name := range address.Settings.AllowedHosts {
			bases = append(bases, "https://"+name)
		}
	}
	c.out.line("\nSign in with a link. Each works once, within %.0f minutes:", console.LinkLife.Minutes())
	for _, base := range bases {
		link, err := c.web.LoginLink(base)
		if err != nil {
			return fmt.Errorf("cannot make a login link: %w", err)
		}
		c.out.line("  %s", c.out.Code.Render(theme.Plain(link)))
	}
	c.out.line("For another browser, run %s.", c.out.Code.Render("mono-agent web status"))
	if slices.ContainsFunc(addresses, func(address console.Address) bool { return address.Remote != "" }) {
		c.err.warning("other machines can reach the console, over plain HTTP; use it only on a network that you trust, or go back with --loopback")
	}
	return nil
}
