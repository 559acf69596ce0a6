package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// readmeCommands returns the lines of the README's sh blocks, less their comments. The conventions for them are:
// one command on each line; make runs in a clone, and the rest in one empty folder, where cd carries over;
// a line that starts with git clone is passed over; and a model is one of Ollama's.
func readmeCommands() (commands []string) {
	readme := string(must(os.ReadFile(filepath.Join(checkout, "README.md"))))
	for _, block := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```").FindAllStringSubmatch(readme, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
			if line = strings.TrimSpace(regexp.MustCompile(`(^|\s)#.*`).ReplaceAllString(line, "")); line != "" && !strings.HasPrefix(line, "git clone ") {
				commands = append(commands, line)
			}
		}
	}
	return commands
}

// newcomer types commands, with a given mono-agent first on the PATH.
type newcomer struct {
	folder
	bin string
}

func (n newcomer) shell(line string) *exec.Cmd {
	command := n.program("sh", "-ec", line)
	command.Env = append(command.Env, "PATH="+n.bin+":"+os.Getenv("PATH"))
	return command
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, printed)
	}
	return string(printed)
}

// runQuickStart runs every command but make's. It changes two: init is given the fake model, where it would look for
// one on this machine, and start stays in the foreground, where it would install a service.
func runQuickStart(t *testing.T, bin string) {
	n, model := newcomer{newFolder(t), bin}, fakemodel.Ollama(t, echo)
	var host server
	for _, line := range readmeCommands() {
		t.Log("$ " + line)
		words := append(strings.Fields(line), "")
		switch command := strings.TrimSpace(words[0] + " " + words[1]); {
		case words[0] == "make":
		case command == "mono-agent init":
			output(t, n.shell(withFakeModel(t, line, model)))
		case command == "mono-agent start":
			host = n.serve(n.shell("exec " + line + " --foreground"))
		case command == "mono-agent tui", command == "mono-agent":
			chat := openTerminal(t, n.shell("exec "+line), 100, 30)
			chat.see("❯")
			chat.send("anyone there")
			chat.see("echo anyone there")
			chat.keys(keyCtrlD)
			chat.exit(0)
		case regexp.MustCompile(`\bmono-agent (init|setup|start|restart|stop|logs|tui|configure|auth)\b|\bmake |https?://`).MatchString(line):
			t.Fatal("this test cannot keep that command to its own fakes; put it in a console block")
		default:
			printed := strings.Split(strings.TrimSpace(output(t, n.shell(line+"\necho; pwd"))), "\n")
			if n.dir = printed[len(printed)-1]; command == "mono-agent ask" {
				expectText(t, strings.Join(printed, "\n"), "echo ")
			}
		}
	}
	if host.Cmd == nil || len(model.Requests()) == 0 {
		t.Fatal("the README has to start an agent, and to ask it something")
	}
	expectText(t, output(t, n.shell(host.curl)), `"text":"echo Hello"`)
	must(0, host.Process.Signal(syscall.SIGTERM))
	must(0, host.Wait())
}

func withFakeModel(t *testing.T, line string, model *fakemodel.Server) string {
	if !strings.Contains(line, "--model") {
		line += " --model ollama:small"
	}
	if !strings.Contains(line, "--model ollama:") {
		t.Fatal("only Ollama is faked here")
	}
	return line + " --base-url " + model.URL
}

func TestReadmeQuickStart(t *testing.T) {
	needs(t, "curl")
	runQuickStart(t, filepath.Dir(binarytest.Path(t)))
}

// runReadmeTargets runs the README's make commands. Those that are test suites themselves only have to exist.
func (c clone) runReadmeTargets() {
	for _, line := range readmeCommands() {
		switch words := append(strings.Fields(line), ""); {
		case words[0] != "make":
		case words[1] == "run":
			// With an agent in place it does not look for a model on this machine.
			c.run(0, "init", "--config", ".agent", "--model", "demo:tour")
			expectText(c.t, c.make(words[1:len(words)-1]...), "Scripted demo")
		case slices.Contains([]string{"build", "install", "uninstall", "dist"}, words[1]):
			output(c.t, c.building("sh", "-ec", line))
		default:
			c.make(append([]string{"--dry-run"}, words[1:len(words)-1]...)...)
		}
	}
}
