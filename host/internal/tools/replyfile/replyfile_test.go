package replyfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/workspace"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	content   = "the quarter's figures"
	ownSecret = "sk-known-secret"
	output    = ".state/tool-output/"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is a workspace below a hidden folder, which its owner reaches through a link.
type folder struct {
	Source
	t         *testing.T
	dir, link string
	delivered map[string]bool
}

func newFolder(t *testing.T) *folder {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &folder{t: t, dir: top + "/.agents/juniper", link: top + "/shortcut", delivered: map[string]bool{}}
	f.write("report.txt", content)
	must(t, os.Symlink(f.dir, f.link))
	f.Source = Source{Saved: artifact.Folder(f.dir + "/.state/tool-output"), Private: []string{f.dir + "/memory"}, Redact: secret.NewRedactor([]string{ownSecret}).Text}
	f.Workspace, err = workspace.New(workspace.Options{
		Dir: f.link, Secret: []string{f.dir + "/.state"}, ReadOnly: []string{f.dir + "/IDENTITY.md"}, Open: []string{string(f.Saved), f.Saved.Attachments()},
	})
	must(t, err)
	return f
}

func (f *folder) write(name, text string) string {
	must(f.t, os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o700))
	must(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
	return name
}

func (f *folder) sparse(name string, size int64) string {
	must(f.t, os.Truncate(filepath.Join(f.dir, f.write(name, content)), size))
	return name
}

func (f *folder) publish(path, name string, published ...event.File) (tool.Result, error) {
	arguments, _ := json.Marshal(map[string]string{"path": path, "name": name})
	call := tool.Call{RunID: "run", Arguments: arguments, Published: published, Request: event.Request{DeliverTo: &event.Destination{Channel: "chat"}}}
	return Tool(f.Source, func(id string) bool { return !f.delivered[id] }).Run(f.t.Context(), call)
}

func (f *folder) refuses(path, why string) {
	f.t.Helper()
	if _, err := f.publish(path, ""); err == nil || !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), content) || strings.Contains(err.Error(), ownSecret) {
		f.t.Errorf("%q: %v, want a mention of %q", path, err, why)
	}
}

func TestOrdinaryFilesAreRead(t *testing.T) {
	f := newFolder(t)
	for _, path := range []string{
		"./report.txt", f.dir + "/report.txt", f.link + "/report.txt", f.write(output+"run/mcp/chart.txt", content), f.write("отчёт за май.txt", content),
		f.write("token-usage.png", content), f.write("src/auth.go", content), f.write("keynote/monkey.txt", content), f.write("secretary.md", content),
	} {
		if got, err := f.Read("run", path, Limits{}); err != nil || string(got.Data) != content || got.Name != filepath.Base(path) {
			t.Errorf("%s: %+v, %v", path, got, err)
		}
	}
	_, inside := f.Read("run", output+"run/mcp/chart.txt", Limits{RunOutputOnly: true})
	_, outside := f.Read("run", "report.txt", Limits{RunOutputOnly: true})
	_, largest := f.Read("run", f.sparse("largest", MaxBytes), Limits{})
	_, large := f.Read("run", "report.txt", Limits{MaxBytes: 5})
	if inside != nil || largest != nil || outside == nil || large == nil {
		t.Errorf("%v; %v; %v; %v", inside, largest, outside, large)
	}
}

func TestSensitiveNamesAreRefusedAtEveryDepth(t *testing.T) {
	f := newFolder(t)
	for name := range strings.FieldsSeq(`.npmrc .git/config a/.hidden/b.txt credentials.json secrets/a.txt auth.json tokens/a.png access_token.txt id_rsa id_ed25519.pub
		server.PEM tls.key.bak site.crt store.jks prod.env agent.db a.sqlite3-x/b.db-wal my-private-key.txt mcp.json mono-agent.config.json.bak secret2.txt` +
		" \uff0eenv \u200b.env ｓｅｃｒｅｔ.txt s\u0435cr\u0435t.txt sec\u200dret.txt se\u0301cret.txt ΤΟΚΕΝ.json key\u2024pem \u202e.env") {
		f.refuses(f.write(name, content), "looks like a credential")
		f.refuses(f.write(output+"run/"+name, content), "looks like a credential")
	}
}

