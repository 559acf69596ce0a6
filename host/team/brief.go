package team

import (
	"slices"
	"strings"
)

// brief is what a member is sent. Its conversation remembers the rest, so the task and each turn come to it once.
func brief(to Member, task string, turns []Turn) string {
	for i, turn := range slices.Backward(turns) {
		if turn.Member == to.Name {
			return quoted(turns[i+1:]) + "It is your turn again."
		}
	}
	return "You are " + describe(to) + ", in a team. The task:\n" + task + "\n\n" + quoted(turns) + "It is your turn."
}

// quoted marks every line, so that one member cannot pass for another or for the owner.
func quoted(turns []Turn) string {
	var text strings.Builder
	for _, turn := range turns {
		text.WriteString(turn.Member + " wrote:\n")
		for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSpace(turn.Text)), "\n") {
			text.WriteString("> " + line + "\n")
		}
		text.WriteString("\n")
	}
	return text.String()
}

func describe(member Member) string {
	if member.Description == "" {
		return member.Name
	}
	return member.Name + " (" + member.Description + ")"
}

func roster(members []Member) string {
	var text strings.Builder
	for _, member := range members {
		text.WriteString("\n- " + describe(member))
	}
	return text.String()
}
