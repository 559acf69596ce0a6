package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/service/internal/logfile"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/store"
)

const (
	upkeepInterval = time.Minute
)

// Launch is what the service gives a host. The fields are those of host.Options.
type Launch struct {
	Config   *config.Config
	Load     func() (*config.Config, error)
	OnReload func(*config.Config)
	Notices  func() []string
	Command  string
	Log      io.Writer
}

// Program is the host, as the service sees it.
type Program struct {
	Load  func(config.Options) (*config.Config, error)
	Start func(context.Context, Launch) (stop func() error, err error)
}

// runner is the service process.
type runner struct {
	*Service
	program Program
	options config.Options
	output  *logfile.Writer
	log     *slog.Logger

	mu     sync.Mutex
	report report
}

// Run is the body of RunCommand. It takes over the environment and the standard streams of this process, and keeps a host
// running until ctx ends. A host that cannot start is tried again here, so the manager sees no crash loop.
func (s *Service) Run(ctx context.Context, program Program) error {
	r, err := s.takeOver()
	if err != nil {
		return err
	}
	defer r.output.Flush()
	r.program = program
	r.log.Info("the service is starting", "pid", os.Getpid(), "config", s.configPath)
	r.tell(report{})

	stop := r.keepTrying(ctx)
	if stop == nil {
		return nil
	}
	r.upkeep(ctx)
	err = stop()
	r.log.Info("the service has stopped", "pid", os.Getpid())
	return err
}

// takeOver makes this process the service's.
func (s *Service) takeOver() (*runner, error) {
	installed, _ := s.installed() // before the lock, which looking would drop
	if err := holdLock(s.file(processLock)); err != nil {
		return nil, err
	}
	output, err := logfile.Open(s.LogPath())
	if err == nil {
		err = output.CaptureStandardStreams()
	}
	if err != nil {
		return nil, errors.Join(err, writeJSON(s.file(reportFile), report{PID: os.Getpid(), Error: "cannot write the log: " + err.Error()}))
	}
	r := &runner{Service: s, options: s.optionsOf(installed), output: output, log: slog.New(slog.NewTextHandler(output, nil))}
	slog.SetDefault(r.log)
	setEnviron(installed.Environ)
	return r, nil
}

// setEnviron drops whatever the manager had picked up from the login session.
func setEnviron(environ []string) {
	os.Clearenv()
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value) // it came from an environment, so it is valid
	}
}

func (r *runner) tell(news report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if news.PID = os.Getpid(); news == r.report {
		return
	}
	r.report = news
	if err := writeJSON(r.file(reportFile), news); err != nil {
		r.log.Error("cannot write the service's report", "error", err)
	}
}

var restartPolicy = retry.Policy{InitialDelay: respawnDelay, MaxDelay: 15 * time.Second}

// keepTrying returns nil if ctx ends before a host has started.
func (r *runner) keepTrying(ctx context.Context) (stop func() error) {
	for delays := restartPolicy.NewBackOff(); ; {
		stop, err := r.start(ctx)
		if err == nil {
			return stop
		}
		r.log.Error("the agent cannot start, and keeps trying", "error", err)
		r.tell(report{Error: err.Error()})
		if !retry.Sleep(ctx, delays.NextBackOff()) {
			return nil
		}
	}
}

// start falls back on the last good config, unless the trouble is that another host has the folder.
func (r *runner) start(ctx context.Context) (func() error, error) {
	if err := r.clearSessions(); err != nil {
		return nil, err
	}
	cfg, stop, err := r.startFrom(ctx, r.options)
	if err == nil {
		r.log.Info("the agent is running", "model", cfg.Runtime.Model)
		r.keepIfGood(ctx, cfg)
		r.tell(report{Ready: true})
		return stop, nil
	}
	if _, locked := errors.AsType[*store.LockedError](err); locked {
		return nil, err
	}
	lastGood := r.options
	lastGood.LastGood = true
	// Said first, so that nobody finds this host answering and takes it for the config in the file.
	r.tell(report{Error: err.Error(), Rejected: err.Error()})
	_, stop, again := r.startFrom(ctx, lastGood)
	if again != nil {
		return nil, err
	}
	r.log.Warn(lastGoodFinding(err.Error()).String())
	r.tell(report{Ready: true, Rejected: err.Error()})
	return stop, nil
}

func (r *runner) startFrom(ctx context.Context, options config.Options) (*config.Config, func() error, error) {
	cfg, err := r.program.Load(options)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range networkVariables {
		if value := cfg.Getenv(name); value != "" {
			_ = os.Setenv(name, value) // a value with a NUL in it names no proxy
		}
	}
	stop, err := r.program.Start(ctx, Launch{
		Config: cfg, Command: "mono-agent start", Log: r.output, Notices: r.notices,
		Load: func() (*config.Config, error) { return r.program.Load(r.options) },
		OnReload: func(cfg *config.Config) {
			r.keep(cfg)
			r.tell(report{Ready: true})
		},
	})
	if err != nil {
		if masked := secret.NewRedactor(cfg.Secrets()).Text(err.Error()); masked != err.Error() {
			err = errors.New(masked)
		}
	}
	return cfg, stop, err
}

// keepIfGood spares the last good config from one whose channels failed.
func (r *runner) keepIfGood(ctx context.Context, cfg *config.Config) {
	info, err := r.askHost(context.WithoutCancel(ctx))
	if err != nil {
		return
	}
	if final, err := channelsUp(cfg, info); final && err != nil {
		r.log.Error(err.Error())
		return
	}
	r.keep(cfg)
}

func (r *runner) keep(cfg *config.Config) {
	if err := cfg.SaveLastGood(); err != nil {
		r.log.Error("cannot keep a copy of the config", "error", err)
	}
}

func (r *runner) clearSessions() error {
	request := r.file(clearFile)
	if !exists(request) {
		return nil
	}
	if exists(filepath.Join(r.stateDir(), store.FileName)) {
		ledger, err := store.Open(r.stateDir(), store.Options{Holder: store.Holder{PID: os.Getpid(), Command: "mono-agent restart --clear-sessions", Since: time.Now()}})
		if err != nil {
			return err
		}
		if err := errors.Join(ledger.ClearSessions(), ledger.Close()); err != nil {
			return err
		}
		r.log.Info("every conversation starts afresh")
	}
	return remove(request)
}

func (r *runner) notices() (notices []string) {
	r.mu.Lock()
	rejected := r.report.Rejected
	r.mu.Unlock()
	if rejected != "" {
		notices = append(notices, lastGoodFinding(rejected).String())
	}
	for _, finding := range r.driftFinding() {
		notices = append(notices, finding.String())
	}
	return notices
}

// upkeep returns when ctx ends. It logs drift once, and looks after what reached the log by way of stderr.
func (r *runner) upkeep(ctx context.Context) {
	var known []Finding
	for retry.Sleep(ctx, upkeepInterval) {
		found := r.driftFinding()
		if len(found) > 0 && !slices.Equal(found, known) {
			r.log.Warn(found[0].String())
		}
		known = found
		r.output.Upkeep()
	}
}
