// Package console is the web console: one server for all of a user's agents, and the page that it embeds.
// It reads their ledgers and acts through their sockets, so it keeps no conversation of its own.
package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/frontend/console/internal/login"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

const stopGrace = 2 * time.Second

// Console is one user's web console, whether or not it runs.
type Console struct {
	// Home is the folder under which the agents are registered, and the console keeps its settings and logins.
	Home string
	// Environ is what an agent's config is loaded with when the agent has no service.
	Environ []string
}

func (c Console) path(name string) string { return filepath.Join(c.Home, ".mono-agent", "web", name) }

func (c Console) logins() login.Book { return login.Book(c.path("logins")) }

// Reset signs every browser out, and forgets the saved settings. Conversations are the agents', and stay.
func (c Console) Reset() error {
	return errors.Join(os.RemoveAll(string(c.logins())), os.RemoveAll(c.path(settingsFile)))
}

// server answers the page.
type server struct {
	settings Settings
	logins   login.Book
	agents   *directory
	log      *slog.Logger
	// instance tells this process from another that has taken its port since.
	instance string
	// stopping ends the streams, which would otherwise hold a stop up.
	stopping context.Context
}

// Serve calls listening once it is, and serves until ctx ends.
func (c Console) Serve(ctx context.Context, settings Settings, log *slog.Logger, listening func(Address)) error {
	if err := settings.Check(); err != nil {
		return err
	}
	bound, err := net.Listen("tcp", net.JoinHostPort(settings.Host, strconv.Itoa(settings.Port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d is in use; stop the program that has it (`mono-agent web stop`, if that is the console), or pick another with --port", settings.Port)
	}
	if err != nil {
		return fmt.Errorf("%w; check --host and --port", err)
	}
	s := &server{settings: settings, logins: c.logins(), agents: &directory{console: c}, log: log, instance: rand.Text(), stopping: ctx}
	defer s.agents.close()
	failed := make(chan error, 1)
	running := httpserver.Serve(bound, s.guard(s.routes()), log, func(err error) { failed <- err })
	defer func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		running.Stop(grace)
	}()
	address, err := c.announce(bound.Addr().(*net.TCPAddr), settings, s.instance)
	if err != nil {
		return err
	}
	defer os.Remove(c.path(addressFile(address.PID)))
	log.Info("the web console is listening", "url", address.URL)
	listening(address)
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", s.page())
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { httpserver.WriteJSON(w, http.StatusOK, s.instance) })
	mux.Handle("POST /api/login", s.answer(s.login))
	mux.Handle("POST /api/logout", s.private(s.logout))
	mux.Handle("GET /api/agents", s.private(s.listAgents))
	for _, route := range []struct {
		method, path string
		handle       func(call) (any, error)
	}{
		{"GET", "conversations", listConversations},
		{"GET", "stream", s.stream},
		{"POST", "title", setTitle},
		{"POST", "conversations/delete", deleteConversation},
		{"POST", "messages", sendMessage},
		{"GET", "runs", listRuns},
		{"GET", "runs/{run}", showRun},
		{"POST", "runs/{run}/cancel", cancelRun},
		{"POST", "runs/{run}/approvals", decide},
		{"POST", "runs/{run}/answers", answerForm},
		{"GET", "runs/{run}/files/{digest}", downloadFile},
		{"GET", "runs/{run}/events/{seq}/images/{index}", downloadImage},
		{"GET", "runs/{run}/events/{seq}/app", showApp},
		{"POST", "runs/{run}/events/{seq}/app", callAppTool},
		{"GET", "cron", showCron},
		{"POST", "cron/run", runCron},
		{"POST", "cron/enabled", enableCron},
		{"GET", "tasks", listTasks},
		{"GET", "tasks/{task}", showTask},
		{"POST", "tasks/{task}/cancel", cancelTask},
	} {
		mux.Handle(route.method+" /api/agents/{agent}/"+route.path, s.private(s.forAgent(route.handle)))
	}
	return mux
}
