package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"howett.net/plist"
)

// launchctlReply is what one launchctl command prints, and its exit code.
type launchctlReply struct {
	Text string
	Code int
}

var bootstrapFailed = launchctlReply{"Bootstrap failed: 5: Input/output error", 5}

// playLaunchctl is this test binary under the name launchctl. It passes its arguments to the launchd beside it.
func playLaunchctl() int {
	conn := must(net.Dial("unix", filepath.Join(filepath.Dir(os.Args[0]), "launchd.sock")))
	var reply launchctlReply
	must(0, errors.Join(json.NewEncoder(conn).Encode(os.Args[1:]), json.NewDecoder(conn).Decode(&reply)))
	if reply.Code == 0 {
		fmt.Print(reply.Text)
	} else {
		fmt.Fprintln(os.Stderr, reply.Text)
	}
	return reply.Code
}

// fakeLaunchd really runs its jobs. As the real one does, it reads a plist only at bootstrap, returns from bootout
// before the process has gone, and refuses the label for a while afterwards.
type fakeLaunchd struct {
	rig *rig

	mu sync.Mutex
	// headless means that nobody is logged in at the screen, so only the domain user/UID exists.
	headless bool
	jobs     map[string]*launchdJob
	// settling counts the bootstraps of a label that are still to be refused.
	settling map[string]int
	running  sync.WaitGroup
}

type launchdJob struct {
	Label                               string
	ProgramArguments                    []string
	EnvironmentVariables                map[string]string
	RunAtLoad, KeepAlive                bool
	ThrottleInterval, ExitTimeOut       int
	ProcessType, LimitLoadToSessionType string

	domain   string
	pid      int
	lastExit string
	bootout  context.CancelFunc
}

func bootLaunchd(r *rig) (reboot func()) {
	d := &fakeLaunchd{rig: r, jobs: map[string]*launchdJob{}, settling: map[string]int{}}
	r.launchd = d
	r.offer("launchctl", must(os.Executable()))
	listener := must(net.Listen("unix", filepath.Join(r.bin, "launchd.sock")))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			var args []string
			if json.NewDecoder(conn).Decode(&args) == nil {
				_ = json.NewEncoder(conn).Encode(d.answer(args)) // the caller may have been killed
			}
			conn.Close()
		}
	}()
	r.t.Cleanup(func() { listener.Close(); d.halt() })
	return func() {
		d.halt()
		clear(d.settling)
		folder := filepath.Join(r.home, "Library", "LaunchAgents")
		for _, entry := range must(os.ReadDir(folder)) {
			for domain := range sessionTypes {
				d.answer([]string{"bootstrap", domain, filepath.Join(folder, entry.Name())})
			}
		}
	}
}

var (
	guiDomain  = fmt.Sprint("gui/", os.Getuid())
	userDomain = fmt.Sprint("user/", os.Getuid())
	// sessionTypes maps each domain to the LimitLoadToSessionType that it loads. Aqua is the default.
	sessionTypes = map[string]string{guiDomain: "Aqua", userDomain: "Background"}
)

// rebootHeadless is a reboot that is followed by an SSH login alone, or by one at the screen if headless is false.
func (d *fakeLaunchd) rebootHeadless(headless bool) {
	d.mu.Lock()
	d.headless = headless
	d.mu.Unlock()
	d.rig.reboot()
}

func (d *fakeLaunchd) halt() {
	d.mu.Lock()
	for _, job := range d.jobs {
		job.bootout()
	}
	d.mu.Unlock()
	d.running.Wait()
}

func (d *fakeLaunchd) answer(args []string) launchctlReply {
	d.mu.Lock()
	defer d.mu.Unlock()
	domain := guiDomain
	if len(args) > 1 && strings.HasPrefix(args[1], "user/") {
		domain = userDomain
	}
	// The exit codes are those in duh17/oppi issues 31 and 38: macOS versions answer with either.
	switch {
	case domain == guiDomain && d.headless && args[0] == "bootout":
		return launchctlReply{fmt.Sprint("Bad request.\nCould not find domain for user gui: ", os.Getuid()), 112}
	case domain == guiDomain && d.headless:
		return launchctlReply{"125: Domain does not support specified action", 125}
	case len(args) == 3 && args[0] == "bootstrap" && args[1] == domain:
		return d.bootstrap(domain, args[2])
	case slices.Equal(args, []string{"print", domain}):
		return launchctlReply{Text: domain + " = {\n}\n"}
	}
	label, inDomain := strings.CutPrefix(args[len(args)-1], domain+"/")
	if len(args) != 2 || !inDomain || !slices.Contains([]string{"enable", "bootout", "kickstart", "print"}, args[0]) {
		d.rig.t.Errorf("launchctl does not take %q", args)
		return launchctlReply{"Usage: launchctl <subcommand> ...", 64}
	}
	job := d.jobs[label]
	if job != nil && job.domain != domain {
		job = nil
	}
	switch {
	case args[0] == "enable":
	case args[0] == "bootout" && job == nil:
		return launchctlReply{"Boot-out failed: 3: No such process", 3}
	case job == nil:
		return launchctlReply{fmt.Sprintf("Bad request.\nCould not find service %q in domain for user gui: %d", label, os.Getuid()), 113}
	case args[0] == "bootout":
		job.bootout()
	case args[0] == "print":
		state := "state = spawn scheduled"
		if job.pid != 0 {
			state = fmt.Sprintf("state = running\n\tpid = %d", job.pid)
		}
		return launchctlReply{Text: fmt.Sprintf("%s = {\n\t%s\n\t%s\n\tenvironment = {\n\t\tpid = 1\n\t}\n}\n", args[1], state, job.lastExit)}
	}
	return launchctlReply{}
}

