package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const rewrittenFiles = 60

func rewrittenName(i int) string { return fmt.Sprintf("file-%03d.txt", i) }

// rewriteAll answers "rewrite" with a Write for each file.
func rewriteAll(req fakemodel.Request) (reply fakemodel.Reply) {
	if req.Last().Role == event.Tool || lastLine(req.Last()) != "rewrite" {
		return fakemodel.Reply{Text: "done"}
	}
	for i := range rewrittenFiles {
		reply.ToolCalls = append(reply.ToolCalls, fakemodel.Call("Write", fmt.Sprintf(`{"file_path": %q, "content": "new"}`, rewrittenName(i))))
	}
	return reply
}

func TestRewindSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, rewriteAll)
	f, ctx := newFolder(t).withModel(model, ""), t.Context()
	agent := client.New(filepath.Join(f.dir, ".mono-agent"))
	say := func(text string) string {
		return must(agent.Submit(ctx, event.Request{Channel: "test", ConversationID: "c", Text: text})).ID
	}
	old := func(i int) string { return strings.Repeat(fmt.Sprintln("old", i), 2000) }
	restored := func() (count int) {
		for i := range rewrittenFiles {
			if f.read(rewrittenName(i)) == old(i) {
				count++
			}
		}
		return count
	}
	for i := range rewrittenFiles {
		f.write(rewrittenName(i), old(i))
	}
	running := f.start()
	// killWhen reports whether the host died with some files changed and some not.
	killWhen := func(firstHolds string) bool {
		for deadline := time.Now().Add(patience); f.read(rewrittenName(0)) != firstHolds; time.Sleep(100 * time.Microsecond) {
			if time.Now().After(deadline) {
				t.Fatal("the first file never changed")
			}
		}
		must(0, running.Process.Kill())
		_ = running.Wait()
		count := restored()
		running = f.start()
		return count > 0 && count < rewrittenFiles
	}
	must(agent.Wait(ctx, say("hello")))

	// A kill can come too late on a busy machine. Every round has to end well, and one has to have hit each half way.
	for round, hitTurn, hitRewind := 0, false, false; !hitTurn || !hitRewind; round++ {
		if round == 20 {
			t.Fatal("no kill came in the middle")
		}
		turn := say("rewrite")
		hitTurn = killWhen("new") || hitTurn
		must(agent.Wait(ctx, turn))
		preview := must(agent.RewindPreview(ctx, turn))
		if len(preview.Files) != rewrittenFiles-restored() {
			t.Fatalf("%d files differ, and the preview has %d", rewrittenFiles-restored(), len(preview.Files))
		}
		cutOff := make(chan struct{})
		go func() {
			defer close(cutOff)
			_, _ = agent.Rewind(ctx, turn, preview.Token, client.RewindOptions{})
		}()
		hitRewind = killWhen(old(0)) || hitRewind
		if <-cutOff; restored() != rewrittenFiles {
			t.Fatalf("the next host left %d of %d files restored", restored(), rewrittenFiles)
		}
		if result := must(agent.Rewind(ctx, turn, preview.Token, client.RewindOptions{})); len(result.Restored) != len(preview.Files) {
			t.Fatalf("asked again, the rewind gave %+v", result)
		}
	}
	must(agent.Wait(ctx, say("again")))
	requests := model.Requests()
	if seen := requests[len(requests)-1].Messages; len(seen) != 3 || lastLine(seen[0]) != "hello" {
		t.Errorf("the model saw %+v", seen)
	}
}
