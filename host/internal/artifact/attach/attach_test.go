package attach

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newConfig(t *testing.T, settings string) *config.Config {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, config.FileName), []byte(`{"runtime": {"model": "demo:tour"}, `+settings+`}`), 0o600))
	return must(config.Load(config.Options{Path: dir, Environ: []string{"HOME=" + dir, "OPENAI_API_KEY=sk-for-another-server"}}))
}

func save(cfg *config.Config, key, name, mediaType, content string) Saved {
	return must(Save(cfg, key, name, mediaType, strings.NewReader(content), 100))
}

func TestSave(t *testing.T) {
	cfg := newConfig(t, "")
	for name, want := range map[string]string{"../../.env": "env.ogg", "": "file.ogg", "-rf $(x)\n.txt": "rf___x_.txt", "Mu\u0308ller\u202e.pdf": "Müller.pdf"} {
		saved := save(cfg, "k", name, "audio/ogg; codecs=opus", "data")
		if filepath.Base(saved.Path) != want || filepath.Dir(filepath.Dir(saved.Path)) != artifact.Of(cfg).Attachments() || saved.MediaType != "audio/ogg" {
			t.Errorf("%q: %+v", name, saved)
		}
	}
	first, again, sibling := save(cfg, "k", "a.txt", "", "one"), save(cfg, "k", "a.txt", "", "one"), save(cfg, "k", "a.txt", "", "two")
	if first.Path != again.Path || first.Path == sibling.Path || string(must(os.ReadFile(first.Path))) != "one" {
		t.Errorf("%s, %s, %s", first.Path, again.Path, sibling.Path)
	}
	if file, folder := must(os.Stat(first.Path)).Mode().Perm(), must(os.Stat(filepath.Dir(first.Path))).Mode().Perm(); file != 0o600 || folder != 0o700 {
		t.Errorf("modes %v and %v", file, folder)
	}
	picture, pretender := save(cfg, "k", "a.jpg", "image/jpeg", "GIF89a"), save(cfg, "k", "a.png", "image/png", "text")
	if len(picture.Images) != 1 || picture.Images[0].MediaType != "image/gif" || len(pretender.Images) != 0 {
		t.Errorf("%+v, %+v", picture, pretender)
	}
}

func TestFailedSaveLeavesNothing(t *testing.T) {
	cfg, long := newConfig(t, ""), strings.Repeat("x", 1000)
	_, large := Save(cfg, "k", "a", "", strings.NewReader(long), 999)
	_, cut := Save(cfg, "k", "a", "", io.MultiReader(strings.NewReader(long), iotest.ErrReader(io.ErrUnexpectedEOF)), 2000)
	if left := must(os.ReadDir(artifact.Of(cfg).Attachments())); !errors.Is(large, ErrTooLarge) || !errors.Is(cut, io.ErrUnexpectedEOF) || len(left) > 0 {
		t.Errorf("%v; %v; left %v", large, cut, left)
	}
}

func TestPrune(t *testing.T) {
	cfg, now := newConfig(t, `"artifacts": {"retention": {"maxAgeDays": 10}}`), time.Now()
	must(0, Prune(cfg, now))
	aged := func(days int) string {
		path := save(cfg, fmt.Sprint(days), "a", "", "x").Path
		must(0, os.Chtimes(filepath.Dir(path), now, now.AddDate(0, 0, -days)))
		return path
	}
	paths := []string{aged(0), aged(2), aged(5), aged(11)}
	expect := func(want int) {
		t.Helper()
		must(0, Prune(cfg, now))
		for i, path := range paths {
			if _, err := os.Stat(path); (err == nil) != (i < want) {
				t.Errorf("file %d: %v, with %d to keep", i, err, want)
			}
		}
	}
	cfg.Artifacts.Retention.DryRun = true
	expect(4)
	cfg.Artifacts.Retention.DryRun = false
	expect(3)
	must(0, os.Truncate(paths[1], maxTotalBytes-1))
	expect(2)
	must(0, os.Truncate(paths[0], maxTotalBytes+1))
	expect(1)
}

func TestTranscribe(t *testing.T) {
	const key = "sk-own-server-key"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/models" {
			fmt.Fprint(w, `{"data": [{"id": "kokoro"}, {"id": "Systran/faster-whisper-small"}]}`)
			return
		}
		file, header, err := r.FormFile("file")
		must(0, err)
		switch string(must(io.ReadAll(file))) {
		case "self-hosted":
			if r.FormValue("model") != "Systran/faster-whisper-small" {
				http.Error(w, `{"detail": "Model is not installed locally."}`, http.StatusNotFound)
				return
			}
			fmt.Fprint(w, `{"text": "from the listed model"}`)
		case "speech":
			fmt.Fprintf(w, `{"text": " %s %s %s %s %s "}`, r.URL.Path, header.Filename, r.FormValue("model"), r.FormValue("language"), r.Header.Get("Authorization"))
		case "refused":
			http.Error(w, `{"error": {"message": "Incorrect API key: `+key+`"}}`, http.StatusUnauthorized)
		case "silence":
			fmt.Fprint(w, `{"text": " "}`)
		case "page":
			fmt.Fprint(w, "<html>Welcome</html>")
		case "slow":
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	transcribe := func(settings, audio string) string {
		cfg := newConfig(t, strings.ReplaceAll(settings, "URL", server.URL))
		text, err := Transcribe(t.Context(), cfg, save(cfg, "k", "voice.oga", "audio/ogg", audio))
		return fmt.Sprint(text, "|", err)
	}
	const keyed = `"providers": {"own": {"type": "openai_compat", "baseUrl": "URL/v1", "apiKey": "` + key + `"}}, "telegram": {"transcription": {"endpoint": "URL/v1/"}}`
	for _, c := range []struct{ settings, audio, want string }{
		{keyed, "speech", "/v1/audio/transcriptions audio.ogg gpt-transcribe  Bearer " + key + "|"},
		{`"telegram": {"transcription": {"endpoint": "URL/inference", "model": "small", "language": "nb"}}`, "speech", "/inference audio.ogg small nb|"},
		{keyed, "refused", "401 Unauthorized: Incorrect API key: [redacted]"},
		{keyed, "self-hosted", "from the listed model|"},
		{`"telegram": {"transcription": {"endpoint": "URL", "model": "large"}}`, "self-hosted", "check telegram.transcription.model"},
		{keyed, "silence", "no speech"},
		{keyed, "page", "holds no text"},
		{`"telegram": {"transcription": {"endpoint": "URL", "timeoutMs": 50}}`, "slow", "raise telegram.transcription.timeoutMs"},
		{"", "speech", "not set up"},
	} {
		if got := transcribe(c.settings, c.audio); !strings.Contains(got, c.want) {
			t.Errorf("%s: %q, want %q", c.audio, got, c.want)
		}
	}
}
