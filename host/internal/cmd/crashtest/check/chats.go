package check

import (
	"maps"
	"slices"
	"strings"
)

// IsRepeat reports whether a post says that it may have been seen before.
func IsRepeat(post string) bool { return strings.HasPrefix(post, "(Possible repeat") }

// IsFailureNotice reports whether a post tells of a run that did not succeed.
func IsFailureNotice(post string) bool {
	return strings.Contains(post, "I could not finish this request") || strings.Contains(post, " did not finish: ")
}

// chats compares what each chat shows with the runs that belong there.
func (j *judge) chats() {
	runs, asked := map[string][]Run{}, map[string][]string{}
	for _, run := range j.Runs {
		runs[j.chatOf[run.ID]] = append(runs[j.chatOf[run.ID]], run)
	}
	for _, req := range j.Requests {
		if req.Ordered {
			asked[req.Chat] = append(asked[req.Chat], "done-"+req.ID)
		}
	}
	chats := slices.Concat(slices.Collect(maps.Keys(runs)), slices.Collect(maps.Keys(j.Posts)))
	slices.Sort(chats)
	for _, chat := range slices.Compact(chats) {
		if chat == "" {
			continue
		}
		for _, word := range j.shown[chat] {
			if !j.explained[[2]string{chat, word}] {
				j.found(Misplaced, "%s shows %s, which no run that succeeded there accounts for", chat, word)
			}
		}
		j.failures(chat, runs[chat])
		j.inOrder(chat, asked[chat])
	}
}

func (j *judge) read(chat string) {
	for _, post := range j.Posts[chat] {
		for _, word := range answerWord.FindAllString(post, -1) {
			if !slices.Contains(j.shown[chat], word) {
				j.shown[chat] = append(j.shown[chat], word)
			} else if !IsRepeat(post) {
				j.found(AnswerTwice, "%s shows %s again with no mark, in %.90q", chat, word, post)
			}
		}
	}
}

// failures goes by numbers, since a notice does not name its request.
func (j *judge) failures(chat string, runs []Run) {
	var failed []string
	for _, run := range runs {
		if run.Failed() {
			failed = append(failed, run.ID+" "+run.FailureKind)
		}
	}
	notices, unmarked := 0, 0
	for _, post := range j.Posts[chat] {
		if IsFailureNotice(post) {
			if notices++; !IsRepeat(post) {
				unmarked++
			}
		}
	}
	if notices < len(failed) {
		j.found(Untold, "%s has %d notices for the failures %v", chat, notices, failed)
	}
	if unmarked > len(failed) {
		j.found(AnswerTwice, "%s has %d notices with no mark for the failures %v", chat, unmarked, failed)
	}
}

func (j *judge) inOrder(chat string, want []string) {
	shown, last := j.shown[chat], -1
	for _, word := range want {
		at := slices.Index(shown, word)
		if at >= 0 && at < last {
			j.found(Order, "%s shows %s before %s", chat, word, shown[last])
		}
		last = max(last, at)
	}
}
