package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/frontend/console/internal/login"
)

const (
	// runningDir has a file for each console, named by its pid, since one in a terminal can run beside the service.
	runningDir   = "running"
	probeTimeout = 5 * time.Second
)

// LinkLife is how long a login link works for, once.
const LinkLife = login.CodeLife

// Address is where a running console is.
type Address struct {
	// URL reaches it from this machine.
	URL string `json:"url"`
	// Remote reaches it from another machine, and is empty on loopback.
	Remote string `json:"remote,omitempty"`
	PID    int    `json:"pid"`
	// Settings are those that it was started with.
	Settings Settings `json:"settings"`
}

type announcement struct {
	Address
	Instance string `json:"instance"`
}

func (c Console) announce(bound *net.TCPAddr, settings Settings, instance string) (Address, error) {
	at := func(host string) string { return "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)) }
	address := Address{URL: at(bound.IP.String()), PID: os.Getpid(), Settings: settings}
	if bound.IP.IsUnspecified() {
		address.URL, address.Remote = at("127.0.0.1"), at(hostName())
	} else if !bound.IP.IsLoopback() {
		address.Remote = address.URL
	}
	return address, c.write(addressFile(address.PID), announcement{address, instance})
}

func addressFile(pid int) string { return filepath.Join(runningDir, strconv.Itoa(pid)) }

func hostName() string {
	if name, err := os.Hostname(); err == nil && name != "" {
		return name
	}
	return "localhost"
}

// Running returns the addresses of the consoles that answer.
func (c Console) Running(ctx context.Context) (found []Address) {
	entries, _ := os.ReadDir(c.path(runningDir)) // there is none before the first start
	for _, entry := range entries {
		var one announcement
		switch name := filepath.Join(runningDir, entry.Name()); {
		case c.read(name, &one) != nil:
		case errors.Is(syscall.Kill(one.PID, 0), syscall.ESRCH):
			_ = os.Remove(c.path(name)) // it was killed
		case one.answers(ctx):
			found = append(found, one.Address)
		}
	}
	return found
}

func (a announcement) answers(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+"/health", nil)
	if err != nil {
		return false
	}
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: probeTimeout}
	response, err := direct.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var instance string
	err = json.NewDecoder(io.LimitReader(response.Body, maxStateBytes)).Decode(&instance)
	return err == nil && instance == a.Instance
}

// LoginLink returns a link that signs one browser in. Its secret is in the fragment, which reaches no log or proxy.
func (c Console) LoginLink(baseURL string) (string, error) {
	code, err := c.logins().NewCode()
	return baseURL + "/#login=" + code, err
}
