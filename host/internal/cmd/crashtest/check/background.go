package check

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"
)

var (
	severalTicks = regexp.MustCompile(`^Missed (\d+) ticks`)
	entryOfRun   = regexp.MustCompile(`<!--mem .*\brun=(\S+?)(?: |-->)`)
	edition      = regexp.MustCompile(`edition-\w+`)
)

// schedule counts the minutes that have passed against the ticks that the job's runs stand for.
func (j *judge) schedule(s Schedule) {
	due, recorded, begun := int(j.Now.Truncate(time.Minute).Sub(s.Since.Truncate(time.Minute))/time.Minute), 0, 0
	succeeded := 0
	for _, run := range j.Runs {
		if run.Channel != "cron" || run.Source != s.Job {
			continue
		}
		ticks := 1
		if found := severalTicks.FindStringSubmatch(run.Preview); found != nil {
			ticks, _ = strconv.Atoi(found[1]) // it is digits
		}
		recorded, j.chatOf[run.ID] = recorded+ticks, s.Chat
		if run.Status != "cancelled" {
			begun++
		} else if run.FailureKind != "missed" && run.FailureKind != "skipped_overlap" {
			j.found(Ticks, "nobody cancelled %s", describe(run))
		}
		if run.Status == "succeeded" {
			succeeded++
		}
	}
	// The answer to a tick names its minute.
	for _, word := range j.shown[s.Chat] {
		j.explained[[2]string{s.Chat, word}] = true
	}
	if len(j.shown[s.Chat]) != succeeded {
		j.found(Ticks, "%d ticks of job %s succeeded, and its chat shows %v", succeeded, s.Job, j.shown[s.Chat])
	}
	if recorded != due {
		j.found(Ticks, "job %s was due %d times from %s to %s, and %d are recorded", s.Job, due, s.Since.Format(time.TimeOnly), j.Now.Format(time.TimeOnly), recorded)
	}
	if s.Checks > begun {
		j.found(EffectTwice, "the when command of %s ran %d times for %d ticks", s.Job, s.Checks, begun)
	}
}

// memory wants one summary of each answer, and one fact of each that holds one. The extractor words a fact anew
// each time, so a turn that is captured twice is not hidden by the product's test for duplicates.
func (j *judge) memory() {
	memorable := map[string]bool{}
	for _, req := range j.Requests {
		for _, run := range j.runsOf[req.ID] {
			memorable[run.ID] = req.Memorable
		}
	}
	j.remembered("summaries", j.Summaries, func(Run) bool { return true })
	j.remembered("facts", j.Facts, func(run Run) bool { return memorable[run.ID] })
}

func (j *judge) remembered(kind, files string, wanted func(Run) bool) {
	entries := map[string]int{}
	for _, found := range entryOfRun.FindAllStringSubmatch(files, -1) {
		entries[found[1]]++
	}
	for _, run := range j.Runs {
		if count := entries[run.ID]; count > 1 || count == 0 && wanted(run) && WorthRemembering(run) && !j.Unsaved[run.ID] {
			j.found(Memory, "%d %s of %s", count, kind, describe(run))
		}
		delete(entries, run.ID)
	}
	if len(entries) > 0 {
		j.found(Memory, "%s of runs that the ledger does not have: %v", kind, entries)
	}
}

// WorthRemembering reports whether memory has to keep a run.
func WorthRemembering(run Run) bool {
	return run.Status == "succeeded" && run.Delivery == "delivered" && run.Channel != "self-config"
}

// config knows that each change gives both files the same new edition.
func (j *judge) config() {
	settings, identity := edition.FindString(j.Config), edition.FindString(j.Identity)
	if settings != identity || !j.Proven[settings] {
		j.found(Config, "the config is %q (proven: %v) and the identity %q", settings, j.Proven[settings], identity)
	}
	for _, used := range slices.Sorted(maps.Keys(j.InForce)) {
		if !j.Proven[used] {
			j.found(Config, "the edition %q came into force, and it never passed its readiness check", used)
		}
	}
}
