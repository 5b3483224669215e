package function

import (
	"maps"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

func unknownFunction(name string) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(index)), func(n string) bool {
		return n[0] < 'a' || n[0] > 'z' || strings.Contains(n, " ")
	})
	if near := Nearest(name, names); near != "" {
		return errs.New(errs.Invalid, "unknown function %.80q; did you mean %q?", name, near)
	}
	return errs.New(errs.Invalid, "unknown function %.80q", name)
}

// Nearest returns the candidate that name is most likely a misspelling of, or "" if none is close.
func Nearest(name string, candidates []string) string {
	const longest = 128
	if len(name) > longest {
		return ""
	}
	name = strings.ToLower(name)
	// A score counts two for each edit, so that a name which holds the other can come between two counts.
	const containedScore, minContained = 5, 3
	maxEdits := len(name)/2 + 1
	best := ""
	bestScore := 2*maxEdits + 1
	for _, c := range candidates {
		if len(c) > longest {
			continue
		}
		lower := strings.ToLower(c)
		distance := editDistance(&Meter{}, []rune(name), []rune(lower), true)
		score := 2 * distance
		isPartOfCandidate := strings.Contains(lower, name)
		isMuchOfName := strings.Contains(name, lower) && 3*len(c) > len(name)
		if min(len(name), len(c)) >= minContained && (isPartOfCandidate || isMuchOfName) {
			score = min(score-1, containedScore)
		}
		if score < bestScore && distance < max(len(name), len(c)) {
			best = c
			bestScore = score
		}
	}
	return best
}
