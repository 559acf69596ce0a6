package transport

import "slices"

// NoEffort is the level that turns reasoning off.
const NoEffort = "none"

var allLevels = []string{NoEffort, "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}

// Reasons reports whether the model may be sent reasoning settings at all.
func (e Endpoint) Reasons() bool { return !isFalse(e.Reasoning) && e.ReasoningMode != "none" }

// Toggles reports whether the model's reasoning is only on or off.
func (e Endpoint) Toggles() bool { return e.ReasoningMode == "toggle" }

// Effort returns the level to send, given those that the model is thought to take, or "" to send none.
func (a *Attempt) Effort(levels ...string) string {
	switch {
	case a.Request.Effort == "" || !a.Endpoint.Reasons():
		return ""
	case len(a.Endpoint.ReasoningLevels) > 0:
		levels = a.Endpoint.ReasoningLevels
	case a.Endpoint.Toggles():
		levels = []string{NoEffort, "high"}
	}
	a.wantedLevel = nearest(a.Request.Effort, levels)
	a.sentLevel = a.wantedLevel
	if instead, refused := a.fit.refusedLevels[a.wantedLevel]; refused {
		a.sentLevel = instead
	}
	return a.sentLevel
}

// nearest picks the closest level. A tie goes towards high, and reasoning is never turned off unasked.
func nearest(want string, levels []string) string {
	wanted, high := slices.Index(allLevels, want), slices.Index(allLevels, "high")
	if wanted < 0 {
		return ""
	}
	best, bestScore := "", 0
	for rank, level := range allLevels {
		if !slices.Contains(levels, level) || (level == NoEffort && want != NoEffort) {
			continue
		}
		score := distance(rank, wanted)*len(allLevels) + distance(rank, high)
		if best == "" || score < bestScore {
			best, bestScore = level, score
		}
	}
	return best
}

func distance(a, b int) int { return max(a-b, b-a) }
