package client

import "time"

// The values of Problem.Kind.
const (
	ProblemDatabase   = "database"
	ProblemDisk       = "disk"
	ProblemRoute      = "route"
	ProblemBudget     = "budget"
	ProblemOutbox     = "outbox"
	ProblemPermission = "permission"
)

// Problem is a condition that makes a running agent degraded.
type Problem struct {
	Kind string `json:"kind"`
	// Summary is two or three words for a status line.
	Summary string `json:"summary"`
	Cause   string `json:"cause"`
	Fix     string `json:"fix"`
	// Since is zero until the host has recorded the problem.
	Since time.Time `json:"since,omitzero"`
}