func TestRefusals(t *testing.T) {
	f := newFolder(t)
	must(t, os.Symlink("report.txt", f.dir+"/linked.txt"))
	must(t, os.Symlink(".", f.dir+"/here"))
	must(t, os.Link(f.dir+"/"+f.write("one.txt", content), f.dir+"/two.txt"))
	must(t, syscall.Mkfifo(f.dir+"/pipe", 0o600))
	for path, why := range map[string]string{
		"a/../report.txt": "holds ..", "linked.txt": "symbolic link", "here/report.txt": "symbolic link", "two.txt": "hard link", "pipe": "not a regular file",
		"absent.txt": "does not exist", f.dir: "is a folder", f.write("empty.txt", ""): "empty", f.sparse("huge", MaxBytes+1): "the limit is",
		filepath.Join(f.dir, f.write("../other.txt", content)): "outside the readable roots",
		f.write(".state/notes.txt", content):                   "protected",
		f.write("IDENTITY.md", content):                        "own configuration",
		f.write("memory/today.md", content):                    "own configuration",
		f.write(output+"another/a.txt", content):               "own configuration",
		f.write(".state/attachments/1/a.txt", content):         "own configuration",
		f.write("a.bin", "\x00\xff"+ownSecret):                 "secrets",
		f.write("b.txt", "-----BEGIN EC PRIVATE KEY-----"):     "private key",

		f.write("no-bom.txt", strings.Join(strings.Split(ownSecret, ""), "\x00")+"\x00"):          "secrets",
		f.write("wide.txt", "\xff\xfe"+strings.Join(strings.Split(ownSecret, ""), "\x00")+"\x00"): "secrets",
	} {
		f.refuses(path, why)
	}
}

func TestChangeWhileReadingIsRefused(t *testing.T) {
	for name, change := range map[string]func(*folder){
		"rewritten": func(f *folder) { f.write("out/a.txt", strings.ToUpper(content)) },
		"extended":  func(f *folder) { f.write("out/a.txt", content+"!") },
		"linked":    func(f *folder) { must(f.t, os.Link(f.dir+"/out/a.txt", f.dir+"/b.txt")) },
		"its folder swapped": func(f *folder) {
			must(f.t, os.Rename(f.dir+"/out", f.dir+"/moved"))
			must(f.t, os.Symlink("moved", f.dir+"/out"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			// The search for secrets comes between the read and the last look at the file.
			f.Redact = func(text string) string { change(f); return text }
			f.refuses(f.write("out/a.txt", content), "changed while")
		})
	}
}

func TestPublish(t *testing.T) {
	f := newFolder(t)
	var files []event.File
	for i := range maxFiles {
		result, err := f.publish("report.txt", fmt.Sprintf("../cafe\u0301 \u202e%d.txt", i), files...)
		must(t, err)
		files = append(files, result.Files...)
	}
	if info, err := os.Stat(files[0].Path); err != nil || info.Mode().Perm() != 0o600 || files[0].Name != "café 0.txt" || files[0].MediaType != "text/plain" {
		t.Errorf("%+v: %v, %v", files[0], info, err)
	}
	if again, err := f.publish("report.txt", "café 0.txt", files...); err != nil || len(again.Files) > 0 {
		t.Errorf("a repeat gave %+v, %v", again, err)
	}
	if _, err := f.publish("report.txt", "", files...); err == nil {
		t.Error("a 21st file was taken")
	}
	must(t, os.WriteFile(files[0].Path, []byte(strings.ToUpper(content)), 0o600))
	if _, err := Load(files[0]); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("a changed copy: %v", err)
	}
	must(t, f.Saved.Remove([]string{"run"}))
	if _, err := Load(files[0]); err == nil || !strings.Contains(err.Error(), "deleted") {
		t.Errorf("after retention: %v", err)
	}
}

func TestCeilingGivesUpOnlyDeliveredCopies(t *testing.T) {
	f := newFolder(t)
	f.sparse(".state/reply-files/waiting/a", maxTotalBytes/2)
	f.sparse(".state/reply-files/sent/a", maxTotalBytes/2)
	f.refuses("report.txt", "256 MiB")
	f.delivered["sent"] = true
	_, err := f.publish("report.txt", "")
	must(t, err)
	if kept := artifact.Size(f.Saved.Replies()); kept != maxTotalBytes/2+int64(len(content)) {
		t.Errorf("%d bytes are kept", kept)
	}
}
