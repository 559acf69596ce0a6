// Package httpserver is what every HTTP channel shares: where it may bind, and who may call it.
package httpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// Check says why the listener of a config block may not start, or else what is risky about it.
func Check(block string, settings config.Listener, keyVariable string) (warning string, err error) {
	if !isLoopback(settings.Host) && (!settings.AllowNonLoopback || settings.APIKey == "") {
		return "", fmt.Errorf("other machines can reach %s; set %s.allowNonLoopback to true and put %s=... in .env, or bind 127.0.0.1",
			settings.Host, block, keyVariable)
	}
	if settings.APIKey == "" {
		return fmt.Sprintf("it has no key, so any program on this machine can use the agent; put %s=... in .env", keyVariable), nil
	}
	return "", nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

// bind listens, and returns the base URL at which a caller on this machine reaches it.
func bind(block string, settings config.Listener) (net.Listener, string, error) {
	host := strings.Trim(settings.Host, "[]")
	bound, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(settings.Port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("port %d is in use; stop the program that has it, or change %s.port", settings.Port, block)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w; check %s.host and %[2]s.port", err, block)
	}
	address := bound.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return bound, "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port)), nil
}

// Probe says why a site's port cannot be bound now.
func (s Site) Probe(block string) error {
	bound, _, err := bind(cmp.Or(s.Block, block), s.Settings)
	if err != nil {
		return err
	}
	return bound.Close()
}

// Server is a running HTTP server.
type Server struct {
	http *http.Server
	done chan struct{}
}

// Serve serves until Stop. If it ends before that, it calls failed.
func Serve(bound net.Listener, handler http.Handler, log *slog.Logger, failed func(error)) *Server {
	s := &Server{done: make(chan struct{}), http: &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	go func() {
		defer close(s.done)
		if err := s.http.Serve(bound); !errors.Is(err, http.ErrServerClosed) {
			failed(err)
		}
	}()
	return s
}

// Stop lets responses finish until ctx ends, and then drops the connections.
func (s *Server) Stop(ctx context.Context) {
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	<-s.done
}

// retire frees the port at once, and leaves the requests in hand to finish.
func (s *Server) retire() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.http.Shutdown(now) // it reports only that it did not wait
	<-s.done
}

// WriteJSON sends one JSON response.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	line, _ := jsonutil.MarshalLine(body)
	_, _ = w.Write(line) // fails only when the caller has gone
}
