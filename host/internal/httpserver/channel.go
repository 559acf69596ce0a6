package httpserver

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
)

// Site is what an HTTP channel serves under one config.
type Site struct {
	// Expected is the status that the config leads to. The rest is used only if that is running.
	Expected channel.Status
	Settings config.Listener
	// Block is where the config has the settings, if that is not under the channel's name.
	Block string
	// OpenPath, if set, can be read without the key.
	OpenPath string
	// Path ends the URL in the channel's status.
	Path    string
	Handler func(channel.Agent) http.Handler
	// Refuse writes the channel's own form of an error.
	Refuse func(w http.ResponseWriter, status int, message string)
}

// Channel is a channel.Channel that serves a Site.
type Channel struct {
	block string
	log   *slog.Logger

	status  atomic.Pointer[channel.Status]
	handler atomic.Pointer[http.Handler]

	// These change only in Start and Replace, which the host calls one at a time.
	site    Site
	agent   channel.Agent
	server  *Server
	base    string
	retired []*Server
}

// New does no I/O. block is the channel's name, and that of its config block.
func New(block string, site Site, log *slog.Logger) *Channel {
	c := &Channel{block: block, site: site, log: log}
	c.status.Store(&channel.Status{State: channel.Disabled})
	return c
}

// Name implements channel.Channel.
func (c *Channel) Name() string { return c.block }

// Status implements channel.Channel.
func (c *Channel) Status() channel.Status { return *c.status.Load() }

// Start implements channel.Channel.
func (c *Channel) Start(_ context.Context, agent channel.Agent) {
	c.agent = agent
	_ = c.Replace(c.site) // the status carries the error
}

func (c *Channel) fail(err error) {
	c.status.Store(&channel.Status{State: channel.Failed, Detail: err.Error()})
}

// Replace serves another site. On the same address the port stays open throughout; on another,
// requests in hand are still answered. If another port cannot be bound, nothing changes.
func (c *Channel) Replace(site Site) error {
	status, samePort := site.Expected, site.Settings.Port == c.site.Settings.Port
	if status.State != channel.Running || (samePort && site.Settings.Port != 0 && site.Settings.Host != c.site.Settings.Host) {
		c.retire()
	}
	if status.State == channel.Running {
		if err := c.serve(site, samePort && site.Settings.Host == c.site.Settings.Host); err != nil {
			if c.server == nil {
				c.fail(err)
			}
			return err
		}
		status.URL = c.base + site.Path
	}
	c.site = site
	c.status.Store(&status)
	return nil
}

func (c *Channel) serve(site Site, sameAddress bool) error {
	block := cmp.Or(site.Block, c.block)
	handler := site.guard(block, site.Handler(c.agent))
	if c.server != nil && sameAddress {
		c.handler.Store(&handler)
		return nil
	}
	bound, base, err := bind(block, site.Settings)
	if err != nil {
		return err
	}
	c.retire()
	c.handler.Store(&handler)
	current := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*c.handler.Load()).ServeHTTP(w, r) })
	c.server, c.base = Serve(bound, current, c.log, c.fail), base
	return nil
}

func (c *Channel) retire() {
	if c.server != nil {
		c.server.retire()
		c.retired, c.server = append(c.retired, c.server), nil
	}
}

// Stop implements channel.Channel.
func (c *Channel) Stop(ctx context.Context) error {
	var stopping sync.WaitGroup
	for _, server := range append(c.retired, c.server) {
		if server != nil {
			stopping.Go(func() { server.Stop(ctx) })
		}
	}
	stopping.Wait()
	return nil
}
