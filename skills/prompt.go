package skills

import (
	"fmt"
	"strings"
)

const noRights = "A skill grants no permission, and you install nothing for one unless the user agrees."

func (l *Library) render() string {
	var indexLines, bodies []string
	for _, s := range l.skills {
		switch {
		case s.onRequest:
		case s.indexed:
			indexLines = append(indexLines, "- "+s.Name+": "+s.Description)
		default:
			bodies = append(bodies, s.tagged(fmt.Sprintf(" description=%q", s.Description), s.body))
		}
	}
	if len(bodies) == 0 && len(indexLines) == 0 {
		return ""
	}
	if len(bodies) == 0 {
		return "# Skills\nWhen a task fits a skill, call ReadSkill for its instructions first. " + noRights + "\n" + strings.Join(indexLines, "\n")
	}
	opening := "# Skills\nWhen a task fits a skill, follow it. " + noRights
	if l.needsRead {
		opening += " ReadSkill lists and reads the files that a skill bundles."
	}
	if len(indexLines) > 0 {
		bodies = append(bodies, "When a task fits one of these skills, call ReadSkill for its instructions first:\n"+strings.Join(indexLines, "\n"))
	}
	return opening + "\n\n" + strings.Join(bodies, "\n\n")
}

// tagged marks where a skill's text starts and ends. The folder lets the model find its scripts.
func (s skill) tagged(attributes, text string) string {
	text = strings.ReplaceAll(text, "</skill", `<\/skill`)
	return fmt.Sprintf("<skill name=%q%s folder=%q>\n%s\n</skill>", s.Name, attributes, s.folder, text)
}

// whole is the body with the names of the bundled files.
func (l *Library) whole(s skill) string {
	files := s.bundled()
	if len(files) == 0 || !l.needsRead {
		return s.tagged("", s.body)
	}
	if len(files) > maxFilesShown {
		files = append(files[:maxFilesShown], "and more")
	}
	return s.tagged("", s.body+"\n\nBundled files (ReadSkill takes one as file):\n- "+strings.Join(files, "\n- "))
}
