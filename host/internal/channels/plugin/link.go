package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/schema/jsoninput"
)

const (
	// The requests that wait for the host are bounded in number and in size.
	maxWaiting      = 1000
	maxWaitingBytes = 2 * maxFrameBytes
	// maxFaults in a minute restart a plugin, which may be caught in a loop with the errors that it is sent.
	maxFaults = 100
	// exitGrace is for leaving at the end of its input, and drainGrace for reading what an ended one wrote.
	exitGrace  = 500 * time.Millisecond
	drainGrace = 2 * time.Second
)

var (
	// errUnsent is a request that the plugin cannot have seen, and errUnanswered one that it may have carried out.
	errUnsent     = errors.New("the plugin is not running")
	errUnanswered = errors.New("the plugin ended before it answered")
	// errExited is the cause of a link whose process went by itself.
	errExited = errors.New("its process ended")
)

// link is JSON-RPC with one process. Its reader waits for nothing but the plugin, so a request in hand can make calls of its own.
type link struct {
	child *process.Child
	// warn tells the owner of a protocol error.
	warn func(problem string)
	// requests is closed at the end of the plugin's output.
	requests     chan jsonrpc.Message
	waitingBytes atomic.Int64
	outgoing     chan []byte
	// over ends when the link is of no more use, and its cause says why. silent is closed when no answer can come any more.
	over   context.Context
	end    context.CancelCauseFunc
	silent chan struct{}
	pumps  sync.WaitGroup

	mu     sync.Mutex
	lastID int
	calls  map[string]chan jsonrpc.Message
	faults allowance
}

func newLink(child *process.Child, warn func(string)) *link {
	l := &link{
		child: child, warn: warn, requests: make(chan jsonrpc.Message, maxWaiting), outgoing: make(chan []byte, 4*maxWaiting),
		silent: make(chan struct{}), calls: map[string]chan jsonrpc.Message{}, faults: allowance{most: maxFaults, per: time.Minute},
	}
	l.over, l.end = context.WithCancelCause(context.Background())
	l.pumps.Go(l.read)
	l.pumps.Go(l.write)
	l.pumps.Go(func() {
		child.Wait()
		l.end(errExited)
	})
	return l
}

// close is for a link that is over. It ends the process and its group, and reaps them. stderrDone is closed once its last words have been read.
func (l *link) close(stderrDone <-chan struct{}) process.Exit {
	l.child.Stdin.Close()
	kill := time.AfterFunc(exitGrace, func() { l.child.Stop() })
	l.child.Wait()
	kill.Stop()
	// A descendant that has left the group could hold the pipes for ever.
	defer time.AfterFunc(drainGrace, func() { l.child.Stop() }).Stop()
	<-stderrDone
	l.pumps.Wait()
	return l.child.Stop()
}

func (l *link) read() {
	defer close(l.silent)
	defer close(l.requests)
	defer l.end(errExited)
	decoder := jsonrpc.NewDecoder(l.child.Stdout, maxFrameBytes, func(id json.RawMessage, cause *jsonrpc.Error) {
		l.fault(cause.Message)
		l.offer(jsonrpc.EncodeError(id, cause))
	})
	for {
		switch message, err := decoder.Next(); {
		case err != nil:
			return
		case message.Method == "":
			l.answered(message)
		default:
			l.queue(message)
		}
	}
}

func (l *link) answered(response jsonrpc.Message) {
	l.mu.Lock()
	waiter := l.calls[string(response.ID)]
	delete(l.calls, string(response.ID))
	l.mu.Unlock()
	switch {
	case waiter != nil:
		waiter <- response
	case response.Error == nil: // an error may be its way to turn down a notification
		l.fault("a response has an id that no open request has")
	}
}

func (l *link) queue(request jsonrpc.Message) {
	request.Frame = nil // maxWaitingBytes counts only Params
	size := int64(len(request.Params))
	if len(l.requests) < maxWaiting && l.waitingBytes.Load()+size <= maxWaitingBytes {
		l.waitingBytes.Add(size)
		l.requests <- request
		return
	}
	l.reject(request, codeTryAgain, "too many requests are waiting; send this one again when they have been answered")
}

// serve hands over the requests one at a time, in order, including those that an ended process left behind.
func (l *link) serve(handle func(jsonrpc.Message)) {
	for request := range l.requests {
		handle(request)
		l.waitingBytes.Add(-int64(len(request.Params)))
	}
}

func (l *link) fault(problem string) {
	l.mu.Lock()
	tolerated := l.faults.take()
	l.mu.Unlock()
	if !tolerated {
		l.end(fmt.Errorf("it broke the protocol %d times in a minute, last with: %s", maxFaults, problem))
		return
	}
	l.warn(problem)
}

// reject answers with an error, unless the request was a notification.
func (l *link) reject(request jsonrpc.Message, code int, problem string) {
	if code != codeTryAgain {
		l.fault(problem)
	}
	if request.ID != nil {
		l.offer(jsonrpc.EncodeError(request.ID, &jsonrpc.Error{Code: code, Message: problem}))
	}
}

func (l *link) respond(request jsonrpc.Message, result any) {
	if request.ID != nil {
		l.offer(jsonrpc.EncodeResult(request.ID, result))
	}
}

func (l *link) notify(method string, params any) {
	l.offer(jsonrpc.EncodeNotification(method, params))
}

// offer never waits, and reports whether the line is on its way. A plugin that would miss a line is restarted instead.
func (l *link) offer(line []byte) bool {
	if l.over.Err() != nil {
		return false
	}
	select {
	case l.outgoing <- line:
		return true
	default:
		l.end(errors.New("it does not read its input"))
		return false
	}
}

func (l *link) write() {
	for {
		select {
		case line := <-l.outgoing:
			if _, err := l.child.Stdin.Write(line); err != nil {
				l.end(errExited)
				return
			}
		case <-l.over.Done():
			return
		}
	}
}

// call returns a *jsonrpc.Error, errUnsent, or an error that leaves the outcome unknown.
// A plugin that has not answered within limit is taken to hang, even if the caller has stopped waiting.
func (l *link) call(ctx context.Context, limit time.Duration, method string, params, result any) error {
	arrived, answer := make(chan jsonrpc.Message, 1), make(chan jsonrpc.Message, 1)
	l.mu.Lock()
	l.lastID++
	id := l.lastID
	l.calls[strconv.Itoa(id)] = arrived
	l.mu.Unlock()
	if !l.offer(jsonrpc.EncodeRequest(id, method, params)) {
		return errUnsent
	}
	go func() {
		defer close(answer)
		defer time.AfterFunc(limit, func() { l.end(fmt.Errorf("it did not answer %s within %s", method, limit)) }).Stop()
		select {
		case response := <-arrived:
			answer <- response
		case <-l.silent:
			if len(arrived) > 0 {
				answer <- <-arrived
			}
		}
	}()
	select {
	case response, came := <-answer:
		switch {
		case !came:
			return errUnanswered
		case response.Error != nil:
			return response.Error
		case result == nil:
			return nil
		}
		return decode("the result of "+method, response.Result, result)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// decode words its error for the plugin's author, and quotes none of the data.
func decode(what string, data json.RawMessage, into any) error {
	err := jsoninput.Decode(data, into)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jsoninput.ErrNotObject):
		return fmt.Errorf("%s has to be an object", what)
	}
	return fmt.Errorf("in %s, %w", what, err)
}
