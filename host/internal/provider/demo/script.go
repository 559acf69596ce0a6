package demo

import (
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/event"
)

const menu = `Send one of these words:

- **read** lists this folder
- **write** creates a note and edits it, with your approval
- **run** runs a shell command, with your approval
- **reject** proposes a command for you to turn down
- **ask** puts two questions to you
- **slow** starts a long command, for you to cancel
- **model** shows how to connect a real model

` + "Or run `mono-agent tui --configure`, where the agent proposes changes to itself."

const realModel = `To talk to a real model, set ` + "`runtime.model` in `mono-agent.config.json`" + ` and restart:

- On this machine: install Ollama, run ` + "`ollama pull qwen3:8b` and use `ollama:qwen3:8b`" + `.
- In the cloud: use ` + "`anthropic:claude-sonnet-5-5` and put `ANTHROPIC_API_KEY=...` in `.env`" + `.

` + "`mono-agent validate`" + ` checks the setup.`

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

func chooseScene(text string) scene {
	for _, word := range words(text) {
		switch word {
		case "read":
			return scene{[]step{listFolder}, reporting("That was the real Glob tool. It found:")}
		case "write":
			return writeScene()
		case "run":
			return scene{[]step{{"Running a command." + howToAllow, "Bash", map[string]any{"command": "uname -sm && df -h ."}}},
				reporting("The call was recorded before it started, so a crash could not run it twice. It printed:")}
		case "reject":
			return scene{[]step{{"This command is harmless, but turn it down: on the card, press Esc and give a reason.", "Bash", map[string]any{"command": `printf 'This ran.\n'`}}},
				reporting("It was allowed, by you or by `permissions` in the config. It printed:")}
		case "ask":
			return scene{[]step{askTwo}, reportAnswers}
		case "slow":
			return scene{[]step{{"This takes 30 seconds. Once it runs, cancel it with Esc in the chat, or Ctrl+C in `ask`.", "Bash", map[string]any{"command": "sleep 30; echo finished"}}},
				reporting("You let it finish. It printed:")}
		case "model":
			return scene{closing: func([]event.Message) string { return realModel }}
		}
	}
	return scene{[]step{listFolder}, reporting("I follow a fixed script and cannot answer questions, but the tools I call are real. This folder holds:")}
}

const howToAllow = " If a card asks, press → and then Enter to allow it."

var listFolder = step{"Looking at this folder.", "Glob", map[string]any{"pattern": "*"}}

func reporting(lead string) func([]event.Message) string {
	return func(results []event.Message) string {
		return lead + "\n\n" + quote(results[len(results)-1].Text) + "\n" + menu
	}
}

func writeScene() scene {
	const note = "mono-agent-demo-note.md"
	return scene{[]step{
		{"Writing a note." + howToAllow, "Write", map[string]any{"file_path": note, "content": "# Demo note\n\n- [ ] Try the tour\n"}},
		{"Ticking off its task.", "Edit", map[string]any{"file_path": note, "old_string": "- [ ] Try", "new_string": "- [x] Try"}},
		{"Reading it back.", "Read", map[string]any{"file_path": note}},
	}, reporting("`" + note + "` is now a real file, which you may delete:")}
}
