package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	askWord    = regexp.MustCompile(`\bask-(\d+[a-z]+)`)
	jobWord    = regexp.MustCompile(`\bwork-(\d+[a-z]+)`)
	answerWord = regexp.MustCompile(`\b(?:done|more|last)-\d+[a-z]+`)
)

// Woken ends the id of the message in which the host reports on a request's job.
const Woken = "woken"

type judge struct {
	Evidence
	findings []Finding
	byID     map[string]Run
	// runsOf has the runs of each request, and chatOf the chat of each run.
	runsOf map[string][]Run
	chatOf map[string]string
	// shown has the words of each chat's answers in the order in which a reader first saw them, and explained
	// those that a run accounts for.
	shown     map[string][]string
	explained map[[2]string]bool
}

// Judge returns every breach that the evidence shows. Work that is still under way counts as lost.
func Judge(e Evidence) []Finding {
	j := &judge{Evidence: e, byID: map[string]Run{}, runsOf: map[string][]Run{}, chatOf: map[string]string{}, shown: map[string][]string{}, explained: map[[2]string]bool{}}
	for _, chat := range slices.Sorted(maps.Keys(e.Posts)) {
		j.read(chat)
	}
	for _, run := range e.Runs {
		j.byID[run.ID] = run
		if found := jobWord.FindStringSubmatch(run.Preview); found != nil {
			j.runsOf[found[1]+Woken] = append(j.runsOf[found[1]+Woken], run)
		} else if found := askWord.FindStringSubmatch(run.Preview); found != nil {
			j.runsOf[found[1]] = append(j.runsOf[found[1]], run)
		}
		if !run.Ended() || run.Delivery == "pending" {
			j.found(Lost, "a run never came to an end: %s", describe(run))
		}
	}
	for _, req := range e.Requests {
		j.request(req)
		if req.Job {
			j.request(Request{ID: req.ID + Woken, Via: "job", Chat: req.Chat, Owed: e.Results[req.ID] == Done || e.Effects[req.ID] > 0})
		}
		if req.Guarded && e.Effects[req.ID] > 0 && !e.Allowed[req.ID] {
			j.found(Unapproved, "did-%s happened, and the owner never allowed it", req.ID)
		}
	}
	for _, schedule := range e.Schedules {
		j.schedule(schedule)
	}
	j.effects()
	j.chats()
	j.memory()
	j.config()
	return j.findings
}

func (j *judge) found(rule, format string, args ...any) {
	j.findings = append(j.findings, Finding{rule, fmt.Sprintf(format, args...)})
}

func describe(run Run) string {
	return fmt.Sprintf("run %s (%s, %s %s, delivery %s, %d resumes) for %.70q", run.ID, run.Channel, run.Status, run.FailureKind, run.Delivery, run.Resumes, run.Preview)
}

// request follows one request to the run that answered for it.
func (j *judge) request(req Request) {
	runs := j.runsOf[req.ID]
	for _, run := range runs {
		j.chatOf[run.ID] = req.Chat
	}
	switch {
	case len(runs) == 0 && req.Owed:
		j.found(Lost, "%s came by %s for chat %q, and has no run", req.ID, req.Via, req.Chat)
	case len(runs) > 1:
		j.found(RanTwice, "%s has %s and %s", req.ID, describe(runs[0]), describe(runs[1]))
	}
	if len(runs) != 1 {
		return
	}
	run := runs[0]
	if slices.ContainsFunc(req.RunIDs, func(id string) bool { return id != run.ID }) {
		j.found(Lost, "%s was acknowledged as %v, and the ledger has %s", req.ID, req.RunIDs, describe(run))
	}
	if run.SteeredInto != "" {
		run = j.byID[run.SteeredInto]
	}
	switch {
	case !run.Ended() || run.Failed():
	case run.Status != "succeeded":
		j.found(Lost, "nobody cancelled %s, and it ended in %s", req.ID, describe(run))
	case req.Declined:
	case run.Delivery == "quiet", run.Delivery == "failed":
		j.found(Lost, "%s got no answer from %s", req.ID, describe(run))
	case req.Chat != "":
		j.delivered(req, run)
	}
	j.collected(req, run)
}

func (j *judge) delivered(req Request, run Run) {
	words := []string{"done-" + req.ID}
	if req.Long {
		words = append(words, "more-"+req.ID, "last-"+req.ID)
	}
	for _, word := range words {
		if j.explained[[2]string{req.Chat, word}] = true; !slices.Contains(j.shown[req.Chat], word) {
			j.found(Lost, "%s never showed %s, of %s", req.Chat, word, describe(run))
		}
	}
	j.inOrder(req.Chat, words)
}

func (j *judge) collected(req Request, run Run) {
	if req.Chat == "" && req.Owed && len(req.Collected) == 0 {
		j.found(Lost, "the caller of %s could not collect the outcome of %s", req.ID, describe(run))
	}
	for _, got := range req.Collected {
		answered := got.Status == "succeeded" && slices.Equal(answerWord.FindAllString(got.Text, -1), []string{"done-" + req.ID})
		if (got.Status == "succeeded") != answered || answered != (run.Status == "succeeded") {
			j.found(Misplaced, "the caller of %s was told %s %.70q, and the ledger has %s", req.ID, got.Status, got.Text, describe(run))
		}
	}
}

func (j *judge) effects() {
	for _, id := range slices.Sorted(maps.Keys(j.Effects)) {
		if count := j.Effects[id]; count > 1 {
			j.found(EffectTwice, "did-%s happened %d times", id, count)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(j.Results)) {
		// A job that has been accepted may die with its host before its command begins.
		if j.Results[id] == Done && j.Effects[id] == 0 && !strings.HasSuffix(id, "job") {
			j.found(Lost, "the model was told that did-%s happened, and it did not", id)
		}
		if j.Results[id] == Refused && j.Effects[id] > 0 {
			j.found(Misplaced, "the model was told that did-%s was not run, and it was", id)
		}
	}
}
