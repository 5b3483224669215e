package storage

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// glob is a pattern, matched one name at a time so that a walk enters only directories that can match.
type glob struct {
	base  string   // the literal directory in front: empty, or ending in a slash
	parts []string // one for each name below base
}

const globMeta = "*?[{"

func hasMeta(pattern string) bool { return strings.ContainsAny(pattern, globMeta) }

func parseGlob(pattern string) (glob, error) {
	const maxLength, maxGroups = 4096, 8 // each group of alternatives multiplies the work
	base, _ := splitPath(pattern[:strings.IndexAny(pattern, globMeta)])
	g := glob{base: base, parts: strings.FieldsFunc(pattern[len(base):], func(r rune) bool { return r == '/' })}
	if len(pattern) > maxLength || strings.Count(pattern, "{") > maxGroups {
		return g, errs.New(errs.Invalid, "a glob may have %d bytes and %d groups in braces", maxLength, maxGroups)
	}
	for _, part := range g.parts {
		if part == "." || part == ".." || !doublestar.ValidatePattern(part) {
			return g, errs.New(errs.Invalid, "%q is not valid in the glob %s", part, pattern)
		}
	}
	if strings.HasSuffix(pattern, "/") {
		g.parts = append(g.parts, "**")
	}
	return g, nil
}

// states are the indices of the parts that the next name may match; len(parts) means that all have matched.
type states []int

func (g glob) start() states { return g.reach(nil, 0) }

// reach adds state i and, since ** may match no directory, those behind it.
func (g glob) reach(s states, i int) states {
	for ; !slices.Contains(s, i); i++ {
		if s = append(s, i); i == len(g.parts) || g.parts[i] != "**" {
			break
		}
	}
	return s
}

// enter returns the states inside a directory; none means that nothing in it matches.
func (g glob) enter(s states, name string) states {
	var next states
	for _, i := range s {
		switch {
		case i == len(g.parts) || !g.matchName(i, name, true):
		case g.parts[i] == "**":
			next = g.reach(next, i)
		case i+1 < len(g.parts):
			next = g.reach(next, i+1)
		}
	}
	return next
}

// accepts reports whether a file matches.
func (g glob) accepts(s states, name string) bool {
	last := len(g.parts) - 1
	return slices.Contains(s, last) && g.matchName(last, name, false)
}

func (g glob) matchName(i int, name string, isDir bool) bool {
	part := g.parts[i]
	if name == "" || Hidden(name, isDir) && part[0] != name[0] {
		return false
	}
	return part == "**" || doublestar.MatchUnvalidated(part, name)
}
