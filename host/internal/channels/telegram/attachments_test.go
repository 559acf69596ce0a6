package telegram_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

func picture(side int) []byte {
	var file bytes.Buffer
	must(0, png.Encode(&file, image.NewGray(image.Rect(0, 0, side, side))))
	return file.Bytes()
}

func (a *agent) photo(side int) []models.PhotoSize {
	return []models.PhotoSize{{FileID: a.AddFile(picture(1)), Width: 1, Height: 1}, {FileID: a.AddFile(picture(side)), Width: side, Height: side}}
}

func (a *agent) sayWith(m models.Message) {
	m.Chat = telegramtest.Private(ada)
	a.Say(m)
}

func TestAnAlbumIsOneMessageEvenAcrossPolls(t *testing.T) {
	a := newFolder(t, echo, "", "")
	// One poll brings a hundred updates, so the album's second part cannot come with its first.
	for range 99 {
		a.Text(999, "filler")
	}
	a.sayWith(models.Message{MediaGroupID: "a", Photo: a.photo(20), Caption: "compare"})
	a.sayWith(models.Message{MediaGroupID: "a", Photo: a.photo(30)})
	a.start().gets(ada, "echo compare")
	equal(t, a.asked(), []string{"compare"})
	equal(t, a.model.Requests()[0].Last().Images, []event.Image{{MediaType: "image/png", Data: picture(20)}, {MediaType: "image/png", Data: picture(30)}})
}

func TestAReplyToAPhotoShowsIt(t *testing.T) {
	a := newAgent(t, echo, "")
	question := inGroup("what is this?")
	question.ReplyToMessage = &models.Message{From: telegramtest.Person(ben), Photo: a.photo(20), Caption: "found today"}
	a.Say(question)
	a.gets(group, "echo what is this?")
	last := a.model.Requests()[0].Last()
	equal(t, len(last.Images), 1)
	contains(t, last.Text, `a message from "User 102"`, "> found today")
}

func TestADocumentReachesTheToolsThroughADroppedDownload(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: req.Last().Text}
		}
		return calls("Read", map[string]string{"file_path": regexp.MustCompile(`/\S+list\.txt`).FindString(req.Last().Text)})
	}, "")
	a.Inject(once("file", "", telegramtest.Fault{DropAfter: true}))
	a.sayWith(models.Message{Document: &models.Document{FileID: a.AddFile([]byte("oat milk")), FileName: "../list.txt"}})
	a.gets(ada, "oat milk")
	equal(t, a.asked(), []string{"[file]"})
}

func TestAFileThatCannotBeReadGetsAReplyAndNoTurn(t *testing.T) {
	a := newAgent(t, echo, `"attachments": {"maxBytes": 10},`)
	large := a.AddFile([]byte("more than ten bytes"))
	a.sayWith(models.Message{Document: &models.Document{FileID: large, FileSize: 19}})
	a.gets(ada, "That file is over my limit of 10 bytes")
	equal(t, len(a.Calls("getFile")), 0)
	a.sayWith(models.Message{Video: &models.Video{FileID: large}})
	a.gets(ada, "That video is over my limit of 10 bytes")
	a.sayWith(models.Message{Document: &models.Document{FileID: a.AddFile(make([]byte, 21<<20))}})
	a.gets(ada, "the 20 MB that Telegram lets a bot download")
	a.sayWith(models.Message{Voice: &models.Voice{FileID: large}})
	a.gets(ada, "I cannot listen to a voice message")
	a.Inject(always("file", telegramtest.Fault{DropBefore: true}))
	a.sayWith(models.Message{Photo: a.photo(2)})
	a.noToken(a.gets(ada, "I could not read that photo").Text)
	equal(t, len(a.model.Requests()), 0)
}

func TestCancelDoesNotWaitForADownload(t *testing.T) {
	a := newAgent(t, echo, `"attachments": {"downloadTimeoutMs": 600000},`)
	a.Inject(always("file", telegramtest.Fault{Hang: true}))
	a.sayWith(models.Message{Photo: a.photo(2)})
	a.eventually("the download", func() bool { return len(a.Calls("file")) > 0 })
	a.Text(ada, "/cancel")
	a.gets(ada, "Cancelled before the photo was read.")
	a.confirmed()
	equal(t, len(a.model.Requests()), 0)
}

func TestSpeechIsTranscribed(t *testing.T) {
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, _, err := r.FormFile("file")
		words, isSpeech := strings.CutPrefix(string(must(io.ReadAll(must(file, err)))), "OggS")
		if !isSpeech {
			http.Error(w, "not audio", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"text": %q}`, words)
	}))
	t.Cleanup(listener.Close)
	a := newAgent(t, echo, `"transcription": {"endpoint": "`+listener.URL+`/v1/audio/transcriptions"},`)
	a.sayWith(models.Message{Voice: &models.Voice{FileID: a.AddFile([]byte("OggSbuy milk"))}})
	a.gets(ada, "echo buy milk")
	a.sayWith(models.Message{Audio: &models.Audio{FileID: a.AddFile([]byte("OggSthe minutes")), FileName: "meeting.ogg"}, Caption: "summarize"})
	a.gets(ada, "echo summarize")
	contains(t, a.model.Requests()[1].Last().Text, "meeting.ogg", "transcript:\nthe minutes")
	a.sayWith(models.Message{Voice: &models.Voice{FileID: a.AddFile([]byte("noise"))}})
	contains(t, a.gets(ada, "I could not read that voice message").Text, "transcription failed")
}
