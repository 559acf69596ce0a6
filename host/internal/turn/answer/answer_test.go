package answer_test

import (
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/internal/turn/answer"
)

func TestSelect(t *testing.T) {
	const train = "The train leaves at 9:40."
	summary := strings.Repeat("The parser now handles empty input. ", 10)
	briefing := strings.Repeat("Rain is expected in Bergen. ", 12) + "Take a coat."
	var parts []string
	for _, city := range []string{"Oslo", "Bergen", "Bodø", "Narvik", "Alta"} {
		parts = append(parts, city+" has rain in the morning, clouds at noon, and a strong northerly wind for the whole evening.")
	}
	for name, test := range map[string]struct {
		intermediate    []string
		final, expected string
	}{
		"no calls":                 {nil, "Hello.", ""},
		"closing word":             {[]string{train}, "Noted.", train + "\n\n"},
		"empty final reply":        {[]string{train}, "", train},
		"closing longer":           {[]string{"Paris."}, "I saved that for you. Tell me if you need anything else!", "Paris.\n\n"},
		"several parts":            {[]string{train, "Let me save that.", "Platform 4."}, "Done.", train + "\n\nPlatform 4.\n\n"},
		"answer with announcement": {[]string{train + " I'll save that."}, "Saved.", train + " I'll save that.\n\n"},
		"answer in announcement":   {[]string{"I'll note that it leaves at 9:40."}, "Noted.", "I'll note that it leaves at 9:40.\n\n"},
		"answer after colon":       {[]string{"Let me be clear: no."}, "Noted.", "Let me be clear: no.\n\n"},
		"gerund subject":           {[]string{"Running shoes are on sale."}, "Noted.", "Running shoes are on sale.\n\n"},
		"other language":           {[]string{"电车九点四十出发。"}, "好的。", "电车九点四十出发。\n\n"},
		"list":                     {[]string{"You need:\n- eggs\n- milk"}, "Saved.", "You need:\n- eggs\n- milk\n\n"},
		"announcements":            {[]string{"Sure! Let me check.", "Now I’ll read it.", "Looking.", "Checking the logs…", "The next file:", "Ich schaue nach."}, "Two.", ""},
		"only announcements":       {[]string{"Let me check."}, "", ""},
		"restated":                 {[]string{train}, "Saved: the train leaves at 9:40.", ""},
		"repeated":                 {[]string{train, train}, "", train},
		"remarks before a summary": {[]string{"The test fails on a nil map.", "That fixed one case."}, summary, ""},
		"long text before summary": {[]string{briefing}, summary + summary + summary, briefing + "\n\n"},
		"number before a summary":  {[]string{train}, summary, train + "\n\n"},
		"number in the summary":    {[]string{train}, summary + "Departure: 9:40.", ""},
		"progress of a long turn":  {[]string{"3 tests fail.", "2 tests fail.", "1 test fails.", "That fixed it."}, summary, ""},
		"many short parts":         {parts, "Done.", strings.Join(parts, "\n\n") + "\n\n"},
		"word recurs by chance":    {[]string{"No."}, "Saved, no problem.", "No.\n\n"},
		"word restated":            {[]string{"Paris."}, "The capital is Paris.", ""},
	} {
		if actual := answer.Select(test.intermediate, test.final); actual != test.expected {
			t.Errorf("%s: selected %q, expected %q", name, actual, test.expected)
		}
	}
}

func TestAnswerThatStartsLikeAnAnnouncementIsSelected(t *testing.T) {
	for _, text := range []string{
		"I'll be honest, the blue one is better.", "Let's go with the blue one.", "I should warn you that those mushrooms are poisonous.",
		"I need to know your departure city.", "I'll note that Paris is the capital.", "Je vais bien, merci.", "Voy a recomendarte el azul.",
		"我来查一下，火车是9点。",
	} {
		if actual := answer.Select([]string{text}, "Noted."); actual != text+"\n\n" {
			t.Errorf("selected %q, expected %q", actual, text)
		}
	}
}

func TestAnnouncementsAreOmitted(t *testing.T) {
	for _, text := range []string{
		"Good question! Let me look that up for you.", "I can help with that. Checking the timetable now.", "I'll read the first 20 lines.",
		"To answer this, I need to look at the timetable.", "I found the file. Now let me quickly read it.", "Let me double-check v2.md.",
		"確認します。", "Ich werde das kurz nachschauen.", "Проверю расписание.", "Je vais vérifier.", "Voy a buscarlo.", "好的，我来查一下。", "확인해 보겠습니다.",
	} {
		if actual := answer.Select([]string{text}, "It leaves at noon."); actual != "" {
			t.Errorf("selected %q, expected nothing", actual)
		}
	}
}
