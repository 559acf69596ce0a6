package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// callback is where the browser returns to: a port on this machine, or the person's clipboard.
type callback struct {
	server  *http.Server
	address url.URL
	state   string
	// stateInPath is for a server that does not pass a state parameter back.
	stateInPath bool
	answers     chan url.Values
}

func listen(stateInPath bool) (*callback, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a port for the browser to return to: %w", err)
	}
	c := &callback{state: rand.Text(), stateInPath: stateInPath, answers: make(chan url.Values, 1)}
	c.address = url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/auth/callback"}
	if stateInPath {
		c.address.Path += "/" + c.state
	}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: MaxKeyBytes}
	go func() { _ = c.server.Serve(listener) }() // it ends with close
	return c, nil
}

func (c *callback) close() { c.server.Close() }

// check returns the parameters of an answer to this very sign-in.
func (c *callback) check(u *url.URL) (url.Values, error) {
	query := u.Query()
	state := query.Get("state")
	if c.stateInPath {
		state = u.Path[strings.LastIndexByte(u.Path, '/')+1:]
	}
	switch {
	case query.Get("code") == "" && query.Get("error") == "":
		return nil, fmt.Errorf("that is not the address that the browser was sent back to, which starts with http://%s/", c.address.Host)
	case subtle.ConstantTimeCompare([]byte(state), []byte(c.state)) != 1:
		return nil, errors.New("that address is from another sign-in; use the page that was shown last")
	}
	return query, nil
}

// ServeHTTP lets no stray request end the wait.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query, err := c.check(r.URL)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	const page = "You can close this tab. The terminal shows how the sign-in to mono-agent went.\n"
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", fmt.Sprint(len(page)))
	w.Header().Set("Cache-Control", "no-store")
	// The page goes out first, since the answer closes the server. A browser that has gone changes nothing.
	_, _ = io.WriteString(w, page)
	_ = http.NewResponseController(w).Flush()
	c.offer(query)
}

func (c *callback) offer(query url.Values) {
	select {
	case c.answers <- query:
	default:
	}
}

// await shows a page, and returns the parameters of the approval that follows.
func (c *callback) await(ctx context.Context, options LoginOptions, page string) (url.Values, error) {
	options.Show(page, "")
	var reading sync.WaitGroup
	defer reading.Wait() // so that the terminal is free again
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if options.ReadPasted != nil {
		reading.Go(func() {
			if err := c.readPasted(ctx, options); err != nil && !errors.Is(err, io.EOF) {
				stop(err)
			}
		})
	}
	select {
	case query := <-c.answers:
		if code := query.Get("error"); code != "" {
			return nil, &refusal{code: code, reason: query.Get("error_description")}
		}
		return query, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *callback) readPasted(ctx context.Context, options LoginOptions) error {
	for complaint := ""; ; {
		text, err := options.ReadPasted(ctx, complaint)
		if err != nil {
			return err
		}
		// A terminal breaks a long line where it wraps, and what does not parse is refused like any other wrong address.
		u, _ := url.Parse(strings.Trim(strings.Join(strings.Fields(text), ""), `"'<>`))
		query, err := c.check(cmp.Or(u, &url.URL{}))
		if err == nil {
			c.offer(query)
			return nil
		}
		complaint = err.Error()
	}
}
