package service_test

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/frontend/console"
)

// console returns the pid and the page of the web console, or nothing while it does not answer.
func (r *rig) console() (pid int, page string) {
	found := regexp.MustCompile(`(?s)pid (\d+).*(http://\S+)#login=`).FindStringSubmatch(r.run("web", "status").stdout)
	if found == nil {
		return 0, ""
	}
	response, err := http.Get(found[2])
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return must(strconv.Atoi(found[1])), string(must(io.ReadAll(response.Body)))
}

func TestConsoleLifecycle(t *testing.T) {
	for _, manager := range []service.Manager{service.Systemd, service.Launchd, service.Detached} {
		t.Run(string(manager), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, manager, obedient)
			t.Cleanup(func() { r.run("web", "stop") })
			taken := must(net.Listen("tcp", "127.0.0.1:0"))
			defer taken.Close()
			port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)

			r.run("web", "status").expect(1, "stopped")
			r.run("web", "start", "--port", port).expect(1, "port "+port+" is in use")
			r.expectNothingInstalled()

			agent := r.start()
			r.run("web", "start", "--port", "0", "--theme", "plum").expect(0, "running", string(manager), "http://127.0.0.1:")
			first, _ := r.console()
			r.run("web", "start").expect(0, "pid "+strconv.Itoa(first))
			r.kill(first)
			eventually(t, "a new console answers", func() bool { pid, _ := r.console(); return pid != 0 && pid != first })

			r.run("web", "restart", "--port", port).expect(1, "is in use", "running as it was before")
			if _, page := r.console(); !strings.Contains(page, `data-accent="plum"`) {
				t.Errorf("the theme was not remembered: %s", page)
			}
			// As after a reset, but on a port that is free.
			must(0, console.Console{Home: r.home}.Save(console.Settings{Host: "127.0.0.1"}))
			r.run("web", "start").expect(0)
			if _, page := r.console(); !strings.Contains(page, `data-accent="violet"`) {
				t.Errorf("the theme outlasted a reset: %s", page)
			}
			r.run("web", "logs").expect(0, "the web console is listening").without("#login=")
			r.run("web", "stop").expect(0, "stopped")
			r.run("web", "stop").expect(0, "was not running")
			if r.pid() != agent {
				t.Error("the agent did not outlast the console")
			}
			r.run("stop").expect(0)
			r.expectNothingInstalled()
		})
	}
}
