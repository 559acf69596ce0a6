// Package globlimit bounds the cost of matching a glob, which is exponential in its number of brace groups.
package globlimit

import "fmt"

const (
	maxExpansions = 1000
	maxGroups     = 32
)

var errTooComplex = fmt.Errorf("has more than %d {} groups or %d combinations of their alternatives; use wildcards, or split it into several patterns", maxGroups, maxExpansions)

// Check returns an error if pattern is too expensive to match. The message is a predicate: prefix it with the pattern's name.
func Check(pattern string) error {
	var alternativeCounts, openGroups []int
	for index := 0; index < len(pattern); index++ {
		switch character := pattern[index]; {
		case character == '\\':
			index++
		case character == '{':
			openGroups = append(openGroups, len(alternativeCounts))
			alternativeCounts = append(alternativeCounts, 1)
		case len(openGroups) == 0:
		case character == ',':
			alternativeCounts[openGroups[len(openGroups)-1]]++
		case character == '}':
			openGroups = openGroups[:len(openGroups)-1]
		}
	}
	if len(alternativeCounts) > maxGroups {
		return errTooComplex
	}
	// Multiplying nested groups too gives an upper bound that also holds when a brace is inside a character class.
	expansionCount := 1
	for _, count := range alternativeCounts {
		if expansionCount *= count; expansionCount > maxExpansions {
			return errTooComplex
		}
	}
	return nil
}
