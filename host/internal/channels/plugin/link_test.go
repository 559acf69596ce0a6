package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/jsonrpc"
	"github.com/mono-agent/mono-agent/host/internal/process"
)

func linkTo(t *testing.T, script string) *link {
	child, err := process.Start(process.Command{Argv: []string{"sh", "-c", script}, Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}})
	if err != nil {
		t.Fatal(err)
	}
	l, noStderr := newLink(child, func(string) {}), make(chan struct{})
	close(noStderr)
	t.Cleanup(func() { l.close(noStderr) })
	return l
}

func TestAPluginThatHangsIsGivenUpThoughItsCallerHasLeft(t *testing.T) {
	l := linkTo(t, "exec sleep 600")
	left, leave := context.WithCancel(t.Context())
	leave()
	// It is more than a pipe holds, so the writer is stuck too.
	if err := l.call(left, time.Millisecond, "send", strings.Repeat("x", 2<<20), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the call returned %v", err)
	}
	<-l.over.Done()
	if cause := context.Cause(l.over); !strings.Contains(cause.Error(), "did not answer send") {
		t.Errorf("it ended because %v", cause)
	}
	if err := l.call(t.Context(), time.Minute, "send", nil, nil); !errors.Is(err, errUnsent) {
		t.Errorf("a later call returned %v", err)
	}
}

func TestARequestPastTheQueueIsToldToComeAgain(t *testing.T) {
	// It exits with 0 only if the first line that it is sent is that refusal.
	l := linkTo(t, fmt.Sprintf(`i=0; while [ $i -le %d ]; do i=$((i+1)); echo '{"jsonrpc":"2.0","method":"message","id":'$i'}'; done
		head -n 1 | grep '"code":1,.*"id":%d' >&2`, maxWaiting, maxWaiting+1))
	exit, kept := l.child.Wait(), 0
	l.serve(func(jsonrpc.Message) { kept++ })
	if exit.Code != 0 || kept != maxWaiting {
		t.Errorf("%s, with %d requests kept", exit, kept)
	}
}