func (d *fakeLaunchd) bootstrap(domain, path string) launchctlReply {
	job, err := readPlist(path)
	switch {
	case err != nil:
		d.rig.t.Errorf("launchd refuses %s: %v", path, err)
		return bootstrapFailed
	case job.LimitLoadToSessionType != sessionTypes[domain]:
		return launchctlReply{"Bootstrap failed: 134: Service cannot load in requested session", 134}
	case d.jobs[job.Label] != nil:
		if d.jobs[job.Label].domain != domain {
			d.rig.t.Errorf("%s would run in two domains", job.Label)
		}
		return bootstrapFailed
	case d.settling[job.Label] > 0:
		d.settling[job.Label]--
		return bootstrapFailed
	}
	job.domain = domain
	ctx, cancel := context.WithCancel(context.Background())
	job.bootout, job.lastExit, d.jobs[job.Label] = cancel, "last exit code = (never exited)", job
	d.running.Go(func() {
		for again := job.RunAtLoad; again && ctx.Err() == nil; again = job.KeepAlive {
			throttle := time.After(time.Duration(job.ThrottleInterval) * time.Second)
			d.spawn(ctx, job)
			select {
			case <-throttle:
			case <-ctx.Done():
			}
		}
		<-ctx.Done()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.jobs, job.Label)
		d.settling[job.Label] = 2
	})
	return launchctlReply{}
}

func (d *fakeLaunchd) spawn(ctx context.Context, job *launchdJob) {
	process := exec.CommandContext(ctx, job.ProgramArguments[0], job.ProgramArguments[1:]...)
	process.Dir, process.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	process.Env = []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "FROM_THE_MANAGER=1"}
	for name, value := range job.EnvironmentVariables {
		process.Env = append(process.Env, name+"="+value)
	}
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = time.Duration(job.ExitTimeOut) * time.Second
	lastExit := "last exit code = 78: EX_CONFIG"
	if process.Start() == nil {
		d.mu.Lock()
		job.pid = process.Process.Pid
		d.mu.Unlock()
		_ = process.Wait() // the state says the same
		lastExit = fmt.Sprint("last exit code = ", process.ProcessState.ExitCode())
		if status := process.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			lastExit = fmt.Sprintf("last terminating signal = %s: %d", status.Signal(), status.Signal())
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	job.pid, job.lastExit = 0, lastExit
}

// readPlist refuses what launchd would refuse, and any key that this fake would not honour.
func readPlist(path string) (*launchdJob, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var keys map[string]any
	job := &launchdJob{ThrottleInterval: 10, ExitTimeOut: 20, LimitLoadToSessionType: "Aqua"}
	format, keysErr := plist.Unmarshal(data, &keys)
	_, jobErr := plist.Unmarshal(data, job)
	for _, known := range []string{"Label", "ProgramArguments", "EnvironmentVariables", "RunAtLoad", "KeepAlive", "ThrottleInterval", "ExitTimeOut", "ProcessType", "LimitLoadToSessionType"} {
		delete(keys, known)
	}
	switch {
	case keysErr != nil || jobErr != nil || format != plist.XMLFormat:
		return nil, errors.Join(errors.New("not a job in an XML property list"), keysErr, jobErr)
	case len(keys) > 0:
		return nil, fmt.Errorf("unknown keys %q", slices.Sorted(maps.Keys(keys)))
	case !slices.Contains([]string{"", "Background", "Standard", "Adaptive", "Interactive"}, job.ProcessType):
		return nil, fmt.Errorf("launchd.plist(5) has no ProcessType %q", job.ProcessType)
	case must(os.Stat(path)).Mode()&0o022 != 0:
		return nil, errors.New("others can write it")
	case filepath.Base(path) != job.Label+".plist":
		return nil, errors.New("it is not named after its label")
	case len(job.ProgramArguments) == 0 || !filepath.IsAbs(job.ProgramArguments[0]):
		return nil, errors.New("it has no program with an absolute path")
	}
	return job, nil
}
