package slack_test

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
)

// stored returns the ledger's files, once the host has stopped.
func (b *bot) stored() (all string) {
	for _, path := range must(filepath.Glob(filepath.Join(b.dir, ".mono-agent", "agent.db*"))) {
		all += string(must(os.ReadFile(path)))
	}
	return all
}

func TestTheAgentCanReadWhatIsSent(t *testing.T) {
	b := running(t, func(req fakemodel.Request) fakemodel.Reply {
		return calling("Read", `{"file_path": "`+regexp.MustCompile(`/[^\s"]+notes\.txt`).FindString(req.Last().Text)+`"}`)(req)
	}, "")
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	b.Fail(slacktest.Download, fault{Status: 503})
	b.Say(message{Channel: adasDM, User: ada, Files: []slacktest.File{
		{Name: "notes.txt", MediaType: "text/plain", Data: []byte("buy milk")}, {Name: "dot.png", MediaType: "image/png", Data: picture.Bytes()},
	}})
	b.await(adasDM, "buy milk")
	if images := b.model.Requests()[0].Last().Images; len(images) != 1 {
		t.Errorf("the model saw %d images", len(images))
	}
}

func TestAFileThatCannotBeFetchedIsExplainedAndTheTokenStaysWithSlack(t *testing.T) {
	var visits atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	t.Cleanup(elsewhere.Close)
	b := running(t, echo, "")
	b.Fail(slacktest.Download, fault{Redirect: elsewhere.URL}, fault{Redirect: elsewhere.URL}, fault{Redirect: elsewhere.URL})
	b.Say(message{Channel: adasDM, User: ada, Text: "look", Files: []slacktest.File{
		{Name: "huge.bin", Data: make([]byte, 20<<20+1)}, {Name: "linked.doc", URL: elsewhere.URL + "/doc"}, {Name: "moved.txt", Data: []byte("x")},
	}})
	b.await(adasDM, "echo look")
	expectText(t, b.prompt(), `"huge.bin" could not be fetched`, "larger than 20 MiB", `"linked.doc" could not`, `"moved.txt" could not`)
	if visits.Load() != 0 {
		t.Error("another host was asked for a file")
	}
}

func TestCancelDoesNotWaitForADownload(t *testing.T) {
	b := running(t, fakemodel.Replies(fakemodel.Reply{Hang: true}), "")
	b.Fail(slacktest.Download, fault{Until: t.Context().Done()})
	root := b.Say(message{Channel: general, User: ada, Text: hey + "read", Files: []slacktest.File{{Name: "slow.txt", Data: []byte("x")}}})
	b.eventually("the download", func() bool { return b.Calls(slacktest.Download) == 1 })
	b.say(general, root, hey+"/cancel")
	b.await(general, "Stopped.")
	expectText(t, b.log.String(), "context canceled")
}

func TestAPublishedFileIsUploadedToTheThread(t *testing.T) {
	b := running(t, calling("PublishReplyFile", `{"path": "report.csv"}`), "")
	must(0, os.WriteFile(filepath.Join(b.dir, "workspace", "report.csv"), []byte("a,b\n"), 0o600))
	b.Fail("files.getUploadURLExternal", fault{DropAfter: true})
	root := b.say(adasDM, "", "send it")
	files := func() (found []message) {
		for _, post := range b.Posts(adasDM) {
			if len(post.Files) > 0 {
				found = append(found, post)
			}
		}
		return found
	}
	b.eventually("the file", func() bool { return len(files()) == 1 })
	if got := files()[0]; got.Thread != root || got.Files[0].Name != "report.csv" || string(got.Files[0].Data) != "a,b\n" || got.Shown != "" {
		t.Errorf("post = %+v", got)
	}
	b.awaitDelivery(b.runs()[0].ID, event.Delivered)

	b.Fail("files.completeUploadExternal", fault{DropAfter: true})
	b.say(adasDM, "", "again")
	b.eventually("the file, twice", func() bool { return len(files()) == 3 })
	expectText(t, files()[2].Shown, chat.RepeatNotice)
}
