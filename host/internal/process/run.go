package process

import (
	"context"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// maxPipeBytes is the most that a pipe can hold.
const maxPipeBytes = 1 << 20

// Result is what a command printed and how it ended.
type Result struct {
	Output Output
	Exit   Exit
	// Stopped means that the context ended before the command did.
	Stopped bool
}

// Run runs a command until it exits or ctx ends, and then terminates its processes: TERM, and
// KILL a second later. An error means that the command never started.
func Run(ctx context.Context, command Command) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	captured := Capture{Limit: MaxOutput}
	running, err := Begin(command, &captured, nil)
	if err != nil {
		return Result{}, err
	}
	exit, stopped := running.Wait(ctx)
	return Result{Output: captured.Output(), Exit: exit, Stopped: stopped}, nil
}

// Running is a command that has begun. Its owner has to call Wait, once.
type Running struct {
	group  *group
	pipes  []*os.File
	copies sync.WaitGroup
}

// Begin is the first half of Run, for a caller that takes the output as it comes. With a nil stderr, stdout gets both streams.
func Begin(command Command, stdout, stderr io.Writer) (*Running, error) {
	writers := []io.Writer{stdout}
	if stderr != nil {
		writers = append(writers, stderr)
	}
	r := &Running{}
	var childEnds []*os.File
	for _, into := range writers {
		pipe, childEnd, err := os.Pipe()
		if err != nil {
			r.finishCopies()
			return nil, err
		}
		defer childEnd.Close()
		r.pipes, childEnds = append(r.pipes, pipe), append(childEnds, childEnd)
		r.copies.Go(func() {
			defer pipe.Close()
			if _, err := io.Copy(into, pipe); err != nil {
				drain(pipe, into)
			}
		})
	}
	stdin, err := r.feedInput(command.Input)
	if err == nil {
		r.group, err = startGroup(command, stdin, childEnds[0], childEnds[len(childEnds)-1])
		stdin.Close()
	}
	if err != nil {
		r.finishCopies()
		return nil, err
	}
	return r, nil
}

// feedInput returns the read end of a pipe that yields input, or nil if input is nil.
func (r *Running) feedInput(input []byte) (*os.File, error) {
	if input == nil {
		return nil, nil
	}
	childEnd, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.pipes = append(r.pipes, pipe)
	r.copies.Go(func() {
		defer pipe.Close()
		_, _ = pipe.Write(input) // A command need not read its input.
	})
	return childEnd, nil
}

// Wait is the second half of Run. Nothing is written once it has returned.
func (r *Running) Wait(ctx context.Context) (exit Exit, stopped bool) {
	stopped = r.group.supervise(ctx.Done())
	r.finishCopies()
	return r.group.exit, stopped
}

// finishCopies takes what is there and does not wait for more: a daemon that left the group may hold a pipe for ever.
func (r *Running) finishCopies() {
	for _, pipe := range r.pipes {
		_ = pipe.SetDeadline(time.Now()) // It fails on a pipe that is already closed.
	}
	r.copies.Wait()
}

// drain reads a non-blocking pipe until it is empty.
func drain(pipe *os.File, into io.Writer) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		buffer := make([]byte, 4096)
		for range maxPipeBytes / len(buffer) {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				return
			}
			_, _ = into.Write(buffer[:n])
		}
	})
}
